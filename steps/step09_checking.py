# %% [markdown]
# # 9. Gradient checking
#
# In this chapter you will learn to write an operation for dezero, and to test its `backward`. You
# will also see which mistakes a simple test misses. You need chapters 1 and 6 to 8.
#
# A wrong `forward` is usually easy to notice. A wrong `backward` is not. The shapes match, and
# there is no error message. The loss often still decreases, because an approximately right
# direction also reduces it. The network only learns less well than it could.
#
# So every `backward` needs a test. **Gradient checking** compares it with the central difference of
# chapter 1. That method is slow, but a test can use small arrays.
#
# First, here is an operation for `dezero`. As in our own engine, `forward` takes arrays. But
# `backward` takes and returns *Variables*, for a reason that we explain below. A single gradient
# does not need a tuple. You can also call one `Cube()` object many times, because `dezero` records
# each use separately.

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
# Now we write the test. Our first version uses a simple input, an array of ones. It sums the output
# to get one number. Then it compares the numerical gradient with the gradient from the backward
# pass.


# %%
def by_finite_differences(loss, x, h=1e-5):
    gradient = np.zeros_like(x)
    for i in np.ndindex(x.shape):
        step = np.zeros_like(x)
        step[i] = h
        gradient[i] = float(loss(Variable(x + step)) - loss(Variable(x - step))) / (2 * h)
    return gradient


def by_backward(loss, x):
    x = Variable(x)
    loss(x).backward()
    return x.grad.data


def naive_check(f):
    def loss(x):
        return f(x).sum()

    x = np.ones(6)
    return by_finite_differences(loss, x), by_backward(loss, x)


print(*naive_check(Cube()), sep="\n")

# %% [markdown]
# The two gradients agree. But a test is useful only if it fails for wrong code. So we try it on
# three operations that have common mistakes.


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


def results_of(check):
    return {name: np.allclose(*check(f), rtol=1e-6) for name, f in operations.items()}


operations = {kind.__name__: kind() for kind in [Cube, ForgetsGy, WrongPower, WrongWay]}
print(results_of(naive_check))

# %% [markdown]
# All three wrong operations pass. Our simple choices hide their mistakes.
#
# - The backward of the sum returns ones, so `gy` was all ones. Then it makes no difference if we
#   forget to multiply by `gy`. It also makes no difference if we move its elements to the wrong
#   positions.
# - The input was all ones, and $x^2$ equals $x^3$ at 1.
#
# A `backward` must compute the vector-Jacobian product $J^\top \mathit{gy}$ for every $\mathit{gy}$
# and at every $x$. We tested only one special case. The fix is to choose both at random, as in the
# dot-product test. To get a random $\mathit{gy}$, we multiply the outputs by random weights before
# we sum them. The gradient of each output is then its weight.


# %%
def random_check(f):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(2, 6))

    def loss(x):
        return (f(x) * weights).sum()

    return by_finite_differences(loss, x), by_backward(loss, x)


print(results_of(random_check))

figure, panels = plt.subplots(2, 4, figsize=(11, 5), layout="constrained", sharex=True)
for row, check in zip(panels, [naive_check, random_check]):
    for panel, (name, f) in zip(row, operations.items()):
        expected, actual = check(f)
        panel.plot(expected, "o", markersize=12, fillstyle="none", label="finite differences")
        panel.plot(actual, "x", markersize=7, markeredgewidth=2, label="backward pass")
        panel.set_title(name)
        panel.margins(0.1, 0.15)
        if check is naive_check:
            panel.set_ylim(0, 4)
    row[0].set_ylabel(f"gradient in {check.__name__}")
panels[0, 0].legend(loc="lower center")
figure.supxlabel("element of x")
show(figure, "step09_checks")

# %% [markdown]
# A `backward` is correct where its crosses are at the centers of the circles. In the upper row, all
# four operations look correct. In the lower row, only `Cube` does.
#
# The tolerance in `results_of`, `rtol=1e-6`, comes from chapter 1. A central difference with
# $h = 10^{-5}$ has about ten correct digits. If we require six, rounding does not cause a failure,
# and we still detect small mistakes. This assumes 64-bit floats, which are NumPy's default.
# Networks are often trained with 32-bit floats. Those have only seven digits, which is not enough
# for this test.
#
# ## Checking the second derivative
#
# Why does `backward` work on Variables? Because dezero can then record the backward pass, like any
# other computation. With `create_graph=True`, the gradient gets its own computational graph. A
# backward pass through *that* graph gives a second derivative. Chapter 16 explains this in detail.
#
# This design makes a new mistake possible: using `.data` in `backward`, as our own engine did.


# %%
class UsesData(Cube):
    def backward(self, gy):
        (x,) = self.inputs
        return gy * 3 * x.data**2


def two_derivatives(cube):
    x = Variable(2.0)
    (cube(x) + x * x).backward(create_graph=True)
    gx = x.grad
    x.cleargrad()  # or the second derivative would be added to the first
    gx.backward()
    return float(gx), float(x.grad)


print("UsesData passes the random check:", np.allclose(*random_check(UsesData())))
print("Cube    ", two_derivatives(Cube()))
print("UsesData", two_derivatives(UsesData()))

# %% [markdown]
# At $x = 2$, the function $x^3 + x^2$ has the first derivative $3x^2 + 2x = 16$, and the second
# derivative $6x + 2 = 14$. Both classes give 16. But `x.data` is a plain array, so the graph treats
# it as a constant. The cube's part of the second derivative, 12, is lost, and there is no error
# message.
#
# Sometimes you do want to treat a value as a constant. This is called **stopping the gradient**. To
# show that you intend it, write `x.detach()`, which returns a constant with the same data. PyTorch
# also calls this `detach`, and JAX calls it `stop_gradient`.
#
# ## dezero.gradcheck
#
# `dezero.gradcheck(f, x)` gives the outputs random weights, and compares the gradient with finite
# differences. Then it checks the second derivative in the same way. Its messages call these two
# checks *order* 1 and *order* 2. After a failure, it checks each Function inside `f` separately. It
# also tests whether a common mistake explains the numbers.
#
# You still choose the point `x`, so choose it at random. If the function has several inputs, pass
# all of them: `gradcheck(f, a, b)`.

# %%
x = np.random.default_rng(1).normal(size=6)
causes = {}
for name, f in {**operations, "UsesData": UsesData()}.items():
    try:
        dezero.gradcheck(f, x)
        print(f"{name}: right\n")
    except dezero.GradcheckError as error:
        causes[name] = error.cause
        print(f"{name}: {error}\n")

# %% [markdown]
# `gradcheck` detects all four mistakes, and gives the exact cause of two. It has two main limits.
#
# - It checks one point. It does not check a branch of the code that this point does not use.
# - It compares `backward` with `forward`. It cannot know whether `forward` is the function that you
#   intended. So also test `forward` on a value that you know.

# %%
assert all(results_of(naive_check).values())
assert [name for name, passed in results_of(random_check).items() if passed] == ["Cube"]
assert np.allclose(*random_check(UsesData()))
assert two_derivatives(Cube()) == (16, 14) and two_derivatives(UsesData()) == (16, 2)
assert set(causes) == {"ForgetsGy", "WrongPower", "WrongWay", "UsesData"}
assert causes["ForgetsGy"] == "gy" and causes["UsesData"] == "data"

# %% [markdown]
# ## Summary
#
# - A wrong `backward` often raises no error, so test each one against finite differences.
# - Use random inputs, random output weights and 64-bit floats. Arrays of ones hide mistakes.
# - In `backward`, compute with Variables. Using `.data` can make the second derivative wrong.
# - `dezero.gradcheck` checks the first and second derivatives, and suggests the cause of a failure.
#
# Chapter 10 shows a function that passes these checks, but fails for large inputs. If you only want
# to learn automatic differentiation, continue with chapter 16. In the
# [build track](build/README.md), stage 10 writes `backward` with Variables.
#
# ## Exercises
#
# - `exercises/ex09_a_one_direction.py`: check a gradient of any size with two calls of the loss.
# - `exercises/ex09_b_two_mistakes.py`: find two mistakes with `gradcheck`.
#
# ## Further reading
#
# - [Debugging](../docs/debugging.md) lists the causes that `gradcheck` can identify. Its source is
#   [gradients.py](../dezero/debug/gradients.py).
# - William H. Press and others, *Numerical Recipes: The Art of Scientific Computing*, third edition
#   (2007), section 5.7, on the choice of the step.
