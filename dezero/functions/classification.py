"""Losses and scores for predicting one class out of several. The classes lie on the last axis."""

import math
from typing import Any

from dezero import ranges
from dezero.backend import Array, positions, xp
from dezero.config import Config
from dezero.core import Flat, Function, Grads, Mask, Operand, Variable, constant, lift
from dezero.functions.elementwise import floating
from dezero.functions.embedding import InRange, guarded
from dezero.functions.placing import beside
from dezero.functions.probabilities import log_softmax, shifted, softmax
from dezero.functions.selection import Gate, negation


def as_targets(operation: str, x: Variable, t: Operand, ignore_label: int | None) -> Variable:
    """t as one integer label for each row of x, or as one weight for each element of x."""
    t = t if isinstance(t, Variable) else constant(t)
    rows = x.shape[:-1]
    if x.ndim == 0 or x.size == 0:
        raise ValueError(f"{operation}: scores of shape {x.shape} are empty. Give (N, classes).")
    # Integers in the shape of a single row are more likely the labels of yes-or-no scores.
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
    t = beside(InRange(x.shape[-1], operation, "label", remedy, ignore_label)(t), x)
    return t if t.shape == rows else t.reshape(rows)


def _counted(t: Array, ignore_label: int | None) -> Any:
    return xp.ones_like(t, bool) if ignore_label is None else t != ignore_label


class OneHot(Flat):
    """For each label, a row like one of x that is 1 at the label, or all 0 if there is no such."""

    def forward(self, t: Array, x: Array) -> Any:
        return (t[..., None] == positions(x, x.shape[-1])).astype(x.dtype)


class SoftmaxCrossEntropy(Function):
    """The operation behind `F.softmax_cross_entropy`."""

    _saves = 2

    def __init__(self, ignore_label: int | None = None) -> None:
        self.ignore_label = ignore_label

    def forward(self, x: Array, t: Array) -> tuple[Any, ...]:
        counted = _counted(t, self.ignore_label)[..., None]
        z = shifted(x if self.ignore_label is None else xp.where(counted, x, 0), -1)
        right = xp.take_along_axis(z, t[..., None] * counted, -1)
        p = xp.exp(z, out=z)
        total = p.sum(-1, keepdims=True)
        p /= total
        weight = (counted / xp.maximum(counted.sum(), 1)).astype(p.dtype)  # of each row in the mean
        return (xp.where(counted, xp.log(total) - right, 0) * weight).sum(), p, weight

    def backward(self, gy: Variable) -> Grads:
        (x, t), (p, weight) = self.inputs, self._saved
        if Config.enable_backprop:  # the saved p is a constant, with which the Hessian would be 0
            p = softmax(x if self.ignore_label is None else Gate()(x, weight > 0), -1)
        return (p - OneHot()(t, p)) * (gy * weight), None


def _improbable(x: Array) -> Any:
    return (x < 0) | (x > 1)


class Probabilities(Function):
    """x itself, after a check that it lies in [0, 1]."""

    def __init__(self, what: str, remedy: str) -> None:
        self.what, self._remedy = what, remedy

    def forward(self, x: Array) -> Array:
        if ranges.any_outside(_improbable, x):
            first = x[_improbable(x)][0]
            raise ValueError(f"{self.what} must lie between 0 and 1, and one is {first}")
        return x

    def backward(self, gy: Variable) -> Variable:
        return gy


def softmax_cross_entropy(x: Operand, t: Operand, ignore_label: int | None = None) -> Variable:
    """The mean of -log softmax(x)[t] over the rows of x, whose shape is (..., classes).

    t holds an integer label for each row, or has x's shape and holds probabilities. Rows labelled
    `ignore_label` (padding) are left out of the mean; if all are, the loss is 0.
    """
    x = lift(x)
    t = as_targets("softmax_cross_entropy", x, t, ignore_label)
    if t.shape != x.shape:
        return guarded(SoftmaxCrossEntropy(ignore_label)(x, t), t, x.shape[-1], ignore_label)
    if ignore_label is not None:
        raise ValueError(
            "softmax_cross_entropy: ignore_label needs integer labels, but the targets have the "
            f"scores' shape {x.shape}. Give labels of shape {x.shape[:-1]}."
        )
    t = Probabilities("softmax_cross_entropy's soft targets", "Give labels or probabilities.")(t)
    log_p = log_softmax(x, -1)
    return -weighted_logs(floating(beside(t, x), like=log_p), log_p).sum() / math.prod(x.shape[:-1])


def weighted_logs(t: Variable, log_p: Variable) -> Variable:
    """t * log_p, where 0 * log 0 counts as 0."""
    ruled_out = Mask("equal")(log_p, -math.inf) * Mask("equal")(t, 0)
    return t * Gate()(log_p, negation(ruled_out))


class Accuracy(Flat):
    def __init__(self, ignore_label: int | None = None) -> None:
        self.ignore_label = ignore_label

    def forward(self, y: Array, t: Array) -> Any:
        t = t.argmax(-1) if t.shape == y.shape else t
        counted = _counted(t, self.ignore_label)
        # argmax takes a NaN for the top score, which would let a diverged model be right.
        right = counted & (y.argmax(-1) == t) & ~xp.isnan(y).any(-1)
        return right.sum() / xp.maximum(counted.sum(), 1)


def accuracy(y: Operand, t: Operand, ignore_label: int | None = None) -> Variable:
    """The share of the rows of y whose top score is at the label, as a float64 constant.

    t and `ignore_label` are as in `softmax_cross_entropy`.
    """
    y = lift(y)
    return Accuracy(ignore_label)(y, beside(as_targets("accuracy", y, t, ignore_label), y))
