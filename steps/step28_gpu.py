# %% [markdown]
# # 28. Running on a GPU
#
# In this chapter you will learn which parts of a framework must change to run on a GPU, and when a
# GPU is faster. You need chapter 6 (Functions), chapters 11 to 13 (training) and chapter 16
# (higher-order derivatives).
#
# A CPU has a few fast, general-purpose cores. A graphics processor, or **GPU**, has thousands of
# simple cores, which apply the same operation to different numbers. This suits array operations
# well. A GPU also has its own memory. The library **CuPy** provides most of NumPy's functions, with
# the same names, for arrays in that memory.
#
# This chapter uses an NVIDIA GPU if you have one and CuPy is installed. Otherwise it runs on the
# CPU. The first cell prints which case applies.
#
# **dezero's GPU code has not run on a real GPU yet.** It is tested with a mock of CuPy that
# computes with NumPy. What this chapter says about the speed of a GPU is an expectation, not a
# measurement. [The manual](../docs/gpu.md) describes the setup, and what has been tested.

# %%
import time

import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
from dezero.cuda import as_numpy, get_array_module
from dezero.datasets import Spiral
from dezero.models import MLP
from dezero.optimizers import Adam

if dezero.cuda.gpu_enable:
    devices = ["cpu", "gpu"]
    print("There is a GPU. Each experiment runs on the CPU, and then on the GPU.")
else:
    devices = ["cpu"]
    print("There is no usable GPU. All the results below come from the CPU.")

# %% [markdown]
# ## What must change
#
# You might expect to need a GPU version of every derivative. But consider where the engine computes
# with arrays. The backward pass only follows links and adds Variables. A `backward` method only
# calls other Functions. Only `forward` uses arrays. So if each `forward` works on CuPy's arrays,
# the derivatives of every order also work.
#
# By convention, the name `xp` means NumPy or CuPy, whichever is in use. Here is our own activation
# function, the softplus $y = \log(1 + e^x)$. It finds the correct library from its input. Its
# derivative is the sigmoid $1 / (1 + e^{-x})$.


# %%
class Softplus(dezero.Function):
    def forward(self, x):
        xp = get_array_module(x)  # numpy or cupy
        return xp.maximum(x, 0) + xp.log1p(xp.exp(-xp.abs(x)))  # cannot overflow

    def backward(self, gy):
        return gy * F.sigmoid(self.inputs[0])  # no arrays here, so nothing to change


# %% [markdown]
# We must also put the arrays in the correct memory, because one operation cannot mix arrays from
# both. The place where an array is stored is its **device**. The CPU with its memory is also called
# the **host**.
#
# - `dezero.use_device` sets the device of new parameters and of a loader's batches. In PyTorch, you
#   move each model and tensor with `.to(device)`.
# - `dezero.xp` is the library of the current device, for arrays that you create yourself.
# - `as_numpy` copies a result to the host.
#
# Apart from these names, the next cell is an ordinary training loop for the spiral of chapter 11.


# %%
def train_spiral():
    spiral = Spiral()
    np.random.seed(0)
    model = MLP((32, 32, 3), activation=lambda x: Softplus()(x))
    trainer = dezero.Trainer(model, Adam(0.03))
    loader = dezero.DataLoader(spiral, batch_size=100)
    losses = []
    for _ in range(100):
        losses += [trainer.step(F.softmax_cross_entropy(model(x), t)) for x, t in loader]
    logits = model(dezero.xp.asarray(spiral.data))
    return losses, np.mean(as_numpy(logits).argmax(axis=1) == spiral.label)


losses, accuracy = {}, {}
for device in devices:
    with dezero.use_device(device):
        losses[device], accuracy[device] = train_spiral()
        print(f"{device}, with {dezero.xp.__name__}: accuracy {accuracy[device]:.0%}")

# %% [markdown]
# dezero draws the weights and shuffles the batches on the host, so one seed starts the same run on
# either device. But the last digits will differ. A GPU adds the terms of a sum in a different
# order, and the order changes the rounding.
#
# ## When a GPU is faster
#
# Is everything faster on a GPU? To find out, we time a training step on networks of increasing
# width.
#
# Timing needs care, because a GPU is **asynchronous**. Python puts an operation in a queue, and
# continues immediately. It waits only when it needs a value on the host. This waiting is called
# **synchronization**. So the timed code must end by reading a result. Otherwise we would measure
# only the time to fill the queue.


# %%
def milliseconds(width):
    model = MLP((width, width, width), F.relu)
    x = dezero.xp.ones((128, width), dtype=np.float32)
    times = []
    for _ in range(5):
        start = time.perf_counter()
        model.cleargrads()
        F.mean(model(x) ** 2).backward()
        float(model.l0.W.grad[0, 0])  # the first layer's gradient is computed last: wait for it
        times.append(time.perf_counter() - start)
    return 1000 * min(times)  # the first run includes initialization


widths = [4, 8, 16, 32, 64, 128, 256, 512, 1024]
figure, axes = plt.subplots(figsize=(6.5, 3.6), layout="constrained")
for device in devices:
    with dezero.use_device(device):
        axes.loglog(widths, [milliseconds(width) for width in widths], "o-", label=device.upper())
axes.set(xlabel="width of the layers", ylabel="milliseconds, forward and backward")
axes.set_title("Measured on this machine" + ("" if "gpu" in devices else ", on the CPU only"))
axes.legend()
show(figure, "step28_times")

# %% [markdown]
# The curve of the CPU already shows what a GPU can improve. On the right, doubling the width
# multiplies the time by about four. That time is arithmetic, and more cores can share it. On the
# left, the curve is flat. That time is the overhead of Python, which always runs on the CPU.
# Sending an operation to a GPU adds more overhead.
#
# So if you have a GPU, expect its curve to start *above* that of the CPU, and to stay flat for
# longer. Our spiral network has a width of only 32, so it will probably be faster on a CPU.
#
# For a model that is large enough, three rules help you to use a GPU well.
#
# - **Avoid transfers.** Copying between the two memories is much slower than reading either one.
#   Keep the weights, the activations and the optimizer's state on the GPU, and transfer only
#   batches.
# - **Avoid synchronization.** Each `float(loss)`, `print` or `if` on a result makes Python wait
#   until the queue is empty. The GPU then has no work until Python sends more. Once in each step is
#   acceptable, but once in each layer is slow.
# - **Use float32.** It has half the bytes of float64, and most GPUs compute much faster with it. If
#   one array is float64, everything that is computed from it also becomes float64.
#
# ## Checking the derivatives
#
# A finite difference (chapter 1) can check a derivative on any device. We wrote one line of
# `backward` for `Softplus`. Here is its *third* derivative from dezero. We compare it with a
# central difference of the second derivative, and with the formula.


# %%
def derivative(points, order):
    x = dezero.Variable(dezero.xp.asarray(points))
    y = Softplus()(x)
    for _ in range(order):
        (y,) = dezero.grad(y.sum(), [x], create_graph=True)
    return as_numpy(y)


points = np.array([-1.0, 0.5, 2.0])
with dezero.use_device(devices[-1]):
    third = derivative(points, 3)
    numerical = (derivative(points + 1e-5, 2) - derivative(points - 1e-5, 2)) / 2e-5
s = 1 / (1 + np.exp(-points))
exact = s * (1 - s) * (1 - 2 * s)
print(f"dezero:            {third}\nfinite difference: {numerical}\nformula:           {exact}")

assert np.allclose(third, exact) and np.allclose(third, numerical)
assert all(value > 0.9 for value in accuracy.values())
if "gpu" in devices:
    assert np.allclose(losses["gpu"][:10], losses["cpu"][:10], rtol=1e-2)

# %% [markdown]
# ## Summary
#
# - Only `forward` computes with arrays. If it works with both NumPy and CuPy, so do all
#   derivatives.
# - `use_device` selects the device, and `xp` is the array library of that device.
# - A GPU can speed up arithmetic on large arrays. It cannot reduce the overhead of Python.
# - Avoid transfers, avoid synchronization, and use float32.
#
# ## Exercises
#
# - `exercises/ex28_a_float32.py`: repair a function that changes float32 into float64.
# - `exercises/ex28_b_one_wait.py`: compute an accuracy with only one synchronization.
#
# Neither exercise needs a GPU. In stage 21 of the [build track](build/README.md), you add the `xp`
# switch to your own framework.
#
# ## Further reading
#
# - The manual on [GPU support](../docs/gpu.md), which lists the operations that synchronize.
# - [devices.py](../dezero/backend/devices.py) has `use_device`, and [cuda.py](../dezero/cuda.py)
#   has the other functions of this chapter.
