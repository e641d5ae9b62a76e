# %% [markdown]
# # 26. Where does the memory go?
#
# Take a network of 64 tanh layers, each 32 wide, and a batch of 1,024 samples. Its weights and
# biases are $64 \times 33 \times 32$ numbers of four bytes, about 0.3 MB. Their gradients are as
# much again, and one layer's output is $1024 \times 32 \times 4$ bytes, or 0.13 MB. So a training
# step ought to fit in a megabyte or so.
#
# We can find out. Python's `tracemalloc` counts every array that is made while it is switched on,
# and remembers the highest total.

# %%
import gc
import math
import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
import dezero.layers as L

np.random.seed(0)
x = np.random.randn(1024, 32).astype(np.float32)
layers = [L.Linear(32, in_size=32) for _ in range(144)]


def run(layers, h):
    for layer in layers:
        h = F.tanh(layer(h))
    return h


def peak(work, *arguments):
    for layer in layers:
        layer.cleargrads()
    gc.collect()
    tracemalloc.start()
    work(*arguments)
    _, highest = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return highest / 1e6


def predict(depth):
    with dezero.no_grad():
        run(layers[:depth], x)


def plain(depth):
    F.sum(run(layers[:depth], x) ** 2).backward()


print(f"predicting: {peak(predict, 64):4.1f} MB")
print(f"training:   {peak(plain, 64):4.1f} MB")

# %% [markdown]
# Predicting is as cheap as we thought, because each layer's output is freed as soon as the next has
# been made from it. Training takes some 18 MB, and the weights have little to do with it.
#
# Recall what a backward needs. The gradient of a layer's weights is `x.T @ gy`, which needs the
# layer's input. The slope of tanh is $1 - y^2$, which needs its output. So every Function keeps its
# `inputs`, and as long as the loss is alive, so is every array that led to it. Each of our layers
# is two Functions, so the graph holds $64 \times 2 \times 0.13 = 17$ MB of these in-between values,
# which are also called *activations*. The first layer's are made first and needed last. They sit
# idle for the whole step.
#
# This is the bill for chapter 3. Reverse mode gets all the slopes in one pass by remembering the
# whole computation. `no_grad` remembers nothing, and gives no gradient. A smaller batch helps in
# proportion, but a long simulation or a long text can be too large with a batch of one.
#
# ## Forget, and compute again
#
# An activation is not precious. Given a layer's input, we can have it back at any time, for the
# price of running the layer. So cut the network into stretches, and keep only the values at the
# cuts. When the backward pass arrives at a stretch, run that stretch forward again, this time with
# a graph, sweep through it, and let it go. By hand, for two halves:


# %%
def in_halves(depth):
    first, second = layers[: depth // 2], layers[depth // 2 : depth]
    with dezero.no_grad():
        middle = dezero.Variable(run(first, x).data)  # a leaf, with nothing behind it

    F.sum(run(second, middle) ** 2).backward()  # the second half's graph dies with this line

    again = run(first, x)
    again.grad = middle.grad  # a backward pass starts from .grad, if that is set
    again.backward()


print(f"in halves:  {peak(in_halves, 64):4.1f} MB")

# %% [markdown]
# Only one half's graph exists at a time, and the peak has nearly halved. The chain rule does not
# mind the interruption: all that the first half needs to know of the second is `middle.grad`.
#
# `dezero.recompute(f, h)` does this bookkeeping for you. It returns `f(h)`, but leaves in the graph
# a single Function, whose backward repeats the work of `f` and sweeps through it (`Recomputed` in
# `dezero/calculus/recomputation.py`). Elsewhere the method is called gradient checkpointing, though
# it has nothing to do with the files of chapter 15.
#
# How long should a stretch be? With $n$ layers in stretches of $k$, we hold $n/k$ values at the
# cuts, and the $2k$ activations of the one stretch that is being swept. Short stretches make the
# first term large, and long ones the second. The sum $n/k + 2k$ is least where its derivative
# $-n/k^2 + 2$ is zero, at $k = \sqrt{n/2}$, and there it is $2\sqrt{2n}$. Memory that grew like $n$
# now grows like $\sqrt{n}$.


# %%
def in_stretches(depth, k):
    h = x
    for start in range(0, depth, k):
        h = dezero.recompute(run, layers[start : min(start + k, depth)], h)
    F.sum(h**2).backward()


lengths = [1, 2, 4, 8, 16, 32, 64]
by_length = [peak(in_stretches, 64, k) for k in lengths]
depths = [4, 16, 36, 64, 100, 144]
kept = [peak(plain, n) for n in depths]
recomputed = [peak(in_stretches, n, round(math.sqrt(n / 2))) for n in depths]
print(f"at 144 layers: {kept[-1]:.0f} MB, or {recomputed[-1]:.0f} MB with recomputation")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
left.semilogx(lengths, by_length, "o-", color="tab:orange", base=2)
left.set_xticks(lengths, lengths)
left.set(title="64 layers", xlabel="layers in a stretch, k", ylabel="peak (MB)", ylim=0)
right.plot(depths, kept, "o-", label="keeping everything")
right.plot(depths, recomputed, "o-", label=r"stretches of $\sqrt{n/2}$")
right.set(title="Deeper networks", xlabel="layers, n", ylabel="peak (MB)", ylim=0)
right.legend()
show(figure, "step26_peaks")

# %% [markdown]
# On the left is the valley that the formula promised, with its floor between 4 and 8. Look at its
# right-hand end: wrapping the whole network in one `recompute` saves nothing, because the whole
# graph is rebuilt at once. On the right, the straight line has become a curve that flattens.
#
# The price is that each layer runs forward twice. A backward pass costs about two forward passes,
# one product for the input's gradient and one for the weights', so the arithmetic of a step goes
# from three units to four. Nothing is approximated, and the gradients are the same.


# %%
def gradient(work, *arguments):
    for layer in layers:
        layer.cleargrads()
    work(*arguments)
    return np.array([layer.W.grad.data for layer in layers[:64]])


expected = gradient(plain, 64)
assert np.allclose(gradient(in_halves, 64), expected, rtol=1e-4, atol=1e-4)
assert np.allclose(gradient(in_stretches, 64, 6), expected, rtol=1e-4, atol=1e-4)

assert 1 < kept[3] / (64 * 2 * x.nbytes / 1e6) < 1.2  # the activations are nearly all of it
assert lengths[np.argmin(by_length)] in (4, 8)
assert recomputed[-1] < kept[-1] / 4

# %% [markdown]
# Count what a graph keeps in `exercises/ex26_a_arrays_kept.py`, and find the commonest leak of all
# in `exercises/ex26_b_leak.py`.
#
# We have spent time to save memory. Now for the time itself. A training loop builds a graph, sweeps
# it and throws it away, and then builds one of exactly the same form, thousands of times over. Why
# build the same graph again?
