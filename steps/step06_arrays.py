# %% [markdown]
# # 6. Variables and Functions on arrays
#
# In this chapter you will learn why an engine for single numbers is slow, and how two classes,
# Variable and Function, extend it to arrays. You need chapters 3 and 4.
#
# First we measure the speed of our engine, on a problem whose size we can choose. We take $n$
# separate neurons, each with one input, one weight and one bias. The final output, which we call
# the loss $L$, is the sum of the squares of their outputs:
#
# $$L = \sum_{i=1}^{n} \tanh(w_i x_i + b_i)^2.$$
#
# The next cell is the engine of chapters 3 and 4, in one class. The cell after it computes the
# gradient of the weights in two ways. One uses the engine. The other uses the formula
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
# The times depend on your computer, but the first should be hundreds or thousands of times the
# second. Both methods do about the same arithmetic. The difference is **overhead**: the work of
# recording and visiting each operation. A processor multiplies two numbers in about a nanosecond.
# For each multiplication, our engine also creates an object, a list and two tuples. Later it finds,
# sorts and visits that object.
#
# Small improvements to this code might make it twice as fast. To make it hundreds of times as fast,
# we must record one operation for a whole array. In deep learning, an array with any number of axes
# is called a **tensor**.
#
# ## A backward method for each operation
#
# Can we simply put arrays into our Nodes? For `+`, `*` and tanh, this almost works. These
# operations are **elementwise**: each element of the result depends on one element of each input.
# So one array can hold all the local derivatives.
#
# But many operations combine different elements. With 10,000 inputs and 10,000 outputs, there is a
# local derivative for each pair. That is a hundred million numbers, and usually almost all of them
# are zero.
#
# We do not need the local derivatives themselves. We need only their product with the incoming
# gradient. So each operation gets a method that computes this product efficiently. We replace the
# Node with two classes.
#
# - A **Variable** holds an array, its gradient, and the operation that created it. In PyTorch, this
#   class is called `Tensor`.
# - A **Function** is one use of an operation. It stores its inputs and its output. Its `forward`
#   method computes the output. Its `backward` method computes the gradients of the inputs from the
#   gradient of the output.
#
# From now on, `x` is an input, `y` is an output, and `gx` and `gy` are their gradients. The
# gradient of an array holds the derivative of the loss with respect to each element. So **a
# gradient always has the same shape as its Variable.**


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
    """Every Function that y was computed with: each once, the newest first."""
    found, pending = set(), [y]
    while pending:
        f = pending.pop().creator
        if f is not None and f not in found:
            found.add(f)
            pending += f.inputs
    return sorted(found, key=lambda f: f.serial, reverse=True)


# %% [markdown]
# This is the backward pass of chapter 4. The call `f.backward(...)` replaces the multiplication by
# a local derivative. A `grad` is `None` until it receives its first contribution.
#
# In `Add()(self, other)`, the first pair of parentheses creates a new Function. The second pair
# runs its `__call__` method, which records the operation in the graph. All operations share this
# method.
#
# Notice that we write `x.grad + gx`, which creates a new array. `+=` would modify the existing
# array. That would be wrong, because an addition returns the *same* array as the gradient of both
# inputs. A change to one gradient would also change the other.
#
# The engine now contains no derivative formulas. They are all in the operations. Each `backward`
# returns a tuple, with one gradient for each input.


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
# The first three classes apply the table of chapter 3 to every element. `Sum` is an addition with
# many terms, so it copies its incoming gradient to all of them.


# %%
def loss_of(w, x, b):
    y = Tanh()(w * x + b)
    return Sum()(y * y)


def with_arrays(ws, xs, bs):
    w = Variable(ws)
    loss_of(w, Variable(xs), Variable(bs)).backward()
    return w.grad


record = history(loss_of(*map(Variable, arrays)))
print("recorded, the newest first:", *(type(f).__name__ for f in record))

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
# Five Functions have replaced 80,001 Nodes. In the plot, the time for Nodes is about proportional
# to $n$. The time for arrays is constant at first, because it is almost all overhead, and there are
# always five Functions. It increases only when the arithmetic becomes significant. From there on,
# it is within a small factor of the time for the formula.
#
# Also look at the left side of the plot. For a single number, arrays are slower than Nodes. A
# framework of this kind is fast when each operation is large. So avoid Python loops over elements.
#
# `dezero/core/` has the same two classes. They add many convenient methods and error messages.
# There are also two differences in design.
#
# - Our Function and its output refer to each other. Such a **reference cycle** keeps the arrays in
#   memory until Python's garbage collector runs. In `dezero`, a Function has only **weak
#   references** to its outputs. A weak reference does not keep an object in memory. You call it to
#   get the object, so our `self.output` becomes `self.outputs[0]()`.
# - In `dezero`, a `grad` is a Variable, and its array is `grad.data`. Chapter 9 explains why.

# %%
w, x, b = (dezero.Variable(array) for array in arrays)
y = F.tanh(w * x + b)
F.sum(y * y).backward()

for gradient in [node_gradient, by_hand(*arrays), w.grad.data]:
    assert np.allclose(with_arrays(*arrays), gradient)
assert len(record) == 5
assert speedup > 3  # far below what we expect, since the computer may be busy

# %% [markdown]
# ## Summary
#
# - An engine for single numbers spends almost all of its time on overhead. With arrays, there is
#   one record for many numbers.
# - A Variable holds an array and its gradient. Both have the same shape.
# - A Function has a `forward` and a `backward` method. The engine only records the Functions,
#   orders them, and adds the gradients.
# - Gradients can share one array, so the engine must not add to them in place.
#
# In this chapter, all the input arrays had the same shape. Chapter 7 handles different shapes. In
# the [build track](build/README.md), you write a whole framework with this design. Its stages 1, 4
# and 7 match this chapter.
#
# ## Exercises
#
# - `exercises/ex06_a_shared_array.py`: fix an engine that gives a wrong gradient for `(a + b) + a`.
# - `exercises/ex06_b_engine.py`: write the engine yourself, without looking at this chapter.
#
# ## Further reading
#
# - [Architecture](../docs/architecture.md) describes dezero's engine. The two classes are in
#   [function.py](../dezero/core/function.py) and [variable.py](../dezero/core/variable.py).
# - James Bradbury and others, *JAX: composable transformations of Python+NumPy programs* (software,
#   2018). It differentiates array programs with a different design, which transforms functions.
