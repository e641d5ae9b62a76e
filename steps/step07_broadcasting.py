# %% [markdown]
# # 7. Broadcasting and vector-Jacobian products
#
# In this chapter you will learn to write the backward of operations that copy, sum and move
# elements. You will also learn what every `backward` computes, and a simple test for it. You need
# chapters 4 and 6.
#
# A **layer** is a group of neurons that have the same inputs. One set of input values is called an
# **example**. Suppose that a layer has three neurons, and we run it on two examples. The weighted
# sums form an array of shape (2, 3), with one row for each example. The biases have shape (3,), and
# NumPy adds them to every row. This automatic repetition of a smaller array to match a larger one
# is called **broadcasting**.
#
# Here is the engine of chapter 6, without its operators. We try its `Add` on this problem.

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
# Our backward pass starts from an array of ones. That gives the gradient of the sum of the output's
# elements.
#
# The result is wrong: three biases have six derivatives. Training changes a parameter by
# subtracting a small multiple of its gradient. Here that subtraction would also broadcast, and the
# bias would become a matrix, with no error message.
#
# Chapter 4 gives the correct rule. Each bias was used twice, once in each row, and the
# contributions of all uses add. So we must sum over the rows. **Where the forward pass copies, the
# backward pass sums.**
#
# NumPy broadcasts in two ways. It adds new axes at the front, and it repeats along axes of
# length 1. The function `sum_to` sums over the first kind of axis, and then over the second. Each
# bias now gets 1 from each row.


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
# NumPy has many other operations that move numbers, such as sums along an axis, reshaping and
# indexing. One rule gives the backward of all of them. It also gives us a test.
#
# ## The vector-Jacobian product
#
# Write the elements of an operation's input as one vector $x$, and the elements of its output as
# one vector $y$. The local derivatives $J_{ij} = \partial y_i / \partial x_j$ form the **Jacobian**
# matrix. It has a row for each output element, and a column for each input element. The chain rule
# of chapter 4 has one term for each use of $x_j$:
#
# $$\mathit{gx}_j = \sum_i \mathit{gy}_i \, J_{ij},
#   \qquad \text{or} \qquad \mathit{gx} = J^\top \mathit{gy}.$$
#
# The sum is over a column of $J$. The **transpose** $J^\top$ is $J$ with its rows and columns
# exchanged. So the same numbers form a row of $J^\top$. In NumPy, the formula is `gx = J.T @ gy`,
# or equally `gx = gy @ J`. This is called a **vector-Jacobian product** (VJP). Every `backward`
# computes a vector-Jacobian product, usually without building $J$. Compare this with forward mode,
# which computes the Jacobian-vector product $Jv$.
#
# Operations that only copy, move and add are **linear**. Their Jacobian is constant, and the
# forward pass is $y = Jx$. Here are four linear operations. To write each `backward`, we ask where
# each input element was used. Then we check that the result is the transpose.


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

    def backward(self, gy):  # restore the summed axis, and copy along it
        return (np.broadcast_to(np.expand_dims(gy, self.axis), self.inputs[0].data.shape),)


class Reshape(Function):
    def __init__(self, shape):
        self.shape = shape

    def forward(self, x):
        return x.reshape(self.shape)

    def backward(self, gy):
        return (gy.reshape(self.inputs[0].data.shape),)


class NaiveGetItem(Function):
    def __init__(self, index):
        self.index = index

    def forward(self, x):
        return x[self.index]

    def backward(self, gy):  # each gradient goes to the position that was selected
        gx = np.zeros(self.inputs[0].data.shape)
        gx[self.index] = gy
        return (gx,)


# %% [markdown]
# We can find the matrix of a linear function by calling it. If the input has a single 1 and is 0
# elsewhere, the output is one column of the matrix. We do this for `forward`, and separately for
# `backward`. We omit `Reshape`, because it keeps the elements in order, so its matrix is the
# identity.


# %%
def matrix_of(linear, shape):
    return np.array([linear(unit.reshape(shape)).ravel() for unit in np.eye(np.prod(shape))]).T


figure, panels = plt.subplots(2, 3, figsize=(9, 6), layout="constrained")
examples = [
    ("broadcast (3,) to (2, 3)", BroadcastTo((2, 3)), (3,)),
    ("sum (2, 3) over axis 0", Sum(0), (2, 3)),
    ("index [3, 0] of (4,)", NaiveGetItem([3, 0]), (4,)),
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
# Dark squares are 1, and light squares are 0. Each lower matrix is the transpose of the matrix
# above it. Now compare the broadcast with the sum. The backward of the broadcast is the sum, and
# the backward of the sum is the broadcast.
#
# ## The dot-product test
#
# For large arrays, these matrices are too large to build. There is a cheaper test. Write
# $u \cdot v$ for the **dot product**, which is `np.sum(u * v)`. If the operation is linear, then
# for any $x$ and any $\mathit{gy}$,
#
# $$\mathit{gy} \cdot (Jx) = \sum_{i,j} \mathit{gy}_i \, J_{ij} \, x_j
#   = (J^\top \mathit{gy}) \cdot x.$$
#
# The left side uses only `forward`, and the right side uses only `backward`. If `backward`
# multiplies by a wrong matrix, the two sides differ for almost every random $x$ and $\mathit{gy}$.
# This is the **dot-product test**. It has no step $h$, so a correct `backward` leaves only a
# rounding error, near $10^{-15}$.

# %%
rng = np.random.default_rng(0)


def dot_test(f, shape):
    x = rng.normal(size=shape)
    y = f(Variable(x)).data
    gy = rng.normal(size=y.shape)
    (gx,) = f.backward(gy)
    assert gx.shape == x.shape
    return abs(np.sum(gy * y) - np.sum(gx * x))


errors = {
    "broadcast": dot_test(BroadcastTo((5, 4, 3)), (4, 1)),
    "sum": dot_test(Sum(1), (5, 4, 3)),
    "reshape": dot_test(Reshape((2, 6)), (4, 3)),
    "index [3, 0]": dot_test(NaiveGetItem([3, 0]), (4,)),
    "index [3, 0, 3]": dot_test(NaiveGetItem([3, 0, 3]), (4,)),
}
for name, error in errors.items():
    print(f"{name:15} {error:.0e}")

# %% [markdown]
# The last row shows a mistake. An index can contain the same position twice. Then the forward pass
# copies that element, so the backward pass must sum. Our assignment kept only the last
# contribution, which is the same mistake as at the start of chapter 4.
#
# Even `gx[index] += gy` is wrong, because NumPy reads all the old values before it writes any new
# ones. The function `np.add.at` adds every contribution.


# %%
class GetItem(NaiveGetItem):
    def backward(self, gy):
        gx = np.zeros(self.inputs[0].data.shape)
        np.add.at(gx, self.index, gy)
        return (gx,)


fixed = dot_test(GetItem([3, 0, 3]), (4,))
print(f"index [3, 0, 3] {fixed:.0e}")

# %% [markdown]
# In `dezero/core/ops.py`, these operations form pairs, in which each is the backward of the other.
# One pair is `BroadcastTo` and `SumTo`. Another is `GetItem` and `Scatter`, which does the work of
# our `np.add.at`.
#
# Finally, we compare our operations with `dezero`. We broadcast a column of four numbers to shape
# (4, 3), reshape it to (2, 6), select four elements, and sum them.

# %%
column, row = rng.normal(size=(4, 1)), rng.normal(size=3)

ours = Variable(column)
table = Reshape((2, 6))(Add()(ours, Variable(row)))
Sum(0)(GetItem(([0, 0, 0, 1], [1, 1, 4, 5]))(table)).backward()

theirs = dezero.Variable(column)
F.sum((theirs + row).reshape(2, 6)[[0, 0, 0, 1], [1, 1, 4, 5]]).backward()
print("ours", ours.grad.ravel(), " dezero", theirs.grad.data.ravel())

# %% [markdown]
# Each gradient is the number of times that the element was used in the final sum. The first element
# was copied to positions 0 to 2 of row 0, and we selected position 1 twice. We selected no copy of
# the third element.

# %%
assert naive_shape == (2, 3) and np.array_equal(bias.grad, [2, 2, 2])
assert all(np.array_equal(backward, forward.T) for forward, backward in matrices)
assert [name for name, error in errors.items() if error > 1e-12] == ["index [3, 0, 3]"]
assert fixed < 1e-12
assert np.array_equal(ours.grad, theirs.grad.data)

# %% [markdown]
# ## Summary
#
# - Broadcasting copies elements, so its backward sums the gradient to the shape of the input.
# - Every `backward` computes a vector-Jacobian product, $J^\top \mathit{gy}$.
# - For a linear operation, the backward is the transpose of the forward. The dot-product test
#   checks this.
# - An index can repeat a position, so the backward of indexing must add.
#
# We can now add the biases of a layer. Chapter 8 computes its weighted sums, which are a matrix
# product. In the [build track](build/README.md), stages 11 and 12 match this chapter.
#
# ## Exercises
#
# - `exercises/ex07_a_copies.py`: predict gradients by counting the copies of an element.
# - `exercises/ex07_b_transposes.py`: write the backward of two more linear operations.
#
# ## Further reading
#
# - [Calculus](../docs/calculus.md) describes `dezero.vjp` and `dezero.jacobian`. The operations of
#   this chapter are in [ops.py](../dezero/core/ops.py).
# - Gilbert Strang, *Linear Algebra and Its Applications*, second edition (1980). It explains linear
#   maps and transposes.
