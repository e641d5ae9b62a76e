# %% [markdown]
# # 7. What is the backward of a broadcast?
#
# Suppose that a layer has three neurons and we run two examples through it. The weighted sums form
# an array of shape (2, 3), with a row for each example. The biases have shape (3,), and NumPy adds
# them to every row. This stretching of a smaller array to fit a larger one is *broadcasting*.
#
# Here is the engine of chapter 6, without its operators, and its `Add` on just this problem.

# %%
import itertools

import matplotlib.pyplot as plt
import numpy as np
from pictures import show

import dezero
import dezero.functions as F

serials = itertools.count()


class Variable:
    def __init__(self, data, creator=None):
        self.data, self.creator = np.asarray(data), creator
        self.grad = None

    def backward(self):
        found, pending = set(), [self]
        while pending:
            f = pending.pop().creator
            if f is not None and f not in found:
                found.add(f)
                pending += f.inputs
        self.grad = np.ones_like(self.data)
        for f in sorted(found, key=lambda f: f.serial, reverse=True):
            for x, gx in zip(f.inputs, f.backward(f.output.grad)):
                x.grad = gx if x.grad is None else x.grad + gx


class Function:
    def __call__(self, *inputs):
        self.inputs, self.serial = inputs, next(serials)
        self.output = Variable(self.forward(*(x.data for x in inputs)), creator=self)
        return self.output


# %%
class NaiveAdd(Function):
    def forward(self, x0, x1):
        return x0 + x1

    def backward(self, gy):
        return gy, gy


sums, bias = Variable(np.zeros((2, 3))), Variable(np.zeros(3))
NaiveAdd()(sums, bias).backward()
naive_shape = bias.grad.shape
print(f"the bias has shape {bias.data.shape}, and its gradient {naive_shape}")

# %% [markdown]
# (Starting a backward pass from an array of ones, as here, is the same as starting from the sum of
# the array's elements.) Three biases have got six slopes. Worse, the update `b = b - rate * b.grad`
# would broadcast too, and quietly turn the bias into a matrix.
#
# Chapter 4 tells us what is right. Each bias was used twice, once in each row, and the gradients of
# a number's uses add. So we must sum over the rows: **what forward copies, backward adds up.**
#
# NumPy broadcasts in two ways. It puts new axes in front, and it stretches axes of length 1. The
# function `sum_to` undoes the first and then the second. With it, each bias gets 1 from each row.


# %%
def sum_to(gy, shape):
    gy = gy.sum(axis=tuple(range(gy.ndim - len(shape))))
    return gy.sum(axis=tuple(i for i, size in enumerate(shape) if size == 1), keepdims=True)


class Add(Function):
    def forward(self, x0, x1):
        return x0 + x1

    def backward(self, gy):
        return tuple(sum_to(gy, x.data.shape) for x in self.inputs)


sums, bias = Variable(np.zeros((2, 3))), Variable(np.zeros(3))
Add()(sums, bias).backward()
print(bias.grad)

# %% [markdown]
# NumPy has many more ways to move numbers about: sums along an axis, reshaping, indexing. We could
# reason out each one in this way, and hope. But one fact covers them all, and gives us a test.
#
# ## Backward is a transpose
#
# Lay out the elements of an operation's input in one line, and those of its output in another. The
# local slopes then form a table $J_{ij} = \partial y_i / \partial x_j$, with a row for each output
# and a column for each input. It is called the *Jacobian* matrix. The chain rule of chapter 4, with
# one term for each use of $x_j$, reads
#
# $$\mathit{gx}_j = \sum_i \mathit{gy}_i \, J_{ij},
#   \qquad \text{or} \qquad \mathit{gx} = J^\top \mathit{gy}.$$
#
# The sum runs down a column of $J$, which is a row of its *transpose* $J^\top$, so in NumPy this is
# `gx = J.T @ gy`. Every `backward` is a way of multiplying by $J^\top$ without building it.
#
# Operations that only copy, move and add are *linear*: their slopes are constants, and the forward
# pass itself is $y = Jx$. Here are four of them. We write each `backward` by thinking about where
# the numbers went, and then see whether it is the transpose.


# %%
class BroadcastTo(Function):
    def __init__(self, shape):
        self.shape = shape

    def forward(self, x):
        return np.broadcast_to(x, self.shape)

    def backward(self, gy):
        return (sum_to(gy, self.inputs[0].data.shape),)


class Sum(Function):
    def __init__(self, axis):
        self.axis = axis

    def forward(self, x):
        return x.sum(self.axis)

    def backward(self, gy):  # put the lost axis back, and copy along it
        return (np.broadcast_to(np.expand_dims(gy, self.axis), self.inputs[0].data.shape),)


class Reshape(Function):
    def __init__(self, shape):
        self.shape = shape

    def forward(self, x):
        return x.reshape(self.shape)

    def backward(self, gy):
        return (gy.reshape(self.inputs[0].data.shape),)


class Pick(Function):
    def __init__(self, index):
        self.index = index

    def forward(self, x):
        return x[self.index]

    def backward(self, gy):  # each gradient goes back to where its number came from
        gx = np.zeros(self.inputs[0].data.shape)
        gx[self.index] = gy
        return (gx,)


# %% [markdown]
# To see the matrix of a linear function, feed it an array that is all zeros but for a single 1.
# What comes out is one column. We do that for `forward`, and separately for `backward`. (We leave
# out `Reshape`, which keeps the elements in their order.)


# %%
def matrix_of(linear, shape):
    return np.array([linear(unit.reshape(shape)).ravel() for unit in np.eye(np.prod(shape))]).T


figure, panels = plt.subplots(2, 3, figsize=(9, 6), layout="constrained")
examples = [
    ("broadcast (3,) to (2, 3)", BroadcastTo((2, 3)), (3,)),
    ("sum (2, 3) over axis 0", Sum(0), (2, 3)),
    ("pick [3, 0] from (4,)", Pick([3, 0]), (4,)),
]
matrices = []
for (title, f, shape), (top, bottom) in zip(examples, panels.T):
    y = f(Variable(np.zeros(shape)))
    forward = matrix_of(f.forward, shape)
    backward = matrix_of(lambda gy, f=f: f.backward(gy)[0], y.data.shape)
    matrices.append((forward, backward))
    top.set(title=title, xlabel="element of x", ylabel="element of y")
    bottom.set(title="its backward", xlabel="element of gy", ylabel="element of gx")
    for panel, matrix in [(top, forward), (bottom, backward)]:
        panel.imshow(matrix, cmap="Blues", vmin=-0.1, vmax=1.3)
        panel.set(xticks=range(matrix.shape[1]), yticks=range(matrix.shape[0]))
show(figure, "step07_transposes")

# %% [markdown]
# Dark squares are 1 and pale ones 0. Each lower matrix is the one above it, with rows and columns
# exchanged. Now compare the first two pairs crosswise. The backward of the broadcast *is* the sum,
# and the backward of the sum is the broadcast.
#
# ## The dot-product test
#
# Building matrices will not do for large arrays, but there is a short cut. Write $u \cdot v$ for
# the *dot product*, `np.sum(u * v)`. If the operation is linear, then for any $x$ and any
# $\mathit{gy}$,
#
# $$\mathit{gy} \cdot (Jx) = \sum_{i,j} \mathit{gy}_i \, J_{ij} \, x_j
#   = (J^\top \mathit{gy}) \cdot x.$$
#
# The left side uses only `forward`, and the right side only `backward`. If `backward` multiplies by
# any other matrix, the two sides will differ for almost every random choice of $x$ and
# $\mathit{gy}$. There is no step $h$ here, so the gap between them should be mere rounding, near
# $10^{-15}$.

# %%
rng = np.random.default_rng(0)


def dot_test(f, shape):
    x = rng.normal(size=shape)
    y = f(Variable(x)).data
    gy = rng.normal(size=y.shape)
    (gx,) = f.backward(gy)
    assert gx.shape == x.shape
    return abs(np.sum(gy * y) - np.sum(gx * x))


gaps = {
    "broadcast": dot_test(BroadcastTo((5, 4, 3)), (4, 1)),
    "sum": dot_test(Sum(1), (5, 4, 3)),
    "reshape": dot_test(Reshape((2, 6)), (4, 3)),
    "pick [3, 0]": dot_test(Pick([3, 0]), (4,)),
    "pick [3, 0, 3]": dot_test(Pick([3, 0, 3]), (4,)),
}
for name, gap in gaps.items():
    print(f"{name:15} {gap:.0e}")

# %% [markdown]
# The last row has caught us out. An index can name one element twice, and then picking is copying,
# so backward must add. Our assignment kept only the last gradient: chapter 4's mistake in new
# clothes. Even `gx[index] += gy` would not do, since NumPy reads all the old values before it
# writes any. The function made for this is `np.add.at`.


# %%
class GetItem(Pick):
    def backward(self, gy):
        gx = np.zeros(self.inputs[0].data.shape)
        np.add.at(gx, self.index, gy)
        return (gx,)


mended = dot_test(GetItem([3, 0, 3]), (4,))
print(f"pick [3, 0, 3]  {mended:.0e}")

# %% [markdown]
# `dezero/core/ops.py` has these operations in pairs, each the backward of the other: `BroadcastTo`
# with `SumTo`, and `GetItem` with `Scatter`, which is our `np.add.at`. To finish, we broadcast a
# column of four numbers to (4, 3), reshape it to (2, 6), pick four elements and sum them, with
# our operations and with `dezero`.

# %%
column, row = rng.normal(size=(4, 1)), rng.normal(size=3)

ours = Variable(column)
table = Reshape((2, 6))(Add()(ours, Variable(row)))
Sum(0)(GetItem(([0, 0, 0, 1], [1, 1, 4, 5]))(table)).backward()

theirs = dezero.Variable(column)
F.sum((theirs + row).reshape(2, 6)[[0, 0, 0, 1], [1, 1, 4, 5]]).backward()
print("ours", ours.grad.ravel(), " dezero", theirs.grad.data.ravel())

# %% [markdown]
# Each gradient counts how often that number reached the final sum. The first number fills places 0
# to 2 of row 0, and we picked place 1 twice. We picked no copy of the third.

# %%
assert naive_shape == (2, 3) and np.array_equal(bias.grad, [2, 2, 2])
assert all(np.array_equal(backward, forward.T) for forward, backward in matrices)
assert [name for name, gap in gaps.items() if gap > 1e-12] == ["pick [3, 0, 3]"]
assert mended < 1e-12
assert np.array_equal(ours.grad, theirs.grad.data)

# %% [markdown]
# Count copies in `exercises/ex07_a_copies.py`, and find the backward of two more linear operations
# in `exercises/ex07_b_transposes.py`.
#
# We can now add a layer's biases. Its weighted sums, for all neurons and all examples at once, are
# a matrix product, and that is where a network spends most of its time. What is the backward of
# `x @ W`?
