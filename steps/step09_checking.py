# %% [markdown]
# # 9. How do I know that it is right?
#
# A wrong `forward` soon shows itself. A wrong `backward` seldom does. The shapes fit, nothing
# crashes, and the loss often still falls, since any direction that is roughly downhill will lower
# it. The network merely learns less well than it should, and you blame the learning rate.
#
# So every backward needs a test, and chapter 1 left us an independent judge: the central
# difference. It is slow, but a test can use small arrays.
#
# First, here is how an operation is written for `dezero`. As in our own engine, `forward` takes
# arrays. But `backward` takes and returns *Variables*, for a reason that this chapter will come to,
# and a single gradient needs no tuple. You may also call one `Cube()` many times, since `dezero`
# records each use separately.

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
from dezero import Function, Variable


class Cube(Function):
    def forward(self, x):
        return x**3

    def backward(self, gy):
        (x,) = self.inputs
        return gy * 3 * x**2


# %% [markdown]
# Now the test. The obvious one takes a simple input, such as all ones, sums the output to get a
# single number, and compares the gradient with what nudging gives.


# %%
def by_nudging(loss, x, h=1e-5):
    gradient = np.zeros_like(x)
    for i in np.ndindex(x.shape):
        nudge = np.zeros_like(x)
        nudge[i] = h
        gradient[i] = float(loss(Variable(x + nudge)) - loss(Variable(x - nudge))) / (2 * h)
    return gradient


def by_backward(loss, x):
    x = Variable(x)
    loss(x).backward()
    return x.grad.data


def naive_check(f):
    def loss(x):
        return f(x).sum()

    x = np.ones(6)
    return by_nudging(loss, x), by_backward(loss, x)


print(*naive_check(Cube()), sep="\n")

# %% [markdown]
# They agree. But a test is worth only as much as the mistakes that it can catch, so let us test the
# test. Here are three operations, each with a mistake that people really make.


# %%
class ForgetsGy(Cube):
    def backward(self, gy):
        (x,) = self.inputs
        return 3 * x**2


class WrongPower(Cube):
    def backward(self, gy):
        (x,) = self.inputs
        return gy * 3 * x**3


class WrongWay(Function):
    """Moves every element one place to the right, and the last to the front."""

    def forward(self, x):
        return np.roll(x, 1)

    def backward(self, gy):
        return gy[np.roll(np.arange(len(gy)), 1)]  # the gradients should move back, to the left


def verdicts(check):
    return {name: np.allclose(*check(f), rtol=1e-6) for name, f in suspects.items()}


suspects = {kind.__name__: kind() for kind in [Cube, ForgetsGy, WrongPower, WrongWay]}
print(verdicts(naive_check))

# %% [markdown]
# All three pass, along with the right one. Each hides behind something that we chose for being
# simple.
#
# - The backward of a sum hands out ones, so `gy` was all ones. Forgetting to multiply by 1 does no
#   harm, and neither does sending equal gradients to the wrong places.
# - The input was all ones, and there $x^2$ and $x^3$ are the same.
#
# In chapter 7's terms, a backward must compute $J^\top \mathit{gy}$ for every $\mathit{gy}$ and at
# every $x$, and we tried the most special case of each. The cure is the one that made the
# dot-product test work: choose both at random. To get a random $\mathit{gy}$, multiply the outputs
# by random weights before summing them. The gradient of each output is then its weight.


# %%
def random_check(f):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(2, 6))

    def loss(x):
        return (f(x) * weights).sum()

    return by_nudging(loss, x), by_backward(loss, x)


print(verdicts(random_check))

figure, panels = plt.subplots(2, 4, figsize=(11, 5), layout="constrained", sharex=True)
for row, check in zip(panels, [naive_check, random_check]):
    for panel, (name, f) in zip(row, suspects.items()):
        expected, actual = check(f)
        panel.plot(expected, "o", markersize=12, fillstyle="none", label="by nudging")
        panel.plot(actual, "x", markersize=7, markeredgewidth=2, label="by backward")
        panel.set_title(name)
        panel.margins(0.1, 0.15)
        if check is naive_check:
            panel.set_ylim(0, 4)
    row[0].set_ylabel(f"gradient in {check.__name__}")
panels[0, 0].legend(loc="lower center")
figure.supxlabel("element of x")
show(figure, "step09_checks")

# %% [markdown]
# A backward is right where its crosses sit in the rings. In the upper row, all four look perfect.
# In the lower row, only `Cube` does.
#
# The tolerance in `verdicts`, `rtol=1e-6`, comes from chapter 1. Central differences with
# $h = 10^{-5}$ are good to about ten digits, so asking for six leaves room for rounding and still
# catches small mistakes. That assumes NumPy's usual 64-bit floats. The 32-bit ones that networks
# are often trained with hold only seven digits, and are too coarse for this test.
#
# ## A mistake that even this misses
#
# Why does `backward` work on Variables? Because then computing a gradient is a computation like any
# other, and can be recorded. If you ask for that with `create_graph=True`, the gradient has a graph
# of its own, and a backward pass through *that* gives a second derivative. Chapter 16 is about
# this. What matters here is that it opens a new way to go wrong: by reaching for `.data`, as our
# own engine did.


# %%
class UsesData(Cube):
    def backward(self, gy):
        (x,) = self.inputs
        return gy * 3 * x.data**2


def two_derivatives(cube):
    x = Variable(2.0)
    (cube(x) + x * x).backward(create_graph=True)
    slope = x.grad
    x.cleargrad()  # or the second derivative would be added to the first
    slope.backward()
    return float(slope), float(x.grad)


print("UsesData passes the random check:", np.allclose(*random_check(UsesData())))
print("Cube    ", two_derivatives(Cube()))
print("UsesData", two_derivatives(UsesData()))

# %% [markdown]
# At $x = 2$, the function $x^3 + x^2$ has the slope $3x^2 + 2x = 16$ and the second derivative
# $6x + 2 = 14$. Both classes get the 16. But `x.data` is a bare array, which the graph takes for a
# constant, so the 12 that the cube should add to the second derivative is silently lost.
#
# ## The check that comes with dezero
#
# `dezero.gradcheck(f, x)` weights the outputs at random, compares with finite differences, and then
# does the same to the gradient, to check the second derivative. Its messages call these *order* 1
# and 2. If something is off, it examines each Function inside `f` alone, and tries the usual
# mistakes to see which explains the numbers. The point `x` is still yours to choose, so choose it
# at random. For a function of several inputs, pass them all: `gradcheck(f, a, b)`.

# %%
x = np.random.default_rng(1).normal(size=6)
causes = {}
for name, f in {**suspects, "UsesData": UsesData()}.items():
    try:
        dezero.gradcheck(f, x)
        print(f"{name}: right\n")
    except dezero.GradcheckError as error:
        causes[name] = error.cause
        print(f"{name}: {error}\n")

# %% [markdown]
# All four mistakes are caught, and two are named exactly. `gradcheck` is in
# `dezero/debug/gradients.py`, and `docs/debugging.md` lists what it can diagnose. Two limits
# remain. A check at one point says nothing of a branch that the point does not take. And it
# compares `backward` with `forward`, so it cannot know whether `forward` is the function that you
# meant. Test that on a value that you know.

# %%
assert all(verdicts(naive_check).values())
assert [name for name, passed in verdicts(random_check).items() if passed] == ["Cube"]
assert np.allclose(*random_check(UsesData()))
assert two_derivatives(Cube()) == (16, 14) and two_derivatives(UsesData()) == (16, 2)
assert set(causes) == {"ForgetsGy", "WrongPower", "WrongWay", "UsesData"}
assert causes["ForgetsGy"] == "gy" and causes["UsesData"] == "data"

# %% [markdown]
# Make the check cheap enough for large arrays in `exercises/ex09_a_one_direction.py`, and put
# `gradcheck` to work in `exercises/ex09_b_two_mistakes.py`.
#
# Random numbers of ordinary size are a good test of the calculus. But training does not keep to
# numbers of ordinary size. Can a function pass every check here, and still break down in use?
