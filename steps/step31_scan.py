# %% [markdown]
# # 31. Differentiating a NumPy simulation with scan
#
# Chapter 20 differentiated a simulation of 120 steps. Scientific programs often take thousands of
# steps, and are already written in NumPy. In this chapter you will learn how to differentiate such
# a program, and how `scan` keeps its graph small. You need chapter 17 (`gradient` and `jacobian`),
# chapter 20 (differentiable simulation) and chapter 26 (gradient checkpointing).
#
# We put a drop of dye into water that flows around a ring-shaped channel. The flow carries the dye
# along, and diffusion spreads it. The ring has 64 cells, and $u_i$ is the concentration in cell
# $i$. One time step is
#
# $$u_i \leftarrow u_i + d\,(u_{i+1} - 2u_i + u_{i-1}) - \frac{v}{2}\,(u_{i+1} - u_{i-1}).$$
#
# One sensor measures the concentration in cell 24 after each step. From its noisy readings, we want
# to find the diffusion coefficient $d$ and the speed $v$. The simulation is plain NumPy.

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero

CELLS, SENSOR, STEPS = 64, 24, 1000
START = np.exp(-(((np.arange(CELLS) - 8) / 3) ** 2))
TRUE, GUESS = np.array([0.05, 0.10]), np.array([0.12, 0.08])  # d and v


def advance(u, d, v):
    following, previous = np.roll(u, -1), np.roll(u, 1)
    return u + d * (following - 2 * u + previous) - v / 2 * (following - previous)


def simulate_in_place(params, steps=STEPS):
    d, v = params
    u, readings = START, np.zeros(steps)
    for t in range(steps):
        u = advance(u, d, v)
        readings[t] = u[SENSOR]
    return readings


np.random.seed(0)
measured = simulate_in_place(TRUE) + 0.01 * np.random.randn(STEPS)


def loss(params, simulate):
    return np.mean((simulate(params) - measured) ** 2)


# %% [markdown]
# ## The program as it is
#
# Many of NumPy's functions, such as `np.roll` and `np.mean`, accept Variables and record a graph.
# So we first ask for the gradient without any change to the program.

# %%
refused = False
try:
    dezero.gradient(loss)(GUESS, simulate_in_place)
except TypeError as error:
    refused = True
    print(error)

# %% [markdown]
# The problem is the line `readings[t] = u[SENSOR]`. A NumPy array stores only numbers, so the
# assignment keeps the value and loses its graph. dezero finds that the loss is not connected to the
# parameters, and raises an error. If only a part of the loss is disconnected, you get a warning
# instead, and an incomplete gradient. The fix is to collect the readings in a list, and to join
# them with `np.stack`.
#
# We check the gradient against central differences of the original program. We also measure the
# graph: its number of Functions, and the size of the arrays that they keep.


# %%
def simulate_with_list(params, steps=STEPS):
    d, v = params
    u, readings = START, []
    for _ in range(steps):
        u = advance(u, d, v)
        readings.append(u[SENSOR])
    return np.stack(readings)


def graph_cost(y):
    seen, waiting = set(), [y.creator]
    while waiting:
        f = waiting.pop()
        if f is not None and f not in seen:
            seen.add(f)
            waiting += [x.creator for x in f.inputs]
    arrays = {id(x.data): x.data for f in seen for x in f.inputs}
    return len(seen), sum(array.nbytes for array in arrays.values())


def report(simulate):
    costs = {n: graph_cost(simulate(dezero.Variable(GUESS), n)) for n in (10, 100, 1000)}
    for steps, (functions, size) in costs.items():
        print(f"{steps:4} steps: {functions:6,} Functions keep {size / 1000:5,.0f} kB")
    return costs


def central_difference(h):
    return (loss(GUESS + h, simulate_in_place) - loss(GUESS - h, simulate_in_place)) / 2e-6


numerical = np.array([central_difference(h) for h in 1e-6 * np.eye(2)])
unrolled = dezero.gradient(loss)(GUESS, simulate_with_list)
print("backpropagation:   ", unrolled, "\nfinite differences:", numerical)
unrolled_costs = report(simulate_with_list)

# %% [markdown]
# The gradient is correct, but the graph has a copy of the same operations for every step. We say
# that the loop is **unrolled**. The graph also keeps every intermediate array. A million steps
# would need several gigabytes, even for this small ring.
#
# ## The backward pass of a loop is a loop
#
# All steps are the same function, so we do not need a graph for each of them. The value that one
# step passes to the next is called the **carry**. Here it is `u`. We can store only the carries,
# and compute the rest again when we need it. This is the gradient checkpointing of chapter 26, with
# one segment for each step.
#
# The backward pass then visits the steps from the last to the first. It has its own carry, `gu`,
# which is the gradient of the loss with respect to `u`. For each step, it does three things:
#
# - It adds the gradient of that step's reading to `gu`.
# - It runs the step again from the stored carry, and computes the vector-Jacobian product with
#   `gu`. `dezero.vjp` does both. The result is the gradient with respect to each input of the step.
# - It adds the gradients of $d$ and $v$ to their totals, because all steps share these parameters.


# %%
def gradient_by_hand(params):
    carries = [START]
    for _ in range(STEPS):  # arrays only, so there is no graph
        carries.append(advance(carries[-1], *params))
    readings = np.array(carries)[1:, SENSOR]
    greadings = 2 * (readings - measured) / STEPS  # the derivative of the mean squared error

    gu, gparams = np.zeros(CELLS), np.zeros(2)
    for t in reversed(range(STEPS)):
        gu[SENSOR] += greadings[t]
        gu, gd, gv = dezero.vjp(advance, (carries[t], *params), gu)
        gparams += [gd, gv]
    return gparams


by_hand = gradient_by_hand(GUESS)
print("by hand:           ", by_hand)

# %% [markdown]
# The gradient is the same, and only the graph of one step existed at any time. In scientific
# computing, this backward loop is called the **discrete adjoint method**.
#
# ## dezero.scan
#
# `dezero.scan` writes the backward loop for you. You give it a function `step(carry, x)` that
# returns the new carry and one output. `scan` returns the last carry and all the outputs, stacked.
# `dezero.scan(step, init, xs)` computes the same as this loop:
#
# ```python
# carry, ys = init, []
# for x in xs:
#     carry, y = step(carry, x)
#     ys.append(y)
# return carry, np.stack(ys)
# ```
#
# Our steps have no inputs `xs`, so we give a `length` instead, and `x` is `None`. JAX has the same
# function as `jax.lax.scan`.


# %%
def simulate_with_scan(params, steps=STEPS):
    d, v = params

    def step(u, _):
        u = advance(u, d, v)
        return u, u[SENSOR]

    _, readings = dezero.scan(step, START, length=steps)
    return readings


scanned = dezero.gradient(loss)(GUESS, simulate_with_scan)
print("with scan:         ", scanned)
scan_costs = report(simulate_with_scan)

# %% [markdown]
# The number of Functions no longer depends on the number of steps, because the whole loop is one of
# them. The memory still grows, but only by about one carry of 64 numbers for each step. With the
# `fast` extra installed, dezero also compiles a long loop to machine code.
#
# `scan` calls `step` only two or three times, records its operations, and repeats them. So `step`
# must follow rules like those of the tape in chapter 27. The carry must keep its shape and dtype.
# Use `np.where` instead of an `if` on a value. Draw random numbers before the loop, and pass them
# in `xs`.
#
# ## Fitting the parameters
#
# `gradient`, `jacobian` and `vmap` are called **transformations**, because each turns a function
# into a new function. `scan` works inside all of them. `dezero.jacobian` gives the matrix $J$ of
# the derivatives of all 1,000 readings with respect to the two parameters. A small change $\delta$
# of the parameters changes the readings by about $J\delta$. We choose the $\delta$ that best
# cancels the current errors, which is a linear least-squares problem (chapter 8), and repeat. This
# is the **Gauss-Newton method**. A negative $d$ would make the simulation unstable, so we fit the
# logarithms of the parameters, as in chapter 20.


# %%
def predicted(logs):
    return simulate_with_scan(np.exp(logs))


logs = np.log(GUESS)
for iteration in range(1, 7):
    J = dezero.jacobian(predicted)(logs)  # (1000, 2)
    logs = logs + np.linalg.lstsq(J, measured - predicted(logs))[0]
    fitted = np.exp(logs)
    error = loss(fitted, simulate_with_scan)
    print(f"iteration {iteration}: d = {fitted[0]:.4f}, v = {fitted[1]:.4f}, loss {error:.6f}")

_, history = dezero.scan(lambda u, _: (advance(u, *fitted), u), START, length=STEPS)
figure, (top, bottom) = plt.subplots(2, figsize=(8, 5), sharex=True, layout="constrained")
image = top.imshow(history.T, origin="lower", aspect="auto", cmap="Blues")
top.axhline(SENSOR, color="tab:red", linestyle=":", label="sensor")
top.set(title="The fitted simulation", ylabel="cell")
top.legend(loc="upper right")
figure.colorbar(image, ax=top, label="concentration")
bottom.plot(measured, ".", color="lightgray", label="measured")
bottom.plot(simulate_with_scan(GUESS), "--", color="tab:orange", label="first guess")
bottom.plot(simulate_with_scan(fitted), color="tab:blue", label="fitted")
bottom.set(xlabel="time step", ylabel="reading of the sensor")
bottom.legend()
show(figure, "step31_dye")

# %% [markdown]
# The dye passes the sensor twice. The times of the two peaks determine the speed, and their widths
# determine the diffusion. The fit finds both parameters to within 2%. Its loss is about $0.01^2$,
# which is the variance of the noise. As in chapter 20, the first guess must be close enough: here
# its peaks overlap the measured ones.

# %%
assert refused
assert np.allclose(simulate_with_scan(GUESS), simulate_in_place(GUESS))
for gradient in (unrolled, by_hand, scanned):
    assert np.allclose(gradient, numerical, rtol=1e-6)
assert unrolled_costs[1000][0] > 90 * unrolled_costs[10][0]
assert scan_costs[1000][0] == scan_costs[10][0] < 10
assert scan_costs[1000][1] < 1.1 * STEPS * START.nbytes < unrolled_costs[1000][1] / 5
assert np.allclose(fitted, TRUE, rtol=0.02) and error < 1.1 * 0.01**2

# %% [markdown]
# ## Summary
#
# - Many NumPy functions work on Variables, but an assignment into a NumPy array loses the graph.
# - A Python loop is unrolled: its graph grows with every step.
# - The backward pass of a loop is a loop in the opposite direction. It needs only the stored
#   carries, and it adds up the gradients of the shared parameters.
# - `dezero.scan` makes a loop of any length one Function, and works inside the transformations.
#
# ## Exercises
#
# - `exercises/ex31_a_tank.py`: rewrite a Python loop that has an `if`, using `scan`.
# - `exercises/ex31_b_backward_loop.py`: repair a backward loop that was written by hand.
#
# ## Further reading
#
# - The manual on [loops](../docs/loops.md) and on [differentiating NumPy code](../docs/numpy.md).
# - `Scan.backward` in [function.py](../dezero/calculus/loops/function.py) is the general form of
#   our backward loop. [neural_ode.py](../examples/neural_ode.py) trains a network inside `scan`.
# - Jorge Nocedal and Stephen J. Wright, *Numerical Optimization*, 2006, for the Gauss-Newton
#   method.
#
# This is the last chapter. To write a framework of your own, follow the
# [build track](build/README.md). To read dezero's engine, start with
# [function.py](../dezero/core/function.py) and [autograd.py](../dezero/core/autograd.py).
