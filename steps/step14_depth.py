# %% [markdown]
# # 14. Initialization and normalization
#
# In this chapter, you will learn why a deep network can fail to train, and two solutions: the right
# scale for the initial weights, and normalization layers. It needs chapters 8 and 11 to 13.
#
# One hidden layer learned the spiral, so we might expect that twenty layers learn it easily. With
# `Sequential`, they are easy to write.
#
# We need an activation function between the layers. Without one, their matrices would multiply into
# a single matrix. Chapter 13 showed that tanh saturates for large inputs. So we use the **rectified
# linear unit** (ReLU), $\mathrm{relu}(x) = \max(x, 0)$. Its derivative is 1 for every positive $x$.
#
# We must also choose the **initialization**: the values of the weights before training. Small
# random numbers seem safe, so we try a standard deviation of 0.1. Ignore the argument `norm` for
# now.

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero.models import Sequential

x, t = dezero.datasets.get_spiral()
x = x / x.std()
DEPTH, WIDTH = 20, 50


def deep(std, norm=False):
    np.random.seed(0)
    blocks = []
    for _ in range(DEPTH):
        linear = L.Linear(WIDTH, in_size=WIDTH)
        linear.W.data[...] = std * np.random.randn(WIDTH, WIDTH)
        parts = [linear, L.LayerNorm(), F.relu] if norm else [linear, F.relu]
        blocks.append(Sequential(*parts))
    return Sequential(L.Linear(WIDTH), *blocks, L.Linear(3))


def train(model):
    trainer = dezero.Trainer(model, dezero.optimizers.MomentumSGD(0.003))
    losses = [trainer.step(F.softmax_cross_entropy(model(x), t)) for _ in range(150)]
    print(f"the loss goes from {losses[0]:.4f} to {losses[-1]:.4f}")
    return losses


curves = {"0.1": train(deep(0.1))}

# %% [markdown]
# The loss starts at $\log 3$, which means equal probabilities for the three classes. After 150
# steps, even its fourth decimal is unchanged.
#
# To find the cause, we measure the size of each layer's output, and of the gradient with respect to
# that output. By size we mean the **root mean square**: the square root of the mean of the squared
# elements. The backward pass normally discards the gradients of intermediate results.
# `retain_grad=True` keeps them.


# %%
def rms(v):
    return np.sqrt(np.mean(v.data.astype(float) ** 2))


def sizes(model):
    hs = [x]
    for layer in model.layers:
        hs.append(layer(hs[-1]))
    F.softmax_cross_entropy(hs[-1], t).backward(retain_grad=True)
    return np.array([[rms(h), rms(h.grad)] for h in hs[1:-1]]).T


values, gradients = sizes(deep(0.1))
for i in range(0, DEPTH + 1, 5):
    print(f"layer {i:2}: output {values[i]:.0e}, gradient {gradients[i]:.0e}")

# %% [markdown]
# In the forward pass, each layer roughly halves the output. In the backward pass, each layer
# roughly halves the gradient. This is the **vanishing gradient** problem. The gradient of a weight
# is the layer's input times the gradient of its output (chapter 8). In every layer, at least one of
# these two factors is tiny, so the weights almost do not change.
#
# ## The scale of the initial weights
#
# Why is the factor one half? A unit adds $n$ terms, $y = w_1 x_1 + \dots + w_n x_n$. Square this
# sum, and average over the random weights. The weights are independent and have mean zero, so each
# cross term $w_i w_j x_i x_j$ averages to zero. Only the $n$ squares remain. For weights with
# standard deviation $\sigma$,
#
# $$\text{mean of } y^2 = n\,\sigma^2 \cdot \text{mean of } x^2.$$
#
# ReLU then sets half of the outputs to zero, which halves the mean square. So each layer multiplies
# the size by
#
# $$\sigma \sqrt{n / 2}.$$
#
# The backward pass uses the transpose of the same matrix, and the same zeros. It therefore has the
# same factor. Our factor is $0.1 \cdot \sqrt{25} = 0.5$, and $0.5^{20}$ is about one millionth.
#
# With $\sigma = 0.4$, the factor is 2, and the sizes grow a million times. This is the **exploding
# gradient** problem. The factor is 1 only for $\sigma = \sqrt{2 / n}$, which is 0.2 here. That
# choice is **He initialization**. PyTorch calls it `kaiming_normal_`.
#
# `L.Linear` uses $\sigma = \sqrt{1/n}$ by default. That suits tanh, which leaves small values
# almost unchanged. For a deep network with ReLU, it is too small.
#
# ## Layer normalization
#
# This calculation is valid only until training changes the weights. We would also have to repeat it
# for each new kind of layer. The other solution is to standardize inside the network, as we
# standardized the features in chapter 13.
#
# **Layer normalization** takes the row of outputs of each sample. It subtracts the mean of the row,
# and divides by its standard deviation. Then it multiplies each column by a **gain** and adds a
# bias. The gain and the bias are parameters. The result does not depend on the scale of the
# previous layer's weights. `norm=True` puts such a layer in each block.

# %%
settings = {"0.1": (0.1,), "0.4": (0.4,), "0.2": (0.2,), "0.1, normalized": (0.1, True)}
measured = {name: sizes(deep(*setting)) for name, setting in settings.items()}
for name in ["0.2", "0.1, normalized"]:
    print(f"std {name}:", end=" ")
    curves[name] = train(deep(*settings[name]))

figure, (forward, backward, training) = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
for i, (name, (values, gradients)) in enumerate(measured.items()):
    forward.semilogy(values, ".-", label=f"σ = {name}")
    backward.semilogy(gradients, ".-")
    if name in curves:
        training.plot(curves[name], color=f"C{i}")
forward.set(title="Size of the output (left to right)", xlabel="layer", xticks=range(0, 21, 5))
backward.set(title="Size of the gradient (right to left)", xlabel="layer", xticks=range(0, 21, 5))
training.set(title="Training loss", xlabel="step", ylim=(0, 1.5))
figure.legend(loc="outside lower center", ncols=4)
show(figure, "step14_sizes")

# %% [markdown]
# On a logarithmic axis, a constant factor for each layer gives a straight line. The lines for 0.1
# and 0.4 change by about six powers of ten. We did not train the network with 0.4. The other two
# lines are almost horizontal. Those two networks learn, although their losses do not fall smoothly.
#
# ## Other solutions
#
# There are several normalization layers. They differ mainly in which values share a mean and a
# standard deviation.
#
# | Layer | Name | What it normalizes |
# |---|---|---|
# | `L.LayerNorm` | layer normalization | each sample's row |
# | `L.RMSNorm` | **RMS normalization** | each sample's row, without subtracting the mean |
# | `L.GroupNorm` | **group normalization** | groups of columns (channels) within each sample |
# | `L.BatchNorm` | **batch normalization** | each column, over the samples of a mini-batch |
#
# Only batch normalization makes the result for one sample depend on the other samples. It works
# poorly with very small mini-batches, and group normalization is a common replacement there.
#
# Another solution is a **residual connection**: a block computes $x + f(x)$ instead of $f(x)$. An
# addition passes its gradient back unchanged, so one path to the first layer has no factors at all.
# The transformer of chapter 24 uses both residual connections and layer normalization.

# %%
for name, predicted in [("0.1", 0.5), ("0.2", 1.0), ("0.4", 2.0)]:
    values, gradients = measured[name]
    factors = np.array([values[-1] / values[0], gradients[0] / gradients[-1]]) ** (1 / DEPTH)
    print(f"std {name}: predicted factor {predicted}, measured {factors.round(2)}")
    assert np.allclose(factors, predicted, rtol=0.15)
assert min(curves["0.1"]) > 1.09
assert min(curves["0.2"]) < 0.6 and min(curves["0.1, normalized"]) < 0.6

# %% [markdown]
# ## Summary
#
# - Each layer multiplies the size of its output and of its gradient by some factor. In a deep
#   network, gradients vanish or explode unless that factor is near 1.
# - For ReLU layers with $n$ inputs, He initialization uses a standard deviation of $\sqrt{2 / n}$.
# - Normalization layers control the size of the outputs throughout training.
# - A residual connection gives the gradient a path on which it does not shrink.
#
# ## Exercises
#
# - `exercises/ex14_a_residual.py`: predict how residual blocks change the size of their input.
# - `exercises/ex14_b_layer_norm.py`: write layer normalization.
#
# ## Further reading
#
# - The default initialization is `random_weights` in
#   [`dezero/layers/init.py`](../dezero/layers/init.py). The four normalization layers are in
#   [`dezero/layers/normalization.py`](../dezero/layers/normalization.py).
# - The manual lists the [activation functions](../docs/losses.md#activations).
# - Glorot and Bengio, "Understanding the difficulty of training deep feedforward neural networks"
#   (2010).
# - He et al., "Delving deep into rectifiers: Surpassing human-level performance on ImageNet
#   classification" (2015).
