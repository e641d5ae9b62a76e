# %% [markdown]
# # 28. What changes on a GPU?
#
# A processor has a few cores, each quick at anything. A graphics processor, or GPU, has thousands
# of simple ones, which do the same thing to different numbers, and a memory of its own. That suits
# array operations exactly. The library CuPy offers most of NumPy's functions, under the same names,
# on arrays that live there.
#
# This chapter uses an NVIDIA GPU if you have one and CuPy is installed (`docs/gpu.md` says how).
# Otherwise it runs on the CPU, and the first cell tells you which. What we say of a GPU's speed is
# what to expect, and not something that we have measured. The same page of the manual says what has
# been tested.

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
    print("There is no usable GPU. Everything below runs on the CPU, and no result is a GPU's.")

# %% [markdown]
# ## How little has to change
#
# One might expect to need a second framework, with a GPU version of every derivative. But think
# where the engine touches numbers. The sweep only follows links and adds Variables. A `backward`
# only calls other Functions. Arrays are handled in `forward`, so once each `forward` works on
# CuPy's arrays, gradients of every order come along for nothing.
#
# By custom, `xp` names whichever of the two libraries is in use. Here is an activation of our own,
# the softplus $y = \log(1 + e^x)$, that asks its input which one that is. Its slope is the sigmoid
# of chapter 22.


# %%
class Softplus(dezero.Function):
    def forward(self, x):
        xp = get_array_module(x)  # numpy or cupy
        return xp.maximum(x, 0) + xp.log1p(xp.exp(-xp.abs(x)))  # cannot overflow

    def backward(self, gy):
        return gy * F.sigmoid(self.inputs[0])  # no arrays here, so nothing to change


# %% [markdown]
# What is left is to put the numbers in the right place, since an operation cannot mix arrays from
# two memories. `dezero.use_device` says where new parameters and a loader's batches go, and
# `dezero.xp` is that device's library, for arrays that you make yourself. `as_numpy` fetches a
# result back to the *host*, as the CPU's side is called. Apart from those names, this is the spiral
# of chapter 11, trained as ever.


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
        print(f"{device}, with {dezero.xp.__name__}: {accuracy[device]:.0%} right")

# %% [markdown]
# Weights are drawn and batches shuffled on the host, so one seed starts the same run on either
# device. Do not expect the same last digits, though. A GPU adds up a sum in another order, and the
# order changes the rounding.
#
# ## When it pays
#
# Does everything now run faster? Test it, with a training step on ever wider networks. Timing a GPU
# has a trap: Python does not wait for an operation to finish. It puts the operation in a queue and
# runs on, and waits only when it needs a value on the host. So the timed work must end by fetching
# a result, or we would time the queueing alone.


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
    return 1000 * min(times)  # the first run also sets things up


widths = [4, 8, 16, 32, 64, 128, 256, 512, 1024]
figure, axes = plt.subplots(figsize=(6.5, 3.6), layout="constrained")
for device in devices:
    with dezero.use_device(device):
        axes.loglog(widths, [milliseconds(width) for width in widths], "o-", label=device.upper())
axes.set(xlabel="width of the layers", ylabel="milliseconds, forward and backward")
axes.set_title("Measured on this machine" + ("" if "gpu" in devices else ", which has no GPU"))
axes.legend()
show(figure, "step28_times")

# %% [markdown]
# The CPU's curve is enough to see what a GPU can and cannot do. On the right, doubling the width
# takes up to four times as long. That is arithmetic, and more cores can share it. On the left the
# curve is flat. That is Python, which runs on the CPU whatever the device, and handing an operation
# to a GPU only adds to it. So if you have a second curve, expect it to start *above* the first, and
# to stay flat for longer. Our spiral, 32 wide, belongs on a CPU.
#
# For models that are large enough, three habits keep a GPU busy.
#
# - **Cross seldom.** Copying between the two memories is slow, beside reading either one. Weights,
#   activations and the optimizer's state stay on the device, and only batches travel.
# - **Ask seldom.** Each `float(loss)`, `print` or `if` on a result makes Python wait until the
#   queue is empty, and then the GPU waits for Python. Once in a step is harmless. Once in a layer
#   is not.
# - **Stay in float32.** It has half the bytes of float64, and most GPUs have far more hardware for
#   it. One stray float64 array widens everything that is computed from it.
#
# ## One last check
#
# The course began by nudging a number to find a slope. That is still the judge, on any device, so
# let it have the last word. We wrote one line of `backward` for `Softplus`. Here is its *third*
# derivative by the engine, beside a nudge of the second, and beside the formula from paper.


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
    nudged = (derivative(points + 1e-5, 2) - derivative(points - 1e-5, 2)) / 2e-5
s = 1 / (1 + np.exp(-points))
on_paper = s * (1 - s) * (1 - 2 * s)
print(f"engine: {third}\nnudged: {nudged}\npaper:  {on_paper}")

assert np.allclose(third, on_paper) and np.allclose(third, nudged)
assert all(share > 0.9 for share in accuracy.values())
if "gpu" in devices:
    assert np.allclose(losses["gpu"][:10], losses["cpu"][:10], rtol=1e-2)

# %% [markdown]
# The last two exercises need no GPU. `exercises/ex28_a_float32.py` hides a stray float64, and
# `exercises/ex28_b_one_wait.py` counts how often you make Python wait.
#
# ## Where you stand
#
# Three ideas have carried us all the way. Record what a program computes. Walk the record backward,
# multiplying by each operation's slope and adding where paths meet. And write that walk in the same
# operations, so that it can be recorded in its turn. The first two were enough for networks from 41
# scalars to a transformer. The third gave us Newton's method, equations as losses, learning to
# learn, the gradient penalty and the tape.
#
# Now read `dezero/core/function.py` and `dezero/core/autograd.py` from the top. You have written a
# small version of both, and can tell which lines are the idea and which are care for its users.
# PyTorch and JAX are far larger, but you will know what their gradients are made of. Then run one
# of the programs in `examples/` on data of your own, or take some program that was never meant to
# learn, as we took the pendulum's, and ask for its slope. Check the answer by nudging.
