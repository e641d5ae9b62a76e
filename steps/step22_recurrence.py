# %% [markdown]
# # 22. Recurrent networks and the LSTM
#
# In this chapter you will learn how a network remembers earlier inputs. You will write an LSTM
# cell, and train one on a long signal with truncated backpropagation through time. You need
# chapters 11 to 15 (training), especially chapter 14 (vanishing gradients), and `dezero.grad` from
# chapter 16.
#
# A signal arrives one number at a time, and the task is to predict the next number. Our signal is a
# sine wave with a period of 20 steps, plus a little noise. We process 16 such streams together,
# each with a different phase. One time step is therefore a batch of shape (16, 1).

# %%
import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero.models import MLP, Sequential
from dezero.optimizers import Adam


def waves(steps):
    phases = np.random.uniform(0, 2 * np.pi, (16, 1))
    angles = 2 * np.pi / 20 * np.arange(steps)[:, None, None] + phases
    return (np.sin(angles) + 0.02 * np.random.randn(steps, 16, 1)).astype(np.float32)


np.random.seed(0)
signal, test = waves(3001), waves(101)  # (time, streams, 1)

# %% [markdown]
# First we try a network that sees only the current value. To evaluate a model, we give it the test
# signal in order. We ignore its first 20 predictions, so that a model with memory can first see one
# full period.


# %%
def score(model):
    model.reset_state()  # a model with memory must not remember an earlier signal
    with dezero.no_grad():
        predictions = np.array([model(x).data for x in test[:-1]])
    return np.mean((predictions - test[1:])[20:] ** 2)


memoryless = MLP((16, 1), F.tanh)
trainer = dezero.Trainer(memoryless, Adam(0.01))
for now in range(300):
    trainer.step(F.mean_squared_error(memoryless(signal[now]), signal[now + 1]))
print(f"error without memory: {score(memoryless):.3f}")

# %% [markdown]
# A mean squared error of 0.05 means a typical error of more than 0.2, which is ten times the noise.
# A larger network would not be much better. When the value is 0, the next value is 0.31 if the wave
# is rising, and -0.31 if it is falling. The input does not contain this information.
#
# We could pass the last two values, or the last fifty, like the window of chapter 21. But then we
# must choose how much of the past is important. Instead, we let the network learn what to keep.
#
# ## The hidden state
#
# We give the network a vector $h$, called the **hidden state**. At each step, it computes a new
# hidden state from the old one and the new input. It uses the same weights at every step:
#
# $$h_t = \tanh(x_t W_x + h_{t-1} W_h + b).$$
#
# This is a **recurrent neural network** (RNN), and dezero has it as `L.RNN`. A loop over time
# builds a graph with one layer for each time step. Backpropagation through this graph is called
# **backpropagation through time**. It has the problem of chapter 14. At each step, the gradient is
# multiplied by $W_h$ and by the derivative of tanh. A long product of such factors usually vanishes
# or explodes.
#
# ## The LSTM cell
#
# The **long short-term memory** (LSTM) adds a second vector $c$, the **cell state**. No matrix
# multiplies it. It is changed only by elementwise products and a sum:
#
# $$c_t = f \odot c_{t-1} + i \odot u, \qquad h_t = o \odot \tanh(c_t).$$
#
# The symbol $\odot$ is the elementwise product. The **candidate** $u$ is the new content, and it is
# computed like the $h_t$ of an RNN. The three **gates** are computed in the same way, each with its
# own weights, but with the **sigmoid** $\sigma(z) = 1 / (1 + e^{-z})$ instead of tanh. The sigmoid
# is between 0 and 1, so each gate is a fraction:
#
# - The **forget gate** $f$ is the fraction of the old cell state that is kept.
# - The **input gate** $i$ is the fraction of the candidate that is added.
# - The **output gate** $o$ is the fraction of $\tanh(c_t)$ that becomes the hidden state.
#
# The code for one time step is called a **cell**. It needs eight `Linear` layers: four read $x$,
# and four read $h$.


# %%
class Cell(dezero.Layer):
    def __init__(self, inputs, hidden):
        self.x2f, self.x2i, self.x2u, self.x2o = (
            L.Linear(hidden, in_size=inputs) for _ in range(4)
        )
        self.h2f, self.h2i, self.h2u, self.h2o = (  # one bias for each sum is enough
            L.Linear(hidden, in_size=hidden, nobias=True) for _ in range(4)
        )

    def forward(self, x, h, c):
        f = F.sigmoid(self.x2f(x) + self.h2f(h))  # forget gate
        i = F.sigmoid(self.x2i(x) + self.h2i(h))  # input gate
        u = F.tanh(self.x2u(x) + self.h2u(h))  # candidate
        o = F.sigmoid(self.x2o(x) + self.h2o(h))  # output gate
        c = f * c + i * u
        h = o * F.tanh(c)
        return h, c


# %% [markdown]
# The next code draws the six formulas of `forward` as a diagram. You do not need to read the
# drawing code.

# %%
figure, axes = plt.subplots(figsize=(9, 4.4), layout="constrained")
axes.set(xlim=(-1.4, 11.6), ylim=(-1.1, 4.9))
axes.axis("off")
axes.fill([0, 10.2, 10.2, 0], [-0.4, -0.4, 4.7, 4.7], facecolor="whitesmoke", edgecolor="silver")


def node(x, y, text, shape="circle", color="white"):
    box = {"boxstyle": f"{shape},pad=0.35", "facecolor": color}
    return axes.text(x, y, text, ha="center", va="center", fontsize=11, bbox=box)


def arrow(*path, color="black", gap=11):
    """An arrow through some nodes and points. It ends `gap` before the center of a node."""
    points = [p if isinstance(p, tuple) else p.get_position() for p in path]
    axes.plot(*zip(*points[:-1]), color=color, linewidth=1.5)
    gap = 0 if isinstance(path[-1], tuple) else gap
    style = {"arrowstyle": "-|>", "color": color, "linewidth": 1.5, "shrinkA": 0, "shrinkB": gap}
    axes.annotate("", points[-1], points[-2], arrowprops=style).set_zorder(2)


forget = node(1.3, 1.2, "forget gate $f$\nLinear, sigmoid", "round", "moccasin")
write = node(3.5, 1.2, "input gate $i$\nLinear, sigmoid", "round", "moccasin")
candidate = node(5.7, 1.2, "candidate $u$\nLinear, tanh", "round", "palegreen")
output = node(7.9, 1.2, "output gate $o$\nLinear, sigmoid", "round", "moccasin")
kept, added = node(1.3, 4, r"$\times$"), node(5.7, 2.6, r"$\times$")
total, bounded = node(5.7, 4, "$+$"), node(9.3, 3.2, "tanh", "round")
emitted = node(9.3, 2.2, r"$\times$")

for path in [((-0.5, 4), kept), (kept, total), (total, (10.7, 4)), ((9.3, 4), bounded)]:
    arrow(*path, color="tab:blue")
for layer in (forget, write, candidate, output):
    arrow((-0.5, 0), (layer.get_position()[0], 0), layer, gap=18)
arrow((0.6, -0.7), (0.6, 0))
for path in [(forget, kept), (write, (3.5, 2.6), added), (candidate, added), (added, total)]:
    arrow(*path)
for path in [(output, (7.9, 2.2), emitted), (bounded, emitted), (emitted, (9.3, 0), (10.7, 0))]:
    arrow(*path)
labels = {"$c_{t-1}$": (-0.9, 4), "$c_t$": (11, 4), "$h_{t-1}$": (-0.9, 0), "$h_t$": (11, 0)}
for text, point in {**labels, "$x_t$": (0.6, -0.9)}.items():
    axes.text(*point, text, ha="center", va="center", fontsize=15)
axes.text(3.5, 4.15, "cell state", ha="center", color="tab:blue", fontsize=11)
show(figure, "step22_cell")

# %% [markdown]
# The input $x_t$ and the old hidden state enter at the bottom, and all four boxes read both. Now
# follow the blue line of the cell state from left to right. It passes only one product and one sum.
# Along this line, the backward pass multiplies the gradient only by $f$. If $f$ is close to 1, the
# gradient can go back many steps and remain large.
#
# `L.LSTM` is the same cell. It stores $h$ and $c$ between calls, and `reset_state()` starts them
# again from zero. To check our cell, we give it the layers of an `L.LSTM`, and run both for 30
# steps. Then we compare the last hidden states and the gradients of all the weights.

# %%
cell, packaged = Cell(1, 16), L.LSTM(16, in_size=1)
for name in ["x2f", "x2i", "x2u", "x2o", "h2f", "h2i", "h2u", "h2o"]:
    setattr(cell, name, getattr(packaged, name))

h = c = np.zeros((16, 16), np.float32)  # (streams, hidden)
for x in test[:30]:
    h, c = cell(x, h, c)
    their_h = packaged(x)

weights = list(packaged.params())
pairs = zip(dezero.grad(h.sum(), weights), dezero.grad(their_h.sum(), weights))
same_values = np.allclose(h.data, their_h.data, atol=1e-5)
same_gradients = all(np.allclose(a.data, b.data, atol=1e-3) for a, b in pairs)
print("the values agree:", same_values, "  the gradients agree:", same_gradients)

# %% [markdown]
# We can also test the claim about the forget gate. We measure the gradient of the last hidden state
# with respect to the first input, 50 steps earlier. A new LSTM has a bias of 0 in its forget gate,
# so $f$ is about 0.5. A bias of 4 makes $f$ about 0.98.


# %%
def first_input_gradient(layer):
    layer.reset_state()
    xs = dezero.Variable(test[:51])
    for x in xs:
        h = layer(x)
    return np.abs(dezero.grad(h.sum(), [xs])[0].data[0]).mean()


reach = {"RNN": first_input_gradient(L.RNN(16))}
for bias in (0, 4):
    packaged.x2f.b.data[:] = bias
    reach[f"LSTM, bias {bias}"] = first_input_gradient(packaged)
for name, size in reach.items():
    print(f"{name:13} {size:.0e}")

# %% [markdown]
# The gradient vanishes in the RNN, and also in an LSTM that forgets half of its cell state at each
# step. With $f$ near 1, it does not vanish. The gates have weights, so training can choose what to
# keep and for how long.
#
# ## Training on a long signal
#
# From here we use `L.LSTM`, which is faster than our cell because a whole step is one Function. The
# obvious training loop adds the losses of ten time steps, updates the weights, and continues with
# the next ten. We count the Functions in the graph at each update. (`alpha` is Adam's learning
# rate.)


# %%
def graph_size(y):
    seen, waiting = set(), [y.creator]
    while waiting:
        f = waiting.pop()
        if f is not None and f not in seen:
            seen.add(f)
            waiting += [x.creator for x in f.inputs]
    return len(seen)


def train(updates, truncate):
    model = Sequential(L.LSTM(16), L.Linear(1))
    trainer = dezero.Trainer(model, Adam())
    sizes = []
    for update in range(updates):
        trainer.optimizer.alpha = 0.03 * (1 - update / updates)  # a decreasing learning rate
        loss = 0
        for now in range(10 * update, 10 * update + 10):
            loss += F.mean_squared_error(model(signal[now]), signal[now + 1])
        sizes.append(graph_size(loss))
        trainer.step(loss)
        if truncate:
            loss.unchain_backward()
    return model, sizes


_, growing = train(30, truncate=False)
print("Functions in the graph, at every fifth update:", growing[::5])

# %% [markdown]
# The graph grows without limit. The state is a Variable, so it refers to its creator. The creator
# refers to the previous state, and so on, back to the first input. Every update is slower than the
# one before, and no memory is freed. The old part of the graph is also out of date, because the
# weights have changed since it was computed.
#
# ## Truncated backpropagation through time
#
# We could reset the state after each update, but then the network would lose its memory every ten
# steps. We want to keep the *values* of $h$ and $c$, and discard only their history.
#
# `h.unchain()` does this for one Variable. It sets `h.creator` to `None`, so `h` keeps its value
# and becomes a leaf. A backward pass stops there. In this example, $y = w \cdot h$ and $h = 3w$, at
# $w = 2$:

# %%
w = dezero.Variable(2.0)
h = 3 * w
(whole,) = dezero.grad(w * h, [w])  # the derivative of 3 * w**2

h.unchain()
(truncated,) = dezero.grad(w * h, [w])  # the derivative of w * 6
print(f"h = {h:g}, gradient before unchain: {whole:g}, after: {truncated:g}")

# %% [markdown]
# After `unchain`, the gradient contains only the last use of $w$. The contribution of the earlier
# use is lost. In PyTorch, you write `h = h.detach()` for this purpose. dezero also has `detach`
# (chapter 16). It returns a new constant and leaves `h` unchanged, while `unchain` changes `h`
# itself.
#
# `loss.unchain_backward()` calls `unchain` on every Variable that the loss was computed from. This
# includes the $h$ and $c$ inside the layer. Calling it after each update gives **truncated
# backpropagation through time**.

# %%
lstm, steady = train(300, truncate=True)
print("Functions in the graph, at every fifth update:", steady[:30:5])
print(f"error with an LSTM: {score(lstm):.4f}")

# %% [markdown]
# Every update now has the same cost. The error is not far above $0.02^2 = 0.0004$, the variance of
# the noise, which no model can predict.
#
# Truncation has a disadvantage: no gradient goes back more than ten steps. The state can still hold
# older information. But no gradient tells the network to store something that is useful only after
# the next truncation.
#
# Here is a harder test. Each model reads the signal for 30 steps. Then the signal stops, and the
# model gets its own predictions as its input.


# %%
def continuation(model):
    model.reset_state()
    predictions = []
    with dezero.no_grad():
        for x in test[:30]:
            y = model(x)
        for _ in range(60):
            predictions.append(y.data)
            y = model(y)
    return np.array(predictions)


figure, axes = plt.subplots(figsize=(8, 3.2), layout="constrained")
axes.plot(test[:90, 0], color="lightgray", linewidth=5, label="signal")
axes.plot(range(30, 90), continuation(memoryless)[:, 0], label="without memory")
axes.plot(range(30, 90), continuation(lstm)[:, 0], label="LSTM")
axes.axvline(29.5, color="gray", linestyle=":", label="signal stops")
axes.set(xlabel="time step", ylabel="value", ylim=(-1.15, 1.5))
axes.legend(ncols=4, loc="upper center", fontsize="small")
show(figure, "step22_continuation")

# %% [markdown]
# The model without memory moves to one value and stays there. The LSTM continues the wave for three
# periods, although no gradient ever covered more than half of a period. Its state has become an
# oscillator.

# %%
assert same_values and same_gradients
assert reach["LSTM, bias 4"] > 100 * max(reach["RNN"], reach["LSTM, bias 0"])
assert float(whole) == 12 and float(truncated) == 6
assert growing[-1] > 5 * growing[0] and len(set(steady)) == 1
assert score(memoryless) > 0.04 and score(lstm) < 0.003
assert np.mean((continuation(lstm)[:20] - test[30:50]) ** 2) < 0.05

# %% [markdown]
# ## Summary
#
# - A recurrent network keeps a hidden state, and uses the same weights at every time step.
# - An LSTM adds a cell state, which is controlled by a forget gate, an input gate and an output
#   gate. If the forget gate is near 1, the gradient does not vanish along the cell state.
# - The state keeps the graph of all earlier steps in memory, unless you remove that history.
# - `unchain` and `unchain_backward` keep the values and remove the history. This gives truncated
#   backpropagation through time.
#
# ## Exercises
#
# - `exercises/ex22_a_truncated.py`: predict the gradient after `unchain`.
# - `exercises/ex22_b_amnesia.py`: repair a training loop that discards too much.
#
# In stages 19 and 20 of the [build track](build/README.md), you add an RNN, truncated
# backpropagation and an LSTM to your own framework.
#
# ## Further reading
#
# - The manual on [recurrent layers](../docs/sequences.md#recurrent-layers), including the GRU.
# - `_plain_cell` in [recurrence.py](../dezero/functions/recurrence.py) has the formulas of our
#   cell. `unchain_backward` is in [variable.py](../dezero/core/variable.py).
# - [sin_lstm.py](../examples/sin_lstm.py) learns a sine wave with a data loader.
#   [char_lstm.py](../examples/char_lstm.py) predicts characters instead of numbers, and so
#   generates text.
# - A. Saxe and others, *Exact Solutions to the Nonlinear Dynamics of Learning in Deep Linear Neural
#   Networks*, 2013, on how gradients pass through long products of matrices.
