"""The book's other names: a misspelling, a synonym, and the `_simple` forms.

A `_simple` form writes the formula with smaller operations. The package itself uses none of these.
"""

import math
from typing import Any

from dezero.backend import Array, Axis, Pair, xp
from dezero.core import NonDifferentiable, Operand, Variable, checks, constant, extend, lift
from dezero.core.real_only import require_real
from dezero.functions.convolution import checked_operands
from dezero.functions.elementwise import as_floating, exp, tanh
from dezero.functions.losses.multiclass import OneHot, weighted_log_probs
from dezero.functions.losses.reduction import BatchMean, batch_size
from dezero.functions.losses.regression import regression_operands
from dezero.functions.losses.targets import as_targets
from dezero.functions.normalization import batch_norm
from dezero.functions.pooling import max_pool_windows
from dezero.functions.reductions import mean
from dezero.functions.selection import where
from dezero.functions.softmax import largest, log_softmax
from dezero.functions.windows import Im2col, im2col

average = mean
batch_nrom = batch_norm


def linear_simple(x: Operand, W: Operand, b: Operand | None = None) -> Variable:
    """x @ W + b."""
    y = lift(x) @ W
    return y if b is None else y + b


def sigmoid_simple(x: Operand) -> Variable:
    """1 / (1 + exp(-x)), written with a tanh so that it cannot overflow."""
    return 0.5 + 0.5 * tanh(0.5 * lift(x))


class SoftmaxShift(NonDifferentiable, traceable=True):
    """The largest score. It needs no gradient, since a shift does not change a softmax."""

    _remedy = checks.AXES

    def __init__(self, axis: Axis) -> None:
        self.axis = axis

    def forward(self, x: Array) -> Any:
        return largest(x, self.axis)


def softmax_simple(x: Operand, axis: Axis = 1) -> Variable:
    """exp(x) / sum(exp(x)), after subtracting the maximum so that `exp` cannot overflow."""
    x = as_floating(x)
    y = exp(x - SoftmaxShift(axis)(x))
    return y / y.sum(axis, keepdims=True)


def mean_squared_error_simple(x0: Operand, x1: Operand) -> Variable:
    """sum((x0 - x1) ** 2) / N."""
    x0, x1 = regression_operands("mean_squared_error", x0, x1)
    error = x0 - x1
    require_real("mean_squared_error_simple", error)
    return BatchMean(batch_size(error))(error**2)


def softmax_cross_entropy_simple(x: Operand, t: Operand) -> Variable:
    """The mean of -log softmax(x)[t]."""
    log_p = log_softmax(x, -1)
    t = as_targets("softmax_cross_entropy_simple", log_p, t, None)
    weights = as_floating(t, like=log_p) if t.shape == log_p.shape else OneHot()(t, log_p)
    return -weighted_log_probs(weights, log_p).sum(-1).mean()


def conv2d_simple(
    x: Operand, W: Operand, b: Operand | None = None, stride: Pair = 1, pad: Pair = 0
) -> Variable:
    """`conv2d` as `im2col` and a matrix product."""
    x, W, *bias = checked_operands("conv2d", x, W, b)
    windows = im2col(x, W.shape[2:], stride, pad, to_matrix=False).transpose(0, 4, 5, 1, 2, 3)
    kernels = W.reshape(len(W), -1).T
    rows = windows.reshape(*windows.shape[:3], len(kernels))
    return linear_simple(rows, kernels, *bias).transpose(0, 3, 1, 2)


def pooling_simple(x: Operand, kernel_size: Pair, stride: Pair = 1, pad: Pair = 0) -> Variable:
    """`pooling` as `im2col` and `max`. Equal values share the gradient."""
    x, windows = as_floating(x), max_pool_windows(kernel_size, stride, pad)
    inside = Im2col(windows)(constant(xp.ones_like(extend.array_of(x), bool)))
    return where(inside, Im2col(windows)(x), -math.inf).max((2, 3))
