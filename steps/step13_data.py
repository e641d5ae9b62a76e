# %% [markdown]
# # 13. Datasets and mini-batches
#
# In this chapter, you will train a network on real measurements. You will learn to handle missing
# values, to hold out a test set, to scale the inputs, and to train on mini-batches. It needs
# chapters 10 to 12.
#
# Our data describes 344 penguins of three species. Kristen Gorman and the Palmer Station Long Term
# Ecological Research Program collected it in Antarctica. We want to predict the species of a
# penguin from four measurements: the length and depth of its bill (its beak), the length of its
# flipper (its wing), and its mass.
#
# The data is a text file with one row for each penguin. `np.genfromtxt` reads it. We give the type
# of each column, and it takes the names from the first line.

# %%
import matplotlib.pyplot as plt
import numpy as np
from data import PENGUINS  # from this folder: the path of data/penguins.csv
from pictures import show

import dezero
import dezero.functions as F
from dezero import DataLoader
from dezero.datasets import ArrayDataset
from dezero.models import MLP
from dezero.optimizers import SGD

types = ["U10", "U10", float, float, float, float, "U10", int]  # U10: up to 10 characters
table = np.genfromtxt(PENGUINS, delimiter=",", names=True, dtype=types)

features = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
x = np.column_stack([table[name] for name in features]).astype(np.float32)
species, t = np.unique(table["species"], return_inverse=True)
print(x[:3])
print("species:", species, "with", np.bincount(t), "penguins")

# %% [markdown]
# Each penguin is one **sample**, which is another word for an example. Its four measurements are
# its **features**, and form one row of `x`. Its target is a class, and is also called its
# **label**. The labels must be the integers 0, 1, 2 and so on. `np.unique` gives each species such
# a number. We store the features as float32, which is precise enough for training and needs half
# the memory of float64.
#
# ## Missing values
#
# Let us train. A `dezero.Trainer` holds a model and its optimizer. Its method `step(loss)` clears
# the gradients, runs the backward pass and updates the parameters. It returns the loss as a number.
# We also give the Trainer a loss function and the accuracy, which it will use later in this
# chapter.


# %%
def new_trainer():
    np.random.seed(1)  # every attempt starts from the same weights
    return dezero.Trainer(MLP((16, 3), F.tanh), SGD(0.3), F.softmax_cross_entropy, [F.accuracy])


trainer = new_trainer()
try:
    trainer.step(F.softmax_cross_entropy(trainer.model(x), t))
except FloatingPointError as error:
    print(error)

missing = np.isnan(x).any(axis=1)
print("rows with NaN:", *table[missing], sep="\n")
x, t = x[~missing], t[~missing]

# %% [markdown]
# The first step fails. Two penguins were not measured. The file has `NA` in their rows, and NumPy
# reads that as NaN. One NaN makes the mean loss NaN, and an update would then copy it into the
# weights. The Trainer refuses that update.
#
# These two rows have no measurements at all, so we remove them, and 342 rows remain. If a row lacks
# only some features, you can instead fill each gap with the mean of that feature in the training
# set. This is called **imputation**.
#
# ## A held-out set
#
# We already know the species of these penguins, so a lookup table could classify all of them. What
# matters is the accuracy on a new penguin. To measure it, we split the data. The network learns
# from the **training set**, and we measure it on a **held-out set**, or **test set**, which
# training never uses.
#
# The obvious split is to train on the first 270 rows, and to hold out the last 72.


# %%
def attempt(x, train, test):
    trainer = new_trainer()
    for _ in range(200):
        trainer.step(F.softmax_cross_entropy(trainer.model(x[train]), t[train]))
    seen, unseen = (float(F.accuracy(trainer.model(x[rows]), t[rows])) for rows in (train, test))
    print("penguins of each species in the training set:", np.bincount(t[train]))
    print(f"accuracy: {seen:.0%} on the training set, {unseen:.0%} on the test set")
    return unseen


in_file_order = attempt(x, np.arange(270), np.arange(270, 342))

# %% [markdown]
# The test accuracy is very low, and the training accuracy is poor too. There are two separate
# causes.
#
# The first is the order of the file, which is grouped by species. All the Chinstrap penguins are at
# the end, so the network has never seen one. Both sets must represent the whole data, so we choose
# their rows at random.

# %%
np.random.seed(0)
order = np.random.permutation(342)
train, test = order[:270], order[270:]
shuffled = attempt(x, train, test)

# %% [markdown]
# ## Scaling the features
#
# Now both accuracies are poor. They are no better than always answering "Adelie", the most common
# species. The second cause is the scale of the features. A mass of 4,000 grams times a weight near
# 1 gives tanh a very large input. There tanh is **saturated**: its output is $\pm 1$ for every
# penguin, and its derivative is zero.
#
# The solution is to **standardize** each feature: subtract its mean, and divide by its standard
# deviation. Compute both numbers from the training set only. Otherwise, information about the test
# set enters the model, which is called **data leakage**. Keep these numbers with the model, because
# every new penguin must be scaled in the same way.

# %%
mean, std = x[train].mean(axis=0), x[train].std(axis=0)
scaled = (x - mean) / std
standardized = attempt(scaled, train, test)

# %% [markdown]
# Now the network works. With only 72 test samples, each one changes the accuracy by 1.4 percentage
# points, so another random split can give a slightly different result.
#
# ## Mini-batches
#
# Each of those steps used all 270 training samples. With a million photographs, that would be too
# slow. But the loss is a mean over the samples, so its gradient is the mean of their gradients. We
# can estimate a mean from a few random samples, which we call a **mini-batch**, or just a batch.
# The estimate is noisy, but it is correct on average. Gradient descent with such estimates is
# **stochastic gradient descent** (SGD).
#
# Two objects provide the mini-batches. A **dataset** is any object with a length, whose item `i` is
# a pair `(x, t)`. `ArrayDataset` makes one from arrays. Your own class could read each item from a
# file. A `DataLoader` divides a dataset into mini-batches. One pass through the whole dataset is an
# **epoch**, and the loader shuffles the samples again for each epoch.

# %%
train_set = ArrayDataset(scaled[train], t[train])
test_loader = DataLoader(ArrayDataset(scaled[test], t[test]), batch_size=72, shuffle=False)
loader = DataLoader(train_set, batch_size=15)
model = new_trainer().model


def gradient(x, t):
    model.cleargrads()
    F.softmax_cross_entropy(model(x), t).backward()
    return np.concatenate([param.grad.data.ravel() for param in model.params()])


full = gradient(scaled[train], t[train])
estimates = np.array([gradient(x_batch, t_batch) for x_batch, t_batch in loader])
noise = np.linalg.norm(estimates - full, axis=1).mean() / np.linalg.norm(full)
print(f"each of the {len(loader)} mini-batch gradients has an error of about {noise:.0%}")
print(f"their mean has an error of {np.abs(estimates.mean(axis=0) - full).max():.0e}")

# %% [markdown]
# One mini-batch has 1/18 of the samples, and its gradient has roughly the right direction. The mean
# of all 18 is the full gradient, except for rounding. So the work of one exact step is enough for
# 18 approximate steps.
#
# `trainer.fit` runs this loop, with one step for each mini-batch. After each epoch, it computes the
# loss and the accuracy on the test set. It returns these results as a dict of lists.

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for label, name in enumerate(species):
    left.scatter(x[t == label, 0], x[t == label, 3], s=10, label=name)
left.set(title="Two of the four features", xlabel="bill length (mm)", ylabel="mass (g)")
left.legend()

histories = {}
for size, style in [(270, "ko--"), (15, "ko-")]:
    histories[size] = new_trainer().fit(DataLoader(train_set, size), epochs=10, test=test_loader)
    right.plot(range(1, 11), histories[size]["test_loss"], style, label=f"batch size {size}")
right.set(title="Full batch and mini-batches", xlabel="epoch", ylabel="test loss")
right.set_ylim(bottom=0)
right.legend()
show(figure, "step13_batches")
print(f"test accuracy with mini-batches: {histories[15]['test_accuracy'][-1]:.0%}")

# %% [markdown]
# The left picture shows why the task is possible: the species form three groups, which overlap only
# a little. On the right, one epoch of mini-batches gives a lower loss than ten epochs with the full
# batch.
#
# Be careful when you compare many settings. If you keep the one with the best test result, the test
# set has influenced the model, and that result is too optimistic. Make such choices on a third part
# of the data, the **validation set**. Use the test set only once, at the end.

# %%
assert missing.sum() == 2 and np.isfinite(x).all()
assert in_file_order < 0.06 and standardized > 0.9
assert shuffled <= np.mean(t[test] == 0) + 1e-6  # the accuracy of always answering "Adelie"
assert np.allclose(estimates.mean(axis=0), full, atol=1e-5) and noise > 0.05
assert histories[15]["test_loss"][0] < histories[270]["test_loss"][-1]

# %% [markdown]
# ## Summary
#
# - Check real data for missing values before you train. One NaN makes the whole loss NaN.
# - Measure a model on a held-out set, and choose that set at random.
# - Standardize the features with the mean and standard deviation of the training set.
# - A mini-batch gives a cheap, noisy estimate of the gradient. An epoch uses every sample once.
#
# ## Exercises
#
# - `exercises/ex13_a_batches.py`: divide a dataset into shuffled mini-batches.
# - `exercises/ex13_b_scaling.py`: repair the standardization of new samples.
#
# ## Further reading
#
# - In stage 17 of the [build track](build/README.md), you write `Dataset` and `DataLoader`
#   yourself.
# - The manual covers [tables, images and text](../docs/data.md),
#   [the Trainer](../docs/training.md#the-trainer), and [class weights](../docs/losses.md) for data
#   in which some classes are rare.
# - `DataLoader` is in [`dezero/dataloaders.py`](../dezero/dataloaders.py).
# - Gorman, Williams and Fraser, "Ecological Sexual Dimorphism and Environmental Variability within
#   a Community of Antarctic Penguins (Genus *Pygoscelis*)" (2014), is the study that the data comes
#   from. [The data's README](data/README.md) gives its credit and license.
