# %% [markdown]
# # 1. Why not just nudge the input?
#
# A neural network is a function with a great many adjustable numbers in it. To train one, we
# measure how wrong its answers are, and ask of each adjustable number: if this were a little
# larger, would the answers be better or worse, and how quickly? That is a derivative. Everything
# else in this course rests on being able to compute derivatives of functions that exist only as
# programs.
#
# Calculus seems to have settled the matter on its first day. The derivative is the limit of
#
# $$\frac{f(x + h) - f(x)}{h}$$
#
# as the step $h$ shrinks to zero. So nudge the input, see how far the output moves, and divide.
# This is called a *finite difference*, and it needs no knowledge of what is inside $f$. Let us try
# it on a function whose derivative we can also find by hand:
#
# $$f(x) = e^{\sin x}, \qquad f'(x) = e^{\sin x} \cos x.$$

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show  # from this folder: saves a figure, or shows it in a notebook

import dezero
import dezero.functions as F


def f(x):
    return np.exp(np.sin(x))


def one_sided(f, x, h):
    return (f(x + h) - f(x)) / h


x = 1.0
exact = np.exp(np.sin(x)) * np.cos(x)

print(f"by hand      {exact:.12f}")
for h in [1e-1, 1e-2, 1e-3, 1e-4]:
    print(f"h = {h:.0e}    {one_sided(f, x, h):.12f}")

# %% [markdown]
# Each step ten times smaller buys about one more correct digit of 1.2534. A NumPy float carries
# about sixteen digits, so we should be able to have them all by going on to $h = 10^{-16}$.

# %%
for h in [1e-8, 1e-10, 1e-12, 1e-14, 1e-16]:
    estimate = one_sided(f, x, h)
    print(f"h = {h:.0e}    {estimate:.12f}    error {abs(estimate - exact):.0e}")

# %% [markdown]
# The estimates get *worse*, and the last says that the function is flat.
#
# ## Where the digits go
#
# Look at the two numbers that we subtract when $h = 10^{-12}$.

# %%
print(f"f(x + h) = {f(x + 1e-12):.15f}")
print(f"f(x)     = {f(x):.15f}")
print("1 + 1e-16 == 1 is", 1 + 1e-16 == 1)

# %% [markdown]
# Each is good to sixteen digits, but the first twelve are the same in both, and the subtraction
# throws those away. What is left has four digits, the last of them doubtful. Dividing by $h$ makes
# the number large again but cannot bring back what was lost. At $h = 10^{-16}$ nothing is left at
# all: floats near 1 are spaced $\varepsilon \approx 2 \times 10^{-16}$ apart, so $x + h$ rounds
# back to $x$.
#
# There are thus two errors, and they pull in opposite directions.
#
# - **Rounding.** Each value of $f$ is off by about $\varepsilon$, and we divide by $h$. This error
#   is about $\varepsilon / h$, and asks for a large step.
# - **Truncation.** The function curves, and we measure the slope of a chord. By Taylor's formula,
#   $f(x + h) = f(x) + h f'(x) + \tfrac12 h^2 f''(x) + \dots$, so the estimate is off by about
#   $\tfrac12 h f''(x)$. This error asks for a small step.
#
# The best that we can do is to make them equal. Leaving out factors of ordinary size,
# $h = \varepsilon / h$ gives $h = \sqrt{\varepsilon} \approx 10^{-8}$, and an error of the same
# size. Half of our sixteen digits are gone.
#
# ## A better nudge
#
# Step to both sides, and take the *central* difference:
#
# $$\frac{f(x + h) - f(x - h)}{2h}.$$
#
# The term $\tfrac12 h^2 f''(x)$ is the same on both sides and cancels. The next term is in $h^3$,
# and dividing by $2h$ leaves a truncation error of about $h^2$. Now the balance is
# $h^2 = \varepsilon / h$, so we expect the best step near $10^{-5}$, with an error near $10^{-11}$.
# We can test all of these predictions in one picture. Rounding is erratic, and at any one point a
# step may be lucky, so we average the error over 200 points near $x = 1$.


# %%
def central(f, x, h):
    return (f(x + h) - f(x - h)) / (2 * h)


points = np.linspace(0.8, 1.2, 200)
slopes = np.exp(np.sin(points)) * np.cos(points)
steps = np.logspace(-16, -1, 61)
errors = {
    name: np.array([np.abs(method(f, points, h) - slopes).mean() for h in steps])
    for name, method in [("one-sided", one_sided), ("central", central)]
}

figure, axes = plt.subplots(figsize=(7, 4.5))
for name, error in errors.items():
    axes.loglog(steps, error, ".-", label=name)
    print(f"{name:9}  best step {steps[error.argmin()]:.0e}, error {error.min():.0e}")
axes.axhline(np.finfo(float).eps, color="gray", linestyle="--", label="what a float can hold")
axes.text(1e-13, 1e-1, "rounding dominates")
axes.text(1e-7, 1e-1, "truncation dominates")
axes.set(xlabel="step h", ylabel="error of the derivative")
axes.legend(loc=(0.03, 0.1))
show(figure, "step01_errors")

# %% [markdown]
# Read the picture from right to left, the way that we shrank the step. Both errors fall, the
# central one twice as steeply, until they meet the same rising line of rounding error. Each curve
# is a V, and no choice of step gets under its bottom, which is far above the dashed line at
# $\varepsilon$.
#
# ## The larger trouble
#
# Ten good digits would be plenty for training a network. What rules nudging out is its cost.
#
# When a function has several inputs, it has a slope for each: the rate at which the output changes
# when that input moves and the others stand still. This is the *partial derivative*, written
# $\partial f / \partial x_i$, and the list of them all is the *gradient*. Since the others must
# stand still, every input needs its own nudge. Here is the gradient of $\sum_i x_i^2$, whose slopes
# are $2 x_i$, with a count of the calls that it takes.

# %%
calls = 0


def sum_of_squares(xs):
    global calls
    calls += 1
    return np.sum(xs**2)


def gradient_by_nudging(f, xs, h=1e-5):
    gradient = np.zeros(len(xs))
    for i in range(len(xs)):
        nudge = np.zeros(len(xs))
        nudge[i] = h
        gradient[i] = (f(xs + nudge) - f(xs - nudge)) / (2 * h)
    return gradient


xs = np.linspace(1, 2, 1000)
gradient = gradient_by_nudging(sum_of_squares, xs)
print(f"slopes from {gradient[0]:.4f} to {gradient[-1]:.4f}, in {calls} calls")

# %% [markdown]
# Two calls for each input. In training, the inputs that we nudge are the adjustable numbers, and a
# modest network has a million of them. If one call takes a hundredth of a second, one gradient
# takes more than five hours, and training needs many thousands of gradients.
#
# Keep the central difference all the same. It is so simple that it is hard to get wrong, which
# makes it the right judge of cleverer methods, and chapter 9 uses it for that.
#
# Something better does exist. Here is `dezero`, the package that this course explains, on the
# function that we began with. The lines will mean more after chapter 3. For now, notice that there
# is no $h$ in them, and look at the error.

# %%
v = dezero.Variable(x)
F.exp(F.sin(v)).backward()
print(f"dezero       {v.grad:.12f}    error {abs(float(v.grad) - exact):.0e}")

# %% [markdown]
# Every chapter ends by asserting what it has claimed, so that you need not take its word. Move `x`
# and `points` elsewhere, and see which claims survive.

# %%
for error in errors.values():
    assert min(error[0], error[-1]) > 1e4 * error.min()  # a V: both ends are far above the bottom
assert 1e-9 < errors["one-sided"].min() < 1e-7
assert 1e-12 < errors["central"].min() < 1e-10
assert np.allclose(gradient, 2 * xs) and calls == 2 * len(xs)
assert abs(float(v.grad) - exact) < 1e-14

# %% [markdown]
# In `exercises/ex01_a_truncation.py` you work out a truncation error exactly, and in
# `exercises/ex01_b_large_inputs.py` you mend a step that fails far from 1. Run an exercise's file
# to check your answer, and add `--hint` if you are stuck.
#
# The digits were lost in subtracting two nearly equal outputs to find the small change between
# them. What if a number kept that change apart from its value all along, so that there was nothing
# to subtract?
