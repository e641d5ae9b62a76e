# %% [markdown]
# # 8. And of a matrix product?
#
# Put $N$ examples in the rows of a matrix $X$, each with $D$ inputs. Put the weights of $H$ neurons
# in the columns of a matrix $W$. The weighted sum of neuron $h$ on example $n$ is then
#
# $$Y_{nh} = \sum_d X_{nd} \, W_{dh},$$
#
# which is the matrix product `Y = X @ W`, of shapes $(N, D)$ and $(D, H)$, giving $(N, H)$. All the
# loops of a layer in chapter 5 have become one operation. Let us add it to the engine of chapter 7,
# which the next cell repeats.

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


# %% [markdown]
# For a product of numbers, each factor gets the gradient times the other factor. Let us guess that
# matrices do the same.
#
# We can try the guess with the dot-product test of chapter 7. While $W$ stands still, the product
# is linear in $X$, so $\mathit{gY} \cdot Y$ must equal $\mathit{gX} \cdot X$. For the same reason
# it must equal $\mathit{gW} \cdot W$. The three numbers should agree.


# %%
class Guess(Function):
    def forward(self, X, W):
        return X @ W

    def backward(self, gY):
        X, W = self.inputs
        return gY @ W.data, X.data @ gY


rng = np.random.default_rng(0)


def dot_test(f, N, D, H):
    X, W, gY = rng.normal(size=(N, D)), rng.normal(size=(D, H)), rng.normal(size=(N, H))
    Y = f(Variable(X), Variable(W)).data
    gX, gW = f.backward(gY)
    return np.array([np.sum(gY * Y), np.sum(gX * X), np.sum(gW * W)])


guessed = dot_test(Guess(), 3, 3, 3)
print("square matrices:", guessed)
try:
    dot_test(Guess(), 5, 3, 2)
except ValueError:
    print("shapes (5, 3) and (3, 2): backward cannot even multiply them")

# %% [markdown]
# The second failure is the kinder one. With square matrices the guess runs, returns the right
# shapes, and is wrong. When you test an operation, give every axis a different length.
#
# ## Follow one element
#
# Where is the weight $W_{dh}$ used? Once for each example $n$, in $Y_{nh}$, where it is multiplied
# by $X_{nd}$. Its gradient is the sum over those uses. Likewise the input $X_{nd}$ is used once by
# each neuron $h$, multiplied by $W_{dh}$. So
#
# $$\mathit{gW}_{dh} = \sum_n X_{nd} \, \mathit{gY}_{nh}, \qquad
#   \mathit{gX}_{nd} = \sum_h \mathit{gY}_{nh} \, W_{dh}.$$
#
# Each is a sum over a shared index, and so is nearly a matrix product. A product wants the shared
# index last in its left factor and first in its right one, and a transpose puts it there:
#
# $$\mathit{gW} = X^\top \mathit{gY}, \qquad \mathit{gX} = \mathit{gY} \, W^\top.$$
#
# If you forget these, the shapes will remind you. $\mathit{gW}$ must be $(D, H)$, and there is only
# one way to get that from an $(N, D)$ and an $(N, H)$.


# %%
class MatMul(Guess):
    def backward(self, gY):
        X, W = self.inputs
        return gY @ W.data.T, X.data.T @ gY


derived = dot_test(MatMul(), 5, 3, 2)
print(derived)

# %% [markdown]
# Notice the cost. Forward is one matrix product, and backward is two of the same size. That is why
# a gradient, with its forward pass, is reckoned at about three times the cost of a prediction.
#
# ## A problem with a known answer
#
# A function with parameters to train is called a *model*. The simplest one that uses a matrix
# product is *linear regression*: predict $XW + b$, with no tanh, and minimize the mean squared
# error as in chapter 5. It makes a good trial for an engine, because linear algebra can find the
# best $W$ and $b$ directly, with no gradients at all.
#
# We need chapter 7's `Add`, and a loss. An operation can be as large as we like, provided that we
# know its backward, so we make the whole loss one Function. For $M$ elements it is
# $\frac1M \sum_i (y_i - t_i)^2$, where $t$ holds the targets, and its slope with respect to $y_i$
# is $\frac2M (y_i - t_i)$.


# %%
def sum_to(gy, shape):
    gy = gy.sum(axis=tuple(range(gy.ndim - len(shape))))
    return gy.sum(axis=tuple(i for i, size in enumerate(shape) if size == 1), keepdims=True)


class Add(Function):
    def forward(self, x0, x1):
        return x0 + x1

    def backward(self, gy):
        return tuple(sum_to(gy, x.data.shape) for x in self.inputs)


class MeanSquaredError(Function):
    def forward(self, y, t):
        return np.mean((y - t) ** 2)

    def backward(self, gloss):
        y, t = self.inputs
        gy = gloss * 2 * (y.data - t.data) / y.data.size
        return gy, -gy


# %% [markdown]
# We make up 200 examples with three inputs each. Their targets follow the weights 2, -1 and 0.5 and
# the bias 3, with some noise added. The loop is that of chapter 5: forward, clear, backward,
# update.

# %%
X = rng.normal(size=(200, 3))
T = X @ np.array([[2.0], [-1.0], [0.5]]) + 3 + rng.normal(scale=0.5, size=(200, 1))


def loss_of(W, b):
    return MeanSquaredError()(Add()(MatMul()(Variable(X), W), b), Variable(T))


W, b = Variable(np.zeros((3, 1))), Variable(np.zeros(1))
path = []
for _ in range(200):
    path.append(np.append(W.data, b.data))
    loss = loss_of(W, b)
    W.grad = b.grad = None
    loss.backward()
    for p in [W, b]:
        p.data = p.data - 0.1 * p.grad

# %% [markdown]
# NumPy's `lstsq`, for *least squares*, gives the direct answer. It knows nothing of biases, but a
# bias is just the weight of an input that is always 1.

# %%
best = np.linalg.lstsq(np.hstack([X, np.ones((200, 1))]), T)[0].ravel()
print("gradient descent", path[-1])
print("least squares   ", best)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for values, goal, name in zip(np.transpose(path), best, ["W[0]", "W[1]", "W[2]", "b"]):
    left.axhline(goal, color="gray", linestyle=":")
    left.plot(values[:40], label=name)
left.set(xlabel="step", ylabel="value", title="Parameters, and the answers of least squares")
left.legend(loc=(0.78, 0.41))
right.semilogy(np.abs(path - best).max(axis=1))
right.set(xlabel="step", ylabel="largest difference", title="How far there is to go")
show(figure, "step08_regression")

# %% [markdown]
# Two unrelated methods agree in every printed digit. Neither gives exactly 2, -1, 0.5 and 3, since
# both fit the noisy examples that they were shown. On the left, each parameter slows as it nears
# its dotted line, because the gradient shrinks there. On the right, a straight line on a
# logarithmic scale means that each step removes the same fraction of what remains, until only
# rounding is left.
#
# ## Handing over
#
# Our engine is complete. With chapter 6's `Tanh` between two matrix products, it would train a
# network of any size. From now on we use `dezero`, and you know what it does when it runs. Its
# Variables have NumPy's operators and indexing, and methods such as `sum`, `mean` and `reshape`.
# Here is the same loss in it, at a random point. Bare arrays such as `X` count as constants there,
# and no time is spent on their gradients.

# %%
start = [rng.normal(size=(3, 1)), rng.normal(size=1)]
ours = [Variable(array) for array in start]
loss_of(*ours).backward()

W, b = theirs = [dezero.Variable(array) for array in start]
F.mean_squared_error(X @ W + b, T).backward()
print("ours  ", ours[0].grad.ravel(), ours[1].grad)
print("dezero", W.grad.data.ravel(), b.grad.data)

# %%
assert not np.allclose(guessed, guessed[0])
assert np.allclose(derived, derived[0], rtol=1e-10)
assert np.abs(path[-1] - best).max() < 1e-9
assert all(np.allclose(p.grad, q.grad.data) for p, q in zip(ours, theirs))

# %% [markdown]
# In `exercises/ex08_a_two_layers.py` you do the engine's work for a whole network. In
# `exercises/ex08_b_column_of_targets.py`, a regression has the right gradients and learns the wrong
# thing.
#
# Twice now, a backward that looked reasonable has been wrong, and the dot-product test has saved
# us. But that test is for linear operations, and when you write an operation of your own, there
# will be no `lstsq` to compare with. How will you know that it is right?
