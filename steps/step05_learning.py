# %% [markdown]
# # 5. Can it learn?
#
# Think of a lamp wired to three switches, so that flipping any one of them changes it from off to
# on, or from on to off. Write -1 and 1 for the two positions of a switch, and for off and on. Then
# the lamp is the product of the three switches. We shall show a network the eight cases, or
# *examples*, each with its right answer, or *target*. We tell it nothing about the rule, and see
# whether slopes alone can lead it to those answers.
#
# First the engine, gathered from chapters 3 and 4 into one class. Only subtraction is new.

# %%
import itertools
import math

import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F

serials = itertools.count()


class Node:
    def __init__(self, value, links=()):
        self.value, self.links = value, links  # a link is (an input, the local slope)
        self.grad = 0.0
        self.serial = next(serials)

    def __add__(self, other):
        return Node(self.value + other.value, [(self, 1.0), (other, 1.0)])

    def __sub__(self, other):
        return Node(self.value - other.value, [(self, 1.0), (other, -1.0)])

    def __mul__(self, other):
        return Node(self.value * other.value, [(self, other.value), (other, self.value)])

    def tanh(self):
        value = math.tanh(self.value)
        return Node(value, [(self, 1 - value**2)])

    def backward(self):
        found, pending = {self}, [self]
        while pending:
            for source, _ in pending.pop().links:
                if source not in found:
                    found.add(source)
                    pending.append(source)
        self.grad = 1.0
        for node in sorted(found, key=lambda node: node.serial, reverse=True):
            for source, slope in node.links:
                source.grad += node.grad * slope


cases = list(itertools.product([-1.0, 1.0], repeat=3))
targets = [math.prod(switches) for switches in cases]

# %% [markdown]
# ## A network
#
# A neuron, as in chapter 3, is the tanh of a weighted sum plus a bias. A *layer* is several neurons
# that read the same inputs, each with weights of its own. A *network* is a chain of layers, each
# reading the outputs of the one before. The weights and biases are its *parameters*: the numbers
# that training may change.
#
# Plain lists will hold them. A neuron is a list of its bias and its weights, a layer is a list of
# neurons, and a network is a list of layers. The sizes 3-4-4-1 mean three inputs, two layers of
# four neurons, and one neuron for the answer. We start the parameters at random, since neurons that
# began alike could get the same gradients and never come to differ. The arguments `number` and
# `tanh` will let us run the same network on `dezero`, as a check.


# %%
def make_network(sizes, number=Node):
    rng = np.random.default_rng(0)
    return [
        [[number(rng.uniform(-1, 1)) for _ in range(1 + inputs)] for _ in range(neurons)]
        for inputs, neurons in itertools.pairwise(sizes)
    ]


def parameters(network):
    return [p for layer in network for neuron in layer for p in neuron]


def predict(network, switches, number=Node, tanh=Node.tanh):
    xs = [number(switch) for switch in switches]
    for layer in network:
        xs = [tanh(sum((w * x for w, x in zip(ws, xs)), start=bias)) for bias, *ws in layer]
    return xs[0]


print(len(parameters(make_network([3, 4, 4, 1]))), "parameters")

# %% [markdown]
# That is $4 \times (1 + 3) + 4 \times (1 + 4) + (1 + 4) = 41$.
#
# ## One number for how wrong it is
#
# A backward pass starts from a single output, so we must sum up the eight mistakes in one number,
# the *loss*. We take the *mean squared error*, the mean of the squared differences between the
# network's predictions and the targets. It is 0 only when every answer is right, and a network that
# always says 0 has a loss of 1.
#
# The loss is computed from Nodes, so it is a Node too, and its graph reaches back through all eight
# predictions to the parameters. Each parameter is used in all eight, so here we depend on the
# adding of chapter 4.


# %%
def loss_of(network, number=Node, tanh=Node.tanh):
    total = number(0.0)
    for switches, target in zip(cases, targets):
        miss = predict(network, switches, number, tanh) - number(target)
        total = total + miss * miss
    return total * number(1 / len(cases))


ours, theirs = make_network([3, 4, 4, 1]), make_network([3, 4, 4, 1], dezero.Variable)
loss_of(ours).backward()
loss_of(theirs, dezero.Variable, F.tanh).backward()
gap = max(abs(p.grad - float(q.grad)) for p, q in zip(parameters(ours), parameters(theirs)))
print(f"loss {loss_of(ours).value:.2f}; the 41 gradients differ from dezero's by at most {gap:.0e}")

# %% [markdown]
# ## Downhill
#
# If a parameter's gradient is positive, raising it raises the loss, so we should lower it, and the
# other way about. Move every parameter against its gradient $g$, in proportion to it:
#
# $$p \leftarrow p - \eta \, g.$$
#
# The small positive number $\eta$ is the *learning rate*. Each parameter moves by $-\eta g$, and so
# changes the loss by about $-\eta g^2$, which is never positive. That holds only as far as the
# slopes do, so we take a short step, find the slopes afresh, and repeat. This is *gradient
# descent*. Here is the loop that nearly everyone writes first.


# %%
def first_attempt(network, steps=300, rate=0.2):
    losses = []
    for _ in range(steps):
        loss = loss_of(network)
        loss.backward()
        for p in parameters(network):
            p.value -= rate * p.grad
        losses.append(loss.value)
    return losses


stale_network = make_network([3, 4, 4, 1])
stale = first_attempt(stale_network)
print("loss every 50 steps:", *(f"{loss:.3f}" for loss in stale[::50]))
print(f"largest parameter: {max(abs(p.value) for p in parameters(stale_network)):.0f}")

# %% [markdown]
# The loss falls to zero, and then, with nothing left to learn, it climbs again. Parameters that
# began between -1 and 1 have grown into the thousands. Yet we have just checked the gradients. Or
# rather, we checked the *first* gradients. Let us ask for the same gradient three times, changing
# nothing in between.

# %%
network = make_network([3, 4, 4, 1])
repeated = []
for _ in range(3):
    loss_of(network).backward()
    repeated.append(parameters(network)[0].grad)
print(*(f"{grad:.5f}" for grad in repeated))

# %% [markdown]
# It grows each time. `backward` *adds* to `grad`, as it must, and it cannot tell a contribution of
# this pass from one left by the last. The intermediate Nodes are made anew in every forward pass
# and start from zero, but the parameters live on. So each step was taken along the sum of all
# gradients so far. Like a ball without friction, the parameters kept moving after the slope that
# pushed them had gone, far out to where every tanh is flat and no slope could bring them back.
#
# The cure is to clear the gradients before each backward pass.


# %%
def train(network, steps=300, rate=0.2):
    losses = []
    for _ in range(steps):
        loss = loss_of(network)  # forward
        for p in parameters(network):  # clear
            p.grad = 0.0
        loss.backward()  # backward
        for p in parameters(network):  # update
            p.value -= rate * p.grad
        losses.append(loss.value)
    return losses


network = make_network([3, 4, 4, 1])
cleared = train(network)
answers = [predict(network, switches).value for switches in cases]
for switches, target, answer in zip(cases, targets, answers):
    print(
        *(f"{switch:2.0f}" for switch in switches), f"  lamp {target:2.0f}  network {answer:5.2f}"
    )

# %% [markdown]
# All eight are right. Did it take a network, or would one neuron have done? We train that too, and
# draw the three runs together.

# %%
alone = train(make_network([3, 1]))

figure, axes = plt.subplots(figsize=(7, 4))
axes.plot(cleared, label="3-4-4-1")
axes.plot(stale, label="3-4-4-1, gradients never cleared")
axes.plot(alone, "--", color="gray", label="one neuron")
axes.set(xlabel="step", ylabel="loss")
axes.legend()
show(figure, "step05_losses")

# %% [markdown]
# The lone neuron settles at a loss of 1, no better than always saying 0. For it, raising a switch
# always pushes the answer the same way, while for the lamp the effect of one switch depends on the
# others. The network can express that, because its inner neurons come to respond to combinations of
# switches. Nobody told them which combinations: each parameter only followed its own slope.
#
# The run that never clears is the one to remember. (Its loss jumps by halves because its answers
# are stuck at -1 or 1, where each wrong one costs $2^2 / 8$.) The mistake raises no error, and at
# first the loss even falls faster than it should. Had we stopped at step 100, we would have called
# it a success, so a falling loss does not prove that a training loop is right. `dezero` adds up
# gradients in the same way, and there you clear one with `p.cleargrad()`.

# %%
assert len(parameters(network)) == 41 and gap < 1e-12
assert cleared[-1] < 0.02 and np.array_equal(np.sign(answers), targets)
assert alone[-1] > 0.99
assert np.allclose(repeated, np.array([1, 2, 3]) * repeated[0]) and repeated[0] != 0
assert np.mean(stale[-100:]) > 10 * cleared[-1]

# %% [markdown]
# We chose the learning rate without saying how: `exercises/ex05_a_learning_rate.py` finds its
# limits. In `exercises/ex05_b_restless_line.py`, a training loop needs mending.
#
# Forward, clear, backward, update: the largest networks are trained by this same loop. But each of
# our steps takes a millisecond or so, for 41 parameters and eight cases. A small network for
# handwritten digits has 100,000 parameters and 60,000 cases, and at this pace one step would take
# hours. Why is our engine so slow?
