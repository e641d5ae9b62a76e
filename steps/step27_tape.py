# %% [markdown]
# # 27. Why build the same graph again?
#
# Here is a training step in the manner of chapter 18. A small network $u$ is to satisfy
# $u'' = -\sin x$, with $u = 0$ at $0$ and $\pi$, so it should become the sine. Each step takes two
# derivatives by $x$, and then one by the weights.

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
    model(np.zeros((1, 1), np.float32))  # draws the weights now, so that all runs start alike
    optimizer = Adam(0.003).setup(model)

    def step(points):
        x = Variable(points)
        u = x * (np.pi - x) * model(x)  # zero at both ends, whatever the network does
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
    return 1000 * min(times)  # the run that was least disturbed


rng = np.random.default_rng(0)
batches = rng.uniform(0, np.pi, (200, 32, 1)).astype(np.float32)
print(f"32 points: {milliseconds(new_training(), batches[0]):.2f} ms")
print(f" 1 point:  {milliseconds(new_training(), batches[0, :1]):.2f} ms")

# %% [markdown]
# One point takes nearly as long as 32, so the time is not going into arithmetic. It goes into
# making Variables and Functions, linking them, sorting them for each sweep, and freeing them. All
# that work finds out *which* array operations to do, and the answer is the same at every step.
#
# The obvious economy is to keep the graph, and put new data into its leaves. Try it on something
# small: $y = \sin(wx)$, whose slope by $w$ is $x \cos(wx)$.

# %%
w, x = Variable(2.0), Variable(1.0)
y = F.sin(w * x)

x.data = np.array(3.0)
(gw,) = dezero.grad(y, [w], create_graph=True)
print(f"from the old graph: {gw:.4f}    right: {3 * np.cos(6):.4f}")

# %% [markdown]
# That is $3 \cos 2$: the new $x$, times the cosine of the *old* product. A graph is a record of
# values, and not a formula that keeps itself up to date.
#
# ## Replay
#
# But we can bring it up to date. Every Function still knows its inputs and outputs, so call each
# `forward` again, in order, on the bare arrays. (A Function's `generation` is the length of the
# longest path to it from a leaf, so sorting by it puts each one after those that it reads.) And
# here the idea of chapter 16 pays once more. A backward pass is made of Function calls too, so the
# graph behind `gw` holds *both* passes, and to replay it is to compute the gradient.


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
# The right slope, and no `backward` was called, no graph built, no sweep made. What remains is a
# flat list of array operations, which is known as a *tape*.
#
# `dezero.Tape` does this for a whole step, the optimizer's update included. Wrap the function, and
# call it as before. The first few calls run as usual while the tape listens. Once two of those
# recordings agree, it stops running your Python, and replays.

# %%
eager, taped = new_training(), dezero.Tape(new_training(), fuse=False)
losses = np.array([[float(eager(points)), float(taped(points))] for points in batches])
for i in (0, 20, 199):
    print(f"step {i:3}: loss {losses[i, 0]:.6f} as usual, {losses[i, 1]:.6f} on the tape")
print(taped.plan())

# %% [markdown]
# The two runs learn alike. Below their losses is the tape's *plan*. Follow its counts from the
# Function calls of one step, to the array operations inside them, to the smaller number that a
# replay carries out. (The table under them says where a replay's time goes.) Ordinary, or *eager*,
# code must do each operation as it comes, not knowing what follows. The tape sees the whole step,
# and can tidy it.
#
# - What depends only on constants is computed once (`dezero/tape/passes/constant_folding.py`).
# - What is computed twice, such as the slope of one tanh in several sweeps, is shared
#   (`cse.py`).
# - What nobody reads is dropped, such as the gradient that `backward` leaves in `x` (`dce.py`).
# - An array that is no longer needed hands its memory on to a later one (`memory_planning.py`).
#
# If the `fast` extra is installed and you leave out `fuse=False`, the step is also compiled to
# machine code. Chains of elementwise operations then become single loops, which is called *fusing*.
# How much does the tape gain without that?

# %%
sizes = [8, 32, 128, 512, 2048, 8192]
usual, replayed = [], []
for size in sizes:
    points = rng.uniform(0, np.pi, (size, 1)).astype(np.float32)
    usual.append(milliseconds(eager, points))
    replayed.append(milliseconds(taped, points))  # a new shape: it records again, then replays
print("times faster:", {n: round(a / b, 1) for n, a, b in zip(sizes, usual, replayed)})

figure, axes = plt.subplots(figsize=(6.5, 3.6), layout="constrained")
axes.loglog(sizes, usual, "o-", label="eager")
axes.loglog(sizes, replayed, "o-", label="replayed")
axes.set(xlabel="points in a batch", ylabel="milliseconds for a step")
axes.set_xticks(sizes, sizes)
axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
axes.yaxis.set_major_formatter("{x:g}")
axes.minorticks_off()
axes.legend()
show(figure, "step27_times")

# %% [markdown]
# Your times will differ from anyone else's, but look at the shape. On the left the eager curve is
# flat, at the cost of its bookkeeping, and the tape is several times faster. Towards the right,
# arithmetic takes over and both curves climb. The gain that remains there comes from the tidying. A
# tape helps most where there are many small operations, as in higher derivatives and simulations,
# and least where a few large matrix products take all the time.
#
# ## What a tape cannot hear
#
# Building the graph afresh did buy something. Python could look at the values and decide what to do
# next. A tape holds only the branch that was taken while it listened.


# %%
def magnitude(x):
    return x * 1 if x > 0 else -x  # times 1, so that either branch has an operation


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
# Ours is fast and silently wrong, which is the worst thing that a program can be. Much of
# `dezero/tape/` exists to notice such steps and refuse them. The remedy is to make the decision an
# operation, `F.where(x > 0, x, -x)`, which is recorded like any other. The same rule explains why
# our step takes its random points as an argument: whatever changes between steps must come in where
# the tape can see it. `docs/tape.md` lists what is refused, and the few things that go unnoticed: a
# `print` in the step, for one, falls silent once replaying begins. `Trainer.fit(..., tape=True)`
# does the wrapping for you.

# %%
plan = taped.plan()
assert np.isclose(float(gw), 3 * np.cos(6))
assert np.allclose(losses[:, 0], losses[:, 1], rtol=0.01, atol=1e-5)
assert losses[-1, 1] < losses[0, 1] / 100
assert plan.simplified < plan.operations
assert float(y) == -5 and refused

# %% [markdown]
# You write one of the tape's simplifications in `exercises/ex27_a_pruning.py`, and make a loss fit
# for replay in `exercises/ex27_b_branch.py`.
#
# Once the bookkeeping and the waste are gone, what is left is arithmetic that has to be done. For
# that there is other hardware. What changes on a GPU?
