# %% [markdown]
# # 26. Memory and gradient checkpointing
#
# In this chapter you will learn why training needs much more memory than prediction, and how
# gradient checkpointing reduces that memory with a little more computation. You need chapter 8
# (matrix products), chapter 11 (layers) and chapter 16 (`no_grad`).
#
# Take a network of 64 tanh layers of width 32, and a batch of 1,024 samples. Its weights and biases
# are $64 \times 33 \times 32$ numbers of four bytes each, or about 0.3 MB. Their gradients have the
# same size. The output of one layer is $1024 \times 32 \times 4$ bytes, or 0.13 MB. So we might
# expect a training step to need about one megabyte.
#
# We can measure it. Python's `tracemalloc` counts the memory that is allocated while it is on,
# including NumPy's arrays. It also reports the **peak**, which is the largest amount in use at one
# time.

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
# Prediction needs as little memory as we expected, because the output of each layer is freed when
# the next one has been computed. Training needs about 18 MB, and the weights are only a small part
# of that.
#
# Remember what each `backward` needs. The gradient of a layer's weights is `x.T @ gy`, which needs
# the layer's input. The derivative of tanh is $1 - y^2$, which needs its output. So every Function
# keeps its `inputs`. As long as the loss exists, every array that it was computed from also exists.
# These intermediate arrays are called **activations**.
#
# Each of our layers is two Functions, so the graph holds $64 \times 2 \times 0.13 = 17$ MB of
# activations. Those of the first layer are computed first and needed last, so they use memory
# during the whole step.
#
# This is the cost of reverse mode (chapter 3). It gives all the derivatives in one pass because it
# stores the whole computation. `no_grad` stores nothing, but gives no gradient. A smaller batch
# needs proportionally less memory. But a long simulation or a long text can be too large even with
# a batch of one sample.
#
# ## Recomputing activations
#
# We do not have to store every activation. If we have the input of a layer, we can run the layer
# again to get its output. So we split the network into **segments**, and store only the values
# between them. When the backward pass reaches a segment, it runs that segment forward again, now
# with a graph. It backpropagates through that graph, and then frees it.
#
# This method is called **gradient checkpointing**, and the stored values are the checkpoints. It is
# not related to the checkpoint files that save a training run. Here it is by hand, for two
# segments:


# %%
def in_halves(depth):
    first, second = layers[: depth // 2], layers[depth // 2 : depth]
    with dezero.no_grad():
        middle = dezero.Variable(run(first, x).data)  # the checkpoint, which is a leaf

    F.sum(run(second, middle) ** 2).backward()  # this graph is freed after the line

    again = run(first, x)
    again.grad = middle.grad  # a backward pass starts from .grad, if that is set
    again.backward()


print(f"in halves:  {peak(in_halves, 64):4.1f} MB")

# %% [markdown]
# Only the graph of one half exists at a time, so the peak is about half as large. The result is the
# same, by the chain rule: the first half needs only `middle.grad` from the second half.
#
# `dezero.recompute(f, h)` does these steps for you. It returns `f(h)`, but adds only one Function
# to the graph. The backward of that Function repeats the operations of `f`, and backpropagates
# through them. The same feature is `torch.utils.checkpoint` in PyTorch, and `jax.checkpoint` in
# JAX.
#
# ## The best segment length
#
# Take $n$ layers in segments of $k$ layers. We store $n/k$ checkpoints, plus the $2k$ activations
# of the one segment that is in its backward pass. Short segments make the first term large, and
# long segments make the second term large. The sum $n/k + 2k$ is smallest where its derivative
# $-n/k^2 + 2$ is zero. That is at $k = \sqrt{n/2}$, where the sum is $2\sqrt{2n}$. So the memory
# for activations now grows like $\sqrt{n}$ instead of $n$.


# %%
def in_segments(depth, k):
    h = x
    for start in range(0, depth, k):
        h = dezero.recompute(run, layers[start : min(start + k, depth)], h)
    F.sum(h**2).backward()


lengths = [1, 2, 4, 8, 16, 32, 64]
by_length = [peak(in_segments, 64, k) for k in lengths]
depths = [4, 16, 36, 64, 100, 144]
kept = [peak(plain, n) for n in depths]
recomputed = [peak(in_segments, n, round(math.sqrt(n / 2))) for n in depths]
print(f"at 144 layers: {kept[-1]:.0f} MB, or {recomputed[-1]:.0f} MB with checkpointing")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
left.semilogx(lengths, by_length, "o-", color="tab:orange", base=2)
left.set_xticks(lengths, lengths)
left.set(title="64 layers", xlabel="layers in a segment, k", ylabel="peak (MB)", ylim=0)
right.plot(depths, kept, "o-", label="no checkpointing")
right.plot(depths, recomputed, "o-", label=r"segments of $\sqrt{n/2}$")
right.set(title="Deeper networks", xlabel="layers, n", ylabel="peak (MB)", ylim=0)
right.legend()
show(figure, "step26_peaks")

# %% [markdown]
# The left panel has the minimum that the formula predicts, between $k = 4$ and $k = 8$. Look at its
# right end. One `recompute` around the whole network saves nothing, because the whole graph is
# built again at once. In the right panel, the memory grows much more slowly with checkpointing.
#
# The cost is that each layer runs forward twice. A backward pass costs about as much as two forward
# passes: one matrix product for the gradient of the input, and one for the gradient of the weights.
# So the arithmetic of a step increases from three units to four. Nothing is approximated, and the
# gradients are the same.


# %%
def gradient(work, *arguments):
    for layer in layers:
        layer.cleargrads()
    work(*arguments)
    return np.array([layer.W.grad.data for layer in layers[:64]])


expected = gradient(plain, 64)
assert np.allclose(gradient(in_halves, 64), expected, rtol=1e-4, atol=1e-4)
assert np.allclose(gradient(in_segments, 64, 6), expected, rtol=1e-4, atol=1e-4)

assert 1 < kept[3] / (64 * 2 * x.nbytes / 1e6) < 1.2  # the activations are nearly all of it
assert lengths[np.argmin(by_length)] in (4, 8)
assert recomputed[-1] < kept[-1] / 4

# %% [markdown]
# ## Summary
#
# - The graph keeps every activation until the backward pass. In a deep network with a large batch,
#   the activations use most of the memory.
# - Gradient checkpointing stores only the values between segments, and computes the rest again.
# - With the best segment length, the memory for activations grows like the square root of the
#   depth.
# - It costs one more forward pass, and does not change the gradients.
#
# ## Exercises
#
# - `exercises/ex26_a_arrays_kept.py`: predict how many arrays a graph keeps.
# - `exercises/ex26_b_leak.py`: repair a common memory leak in a training loop.
#
# In stages 7 and 8 of the [build track](build/README.md), you make your own framework free its
# graphs, and add `no_grad`.
#
# ## Further reading
#
# - The manual on [gradient checkpointing](../docs/calculus.md#gradient-checkpointing).
# - `Recomputed` in [recomputation.py](../dezero/calculus/recomputation.py) is the Function that
#   `recompute` adds to the graph.
# - Jorge Nocedal and Stephen J. Wright, *Numerical Optimization*, 2006. Its chapter on calculating
#   derivatives discusses the memory cost of reverse mode.
