"""Loss functions and accuracy. Class scores (logits) have the classes on the last axis."""

import math
from itertools import zip_longest
from typing import Any

import numpy as np

from dezero import backend, frames
from dezero.backend import Array, arange_like, index_bounds, xp
from dezero.backend.accumulation import in_float32
from dezero.core import Config, Function, Operand, Variable, lift
from dezero.core.ops import (
    Broadcasting,
    GetItem,
    Grads,
    Log,
    Mask,
    NonDifferentiable,
    Reshape,
    ScaledMul,
    Transpose,
    broadcast_to,
    constant,
)
from dezero.core.real_only import real_only, require_real
from dezero.functions.activations import Sigmoid, softplus
from dezero.functions.elementwise import MulNoNaN, as_floating, log
from dezero.functions.embedding import CheckRange, nan_if_invalid
from dezero.functions.selection import Gate, where
from dezero.functions.shape import Concat, Stack
from dezero.functions.softmax import log_softmax, shifted, softmax
from dezero.functions.transfer import to_device_of


def batch_size(x: Array | Variable) -> int:
    """The length of the first axis; a scalar is a batch of one."""
    return len(x) if x.ndim else 1


class BatchMean(Function, traceable=True, kind="linear"):
    """sum(x) / N. In float16, the sum and N could each overflow where their ratio does not."""

    def __init__(self, N: int) -> None:
        self.N = N

    @in_float32
    def forward(self, x: Array) -> Any:
        return backend.sum(x, None) / self.N

    def backward(self, gy: Variable) -> Variable:
        return broadcast_to(BatchMean(self.N)(gy), self.inputs[0].shape)


class MeanSquaredError(Broadcasting, traceable=True):
    """sum((x0 - x1) ** 2) / N, for a batch of size N."""

    @real_only
    @in_float32
    def forward(self, x0: Array, x1: Array) -> Any:
        error = x0 - x1
        return backend.sum(error * error, None) / batch_size(error)

    def backward(self, gy: Variable) -> Grads:
        x0, x1 = self.inputs
        error = x0 - x1
        gx0 = ScaledMul(2 / batch_size(error))(gy, error)
        return gx0, -gx0 if self.needs[1] else None


def mean_squared_error(x0: Operand, x1: Operand) -> Variable:
    """The sum of squared differences, divided by the batch size (not by the number of elements)."""
    return MeanSquaredError()(*mse_operands(x0, x1))


def mse_operands(x0: Operand, x1: Operand) -> tuple[Variable, Variable]:
    """Predictions and targets as floats. Warn if both broadcast, as (N, 1) and (N,) do."""
    x0, x1 = lift(x0, [x1]), lift(x1, [x0])
    if x0.shape != x1.shape:
        pairs = list(zip_longest(x0.shape[::-1], x1.shape[::-1], fillvalue=1))
        if any(m == 1 < n for m, n in pairs) and any(n == 1 < m for m, n in pairs):
            shape = tuple(map(max, pairs[::-1]))
            frames.warn(
                f"mean_squared_error broadcast shapes {x0.shape} and {x1.shape} to {shape}, "
                "comparing every prediction with every target. Reshape one to match the other, "
                "as in t.reshape(-1, 1)."
            )
    return as_floating(x0, like=x1), as_floating(x1, like=x0)


def as_targets(operation: str, x: Variable, t: Operand, ignore_label: int | None) -> Variable:
    """t as one integer label for each row of x, or as one weight for each element of x."""
    t = t if isinstance(t, Variable) else constant(t)
    rows = x.shape[:-1]
    if x.ndim == 0 or x.size == 0:
        raise ValueError(f"{operation}: scores of shape {x.shape} are empty. Give (N, classes).")
    # If x and an integer t are both 1-D, t probably holds binary labels, not a one-hot row.
    if t.shape == x.shape and x.shape[-1] > 1 and (rows or t.dtype.kind == "f"):
        return t
    if [n for n in t.shape if n != 1] != [n for n in rows if n != 1]:
        raise ValueError(
            f"{operation}: targets of shape {t.shape} do not fit scores of shape {x.shape}. The "
            f"last axis holds the classes: give labels of shape {rows}, or probabilities of shape "
            f"{x.shape}."
        )
    if t.dtype.kind not in "iu":
        raise TypeError(
            f"{operation}: the labels are {t.dtype}, not integers. Convert them with .astype(int), "
            "or, for one yes-or-no output, use sigmoid_cross_entropy."
        )
    remedy = "Number the classes from 0, and give the model an output for each."
    t = to_device_of(CheckRange(x.shape[-1], operation, "label", remedy, ignore_label)(t), x)
    return t if t.shape == rows else t.reshape(rows)


def _not_ignored(t: Array, ignore_label: int | None) -> Any:
    return xp.ones_like(t, bool) if ignore_label is None else t != ignore_label


class OneHot(NonDifferentiable, traceable=True):
    """One-hot rows for labels t, with x's width and dtype. A label out of range gives zeros."""

    def forward(self, t: Array, x: Array) -> Any:
        return (t[..., None] == arange_like(x, x.shape[-1])).astype(x.dtype)


class SoftmaxCrossEntropy(Function, traceable=True):
    """The mean of -log softmax(x)[t], for scores x (..., classes) and integer labels t (...)."""

    _num_saved = 2

    def __init__(self, ignore_label: int | None = None) -> None:
        self.ignore_label = ignore_label

    @in_float32
    def forward(self, x: Array, t: Array) -> tuple[Any, ...]:
        valid = _not_ignored(t, self.ignore_label)[..., None]
        z = shifted(x if self.ignore_label is None else xp.where(valid, x, 0), -1)
        z_label = xp.take_along_axis(z, t[..., None] * valid, -1)
        p = xp.exp(z, out=z)
        total = backend.sum(p, -1, keepdims=True)
        p /= total
        weight = (valid / xp.maximum(valid.sum(), 1)).astype(p.dtype)  # of each row in the mean
        return backend.sum(xp.where(valid, xp.log(total) - z_label, 0) * weight, None), p, weight

    def backward(self, gy: Variable) -> Grads:
        (x, t), (p, weight) = self.inputs, self._saved
        if Config.enable_backprop:  # the saved p is a constant, so it would give a zero Hessian
            if self.ignore_label is not None:
                x = Gate()(x, Mask("not_equal")(weight, 0))
            p = softmax(x, -1)
        return (p - OneHot()(t, p)) * (gy * weight), None


def _outside_unit_interval(x: Array) -> Any:
    return (x < 0) | (x > 1)


class CheckProbabilities(Function, traceable=True, kind="elementwise"):
    """Return x unchanged, after checking that it lies in [0, 1]."""

    def __init__(self, what: str, remedy: str) -> None:
        self.what, self._remedy = what, remedy

    def forward(self, x: Array) -> Array:
        require_real(f"The range check of {self.what}", x)
        if index_bounds.any_outside(_outside_unit_interval, x):
            first = x[_outside_unit_interval(x)][0]
            raise ValueError(f"{self.what} must lie between 0 and 1, and one is {first}")
        return x

    def backward(self, gy: Variable) -> Variable:
        return gy


def softmax_cross_entropy(x: Operand, t: Operand, ignore_label: int | None = None) -> Variable:
    """The mean of -log softmax(x)[t] over the rows of x, whose shape is (..., classes).

    t holds an integer label for each row, or has x's shape and holds probabilities. Rows labelled
    `ignore_label` (padding) are left out of the mean. If all rows are ignored, the loss is 0.
    """
    x = lift(x)
    t = as_targets("softmax_cross_entropy", x, t, ignore_label)
    if t.shape != x.shape:
        return nan_if_invalid(SoftmaxCrossEntropy(ignore_label)(x, t), t, x.shape[-1], ignore_label)
    if ignore_label is not None:
        raise ValueError(
            "softmax_cross_entropy: ignore_label needs integer labels, but the targets have the "
            f"scores' shape {x.shape}. Give labels of shape {x.shape[:-1]}."
        )
    remedy = "Give labels or probabilities."
    t = CheckProbabilities("softmax_cross_entropy's soft targets", remedy)(t)
    log_p = log_softmax(x, -1)
    t = as_floating(to_device_of(t, x), like=log_p)
    return -BatchMean(math.prod(x.shape[:-1]))(weighted_log_probs(t, log_p))


def weighted_log_probs(t: Variable, log_p: Variable) -> Variable:
    """t * log_p, where 0 * log 0 counts as 0."""
    both_zero = Mask("equal")(log_p, -math.inf) * Mask("equal")(t, 0)
    return t * Gate()(log_p, Mask("logical_not")(both_zero))


class Accuracy(NonDifferentiable, traceable=True):
    def __init__(self, ignore_label: int | None = None) -> None:
        self.ignore_label = ignore_label

    @real_only
    def forward(self, y: Array, t: Array) -> Any:
        t = t.argmax(-1) if t.shape == y.shape else t
        valid = _not_ignored(t, self.ignore_label)
        # argmax treats NaN as the maximum, so a diverged model could count as correct.
        correct = valid & (y.argmax(-1) == t) & ~xp.isnan(y).any(-1)
        return correct.sum() / xp.maximum(valid.sum(), 1)


def accuracy(y: Operand, t: Operand, ignore_label: int | None = None) -> Variable:
    """The fraction of y's rows whose highest score is at the label, as a float64 constant.

    t and `ignore_label` are as in `softmax_cross_entropy`.
    """
    y = lift(y)
    return Accuracy(ignore_label)(y, to_device_of(as_targets("accuracy", y, t, ignore_label), y))


def _binary_targets(operation: str, x: Variable, t: Operand) -> Variable:
    """t in x's dtype, as one target for each element of x, or one for all."""
    t = lift(t, [x]) if isinstance(t, int | float | np.number) else lift(t)
    same = [n for n in t.shape if n != 1] == [n for n in x.shape if n != 1]
    broadcasts = t.ndim == x.ndim and all(m in (1, n) for m, n in zip(t.shape, x.shape))
    if x.size and t.ndim != x.ndim and (same or (t.ndim == 1 and t.size == x.size)):
        t = t.reshape(x.shape)
    elif x.size == 0 or not (broadcasts or t.size == 1):
        raise ValueError(
            f"{operation}: targets of shape {t.shape} do not fit predictions of shape {x.shape}. "
            "Give one target for each prediction, and at least one."
        )
    t = CheckProbabilities(f"{operation}'s targets", "Give 1 for yes and 0 for no.")(t)
    return as_floating(to_device_of(t, x), like=x)


def sigmoid_cross_entropy(x: Operand, t: Operand) -> Variable:
    """`binary_cross_entropy(sigmoid(x), t)`, accurate even if the sigmoid rounds to 0 or 1."""
    x = as_floating(x)
    t = _binary_targets("sigmoid_cross_entropy", x, t)
    log_p, log_q = -softplus(-x), -softplus(x)  # p = sigmoid(x), and q = 1 - p
    return -BatchMean(batch_size(x))(
        weighted_log_probs(t, log_p) + weighted_log_probs(1 - t, log_q)
    )


def binary_cross_entropy(p: Operand, t: Operand) -> Variable:
    """The sum of -t log p - (1 - t) log(1 - p), divided by the batch size.

    p is not clipped, so a wrong prediction of exactly 0 or 1 has an infinite loss, though a finite
    gradient. But if p's graph shows that it is a sigmoid which has rounded to 0 or 1, the loss and
    its derivatives come from the sigmoid's input. Prefer `sigmoid_cross_entropy`.
    """
    p = as_floating(p)
    x = _logits(p)
    remedy = "For scores of any size, use sigmoid_cross_entropy."
    p = CheckProbabilities("binary_cross_entropy's predictions", remedy)(p)
    t = _binary_targets("binary_cross_entropy", p, t)
    terms = _xlogy(t, p) + _xlogy(1 - t, 1 - p) if x is None else _sigmoid_log_likelihood(t, p, x)
    return -BatchMean(batch_size(p))(terms)


def _logits(p: Variable) -> Variable | None:
    """The x for which p = sigmoid(x), if p's graph shows it. p may have been rearranged."""
    f = p.creator
    if f is None or type(f) not in (Sigmoid, Reshape, Transpose, GetItem, Concat, Stack):
        return None
    if type(f) is Sigmoid:
        return f.inputs[0]
    count = 1 if type(f) is GetItem else len(f.inputs)  # its other inputs are indices
    xs = []
    for part in f.inputs[:count]:
        if (x := _logits(part)) is None:
            return None
        xs.append(x)
    return f(*xs, *f.inputs[count:])


def _sigmoid_log_likelihood(t: Variable, p: Variable, x: Variable) -> Variable:
    """t log p + (1 - t) log q, for p = sigmoid(x) and q = 1 - p."""
    q, s, tiny = 1 - p, 1 - t, np.finfo(p.dtype).smallest_normal
    # Where p has vanished, log p is x, to rounding. Where q has, log q is -x.
    no_p, no_q = p < tiny, q < tiny
    from_logits = MulNoNaN()(t * no_p - s * no_q, x)
    return t * log(where(no_p, 1, p)) + s * log(where(no_q, 1, q)) + from_logits


def _xlogy(t: Variable, p: Variable) -> Variable:
    """t * log(p), where 0 * log(0) is 0 and has finite derivatives."""
    return t * LogProbability()(where(Mask("equal")(p, 0) * Mask("equal")(t, 0), 1, p))


class LogProbability(Log, traceable=True, kind="elementwise"):
    """log(p). Where 1 / p would overflow, the derivatives are those at the machine epsilon.

    A softmax that has rounded to 0 has a slope of 0, and 0 times an infinite gradient is NaN.
    """

    def backward(self, gy: Variable) -> Variable:
        p = self.inputs[0]
        limits = np.finfo(p.dtype)
        return gy / where(p <= 1 / limits.max, p + limits.eps, p)
