# %% [markdown]
# # 22. How are weights shared in time?
#
# A signal arrives one number at a time, and we are to predict the next. Ours is a sine with a
# period of 20 steps and a little noise. We listen to 16 such streams at once, each starting at
# another point of the wave, so that one time step is a batch of shape (16, 1).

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
# Begin with a network from this value to the next. To score a model we feed it the test signal in
# order, and leave out its first 20 guesses, which gives it a period to find its feet.


# %%
def score(model):
    model.reset_state()  # forget any earlier signal; this matters below
    with dezero.no_grad():
        guesses = np.array([model(x).data for x in test[:-1]])
    return np.mean((guesses - test[1:])[20:] ** 2)


forgetful = MLP((16, 1), F.tanh)
trainer = dezero.Trainer(forgetful, Adam(0.01))
for now in range(300):
    trainer.step(F.mean_squared_error(forgetful(signal[now]), signal[now + 1]))
print(f"error without memory: {score(forgetful):.3f}")

# %% [markdown]
# A mean squared error of 0.05 is a miss by more than 0.2, ten times the noise, and no larger
# network would do much better. When the value is 0, the next is either 0.31 or -0.31, depending on
# whether the wave is rising or falling. The input does not say which.
#
# We could pass in the last two values, or the last fifty, like the window of chapter 21. But then
# we must choose how far back the past can matter. Let the network decide what to keep instead.
#
# ## A state
#
# Give it a vector $h$, its *state*, which it rewrites at every step from the old state and the new
# input, always with the same weights:
#
# $$h_t = \tanh(x_t W_x + h_{t-1} W_h + b).$$
#
# This is a *recurrent* network, `L.RNN`. It is the pendulum's solver with a learned law, and as
# there, the loop builds a graph with one layer for each step of time. That should worry a reader of
# chapter 14. On its way back, the gradient is multiplied at each step by $W_h$ and by the slope of
# tanh, and a long product of such factors tends to vanish or explode.
#
# The *long short-term memory*, or LSTM, adds a second state $c$ that no matrix multiplies:
#
# $$c_t = f \cdot c_{t-1} + i \cdot u, \qquad h_t = o \cdot \tanh(c_t).$$
#
# The products are elementwise. The new content $u$ is computed like the $h_t$ above. So are the
# *gates* $f$, $i$ and $o$, each with its own weights, but with the *sigmoid* $1 / (1 + e^{-x})$ in
# place of tanh. That is the same S-shaped curve, running from 0 to 1, so the gates say how much to
# keep, to write and to show. Where $f$ stays near 1, $c$ carries a value forward and its gradient
# back almost untouched.
#
# `L.LSTM` keeps $h$ and $c$ on itself from one call to the next, until `reset_state()`. So the
# natural training loop adds up the loss of ten time steps, updates the weights, and listens on.
# Let us watch the size of the graph that each update has to sweep.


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
        trainer.optimizer.alpha = 0.03 * (1 - update / updates)  # a schedule, by hand
        loss = 0
        for now in range(10 * update, 10 * update + 10):
            loss += F.mean_squared_error(model(signal[now]), signal[now + 1])
        sizes.append(graph_size(loss))
        trainer.step(loss)
        if truncate:
            loss.unchain_backward()
    return model, sizes


_, growing = train(30, truncate=False)
print("Functions behind the loss, at every fifth update:", growing[::5])

# %% [markdown]
# It grows without end. The state is a Variable, and remembers its creator, which remembers the
# state before, back to the first sample. Every update is slower than the last, and no memory is
# ever freed. The old part of the graph is not even right any more, since it was computed with
# weights that have changed since.
#
# ## Keep the value, cut the history
#
# Resetting the state after each update would cure this, and give the network amnesia every ten
# steps. We want to keep the *numbers* in $h$ and $c$, and forget only how they were made.
# `loss.unchain_backward()` does that: it walks back from the loss and erases every `creator` on the
# way (see `unchain_backward` in `dezero/core/variable.py`). The state becomes a leaf, at which the
# next sweep stops. This is *truncated backpropagation through time*.

# %%
lstm, steady = train(300, truncate=True)
print("Functions behind the loss, at every fifth update:", steady[:30:5])
print(f"error with an LSTM: {score(lstm):.4f}")

# %% [markdown]
# Each update now costs the same, and the error has fallen to within a small factor of
# $0.02^2 = 0.0004$, the noise that nobody can predict. The price of truncation is that no gradient
# reaches back more than ten steps. The state may carry older news, but nothing rewards the network
# for storing what will be useful only after the next cut.
#
# A harder test shows what the state has become. Let each model listen for 30 steps, then switch
# the signal off and feed the model its own guesses.


# %%
def carry_on(model):
    model.reset_state()
    guesses = []
    with dezero.no_grad():
        for x in test[:30]:
            y = model(x)
        for _ in range(60):
            guesses.append(y.data)
            y = model(y)
    return np.array(guesses)


figure, axes = plt.subplots(figsize=(8, 3.2), layout="constrained")
axes.plot(test[:90, 0], color="lightgray", linewidth=5, label="signal")
axes.plot(range(30, 90), carry_on(forgetful)[:, 0], label="without memory")
axes.plot(range(30, 90), carry_on(lstm)[:, 0], label="LSTM")
axes.axvline(29.5, color="gray", linestyle=":", label="signal switched off")
axes.set(xlabel="time step", ylabel="value", ylim=(-1.15, 1.5))
axes.legend(ncols=4, loc="upper center", fontsize="small")
show(figure, "step22_carry_on")

# %% [markdown]
# The model without memory slides to a value and stays there. The LSTM swings on, for three periods,
# though it never had a gradient through more than half of one. It has built an oscillator in its
# state. `examples/sin_lstm.py` does the same with a data loader, and `examples/char_lstm.py` feeds
# back letters instead of numbers, and so writes text.

# %%
assert growing[-1] > 5 * growing[0] and len(set(steady)) == 1
assert score(forgetful) > 0.04 and score(lstm) < 0.003
assert np.mean((carry_on(lstm)[:20] - test[30:50]) ** 2) < 0.05

# %% [markdown]
# `exercises/ex22_a_truncated.py` asks exactly what a cut does to a gradient, and
# `exercises/ex22_b_amnesia.py` has a training loop that cuts too much.
#
# Whatever a recurrent network will need later must fit into its state now, and survive every
# rewriting in between. You, asked to copy a sentence, would simply look back at it. How does one
# position look at another?
