# %% [markdown]
# # 27. Tracing and compiling a training step
#
# A training loop builds a graph of the same form thousands of times. In this chapter you will learn
# how to record one step and replay it, how a compiler optimizes the recording, and which programs
# cannot be recorded. You need chapter 16 (higher-order derivatives) and chapter 18
# (physics-informed networks).
#
# Here is a training step like that of chapter 18. A small network $u$ must satisfy $u'' = -\sin x$,
# with $u = 0$ at $0$ and $\pi$. The solution is $\sin x$. Each step takes two derivatives with
# respect to $x$, and then one with respect to the weights.

# %%
import time

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import LogLocator
from pictures import show

import dezero
import dezero.functions as F
from dezero import Variable
from dezero.models import MLP
from dezero.optimizers import Adam


def new_training():
    np.random.seed(0)
    model = MLP((16, 16, 1), F.tanh)
    model(np.zeros((1, 1), np.float32))  # initializes the weights now, after the seed
    optimizer = Adam(0.003).setup(model)

    def step(points):
        x = Variable(points)
        u = x * (np.pi - x) * model(x)  # zero at both ends, for any weights
        (du,) = dezero.grad(u.sum(), [x], create_graph=True)
        (d2u,) = dezero.grad(du.sum(), [x], create_graph=True)
        loss = F.mean((d2u + F.sin(x)) ** 2)
        model.cleargrads()
        loss.backward()
        optimizer.update()
        return loss

    return step


def milliseconds(step, points):
    times = []
    for _ in range(15):
        start = time.perf_counter()
        step(points)
        times.append(time.perf_counter() - start)
    return 1000 * min(times)  # the run with the least interference


rng = np.random.default_rng(0)
batches = rng.uniform(0, np.pi, (200, 32, 1)).astype(np.float32)
print(f"32 points: {milliseconds(new_training(), batches[0]):.2f} ms")
print(f" 1 point:  {milliseconds(new_training(), batches[0, :1]):.2f} ms")

# %% [markdown]
# One point takes almost as long as 32 points, so most of the time is not arithmetic. It is
# **overhead**: creating Variables and Functions, linking them, ordering them for each backward
# pass, and freeing them. All this work only determines *which* array operations to run, and the
# answer is the same at every step.
#
# The obvious idea is to keep the graph, and put new data into its leaves. We try this on a small
# example, $y = \sin(wx)$. Its derivative with respect to $w$ is $x \cos(wx)$.

# %%
w, x = Variable(2.0), Variable(1.0)
y = F.sin(w * x)

x.data = np.array(3.0)
(gw,) = dezero.grad(y, [w], create_graph=True)
print(f"from the old graph: {gw:.4f}    correct: {3 * np.cos(6):.4f}")

# %% [markdown]
# The result is $3 \cos 2$: the new $x$, multiplied by the cosine of the *old* product. A graph
# stores values. It does not compute them again when an input changes.
#
# ## Record and replay
#
# But we can compute them again ourselves. Every Function still has its inputs and outputs, so we
# call each `forward` again, in order, on the arrays. (An output is a weak reference, so we write
# `f.outputs[0]()`, as in chapter 6.) A Function's `generation` is the length of the longest path to
# it from a leaf. Sorting by it gives a topological order (chapter 4).
#
# The idea of chapter 16 is useful again here. A backward pass is also made of Function calls. So
# the graph of `gw` contains *both* passes, and replaying it computes the gradient.


# %%
def record(result):
    tape, waiting = set(), [result.creator]
    while waiting:
        f = waiting.pop()
        if f is not None and f not in tape:
            tape.add(f)
            waiting += [v.creator for v in f.inputs]
    return sorted(tape, key=lambda f: f.generation)


def replay(tape):
    for f in tape:
        f.outputs[0]().data = f.forward(*[v.data for v in f.inputs])


tape = record(gw)
replay(tape)
print([type(f).__name__ for f in tape], f"gives {gw:.4f}")

# %% [markdown]
# The derivative is now correct. We did not call any `backward`, and we built no graph. We only ran
# a flat list of array operations, which is called a **tape**. Running a program to record its
# operations is called **tracing**. The normal way of running, one operation at a time, is called
# **eager** execution.
#
# `dezero.Tape` traces a whole step, including the update of the optimizer. Wrap the function, and
# call it as before. The first few calls run eagerly while the tape records them. When two
# recordings match, it stops running your Python code, and replays the recording. `torch.compile`
# and `jax.jit` have the same purpose.

# %%
eager, taped = new_training(), dezero.Tape(new_training(), fuse=False)
losses = np.array([[float(eager(points)), float(taped(points))] for points in batches])
for i in (0, 20, 199):
    print(f"step {i:3}: loss {losses[i, 0]:.6f} eager, {losses[i, 1]:.6f} on the tape")
print(taped.plan())

# %% [markdown]
# ## Optimizing the recording
#
# Both runs have the same losses. Below them is the tape's **plan**. It counts the Function calls of
# one step, then the array operations inside them, and then the smaller number that a replay runs.
# The table shows where a replay spends its time.
#
# Eager code must run each operation immediately, without knowing what follows. The tape has the
# whole step, so it can optimize the step as a compiler does. These are four of its **optimization
# passes**:
#
# - **Constant folding** computes a result only once if it depends only on constants.
# - **Common-subexpression elimination** finds equal operations on equal inputs, and keeps one of
#   them. For example, several backward passes need the derivative of the same tanh.
# - **Dead-code elimination** removes operations whose results are never used. An example is the
#   gradient that `backward` stores in `x`.
# - **Memory planning** reuses the memory of an array that is no longer needed.
#
# We passed `fuse=False`, so this replay calls NumPy for each remaining operation. Without that
# argument, the tape can also generate machine code with the LLVM compiler. This needs an optional
# part of dezero, the `fast` extra: `pip install -e ".[fast]"`. Each compiled loop is called a
# **kernel**. (It is not related to the kernel of a convolution.) A chain of elementwise operations
# becomes one kernel, which does not store the arrays in between. This is **kernel fusion**.
#
# This chapter does not need the extra. We measure how much the tape gains without it.

# %%
sizes = [8, 32, 128, 512, 2048, 8192]
eager_times, replay_times = [], []
for size in sizes:
    points = rng.uniform(0, np.pi, (size, 1)).astype(np.float32)
    eager_times.append(milliseconds(eager, points))
    replay_times.append(milliseconds(taped, points))  # a new shape, so it records again
print("speedup:", {n: round(a / b, 1) for n, a, b in zip(sizes, eager_times, replay_times)})

figure, axes = plt.subplots(figsize=(6.5, 3.6), layout="constrained")
axes.loglog(sizes, eager_times, "o-", label="eager")
axes.loglog(sizes, replay_times, "o-", label="replayed")
axes.set(xlabel="points in a batch", ylabel="milliseconds for a step")
axes.set_xticks(sizes, sizes)
axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
axes.yaxis.set_major_formatter("{x:g}")
axes.minorticks_off()
axes.legend()
show(figure, "step27_times")

# %% [markdown]
# Your times will be different, but the curves should have this shape. On the left, the eager curve
# is almost flat, because its time is overhead. There the tape is several times faster. On the
# right, arithmetic takes most of the time, and both curves rise. The tape still saves the overhead
# and some arithmetic, but that is now a smaller part of the time.
#
# A tape helps most when there are many small operations, as in higher derivatives and simulations.
# It helps least when a few large matrix products take all the time.
#
# ## Guards
#
# A recording is valid only under the conditions in which it was made. So before each replay, the
# tape checks those conditions. Each check is called a **guard**. Guards cover the shapes and dtypes
# of the arguments, and the Python values that the step reads. If a guard fails, the tape records
# again. That happened above for each new batch size. Here it happens when a global variable
# changes:

# %%
scale, eager_calls = 2.0, []


def multiply(x):
    eager_calls.append(1)  # a replay does not run this line
    return scale * Variable(x)


scaled = dezero.Tape(multiply, fuse=False)
results = [float(scaled(np.array(1.0))) for _ in range(10)]
before = len(eager_calls)
scale = 3.0
results += [float(scaled(np.array(1.0))) for _ in range(10)]
print(f"scale 2: {results[9]}, Python ran in {before} of 10 calls")
print(f"scale 3: {results[10]}, Python ran in {len(eager_calls) - before} of 10 calls")

# %% [markdown]
# ## What a tape cannot record
#
# Building a new graph at each step has one advantage: Python can read a value, and then decide what
# to do next. A tape contains only the branch that ran during the recording.


# %%
def magnitude(x):
    return x * 1 if x > 0 else -x  # times 1, so that each branch has an operation


x = Variable(3.0)
y = magnitude(x)
x.data = np.array(-5.0)
replay(record(y))
print("our tape says that the magnitude of -5 is", float(y))

refused = False
try:
    dezero.Tape(magnitude, fuse=False)(Variable(3.0))
except dezero.TapeError as error:
    refused = True
    print("dezero's tape says:", str(error).split(": ", 1)[-1])

# %% [markdown]
# Our tape gives a wrong result with no error message, which is the worst kind of failure. dezero's
# tape detects that the step reads a value, and raises an error. The fix is to make the decision an
# operation, `F.where(x > 0, x, -x)`, which is recorded like any other.
#
# For the same reason, our step takes its random points as an argument. Data that changes between
# steps must be an input of the recording. A few things cannot be detected. For example, a `print`
# in the step does nothing during a replay. The manual lists these cases.
#
# `Trainer.fit(..., tape=True)` wraps the training step for you. Tracing has another use:
# `dezero.export_onnx(model, "model.onnx", example)` traces a model, and writes its operations to a
# file in the standard **ONNX** format. Other programs can then run the model without dezero. It
# needs the `onnx` extra, and it also refuses a branch on a value.

# %%
plan = taped.plan()
assert np.isclose(float(gw), 3 * np.cos(6))
assert np.allclose(losses[:, 0], losses[:, 1], rtol=0.01, atol=1e-5)
assert losses[-1, 1] < losses[0, 1] / 100
assert plan.simplified < plan.operations
assert results == [2] * 10 + [3] * 10 and before < len(eager_calls) < 10
assert float(y) == -5 and refused

# %% [markdown]
# ## Summary
#
# - With small arrays, most of the time of an eager step is overhead.
# - Tracing records a step as a flat list of operations, including its backward pass. A replay runs
#   that list without building a graph.
# - A compiler can optimize the list, with common-subexpression elimination, dead-code elimination
#   and kernel fusion.
# - Guards check that a recording is still valid. A Python branch on a Variable's value cannot be
#   recorded; use `F.where`.
#
# ## Exercises
#
# - `exercises/ex27_a_pruning.py`: write dead-code elimination.
# - `exercises/ex27_b_branch.py`: repair a loss so that a tape can replay it.
#
# ## Further reading
#
# - The manual on [the tape](../docs/tape.md), its [performance](../docs/performance.md) and
#   [export to ONNX](../docs/export.md).
# - The passes [constant_folding.py](../dezero/tape/passes/constant_folding.py),
#   [cse.py](../dezero/tape/passes/cse.py), [dce.py](../dezero/tape/passes/dce.py) and
#   [fusion.py](../dezero/tape/passes/fusion.py).
# - James Bradbury and others, *JAX: composable transformations of Python+NumPy programs*, 2018, a
#   system that is built on tracing.
