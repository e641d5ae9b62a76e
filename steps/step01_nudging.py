# %% [markdown]
# # 1. Numerical differentiation
#
# In this chapter you will learn to estimate a derivative from the values of a function. You will
# also learn why this method has limited accuracy, and why it is too slow for training. You need no
# earlier chapter.
#
# A neural network is a function with many adjustable numbers, called **parameters**. To train it,
# we measure the error of its answers with one number, called the **loss**. Then we ask, for each
# parameter: how fast does the loss change when this parameter changes? That rate is a derivative.
# So we need the derivatives of functions that are written as programs.
#
# The derivative is defined as the limit of
#
# $$\frac{f(x + h) - f(x)}{h}$$
#
# as the step $h$ goes to zero. With a small, fixed $h$, this quotient is called a **finite
# difference**. Estimating a derivative in this way is called **numerical differentiation**. It only
# calls $f$, and does not need to know how $f$ works. We try it on a function whose derivative we
# know:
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

print(f"exact        {exact:.12f}")
for h in [1e-1, 1e-2, 1e-3, 1e-4]:
    print(f"h = {h:.0e}    {one_sided(f, x, h):.12f}")

# %% [markdown]
# Each time we divide the step by ten, we get about one more correct digit. A NumPy float has about
# sixteen digits. So we might expect to get all of them with $h = 10^{-16}$.

# %%
for h in [1e-8, 1e-10, 1e-12, 1e-14, 1e-16]:
    estimate = one_sided(f, x, h)
    print(f"h = {h:.0e}    {estimate:.12f}    error {abs(estimate - exact):.0e}")

# %% [markdown]
# The estimates get *worse*. The last one is 0.
#
# ## Rounding error and truncation error
#
# Look at the two numbers that we subtract when $h = 10^{-12}$.

# %%
print(f"f(x + h) = {f(x + 1e-12):.15f}")
print(f"f(x)     = {f(x):.15f}")
print("1 + 1e-16 == 1 is", 1 + 1e-16 == 1)

# %% [markdown]
# Each number is correct to about sixteen digits. But the first twelve digits are the same in both,
# and the subtraction removes them. Only four digits remain, and the last of them is unreliable.
# This loss of digits is called **cancellation**. Dividing by $h$ does not restore them.
#
# At $h = 10^{-16}$, no digit remains. The distance from 1 to the next float is
# $\varepsilon \approx 2 \times 10^{-16}$, which is called the **machine epsilon**. So $x + h$ is
# rounded to $x$.
#
# A finite difference therefore has two errors.
#
# - **Rounding error.** Each value of $f$ has an error of about $\varepsilon$, and we divide by $h$.
#   The result has an error of about $\varepsilon / h$. A larger step reduces it.
# - **Truncation error.** We measure the slope of a line through two points, but the function is
#   curved. Taylor's formula says that $f(x + h) = f(x) + h f'(x) + \tfrac12 h^2 f''(x) + \dots$, so
#   the estimate has an error of about $\tfrac12 h f''(x)$. A smaller step reduces it.
#
# The total error is smallest when the two are about equal. If we ignore constant factors, this
# means $h = \varepsilon / h$. So the best step is $h = \sqrt{\varepsilon} \approx 10^{-8}$, and the
# error is also about $10^{-8}$. We lose half of the sixteen digits.
#
# ## The central difference
#
# Our first formula is the **one-sided difference**, or forward difference. The **central
# difference** takes a step to each side:
#
# $$\frac{f(x + h) - f(x - h)}{2h}.$$
#
# The term $\tfrac12 h^2 f''(x)$ is the same on both sides, so the subtraction removes it. The next
# term is proportional to $h^3$. After the division by $2h$, the truncation error is about $h^2$.
# The two errors are now equal when $h^2 = \varepsilon / h$. So we expect a best step near
# $10^{-5}$, and an error near $10^{-11}$.
#
# One plot can test these predictions. Rounding error varies from point to point, so we average the
# error over 200 points near $x = 1$.


# %%
def central(f, x, h):
    return (f(x + h) - f(x - h)) / (2 * h)


points = np.linspace(0.8, 1.2, 200)
derivatives = np.exp(np.sin(points)) * np.cos(points)
steps = np.logspace(-16, -1, 61)
errors = {
    name: np.array([np.abs(method(f, points, h) - derivatives).mean() for h in steps])
    for name, method in [("one-sided", one_sided), ("central", central)]
}

figure, axes = plt.subplots(figsize=(7, 4.5))
for name, error in errors.items():
    axes.loglog(steps, error, ".-", label=name)
    print(f"{name:9}  best step {steps[error.argmin()]:.0e}, error {error.min():.0e}")
axes.axhline(np.finfo(float).eps, color="gray", linestyle="--", label="machine epsilon")
axes.text(1e-13, 1e-1, "rounding dominates")
axes.text(1e-7, 1e-1, "truncation dominates")
axes.set(xlabel="step h", ylabel="error of the derivative")
axes.legend(loc=(0.03, 0.1))
show(figure, "step01_errors")

# %% [markdown]
# Read the plot from right to left, in the direction of smaller steps. At first both errors
# decrease, and the curve of the central difference is twice as steep. Then rounding error becomes
# the larger part, and both errors increase. Each curve has the shape of a V. Its lowest point is
# far above the dashed line at $\varepsilon$.
#
# ## The cost for many inputs
#
# Ten correct digits are enough for training a network. The real problem is the cost.
#
# A function with several inputs has one derivative for each input. The **partial derivative**
# $\partial f / \partial x_i$ is the rate at which the output changes when $x_i$ changes and the
# other inputs are fixed. The list of all partial derivatives is the **gradient**.
#
# Because the other inputs must be fixed, each input needs its own finite difference. Here we
# compute the gradient of $\sum_i x_i^2$, whose partial derivatives are $2 x_i$. We also count the
# calls of the function.

# %%
calls = 0


def sum_of_squares(xs):
    global calls
    calls += 1
    return np.sum(xs**2)


def numerical_gradient(f, xs, h=1e-5):
    gradient = np.zeros(len(xs))
    for i in range(len(xs)):
        step = np.zeros(len(xs))
        step[i] = h
        gradient[i] = (f(xs + step) - f(xs - step)) / (2 * h)
    return gradient


xs = np.linspace(1, 2, 1000)
gradient = numerical_gradient(sum_of_squares, xs)
print(f"partial derivatives from {gradient[0]:.4f} to {gradient[-1]:.4f}, in {calls} calls")

# %% [markdown]
# The gradient takes two calls for each input. In training, these inputs are the parameters, and
# even a small network can have a million of them. If one call takes 0.01 seconds, one gradient
# takes more than five hours. Training needs thousands of gradients.
#
# The central difference is still useful. It is simple, so it is easy to write correctly. Chapter 9
# uses it to test faster methods.
#
# Here is one of those methods. We use `dezero`, the package that this course explains, on our first
# function. Chapter 3 explains these lines. For now, notice that they have no step $h$, and look at
# the error.

# %%
v = dezero.Variable(x)
F.exp(F.sin(v)).backward()
print(f"dezero       {v.grad:.12f}    error {abs(float(v.grad) - exact):.0e}")

# %% [markdown]
# Every chapter checks its claims with `assert` statements. You can change `x` and `points`, and see
# which claims are still true.

# %%
for error in errors.values():
    assert min(error[0], error[-1]) > 1e4 * error.min()  # a V: both ends are far above the bottom
assert 1e-9 < errors["one-sided"].min() < 1e-7
assert 1e-12 < errors["central"].min() < 1e-10
assert np.allclose(gradient, 2 * xs) and calls == 2 * len(xs)
assert abs(float(v.grad) - exact) < 1e-14

# %% [markdown]
# ## Summary
#
# - A finite difference estimates a derivative from two values of the function.
# - A large step causes truncation error, and a small step causes rounding error.
# - The central difference with $h \approx 10^{-5}$ gives about ten correct digits, when the inputs
#   and the values are near 1.
# - A numerical gradient takes two calls for each input. That is too slow for training, but it is a
#   good test.
#
# Chapter 2 computes derivatives without a step, and so without cancellation.
#
# ## Exercises
#
# Run an exercise's file to check your answer. Add `--hint` if you need help.
#
# - `exercises/ex01_a_truncation.py`: find a truncation error exactly.
# - `exercises/ex01_b_large_inputs.py`: fix a step that fails for large inputs.
#
# ## Further reading
#
# - [Debugging](../docs/debugging.md) describes how dezero uses finite differences to test
#   gradients.
# - William H. Press and others, *Numerical Recipes: The Art of Scientific Computing*, third edition
#   (2007), section 5.7.
# - Bengt Fornberg, "Generation of Finite Difference Formulas on Arbitrarily Spaced Grids" (1988).
