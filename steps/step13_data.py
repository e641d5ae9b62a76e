# %% [markdown]
# # 13. How do I train on my own data?
#
# Suppose that a grower has measured 900 seeds of three varieties, and wants a network that names
# the variety of the next seed. We have to invent the measurements, but we give them the habits of
# real ones: they are in a text file, each column has its own unit, and the grower finished one
# variety before starting on the next.

# %%
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
from dezero import DataLoader
from dezero.datasets import ArrayDataset
from dezero.models import MLP
from dezero.optimizers import SGD

np.random.seed(0)
variety = np.repeat([0, 1, 2], 300)
typical = np.array([[5.0, 400.0], [6.0, 520.0], [7.0, 400.0]])
measured = typical[variety] + [0.35, 35.0] * np.random.randn(900, 2)

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "seeds.csv"
    rows = [f"{mm:.2f},{mg:.0f},{v}" for (mm, mg), v in zip(measured, variety)]
    path.write_text("\n".join(["length_mm,mass_mg,variety", *rows]))

    print(*path.read_text().splitlines()[:4], sep="\n")
    table = np.loadtxt(path, delimiter=",", skiprows=1)  # with your own file, start here

x, t = table[:, :2].astype(np.float32), table[:, 2].astype(int)

# %% [markdown]
# A network wants one row of floats for each sample, and labels that are integers from 0. The floats
# usually have 32 bits, which is precise enough for training and takes half the memory.
#
# ## Keep some of it back
#
# The grower does not care how well we do on these seeds, whose varieties are known. A lookup table
# would get all of them right. What counts is the next seed, and the only way to measure that is to
# hide some seeds from training and ask about them afterwards. They are the *held-out* or *test*
# set. Let us hide the last third of the file, and train on the rest.
#
# `dezero.Trainer` holds a model and its optimizer. Its `step(loss)` is the three lines that we keep
# writing: clear the gradients, run backward, update. It returns the loss as a plain number. The
# loss function and the accuracy that we also hand to the Trainer are for later in this chapter.


# %%
def new_trainer():
    np.random.seed(1)  # every attempt starts from the same weights
    return dezero.Trainer(MLP((16, 3), F.tanh), SGD(0.3), F.softmax_cross_entropy, [F.accuracy])


def attempt(x, train, test):
    trainer = new_trainer()
    for _ in range(200):
        trainer.step(F.softmax_cross_entropy(trainer.model(x[train]), t[train]))
    seen, unseen = (float(F.accuracy(trainer.model(x[rows]), t[rows])) for rows in (train, test))
    print(f"accuracy {seen:.0%} in training, {unseen:.0%} held out")
    return unseen


as_it_came = attempt(x, np.arange(600), np.arange(600, 900))

# %% [markdown]
# Not one held-out seed is right, and even the training seeds are guessed no better than by a coin.
# These are two separate faults.
#
# The zero comes from the order of the file. Its last third is the whole of variety 2, which the
# network has never met. Both parts must be fair samples of the data, so draw them at random.

# %%
order = np.random.permutation(900)
train, test = order[:600], order[600:]
shuffled = attempt(x, train, test)

# %% [markdown]
# Now the two scores agree: both are at chance. That is the fault of the units. A mass of 400 times
# a weight near 1 puts every tanh far out on its flat part, where the output ignores the input and
# the slope is zero. The cure is to *standardize* each column: subtract its mean, and divide by its
# standard deviation.
#
# Take both figures from the training rows alone, and keep them. They are part of the model now,
# and each future seed must be treated with the very same numbers.

# %%
mean, deviation = x[train].mean(axis=0), x[train].std(axis=0)
scaled = (x - mean) / deviation
standardized = attempt(scaled, train, test)

# %% [markdown]
# ## A little at a time
#
# Each of those steps read all 600 seeds. With a million photographs, we could not afford that.
# But the loss is a mean over the samples, so its gradient is the mean of their gradients, and a
# mean can be estimated from a few of its terms picked at random: a *batch*. The estimate is noisy,
# but right on average. Descent on such estimates is *stochastic* gradient descent, or SGD.
#
# Two objects share the work. A *data set* is anything with a length whose item `i` is a pair
# `(x, t)`. `ArrayDataset` makes one from arrays, and a class of your own could open a file for
# each item. A `DataLoader` deals a data set out in batches. One pass through all of it is an
# *epoch*, and for each epoch the loader shuffles again.

# %%
train_set = ArrayDataset(scaled[train], t[train])
test_loader = DataLoader(ArrayDataset(scaled[test], t[test]), batch_size=100, shuffle=False)
loader = DataLoader(train_set, batch_size=20)
model = new_trainer().model


def gradient(x, t):
    model.cleargrads()
    F.softmax_cross_entropy(model(x), t).backward()
    return np.concatenate([param.grad.data.ravel() for param in model.params()])


whole = gradient(scaled[train], t[train])
estimates = np.array([gradient(x_batch, t_batch) for x_batch, t_batch in loader])
miss = np.linalg.norm(estimates - whole, axis=1).mean() / np.linalg.norm(whole)
print(f"each of the {len(loader)} batches misses the whole gradient by about {miss:.0%}")
print(f"their mean misses it by {np.abs(estimates.mean(axis=0) - whole).max():.0e}")

# %% [markdown]
# For a thirtieth of the work, a batch gives a direction that is mostly right, and the mean of all
# thirty is the whole gradient, up to rounding. So for the price of one exact step we can take
# thirty rough ones. `trainer.fit` runs that loop, with a step for each batch. After each epoch it
# scores the held-out set, by the loss and the accuracy that we gave the Trainer, and it returns
# those scores as a dict of lists.

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for v in range(3):
    left.scatter(*x[t == v].T, s=8, label=f"variety {v}")
left.set(title="The seeds", xlabel="length (mm)", ylabel="mass (mg)")
left.legend()

histories = {}
for size, style in [(600, "ko--"), (20, "ko-")]:
    histories[size] = new_trainer().fit(DataLoader(train_set, size), epochs=10, test=test_loader)
    right.plot(range(1, 11), histories[size]["test_loss"], style, label=f"batches of {size}")
right.set(title="The same work, spent in two ways", xlabel="epoch", ylabel="held-out loss")
right.set_ylim(bottom=0)
right.legend()
show(figure, "step13_batches")
print(f"held-out accuracy with batches of 20: {histories[20]['test_accuracy'][-1]:.0%}")

# %% [markdown]
# After a single epoch, the small batches are ahead of where the full batch gets in ten. Neither
# will reach a loss of zero, for the varieties overlap, as the left picture shows. The loader is
# `DataLoader` in `dezero/dataloaders.py`, and `docs/data.md` covers images and text.
#
# One caution. If you try many settings and keep whichever scores best on the held-out set, that
# set has helped to train the model, and its score flatters. Make such choices on a third part of
# the data, a *validation* set, and look at the test set once, at the end.

# %%
assert as_it_came < 0.05 and shuffled < 0.6 and standardized > 0.93
assert np.allclose(estimates.mean(axis=0), whole, atol=1e-5) and miss > 0.05
assert histories[20]["test_loss"][0] < histories[600]["test_loss"][-1]

# %% [markdown]
# `exercises/ex13_a_batches.py` has you write a loader, and `exercises/ex13_b_scaling.py` holds a
# mistake that many real projects have made.
#
# Inputs of the wrong size stopped this network from learning, and we mended them by hand. But each
# layer's output is the next layer's input. In a network of twenty layers, who looks after those?
