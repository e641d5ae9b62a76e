# %% [markdown]
# # 6. Why is that so slow?
#
# Before making anything faster, we should see where the time goes. We need a job whose size we can
# turn up, so take $n$ separate neurons, each with one input, one weight and one bias, and add up
# the squares of their outputs:
#
# $$L = \sum_{i=1}^{n} \tanh(w_i x_i + b_i)^2.$$
#
# The next cell is the engine of chapter 5, unchanged. The one after it finds the gradient of the
# weights twice: with the engine, and with the formula
# $\partial L / \partial w_i = 2 y_i (1 - y_i^2) \, x_i$, where $y_i$ is the output of neuron $i$.

# %%
import itertools
import math
import timeit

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


# %%
def with_nodes(ws, xs, bs):
    """The gradient of L with respect to the weights."""
    weights, loss = [Node(w) for w in ws.tolist()], Node(0.0)
    for w, x, b in zip(weights, xs.tolist(), bs.tolist()):
        y = (w * Node(x) + Node(b)).tanh()
        loss = loss + y * y
    loss.backward()
    return np.array([w.grad for w in weights])


def by_hand(ws, xs, bs):
    y = np.tanh(ws * xs + bs)
    return 2 * y * (1 - y * y) * xs


def seconds(f, arrays):
    return min(timeit.repeat(lambda: f(*arrays), number=1, repeat=3))


rng = np.random.default_rng(0)
arrays = rng.normal(size=(3, 10_000))

before = next(serials)
node_gradient = with_nodes(*arrays)
print(f"{next(serials) - before - 1:,} Nodes")
print(f"with Nodes         {seconds(with_nodes, arrays) * 1000:8.2f} ms")
print(f"by hand, in NumPy  {seconds(by_hand, arrays) * 1000:8.2f} ms")

# %% [markdown]
# Your times will differ from anyone else's, but the first should be hundreds or thousands of
# times the second. Both do much the same arithmetic, so the arithmetic is not what we are waiting
# for. It is the bookkeeping. For each multiplication, which a processor does in about a nanosecond,
# we build an object, a list and two tuples, and later find that object, sort it and visit it.
#
# Polishing that code might gain a factor of two. To gain hundreds, we must keep fewer books: one
# record for a whole array.
#
# ## From slopes to rules
#
# Can we simply put arrays into our Nodes? For `+`, `*` and tanh that nearly works, since each
# element of the result depends on one element of each input, and an array of local slopes says it
# all. But many operations mix elements. If 10,000 numbers go in and 10,000 come out, there is a
# local slope for every pair, a hundred million in all, and usually nearly all of them are zero.
#
# We never needed the slopes themselves, only the result of multiplying a gradient by them. So let
# each operation bring a *rule* for doing that, as cheaply as it knows how. This divides the Node's
# work between two classes.
#
# - A **Variable** holds an array, its gradient, and the operation that created it.
# - A **Function** is one use of an operation. It remembers its inputs and its output. Its `forward`
#   computes the output, and its `backward` turns the output's gradient into the inputs' gradients.
#
# From here on we write `x` for an input, `y` for an output, and `gx` and `gy` for their gradients.
# The gradient of an array holds, for each element, the slope of the final loss with respect to that
# element. So **a gradient always has the shape of its Variable.**


# %%
class Variable:
    def __init__(self, data, creator=None):
        self.data, self.creator = np.asarray(data), creator
        self.grad = None

    def __add__(self, other):
        return Add()(self, other)

    def __mul__(self, other):
        return Mul()(self, other)

    def backward(self):
        self.grad = np.ones_like(self.data)
        for f in history(self):
            for x, gx in zip(f.inputs, f.backward(f.output.grad)):
                x.grad = gx if x.grad is None else x.grad + gx


class Function:
    def __call__(self, *inputs):
        self.inputs, self.serial = inputs, next(serials)
        self.output = Variable(self.forward(*(x.data for x in inputs)), creator=self)
        return self.output


def history(y):
    """Every Function that y was computed with: each once, the youngest first."""
    found, pending = set(), [y]
    while pending:
        f = pending.pop().creator
        if f is not None and f not in found:
            found.add(f)
            pending += f.inputs
    return sorted(found, key=lambda f: f.serial, reverse=True)


# %% [markdown]
# This is the sweep of chapter 4, with `f.backward(...)` where the multiplication by a slope used to
# be. A `grad` is `None` until its first piece arrives. In `Add()(self, other)`, the first pair of
# brackets makes a new Function, and the second runs its `__call__`, which does the recording for
# every kind of operation.
#
# One detail is deliberate. We write `x.grad + gx`, which makes a new array, and not `+=`, which
# would write into the old one. As you are about to see, an addition hands the *same* array to both
# of its inputs, and changing it for one would change it for the other.
#
# The engine now knows no calculus at all. That is all in the operations, each of which returns a
# tuple with one gradient for each input.


# %%
class Add(Function):
    def forward(self, x0, x1):
        return x0 + x1

    def backward(self, gy):
        return gy, gy


class Mul(Function):
    def forward(self, x0, x1):
        return x0 * x1

    def backward(self, gy):
        x0, x1 = self.inputs
        return gy * x1.data, gy * x0.data


class Tanh(Function):
    def forward(self, x):
        return np.tanh(x)

    def backward(self, gy):
        return (gy * (1 - self.output.data**2),)


class Sum(Function):
    def forward(self, x):
        return x.sum()

    def backward(self, gy):
        return (np.full(self.inputs[0].data.shape, gy),)


# %% [markdown]
# The first three are chapter 3's table, applied to every element at once. `Sum` is an addition with
# many terms, so it copies its one gradient to all of them.


# %%
def loss_of(w, x, b):
    y = Tanh()(w * x + b)
    return Sum()(y * y)


def with_arrays(ws, xs, bs):
    w = Variable(ws)
    loss_of(w, Variable(xs), Variable(bs)).backward()
    return w.grad


record = history(loss_of(*map(Variable, arrays)))
print("recorded, the youngest first:", *(type(f).__name__ for f in record))

sizes = [1, 3, 10, 30, 100, 300, 1000, 3000, 10_000]
times = {f: [seconds(f, arrays[:, :n]) for n in sizes] for f in [with_nodes, with_arrays, by_hand]}
speedup = times[with_nodes][-1] / times[with_arrays][-1]
print(f"at n = 10,000, arrays are {speedup:.0f} times as fast as Nodes")

figure, axes = plt.subplots(figsize=(7, 4))
for f, label in zip(times, ["a Node for each number", "a Variable for each array", "by hand"]):
    axes.loglog(sizes, times[f], "o-", label=label)
axes.set(xlabel="neurons, n", ylabel="seconds for one gradient")
axes.legend()
show(figure, "step06_times")

# %% [markdown]
# Five Functions have replaced 80,001 Nodes. In the picture, the cost of Nodes climbs in step with
# $n$ from the start. The cost of arrays is flat at first, because it is all bookkeeping and there
# are five records whatever $n$ is. It starts to rise only when the arithmetic begins to count, and
# from there on it stays within a small factor of the formula that we derived by hand.
#
# Look at the left edge too. For a single number, arrays are the slower. A framework like this is
# fast when each operation is large, so a Python loop over elements is the thing to avoid.
#
# `dezero/core/` has these same two classes. Most of what they add is convenience and error
# messages, but two differences are worth knowing. Our Function and its output refer to each other,
# which keeps their arrays in memory until Python's garbage collector comes round. In `dezero`, a
# Function holds its outputs only by *weak references*, which keep nothing alive. You call such a
# reference to get the object, so our `self.output` becomes `self.outputs[0]()`. And a `grad` in
# `dezero` is itself a Variable, with the array in `grad.data`. Chapter 9 says why.

# %%
w, x, b = (dezero.Variable(array) for array in arrays)
y = F.tanh(w * x + b)
F.sum(y * y).backward()

for gradient in [node_gradient, by_hand(*arrays), w.grad.data]:
    assert np.allclose(with_arrays(*arrays), gradient)
assert len(record) == 5
assert speedup > 3  # far below what we expect, since the computer may be busy

# %% [markdown]
# See what `+=` would have done in `exercises/ex06_a_shared_array.py`. Then close this chapter and
# write the engine yourself, in `exercises/ex06_b_engine.py`.
#
# Our job was chosen with care: all of its arrays had the same shape. In a real network, one bias
# serves every example. NumPy will gladly add one number to 10,000. What is the gradient of that
# one number?
