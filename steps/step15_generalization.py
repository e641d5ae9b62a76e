# %% [markdown]
# # 15. Why is the test error worse?
#
# Here is an easy rule to learn: a point belongs to class 1 if it is above the diagonal. But we
# have only 100 examples, and whoever labelled them slipped about 15 times in a hundred. The
# held-out labels are no better, so even the true rule scores only 85% on them.
#
# We do what has worked so far: take a roomy network, and push the training loss down. (`L.Dropout`
# does nothing while its ratio is 0. Its turn will come.) Every ten steps, `trainer.evaluate` scores
# both sets, each given as a list of one batch.

# %%
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero.optimizers import Adam


def examples(n):
    x = np.random.randn(n, 2).astype(np.float32)
    slipped = np.random.rand(n) < 0.15
    return x, ((x[:, 1] > x[:, 0]) != slipped).astype(int)


def build(ratio):
    model = dezero.models.Sequential(
        L.Linear(64), F.relu, L.Dropout(ratio), L.Linear(64), F.relu, L.Dropout(ratio), L.Linear(2)
    )
    return dezero.Trainer(model, Adam(0.003), F.softmax_cross_entropy, [F.accuracy])


def train(trainer, steps):
    for _ in range(steps):
        trainer.step(F.softmax_cross_entropy(trainer.model(x), t))


def experiment(ratio):
    np.random.seed(0)
    trainer, losses = build(ratio), []
    for _ in range(60):
        train(trainer, 10)
        seen, unseen = trainer.evaluate([(x, t)]), trainer.evaluate([(x_test, t_test)])
        losses.append([seen["loss"], unseen["loss"]])
    for name, scores in [("training", seen), ("held out", unseen)]:
        print(f"{name}: loss {scores['loss']:.2f}, accuracy {scores['accuracy']:.0%}")
    return trainer.model, np.array(losses)


np.random.seed(1)
x, t = examples(100)
x_test, t_test = examples(2000)
plain, plain_losses = experiment(0.0)

# %% [markdown]
# On the training set the network beats the true rule, which should make us suspicious. It can have
# done so only by learning the slips. On new points its loss is far above the $\log 2 = 0.69$ of a
# model that always answers "I don't know": it is often wrong, and sure of itself. This is
# *overfitting*. The optimizer did as it was asked. With over 4,000 parameters for 100 points, there
# are many ways to fit them, and nothing in the loss prefers the sensible one.
#
# ## Make memorizing hard
#
# To fence off one mislabelled point, several units must cancel one another precisely. A broad trend
# needs no such teamwork, since many units can each carry it. *Dropout* exploits the difference. At
# every step it sets a random share $r$ of a layer's outputs to zero, so that no unit can count on
# any other. It divides the survivors by $1 - r$, which keeps each output right on average.

# %%
print(F.dropout(np.ones(10), 0.5))
dropped, dropped_losses = experiment(0.5)

# %% [markdown]
# The training score is worse, and the held-out score is better, which is the trade we wanted.
#
# ## Two switches
#
# But ask the new model about one point three times:

# %%
point = np.array([[0.0, 0.5]], np.float32)
noisy = [float(F.softmax(dropped(point))[0, 1]) for _ in range(3)]
with dezero.test_mode():
    steady = [float(F.softmax(dropped(point))[0, 1]) for _ in range(3)]
print("chance of class 1:", np.round(noisy, 2), "and in test mode:", np.round(steady, 2))

# %% [markdown]
# Dropout cannot know that training is over until we tell it. Inside `with dezero.test_mode():` it
# lets everything through, and thanks to the division by $1 - r$, the sizes are still those that the
# next layer is used to. (See `dropout` in `dezero/functions/dropout.py`.)
#
# A second switch is easily confused with that one. Every result holds on to the graph that made it,
# with all the values in between, in case you call `backward`. Inside `with dezero.no_grad():` no
# graph is built. `test_mode` changes the answer, and `no_grad` changes only what it costs. Neither
# implies the other, so to predict you want both, as `trainer.evaluate` has been using all along.

# %%
across, up = np.meshgrid(np.linspace(-3, 3, 150), np.linspace(-3, 3, 150))
grid = np.column_stack([across.ravel(), up.ravel()])
runs = [("No dropout", plain, plain_losses), ("Dropout 0.5", dropped, dropped_losses)]

figure, axes = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
for ax, (name, model, losses), colour in zip(axes, runs, ["tab:purple", "tab:green"]):
    with dezero.test_mode(), dezero.no_grad():
        chance = F.softmax(model(grid))[:, 1]
    ax.contourf(across, up, chance.data.reshape(up.shape), np.linspace(0, 1, 11), cmap="coolwarm")
    ax.scatter(*x.T, c=t, cmap="coolwarm", edgecolors="white", s=28)
    ax.axline((0, 0), slope=1, color="k", linestyle=":")
    ax.set(title=name, aspect="equal", xlim=(-3, 3), ylim=(-3, 3))
    steps = 10 * np.arange(1, 61)
    axes[2].plot(steps, losses[:, 0], "--", color=colour, label=f"{name}, training")
    axes[2].plot(steps, losses[:, 1], color=colour, label=f"{name}, held out")
axes[2].set(title="Loss", xlabel="step")
axes[2].legend()
show(figure, "step15_overfitting")

# %% [markdown]
# Deep red and deep blue mean certainty, and the dotted line is the true rule. Without dropout, the
# network has built a territory for nearly every slip. With it, the colours are paler and follow
# the diagonal.
#
# The curves suggest another remedy. Even without dropout, the held-out loss was good early on,
# because the trend is learned before the exceptions. *Early stopping* keeps the model from the
# moment when the loss on a validation set was lowest. For that we must be able to save a model.
#
# ## Stopping, and going on
#
# `model.save_weights(path)` and `load_weights(path)` are enough for a model that will only predict.
# Are they enough to go on training? We stop a run after 20 steps, continue it in new objects for 20
# more, and compare with a run that was never stopped.

# %%
with tempfile.TemporaryDirectory() as folder:
    weights, checkpoint = Path(folder) / "net.npz", Path(folder) / "run.ckpt"
    unbroken = build(0.5)
    train(unbroken, 20)
    unbroken.model.save_weights(weights)
    dezero.save_checkpoint(checkpoint, model=unbroken.model, optimizer=unbroken.optimizer)
    train(unbroken, 20)

    from_weights = build(0.5)
    from_weights.model.load_weights(weights)
    train(from_weights, 20)

    resumed = build(0.5)
    dezero.load_checkpoint(checkpoint, model=resumed.model, optimizer=resumed.optimizer)
    train(resumed, 20)


def gap(trainer):
    pairs = zip(trainer.model.params(), unbroken.model.params())
    return max(np.abs(a.data - b.data).max() for a, b in pairs)


print(f"largest difference: {gap(from_weights):.2f} from weights, {gap(resumed)} from a checkpoint")

# %% [markdown]
# A run is more than its weights. Adam has its two averages and its count of steps, and the random
# generator decides which outputs dropout zeroes next. A *checkpoint* holds those as well, and a
# loader's place in its epoch if you pass `loader=`. The resumed run is then the same to the last
# bit.

# %%
assert plain_losses[-1, 0] < dropped_losses[-1, 0]  # dropout fits the training set less well,
assert dropped_losses[-1, 1] < plain_losses[-1, 1] / 2  # and new points much better
assert plain_losses[:, 1].min() < np.log(2) < plain_losses[-1, 1]
assert len(set(noisy)) == 3 and len(set(steady)) == 1 and chance.creator is None
assert gap(from_weights) > 1e-3 and gap(resumed) == 0

# %% [markdown]
# Write dropout in `exercises/ex15_a_dropout.py`, and get early stopping to work in
# `exercises/ex15_b_early_stopping.py`.
#
# That completes the everyday craft of training, and all of it ran on first derivatives. Yet chapter
# 12 blamed the zigzag on second ones. The backward pass is only more arithmetic, so could the
# engine differentiate that too?
