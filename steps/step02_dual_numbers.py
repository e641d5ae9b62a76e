# %% [markdown]
# # 2. Can a number carry its own slope?
#
# Nudging treats a function as a closed box, and pays for that with a third of its digits or more.
# But a program is not closed. It is a sequence of additions, multiplications, sines and the like,
# and we know the derivative of each of those exactly.
#
# The way that we were taught to use that knowledge is to write out the formula for $f$ and derive
# a formula for $f'$. Try it on a program with a loop. This one replaces $x$ with $3x(1 - x)$ a few
# times. We let Python do the writing, with the product rule for the derivative.

# %%
import math

import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero

formula, derivative = "x", "1"
for rounds in range(1, 13):
    derivative = f"3*(({derivative})*(1-{formula})-({formula})*({derivative}))"
    formula = f"3*{formula}*(1-{formula})"
    if rounds <= 2:
        print(f"after round {rounds}: {derivative}")
print(f"after round {rounds}: {len(derivative):,} characters")

# %% [markdown]
# The formula for the derivative more than doubles in length with each round, although the program
# does only three more operations. The program computes each intermediate result once and keeps it
# as a number, whereas the formula spells it out afresh wherever it is used. And a program with an
# `if` or a `while` may have no single formula at all.
#
# We never wanted the formula, though. We wanted its value at one point. So let us apply the rules
# of differentiation to numbers, one operation at a time, while the program runs.
#
# ## A value and a slope
#
# Give every intermediate result $a$ a companion $\dot a$, its *slope*: the rate at which $a$
# changes as the program's input changes. If we know the values and slopes that go into an
# operation, calculus gives the slope that comes out.
#
# | Operation | Slope of the result |
# |---|---|
# | $a + b$ | $\dot a + \dot b$ |
# | $a - b$ | $\dot a - \dot b$ |
# | $a b$ | $\dot a b + a \dot b$ |
# | $\sin a$ | $\cos(a) \, \dot a$ |
# | $e^a$ | $e^a \, \dot a$ |
#
# The factor $\dot a$ in the last two rows is the chain rule: the sine changes $\cos a$ times as
# fast as $a$ does, and $a$ itself is changing at the rate $\dot a$.
#
# A pair of a value and a slope is called a *dual number*. Python lets a class say what `+`, `-`
# and `*` mean for it, so the table turns into code row by row. For `3 * x`, Python first asks the
# 3, which knows nothing of our class, and then tries `x.__rmul__(3)`. A plain number does not
# change with the input, so `lift` gives it the slope 0.


# %%
class Dual:
    def __init__(self, value, slope):
        self.value, self.slope = value, slope

    def __add__(self, other):
        other = lift(other)
        return Dual(self.value + other.value, self.slope + other.slope)

    def __sub__(self, other):
        other = lift(other)
        return Dual(self.value - other.value, self.slope - other.slope)

    def __mul__(self, other):
        other = lift(other)
        return Dual(self.value * other.value, self.slope * other.value + self.value * other.slope)

    def __rsub__(self, other):
        return lift(other) - self

    __radd__, __rmul__ = __add__, __mul__


def lift(a):
    return a if isinstance(a, Dual) else Dual(a, 0.0)


def sin(a):
    return Dual(math.sin(a.value), math.cos(a.value) * a.slope)


def exp(a):
    return Dual(math.exp(a.value), math.exp(a.value) * a.slope)


# %% [markdown]
# The input changes exactly as fast as itself, so it starts with the slope 1. Here is
# $e^{\sin x}$ at $x = 1$ again, one operation at a time.

# %%
x = Dual(1.0, 1.0)
a = sin(x)
y = exp(a)
exact = math.exp(math.sin(1)) * math.cos(1)

for name, number in [("x", x), ("sin x", a), ("exp(sin x)", y)]:
    print(f"{name:10}  value {number.value:.4f}  slope {number.slope:.15f}")
print(f"{'by hand':24}  slope {exact:.15f}")

# %% [markdown]
# Every digit agrees. There is no step to choose, so there is no truncation error, and no
# difference of nearly equal outputs to magnify the rounding.
#
# You can still think of it as a nudge. Write the pair as $a + \dot a h$, and multiply two of them:
#
# $$(a + \dot a h)(b + \dot b h) = ab + (\dot a b + a \dot b)\,h + \dot a \dot b \, h^2.$$
#
# Drop the term in $h^2$, as the limit would, and you have the rule for a product. A dual number is
# a nudged number that keeps the nudge in a separate place, where the value cannot swamp it.
#
# ## Back to the loop
#
# The function below is ordinary Python, with no word of derivatives in it. Hand it a float and it
# returns a float. Hand it a dual number and the slope comes along, for a fixed amount of extra
# work in each operation, however many rounds there are.


# %%
def bounce(x, rounds):
    for _ in range(rounds):
        x = 3 * x * (1 - x)
    return x


figure, axes = plt.subplots(figsize=(7, 4))
grid = np.linspace(0, 1, 400)
axes.plot(grid, bounce(grid, 3), color="gray", label="three rounds of 3x(1 - x)")
for point in [0.03, 0.14, 0.33, 0.5, 0.72, 0.96]:
    result = bounce(Dual(point, 1.0), 3)
    reach = np.array([-0.06, 0.06]) / math.hypot(1, result.slope / 2)  # lines of like length
    axes.plot(point + reach, result.value + result.slope * reach, color="C1", linewidth=2)
    axes.plot(point, result.value, "o", color="C1")
axes.plot([], [], "o-", color="C1", label="value and slope of one dual number")
axes.set(xlabel="x", ylabel="result")
axes.legend(loc="lower center")
show(figure, "step02_tangents")

# %% [markdown]
# Each orange line is drawn from a single run at a single point, with no look at its neighbours,
# and each lies along the curve. This is *automatic differentiation*. Because the slopes travel in
# the same direction as the values, this kind is called *forward mode*.
#
# Let us compare it, for all twelve rounds, with the monstrous formula and with `dezero`.

# %%
by_dual = bounce(Dual(0.2, 1.0), 12).slope
by_formula = eval(derivative, {"x": 0.2})
v = dezero.Variable(0.2)
bounce(v, 12).backward()
print(f"dual number {by_dual:.12f}\nformula     {by_formula:.12f}\ndezero      {v.grad:.12f}")

# %% [markdown]
# ## More than one input
#
# Take $f(a, b) = ab + \sin a$, whose partial derivatives are $b + \cos a$ and $a$. It is tempting
# to give both inputs the slope 1, and hope for both answers. At $a = 2$ and $b = 5$, they should be
# 4.5839 and 2.


# %%
def f(a, b):
    return a * b + sin(a)


for slope_a, slope_b in [(1, 1), (1, 0), (0, 1)]:
    result = f(Dual(2.0, slope_a), Dual(5.0, slope_b))
    print(f"slopes in: {slope_a}, {slope_b}   slope out: {result.slope:.4f}")

# %% [markdown]
# One number comes out, and it is the sum of the two that we wanted. Slopes of 1 and 1 describe
# both inputs moving together, and the result faithfully says how fast the output moves then. To
# learn what one input does alone, we must give it the slope 1 and all the others 0. That is one
# pass through the program for each input.

# %%
passes = 0


def sum_of_squares(xs):
    global passes
    passes += 1
    return sum(x * x for x in xs)


def gradient(f, values):
    return [
        f([Dual(value, 1.0 if j == i else 0.0) for j, value in enumerate(values)]).slope
        for i in range(len(values))
    ]


values = np.linspace(1, 2, 100)
slopes = gradient(sum_of_squares, values)
print(f"slopes from {slopes[0]} to {slopes[-1]}, in {passes} passes")

# %% [markdown]
# We have cured the inaccuracy of nudging and kept its cost. One pass tells how *one input* affects
# *every result*, which is ideal for a function with few inputs and many outputs. Training is the
# opposite case: a million adjustable numbers go in, and a single measure of wrongness comes out.

# %%
assert abs(y.slope - exact) < 1e-15
assert math.isclose(by_dual, by_formula, rel_tol=1e-9)
assert math.isclose(by_dual, float(v.grad), rel_tol=1e-9)
assert np.array_equal(slopes, 2 * values) and passes == len(values)

# %% [markdown]
# Add two rows to the table in `exercises/ex02_a_division.py`, and predict what a single pass can
# tell you in `exercises/ex02_b_directions.py`.
#
# Those hundred passes computed the very same values a hundred times. Only the slopes differed. Can
# we run the program once, and get all the slopes from that?
