# %% [markdown]
# # 14. Why do deep networks stall?
#
# One hidden layer learned the spiral. Twenty should find it easy, and with `Sequential` they are
# no harder to write.
#
# The last chapter showed that tanh stops learning when its input is large. But some such bend, or
# *activation*, must stand between the layers, or their matrices would multiply into one. So let us
# take one with no ceiling: the *rectifier* or ReLU, $\mathrm{relu}(x) = \max(x, 0)$, whose slope is
# 1 for every positive $x$. And for the first weights, small random numbers seem the cautious
# choice: say a standard deviation of 0.1.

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


def deep(deviation, norm=False):
    np.random.seed(0)
    blocks = []
    for _ in range(DEPTH):
        linear = L.Linear(WIDTH, in_size=WIDTH)
        linear.W.data[...] = deviation * np.random.randn(WIDTH, WIDTH)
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
# (Leave `norm` aside for now.) The loss starts at $\log 3$, a blind guess, and has not moved in the
# fourth decimal. To find out why, look inside. For each layer we measure the typical size, the root
# mean square, of its output and of the gradient that comes back to that output. The engine normally
# drops such intermediate gradients, and `retain_grad=True` keeps them.


# %%
def size(v):
    return np.sqrt(np.mean(v.data.astype(float) ** 2))


def sizes(model):
    hs = [x]
    for layer in model.layers:
        hs.append(layer(hs[-1]))
    F.softmax_cross_entropy(hs[-1], t).backward(retain_grad=True)
    return np.array([[size(h), size(h.grad)] for h in hs[1:-1]]).T


values, gradients = sizes(deep(0.1))
for i in range(0, DEPTH + 1, 5):
    print(f"layer {i:2}: output {values[i]:.0e}, gradient {gradients[i]:.0e}")

# %% [markdown]
# The signal fades on its way up, and the gradient fades on its way down, each by about half at
# every layer. A weight's gradient is its layer's input times the gradient at its output (chapter
# 8), so at every depth one of the two factors is tiny. This is the *vanishing gradient*.
#
# ## Where the half comes from
#
# A unit adds up $n$ terms, $y = w_1 x_1 + \dots + w_n x_n$. Square that, and average over the
# random weights. They are independent with mean zero, so each cross term $w_i w_j x_i x_j$ averages
# to nothing, and what remains is $n$ squares. For weights of standard deviation $\sigma$,
#
# $$\text{mean of } y^2 = n\,\sigma^2 \cdot \text{mean of } x^2.$$
#
# The rectifier then zeroes half of the outputs, which halves the mean square. So each layer
# multiplies the typical size by
#
# $$\sigma \sqrt{n / 2}.$$
#
# The backward pass goes through the transpose of the same matrix and the same zeros, and so gains
# the same factor. Ours is $0.1 \cdot \sqrt{25} = 0.5$, and $0.5^{20}$ is one in a million. With
# $\sigma = 0.4$ the factor would be 2, and everything would *explode* a millionfold instead. Only
# $\sigma = \sqrt{2 / n}$, here 0.2, makes it 1. That choice is known as *He initialization*.
#
# `L.Linear` draws with $\sigma = \sqrt{1/n}$ (`random_weights` in `dezero/layers/init.py`). That
# suits tanh, which passes small values unchanged. In a deep stack of rectifiers it is too small.
#
# ## Or enforce the size
#
# The calculation holds only until training changes the weights, and must be done again for each new
# kind of layer. The other way is to do inside the network what we did to the seeds: standardize.
# *Layer normalization* takes each sample's row of outputs, subtracts the row's mean, and divides by
# its standard deviation. Then it multiplies each column by a *gain* and adds a bias, both of which
# are trained. Whatever the scale of the weights before it, the result is the same. That is what
# `norm=True` puts in each block.

# %%
settings = {"0.1": (0.1,), "0.4": (0.4,), "0.2": (0.2,), "0.1, normalized": (0.1, True)}
measured = {name: sizes(deep(*setting)) for name, setting in settings.items()}
for name in ["0.2", "0.1, normalized"]:
    curves[name] = train(deep(*settings[name]))

figure, (up, down, learning) = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
for i, (name, (values, gradients)) in enumerate(measured.items()):
    up.semilogy(values, ".-", label=f"σ = {name}")
    down.semilogy(gradients, ".-")
    if name in curves:
        learning.plot(curves[name], color=f"C{i}")
up.set(title="Size of the output (read rightwards)", xlabel="layer", xticks=range(0, 21, 5))
down.set(title="Size of the gradient (read leftwards)", xlabel="layer", xticks=range(0, 21, 5))
learning.set(title="Loss in training", xlabel="step", ylim=(0, 1.5))
figure.legend(loc="outside lower center", ncols=4)
show(figure, "step14_sizes")

# %% [markdown]
# On a logarithmic axis, a constant factor for each layer is a straight line. The lines for 0.1 and
# 0.4 slope away by six orders of magnitude, and we did not even try to train the second. The other
# two stay nearly level, and those are the networks that learn, if not smoothly.
#
# You will meet two more remedies. `L.BatchNorm` standardizes each column over the batch, rather
# than each row. And a *residual* block computes $x + f(x)$ in place of $f(x)$: an addition passes
# its gradient back unchanged, so there is a path to the first layer on which nothing is multiplied.
# The transformer of chapter 24 uses residual blocks and layer normalization together.

# %%
for name, predicted in [("0.1", 0.5), ("0.2", 1.0), ("0.4", 2.0)]:
    values, gradients = measured[name]
    factors = np.array([values[-1] / values[0], gradients[0] / gradients[-1]]) ** (1 / DEPTH)
    print(f"deviation {name}: predicted factor {predicted}, measured {factors.round(2)}")
    assert np.allclose(factors, predicted, rtol=0.15)
assert min(curves["0.1"]) > 1.09
assert min(curves["0.2"]) < 0.6 and min(curves["0.1, normalized"]) < 0.6

# %% [markdown]
# Work out what residual blocks do to the signal in `exercises/ex14_a_residual.py`, and write the
# normalization yourself in `exercises/ex14_b_layer_norm.py`.
#
# Now we can drive the training loss of a large network as low as we like. That turns out to be a
# danger of its own: why does the held-out loss so often go the other way?
