# %% [markdown]
# # 8. Matrix products and linear regression
#
# In this chapter you will learn the backward of a matrix product. Then you will train a model with
# gradient descent, and compare the result with the exact solution. You need chapters 6 and 7.
#
# Put $N$ examples in the rows of a matrix $X$. Each example has $D$ inputs. Put the weights of $H$
# neurons in the columns of a matrix $W$. The weighted sum of neuron $h$ for example $n$ is
#
# $$Y_{nh} = \sum_d X_{nd} \, W_{dh}.$$
#
# This is the **matrix product** `Y = X @ W`. The shapes $(N, D)$ and $(D, H)$ give the shape
# $(N, H)$. One operation computes the weighted sums of a whole layer, for all the examples. We will
# add it to the engine of chapter 7, which the next cell repeats.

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
# In a product of numbers, each factor gets the incoming gradient times the other factor. Our first
# guess is that the same rule holds for matrices.
#
# We can check the guess with the dot-product test of chapter 7. When $W$ is fixed, the product is
# linear in $X$. So $\mathit{gY} \cdot Y$ must equal $\mathit{gX} \cdot X$. For the same reason, it
# must equal $\mathit{gW} \cdot W$. All three numbers should agree.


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
    print("shapes (5, 3) and (3, 2): backward fails, because the shapes do not match")

# %% [markdown]
# The guess fails both tests. The first failure is more dangerous: with square matrices, the code
# runs and returns the right shapes, but the values are wrong. So when you test an operation, give
# every axis a different length.
#
# ## The gradient of one element
#
# The weight $W_{dh}$ is used once for each example $n$. It is multiplied by $X_{nd}$, and the
# product is added to $Y_{nh}$. Its gradient is the sum over these uses. In the same way, the input
# $X_{nd}$ is used once by each neuron $h$, and is multiplied by $W_{dh}$. So
#
# $$\mathit{gW}_{dh} = \sum_n X_{nd} \, \mathit{gY}_{nh}, \qquad
#   \mathit{gX}_{nd} = \sum_h \mathit{gY}_{nh} \, W_{dh}.$$
#
# Each formula is a sum over a shared index, like a matrix product. In a matrix product, the shared
# index is the last index of the left factor, and the first index of the right factor. A transpose
# moves it to that position:
#
# $$\mathit{gW} = X^\top \mathit{gY}, \qquad \mathit{gX} = \mathit{gY} \, W^\top.$$
#
# The shapes can help you to remember these formulas. $\mathit{gW}$ must have the shape $(D, H)$.
# Only one product of an $(N, D)$ matrix and an $(N, H)$ matrix, with transposes, has that shape.


# %%
class MatMul(Guess):
    def backward(self, gY):
        X, W = self.inputs
        return gY @ W.data.T, X.data.T @ gY


derived = dot_test(MatMul(), 5, 3, 2)
print(derived)

# %% [markdown]
# Now the three numbers agree. Notice the cost: the forward pass is one matrix product, and the
# backward pass is two products of the same cost. So a gradient, including its forward pass, costs
# about three times as much as a prediction.
#
# ## Linear regression
#
# A **model** is a function with parameters that we train. The simplest model with a matrix product
# is **linear regression**. It predicts $XW + b$, with no tanh. Each example has a right answer,
# called its **target**. We want the $W$ and $b$ whose predictions are closest to the targets. This
# is a good test of an engine, because linear algebra can also find them directly.
#
# The loss is the **mean squared error**. For $M$ predictions $y_i$ with targets $t_i$, it is
# $\frac1M \sum_i (y_i - t_i)^2$. Its derivative with respect to $y_i$ is $\frac2M (y_i - t_i)$. A
# Function can be any computation whose backward we know, so we write the whole loss as one
# Function. We also need the `Add` of chapter 7.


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
# We generate 200 examples, with three inputs each. The targets are computed with the weights 2, -1
# and 0.5 and the bias 3, plus some random noise.
#
# We train with **gradient descent**. The gradient is the direction in which the loss increases
# fastest, so we move each parameter a little in the opposite direction. The factor that sets the
# size of the step, here 0.1, is the **learning rate**. Each step has four parts.
#
# 1. Run the forward pass, to compute the loss.
# 2. Clear the gradients of the parameters. The backward pass *adds* to `grad`, so the gradient of
#    the previous step would otherwise remain in it.
# 3. Run the backward pass.
# 4. Subtract the learning rate times the gradient from each parameter.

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
# Minimizing a squared error is called a **least squares** problem, and NumPy's `lstsq` solves it
# directly. It has no bias, so we add an input that is always 1. The weight of that input is the
# bias.

# %%
best = np.linalg.lstsq(np.hstack([X, np.ones((200, 1))]), T)[0].ravel()
print("gradient descent", path[-1])
print("least squares   ", best)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for values, goal, name in zip(np.transpose(path), best, ["W[0]", "W[1]", "W[2]", "b"]):
    left.axhline(goal, color="gray", linestyle=":")
    left.plot(values[:40], label=name)
left.set(xlabel="step", ylabel="value", title="Parameters and the least squares solution")
left.legend(loc=(0.78, 0.41))
right.semilogy(np.abs(path - best).max(axis=1))
right.set(xlabel="step", ylabel="largest difference", title="Difference from the solution")
show(figure, "step08_regression")

# %% [markdown]
# The two methods agree in every printed digit. Neither gives exactly 2, -1, 0.5 and 3, because the
# targets contain noise.
#
# In the left plot, each parameter changes more slowly near its dotted line, because the gradient is
# smaller there. The right plot has a logarithmic scale. Its straight line means that each step
# reduces the difference by the same factor, until only rounding error remains.
#
# ## From our engine to dezero
#
# Our small engine is now complete. A neural network is a sequence of layers, in which the outputs
# of one layer are the inputs of the next. Each layer needs only `MatMul`, `Add` and the `Tanh` of
# chapter 6. From now on we use `dezero`, which works in the same way.
#
# Its Variables have NumPy's operators and indexing, and methods such as `sum`, `mean` and
# `reshape`. You clear a gradient with `W.cleargrad()`. (PyTorch clears gradients with `zero_grad`.)
# Plain arrays such as `X` are constants, so dezero does not compute their gradients. Here is the
# same loss in both engines, at a random point.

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
# ## Summary
#
# - For `Y = X @ W`, the gradients are `gX = gY @ W.T` and `gW = X.T @ gY`.
# - Test an operation with a different length for every axis. Square matrices can hide mistakes.
# - Gradient descent repeats four parts: forward pass, clear the gradients, backward pass, update.
# - For linear regression, gradient descent with a suitable learning rate converges to the least
#   squares solution.
#
# The dot-product test works only for linear operations. Chapter 9 shows a test for any operation.
#
# We do not extend our own engine after this chapter. If you want to build a whole framework, with
# higher derivatives, layers, optimizers and an LSTM, follow the [build track](build/README.md). Its
# stage 13 matches this chapter.
#
# ## Exercises
#
# - `exercises/ex08_a_two_layers.py`: write the backward pass of a two-layer network by hand.
# - `exercises/ex08_b_column_of_targets.py`: fix a regression that has correct gradients but wrong
#   predictions.
#
# ## Further reading
#
# - [Training](../docs/training.md) shows the training loop in dezero. `MatMul` is in
#   [ops.py](../dezero/core/ops.py).
# - Gene H. Golub and Charles F. Van Loan, *Matrix Computations*, fourth edition (2013). It covers
#   matrix products and least squares.
