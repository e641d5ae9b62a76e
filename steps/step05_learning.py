# %% [markdown]
# # 5. Gradient descent and a first network
#
# In this chapter you will learn to train a neural network with gradient descent, and why the
# gradients must be cleared in every step. You need chapters 3 and 4.
#
# Our task is a lamp with three switches. Changing any one switch turns the lamp on if it was off,
# and off if it was on. We write -1 and 1 for the two positions of a switch, and also for off and
# on. Then the state of the lamp is the product of the three switches.
#
# There are eight combinations of switches. Each is an **example**, and its right answer is its
# **target**. The network gets the examples and the targets, but not the rule. It must learn the
# answers from gradients alone.
#
# First, here is the engine of chapters 3 and 4, in one class. Only subtraction is new.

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
        self.value, self.links = value, links  # a link is (an input, the local derivative)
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
            for source, local_derivative in node.links:
                source.grad += node.grad * local_derivative


examples = list(itertools.product([-1.0, 1.0], repeat=3))
targets = [math.prod(switches) for switches in examples]

# %% [markdown]
# ## A network
#
# As in chapter 3, a neuron computes the tanh of a weighted sum plus a bias. A **layer** is a group
# of neurons that have the same inputs but different weights. A **network** is a sequence of layers,
# in which the outputs of one layer are the inputs of the next. This kind of network is called a
# **multilayer perceptron** (MLP). The weights and biases are its **parameters**: the numbers that
# training changes.
#
# Our network has the sizes 3-4-4-1: three inputs, two layers of four neurons, and one output
# neuron. These sizes come from the example in Andrej Karpathy's micrograd lecture.
#
# We store the parameters in lists. A neuron is a list of its bias and its weights. A layer is a
# list of neurons, and a network is a list of layers. The initial values are random, because
# identical neurons could get identical gradients and stay identical. The arguments `number` and
# `tanh` let us run the same network with `dezero`, as a check.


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
# ## The loss
#
# A backward pass starts from one output. So we combine the eight errors into one number, the
# **loss**. We use the **mean squared error**: the mean of the squared differences between the
# predictions and the targets. It is 0 only when every prediction is exact. A network that always
# predicts 0 has a loss of 1.
#
# The loss is computed from Nodes, so it is also a Node. Its graph contains all eight predictions.
# Every prediction uses every parameter, so we need the gradient accumulation of chapter 4.


# %%
def loss_of(network, number=Node, tanh=Node.tanh):
    total = number(0.0)
    for switches, target in zip(examples, targets):
        error = predict(network, switches, number, tanh) - number(target)
        total = total + error * error
    return total * number(1 / len(examples))


ours, theirs = make_network([3, 4, 4, 1]), make_network([3, 4, 4, 1], dezero.Variable)
loss_of(ours).backward()
loss_of(theirs, dezero.Variable, F.tanh).backward()
difference = max(abs(p.grad - float(q.grad)) for p, q in zip(parameters(ours), parameters(theirs)))
print(f"loss {loss_of(ours).value:.2f}")
print(f"the 41 gradients differ from dezero's by at most {difference:.0e}")

# %% [markdown]
# ## Gradient descent
#
# If the gradient of a parameter is positive, increasing the parameter increases the loss. So we
# should decrease it. If the gradient is negative, we should increase it. One formula covers both
# cases, for a parameter $p$ with the gradient $g$:
#
# $$p \leftarrow p - \eta \, g.$$
#
# The small positive number $\eta$ is the **learning rate**. The parameter changes by $-\eta g$, so
# the loss changes by about $-\eta g^2$, which is never positive. This estimate is accurate only for
# a small change. So we take a small step, compute the gradients again, and repeat. This method is
# **gradient descent**. Here is a first attempt.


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


uncleared_network = make_network([3, 4, 4, 1])
uncleared = first_attempt(uncleared_network)
print("loss every 50 steps:", *(f"{loss:.3f}" for loss in uncleared[::50]))
print(f"largest parameter: {max(abs(p.value) for p in parameters(uncleared_network)):.0f}")

# %% [markdown]
# The loss decreases to zero, and then it increases again. The parameters started between -1 and 1,
# and the largest is now in the thousands. We checked the gradients above, but only those of the
# *first* step. So we compute the same gradient three times, without changing any parameter.

# %%
network = make_network([3, 4, 4, 1])
repeated = []
for _ in range(3):
    loss_of(network).backward()
    repeated.append(parameters(network)[0].grad)
print(*(f"{grad:.5f}" for grad in repeated))

# %% [markdown]
# The gradient grows each time. `backward` *adds* to `grad`, and `grad` still holds the result of
# the previous backward pass. The intermediate Nodes are new in each forward pass, so their
# gradients start from zero. But the parameters are the same objects in every step.
#
# So each step used the sum of all the earlier gradients. The parameters continued to change after
# the loss had reached zero. They became so large that every tanh was flat, and the new gradients
# were too small to correct them.
#
# The fix is to **clear the gradients** before each backward pass.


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
predictions = [predict(network, switches).value for switches in examples]
for switches, target, prediction in zip(examples, targets, predictions):
    print(
        *(f"{switch:2.0f}" for switch in switches),
        f"  lamp {target:2.0f}  network {prediction:5.2f}",
    )

# %% [markdown]
# All eight predictions are close to their targets. Could one neuron also learn this task? We train
# one, and plot the three runs together.

# %%
one_neuron = train(make_network([3, 1]))

figure, axes = plt.subplots(figsize=(7, 4))
axes.plot(cleared, label="3-4-4-1")
axes.plot(uncleared, label="3-4-4-1, gradients never cleared")
axes.plot(one_neuron, "--", color="gray", label="one neuron")
axes.set(xlabel="step", ylabel="loss")
axes.legend()
show(figure, "step05_losses")

# %% [markdown]
# The loss of the single neuron stays near 1, which is no better than always predicting 0. In one
# neuron, increasing an input always moves the output in the same direction. For the lamp, the
# effect of one switch depends on the other switches. The network can represent this, because its
# **hidden layers**, the layers before the last, learn to respond to combinations of switches. We
# did not choose these combinations. Gradient descent found them.
#
# Now look at the run that never clears the gradients. After about 20 steps, its predictions are all
# near -1 or 1. Each wrong one adds $2^2 / 8$, so the loss jumps by multiples of 0.5. The mistake
# raises no error, and at first the loss decreases faster than in the correct run. At step 100, the
# training looks successful. So a decreasing loss does not prove that a training loop is correct.
#
# `dezero` accumulates gradients in the same way. You clear one gradient with `p.cleargrad()`, and
# all the gradients of a network with `model.cleargrads()`. In PyTorch, this method is called
# `zero_grad`.

# %%
assert len(parameters(network)) == 41 and difference < 1e-12
assert cleared[-1] < 0.02 and np.array_equal(np.sign(predictions), targets)
assert one_neuron[-1] > 0.99
assert np.allclose(repeated, np.array([1, 2, 3]) * repeated[0]) and repeated[0] != 0
assert np.mean(uncleared[-100:]) > 10 * cleared[-1]

# %% [markdown]
# ## Summary
#
# - A network is a sequence of layers of neurons. Its parameters are the weights and biases.
# - The loss measures the error of all the predictions with one number.
# - Gradient descent subtracts the learning rate times the gradient from each parameter.
# - A training step has four parts: forward pass, clear the gradients, backward pass, update.
#   Without the clearing, old gradients are silently added to the new ones.
#
# Large networks are trained with the same loop, but our engine is too slow for them. One step takes
# about a millisecond, for 41 parameters and eight examples. With 100,000 parameters and 60,000
# examples, one step would take hours. Chapter 6 makes the engine faster. In the
# [build track](build/README.md), stages 14 and 15 add layers and optimizers to your own framework.
#
# ## Exercises
#
# - `exercises/ex05_a_learning_rate.py`: find the best and the largest learning rate for a parabola.
# - `exercises/ex05_b_restless_line.py`: fix a training loop that does not converge.
#
# ## Further reading
#
# - [Training](../docs/training.md) shows this loop with dezero's layers and optimizers.
# - Andrej Karpathy's micrograd lecture trains a network of the same sizes on other data.
# - Jorge Nocedal and Stephen J. Wright, *Numerical Optimization*, second edition (2006).
