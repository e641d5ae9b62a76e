# %% [markdown]
# # 2. Forward mode with dual numbers
#
# In this chapter you will learn to compute exact derivatives while a program runs. You need
# chapter 1.
#
# Numerical differentiation does not look inside the function, and even the central difference loses
# a third of the digits. But we can look inside a program. It is a sequence of simple operations,
# such as additions, multiplications and sines. We know the exact derivative of each one.
#
# In a calculus class, we write a formula for $f$ and derive a formula for $f'$. This is called
# **symbolic differentiation**. We try it on a program with a loop, which replaces $x$ with
# $3x(1 - x)$ in each round. Python writes the formulas for us, using the product rule.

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
# Each round adds only three operations to the program, but the formula for the derivative more than
# doubles in length. The program computes each intermediate result once, and stores it as a number.
# The formula repeats the whole expression wherever that result is used. Also, a program with an
# `if` or a `while` may not have a single formula.
#
# But we do not need the formula. We need only its value at one point. So we can apply the rules of
# differentiation to numbers, one operation at a time, while the program runs.
#
# ## Values and tangents
#
# With each intermediate result $a$, we store a second number $\dot a$. It is the derivative of $a$
# with respect to the program's input, and it is called the **tangent** of $a$. If we know the
# values and tangents of an operation's inputs, we can compute the tangent of its result.
#
# | Operation | Tangent of the result |
# |---|---|
# | $a + b$ | $\dot a + \dot b$ |
# | $a - b$ | $\dot a - \dot b$ |
# | $a b$ | $\dot a b + a \dot b$ |
# | $\sin a$ | $\cos(a) \, \dot a$ |
# | $e^a$ | $e^a \, \dot a$ |
#
# The factor $\dot a$ in the last two rows comes from the **chain rule**. The sine changes $\cos a$
# times as fast as $a$, and $a$ changes at the rate $\dot a$. The two rates are multiplied.
#
# A pair of a value and a tangent is called a **dual number**. A Python class can define what `+`,
# `-` and `*` do, with methods such as `__add__`. This is called **operator overloading**. With it,
# each row of the table becomes one method or function.
#
# For `3 * x`, Python first tries the multiplication of the integer 3, which does not support our
# class. Then it calls `x.__rmul__(3)`. A plain number does not depend on the input, so `lift` gives
# it the tangent 0.


# %%
class Dual:
    def __init__(self, value, tangent):
        self.value, self.tangent = value, tangent

    def __add__(self, other):
        other = lift(other)
        return Dual(self.value + other.value, self.tangent + other.tangent)

    def __sub__(self, other):
        other = lift(other)
        return Dual(self.value - other.value, self.tangent - other.tangent)

    def __mul__(self, other):
        other = lift(other)
        return Dual(
            self.value * other.value, self.tangent * other.value + self.value * other.tangent
        )

    def __rsub__(self, other):
        return lift(other) - self

    __radd__, __rmul__ = __add__, __mul__


def lift(a):
    return a if isinstance(a, Dual) else Dual(a, 0.0)


def sin(a):
    return Dual(math.sin(a.value), math.cos(a.value) * a.tangent)


def exp(a):
    return Dual(math.exp(a.value), math.exp(a.value) * a.tangent)


# %% [markdown]
# The derivative of the input with respect to itself is 1, so the input starts with the tangent 1.
# Here is $e^{\sin x}$ at $x = 1$ again, one operation at a time.

# %%
x = Dual(1.0, 1.0)
a = sin(x)
y = exp(a)
exact = math.exp(math.sin(1)) * math.cos(1)

for name, number in [("x", x), ("sin x", a), ("exp(sin x)", y)]:
    print(f"{name:10}  value {number.value:.4f}  tangent {number.tangent:.15f}")
print(f"{'exact':24}  tangent {exact:.15f}")

# %% [markdown]
# All the digits agree. There is no step, so there is no truncation error. We also do not subtract
# two nearly equal outputs, so only ordinary rounding error remains.
#
# Dual numbers are closely related to finite differences. Write a dual number as $a + \dot a h$, and
# multiply two of them:
#
# $$(a + \dot a h)(b + \dot b h) = ab + (\dot a b + a \dot b)\,h + \dot a \dot b \, h^2.$$
#
# The term with $h^2$ has no effect in the limit. The factor of $h$ is the product rule. So a dual
# number stores the small change separately from the value, and the change is not lost to rounding.
#
# ## Differentiating a loop
#
# The function below is ordinary Python, with no code for derivatives. If we give it a float, it
# returns a float. If we give it a dual number, it also returns the derivative. The extra work for
# each operation is constant, for any number of rounds.


# %%
def iterate(x, rounds):
    for _ in range(rounds):
        x = 3 * x * (1 - x)
    return x


figure, axes = plt.subplots(figsize=(7, 4))
grid = np.linspace(0, 1, 400)
axes.plot(grid, iterate(grid, 3), color="gray", label="three rounds of 3x(1 - x)")
for point in [0.03, 0.14, 0.33, 0.5, 0.72, 0.96]:
    result = iterate(Dual(point, 1.0), 3)
    offsets = np.array([-0.06, 0.06]) / math.hypot(1, result.tangent / 2)  # similar lengths
    axes.plot(point + offsets, result.value + result.tangent * offsets, color="C1", linewidth=2)
    axes.plot(point, result.value, "o", color="C1")
axes.plot([], [], "o-", color="C1", label="value and tangent of one dual number")
axes.set(xlabel="x", ylabel="result")
axes.legend(loc="lower center")
show(figure, "step02_tangents")

# %% [markdown]
# Each orange line comes from one run at one point, and each has the same direction as the curve
# there. This method is **automatic differentiation**. The tangents are computed in the same order
# as the values, so this kind is called **forward mode**.
#
# Now we compare it with the long formula and with `dezero`, for all twelve rounds.

# %%
by_dual = iterate(Dual(0.2, 1.0), 12).tangent
by_formula = eval(derivative, {"x": 0.2})
v = dezero.Variable(0.2)
iterate(v, 12).backward()
print(f"dual number {by_dual:.12f}\nformula     {by_formula:.12f}\ndezero      {v.grad:.12f}")

# %% [markdown]
# ## More than one input
#
# The function $f(a, b) = ab + \sin a$ has the partial derivatives $b + \cos a$ and $a$. At $a = 2$
# and $b = 5$, they are 4.5839 and 2. Can we get both in one pass, by giving both inputs the tangent
# 1?


# %%
def f(a, b):
    return a * b + sin(a)


for tangent_a, tangent_b in [(1, 1), (1, 0), (0, 1)]:
    result = f(Dual(2.0, tangent_a), Dual(5.0, tangent_b))
    print(f"tangents in: {tangent_a}, {tangent_b}   tangent out: {result.tangent:.4f}")

# %% [markdown]
# No. We get one number, which is the sum of the two partial derivatives. The tangents 1 and 1 mean
# that both inputs change together, and the result is the rate at which the output then changes.
#
# In general, the input tangents form a vector $v$, and each output gets the tangent
# $\sum_j (\partial f / \partial x_j) \, v_j$. The table of all partial derivatives, with a row for
# each output and a column for each input, is the **Jacobian** matrix $J$. So one pass computes
# $Jv$, which is called a **Jacobian-vector product** (JVP). In dezero this is `dezero.jvp`, and in
# JAX it is `jax.jvp`.
#
# To get one partial derivative, we give one input the tangent 1, and all other inputs the
# tangent 0. The whole gradient takes one pass for each input.

# %%
passes = 0


def sum_of_squares(xs):
    global passes
    passes += 1
    return sum(x * x for x in xs)


def gradient(f, values):
    return [
        f([Dual(value, 1.0 if j == i else 0.0) for j, value in enumerate(values)]).tangent
        for i in range(len(values))
    ]


values = np.linspace(1, 2, 100)
partials = gradient(sum_of_squares, values)
print(f"partial derivatives from {partials[0]} to {partials[-1]}, in {passes} passes")

# %% [markdown]
# Forward mode is exact, but for many inputs it is as slow as numerical differentiation. One pass
# shows how *one input* affects *every output*. That is efficient for a function with few inputs and
# many outputs. Training is the opposite case: the inputs are a million parameters, and the output
# is one loss.

# %%
assert abs(y.tangent - exact) < 1e-15
assert math.isclose(by_dual, by_formula, rel_tol=1e-9)
assert math.isclose(by_dual, float(v.grad), rel_tol=1e-9)
assert np.array_equal(partials, 2 * values) and passes == len(values)

# %% [markdown]
# ## Summary
#
# - A dual number holds a value and its tangent. Each operation computes both.
# - With operator overloading, ordinary Python code can run on dual numbers.
# - Forward mode has no truncation error. One pass computes one Jacobian-vector product.
# - A gradient takes one pass for each input.
#
# Our hundred passes computed the same values a hundred times. Chapter 3 runs the program once, and
# gets the whole gradient. In the [build track](build/README.md), where you write a whole framework,
# operator overloading is stage 9.
#
# ## Exercises
#
# - `exercises/ex02_a_division.py`: add division and the square root to dual numbers.
# - `exercises/ex02_b_directions.py`: predict the result of one pass, and the number of passes.
#
# ## Further reading
#
# - [Calculus](../docs/calculus.md) describes `dezero.jvp`. Its source is
#   [forward.py](../dezero/calculus/forward.py).
# - Jorge Nocedal and Stephen J. Wright, *Numerical Optimization*, second edition (2006). It has a
#   chapter on calculating derivatives.
