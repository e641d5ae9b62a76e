# %% [markdown]
# # 15. Overfitting and regularization
#
# In this chapter, you will learn why a lower training loss can give a worse model, and three ways
# to prevent that: dropout, weight decay and early stopping. You will also save and resume a
# training run. It needs chapters 11 to 14.
#
# We use a simple rule: a point $(x_0, x_1)$ belongs to class 1 if $x_1 > x_0$. But we have only 100
# training samples, and each label is wrong with a probability of 15%. The test labels have the same
# noise, so even the true rule has a test accuracy of only about 85%.
#
# We do what has worked so far: we take a large network, and minimize the training loss.
# (`L.Dropout` does nothing when its ratio is 0. We will explain it soon.) Every ten steps,
# `trainer.evaluate` computes the loss on both sets. It takes a list of batches, and we give each
# set as one batch.

# %%
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero.optimizers import AdamW


def samples(n):
    x = np.random.randn(n, 2).astype(np.float32)
    wrong = np.random.rand(n) < 0.15
    return x, ((x[:, 1] > x[:, 0]) != wrong).astype(int)


def build(ratio=0.0, weight_decay=0.0):
    model = dezero.models.Sequential(
        L.Linear(64), F.relu, L.Dropout(ratio), L.Linear(64), F.relu, L.Dropout(ratio), L.Linear(2)
    )
    optimizer = AdamW(0.003, weight_decay=weight_decay)  # the same as Adam if weight_decay is 0
    return dezero.Trainer(model, optimizer, F.softmax_cross_entropy, [F.accuracy])


def train(trainer, steps):
    for _ in range(steps):
        trainer.step(F.softmax_cross_entropy(trainer.model(x), t))


def experiment(**settings):
    np.random.seed(0)
    trainer, losses = build(**settings), []
    for _ in range(60):
        train(trainer, 10)
        seen, unseen = trainer.evaluate([(x, t)]), trainer.evaluate([(x_test, t_test)])
        losses.append([seen["loss"], unseen["loss"]])
    for name, scores in [("training", seen), ("test", unseen)]:
        print(f"{name:8}  loss {scores['loss']:.2f}, accuracy {scores['accuracy']:.0%}")
    return trainer.model, np.array(losses)


np.random.seed(1)
x, t = samples(100)
x_test, t_test = samples(2000)
x_valid, t_valid = samples(100)
plain, plain_losses = experiment()

# %% [markdown]
# On the training set, the network is more accurate than the true rule. That is possible only
# because it has memorized the wrong labels. Its test loss is far above $\log 2 = 0.69$, the loss of
# a model that always answers "50%". So on new points, it is often both wrong and confident. This is
# **overfitting**.
#
# The optimizer worked correctly. But there are over 4,000 parameters for 100 points, so many
# different networks fit these points. The loss does not prefer the simple ones. A method that
# reduces overfitting is called **regularization**.
#
# ## Dropout
#
# To give one mislabeled point its own region, several units must cancel each other precisely. A
# general trend does not need such precision, because many units can each represent it. **Dropout**
# uses this difference. At every step, it sets each output of a layer to zero with a probability
# $r$, called the ratio. So a unit cannot rely on any single one of its inputs. Dropout divides the
# remaining outputs by $1 - r$, so that the mean of each output is unchanged.

# %%
print(F.dropout(np.ones(10), 0.5))
dropped, dropped_losses = experiment(ratio=0.5)

# %% [markdown]
# The training results are worse and the test results are better, as we wanted. But there is a new
# problem. Ask this model about the same point three times:

# %%
point = np.array([[0.0, 0.5]], np.float32)
noisy = [float(F.softmax(dropped(point))[0, 1]) for _ in range(3)]
with dezero.test_mode():
    steady = [float(F.softmax(dropped(point))[0, 1]) for _ in range(3)]
print("probability of class 1:", np.round(noisy, 2), "and in test mode:", np.round(steady, 2))

# %% [markdown]
# The answers differ, because dropout is still active. In **test mode**, inside
# `with dezero.test_mode():`, dropout returns its input unchanged. Because of the division by
# $1 - r$, the next layer gets the same mean as in training. PyTorch uses `model.eval()` for this.
# Test mode also changes batch normalization (chapter 14). It then uses a mean and a variance that
# it stored during training, instead of those of the batch.
#
# Do not confuse test mode with `dezero.no_grad()`. Normally, each result keeps its graph and the
# intermediate values, in case you call `backward`. Inside `with dezero.no_grad():`, no graph is
# built. So `test_mode` changes the result, and `no_grad` only saves time and memory. They are
# independent. Use both for predictions, as `trainer.evaluate` does.
#
# ## Weight decay
#
# To change its answer sharply around one point, a network needs large weights. **Weight decay**
# makes all the weights a little smaller at every step. A weight then stays large only if the
# gradient keeps increasing it.
#
# `AdamW` is Adam with weight decay. Before each update, it multiplies each parameter by
# $1 - \alpha\lambda$, where $\alpha$ is the learning rate and $\lambda$ is `weight_decay`. Typical
# values of $\lambda$ are 0.01 to 0.1. Our run is short and our labels are very noisy, so we need a
# much larger value.

# %%
decayed, decayed_losses = experiment(weight_decay=3.0)

grid_x, grid_y = np.meshgrid(np.linspace(-3, 3, 150), np.linspace(-3, 3, 150))
grid = np.column_stack([grid_x.ravel(), grid_y.ravel()])
runs = [
    ("No regularization", plain, plain_losses),
    ("Dropout", dropped, dropped_losses),
    ("Weight decay", decayed, decayed_losses),
]

figure, axes = plt.subplots(2, 3, figsize=(11, 6), height_ratios=[3, 2], layout="constrained")
for (top, bottom), (name, model, losses) in zip(axes.T, runs):
    with dezero.test_mode(), dezero.no_grad():
        probability = F.softmax(model(grid))[:, 1]
    levels = np.linspace(0, 1, 11)
    top.contourf(grid_x, grid_y, probability.data.reshape(grid_x.shape), levels, cmap="coolwarm")
    top.scatter(*x.T, c=t, cmap="coolwarm", edgecolors="white", s=28)
    top.axline((0, 0), slope=1, color="k", linestyle=":")
    top.set(title=name, aspect="equal", xlim=(-3, 3), ylim=(-3, 3))
    steps = 10 * np.arange(1, 61)
    bottom.plot(steps, losses[:, 0], "k--", label="training loss")
    bottom.plot(steps, losses[:, 1], "k-", label="test loss")
    bottom.set(xlabel="step", ylim=(0, 3))
axes[1, 2].legend()
show(figure, "step15_overfitting")

# %% [markdown]
# Dark red and dark blue mean that the network is confident. The dotted line is the true rule.
# Without regularization, the network makes narrow regions around the wrong labels. With dropout or
# weight decay, the colors are lighter, and the boundary is closer to the true rule.
#
# ## Early stopping
#
# The first pair of curves suggests a third method. Even without regularization, the test loss was
# low at the start, because the network learns the trend before the exceptions. **Early stopping**
# ends the training when the loss on a validation set stops improving, and keeps the best weights.
# We must not use the test set for this choice (chapter 13), so we use 100 other samples.
#
# `fit` does this if you give it a `patience`: the number of epochs to wait for an improvement. It
# watches the batches that you pass as `test`. Here an epoch is one step, because the training set
# is one batch.

# %%
np.random.seed(0)
stopped = build()
history = stopped.fit([(x, t)], epochs=600, test=[(x_valid, t_valid)], patience=20)
stopped_loss = stopped.evaluate([(x_test, t_test)])["loss"]
print(f"stopped after {len(history['loss'])} epochs, and kept epoch {history.best_epoch + 1}")
print(f"test loss {stopped_loss:.2f}")

# %% [markdown]
# The test loss is about as low as with the other two methods, and we needed far fewer steps.
#
# ## Saving and resuming
#
# `model.save_weights(path)` and `model.load_weights(path)` are enough for a model that will only
# make predictions. Are they enough to continue training? We save a run after 20 steps, and continue
# it in new objects for 20 more steps. Then we compare it with a run that was never interrupted.

# %%
with tempfile.TemporaryDirectory() as folder:
    weights, checkpoint = Path(folder) / "net.npz", Path(folder) / "run.ckpt"
    original = build(0.5)
    train(original, 20)
    original.model.save_weights(weights)
    dezero.save_checkpoint(checkpoint, model=original.model, optimizer=original.optimizer)
    train(original, 20)

    from_weights = build(0.5)
    from_weights.model.load_weights(weights)
    train(from_weights, 20)

    resumed = build(0.5)
    dezero.load_checkpoint(checkpoint, model=resumed.model, optimizer=resumed.optimizer)
    train(resumed, 20)


def difference(trainer):
    pairs = zip(trainer.model.params(), original.model.params())
    return max(np.abs(a.data - b.data).max() for a, b in pairs)


print(f"largest difference, from the weights: {difference(from_weights):.2f}")
print(f"largest difference, from the checkpoint: {difference(resumed)}")

# %% [markdown]
# The weights are not enough. Adam also has two moving averages and a step count, and the random
# number generator decides which outputs dropout removes next. A **checkpoint** saves all of these.
# If you pass `loader=`, it also saves the loader's position in its epoch. The resumed run is then
# exactly the same as the original.

# %%
for losses in (dropped_losses, decayed_losses):
    assert losses[-1, 0] > plain_losses[-1, 0]  # regularization raises the training loss,
    assert losses[-1, 1] < plain_losses[-1, 1] / 2  # and lowers the test loss
assert len(history["loss"]) < 600 and stopped_loss < np.log(2) < plain_losses[-1, 1]
assert len(set(noisy)) == 3 and len(set(steady)) == 1 and probability.creator is None
assert difference(from_weights) > 1e-3 and difference(resumed) == 0

# %% [markdown]
# ## Summary
#
# - A network overfits when it learns the noise in its training set. Only held-out data shows this.
# - Dropout, weight decay and early stopping are three kinds of regularization.
# - `test_mode()` turns dropout off, and `no_grad()` turns the graph off. Use both for predictions.
# - To resume training exactly, save a checkpoint, not only the weights.
#
# ## Exercises
#
# - `exercises/ex15_a_dropout.py`: write dropout.
# - `exercises/ex15_b_early_stopping.py`: repair early stopping that loses the best weights.
#
# ## Further reading
#
# - In the [build track](build/README.md), you write `no_grad` in stage 8, and dropout and
#   `test_mode` in stage 18.
# - The manual describes [early stopping and checkpoints](../docs/training.md#early-stopping), and
#   [label smoothing](../docs/losses.md), another kind of regularization.
# - `dropout` is in [`dezero/functions/dropout.py`](../dezero/functions/dropout.py).
# - Loshchilov and Hutter, "Decoupled Weight Decay Regularization" (2019), introduces AdamW.
# - Goodfellow et al., *Deep Learning* (2016), compares many kinds of regularization.
