"""Checks on labels, probabilities and weights, which the classification losses share."""

from typing import Any

import numpy as np

from dezero import backend
from dezero.backend import Array, index_bounds, xp
from dezero.core import Function, Operand, Variable, extend, lift
from dezero.core.ops import (
    constant,
)
from dezero.core.real_only import require_real
from dezero.functions.elementwise import AsType, as_floating
from dezero.functions.embedding import CheckRange
from dezero.functions.transfer import to_device_of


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


def not_ignored(t: Array, ignore_label: int | None) -> Any:
    return xp.ones_like(t, bool) if ignore_label is None else t != ignore_label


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


class CheckWeights(Function, traceable=True, kind="elementwise"):
    """Return weights unchanged, after checking that none is negative."""

    _operation, _remedy = "A weighted loss", "Give weights from 0 upwards."

    def forward(self, w: Array) -> Array:
        require_real("The weight of a loss", w)
        if index_bounds.any_outside(lambda values: values < 0, w):
            raise ValueError("a weight is negative, which would reward errors")
        return w

    def backward(self, gy: Variable) -> Variable:
        return gy


def binary_targets(operation: str, x: Variable, t: Operand) -> Variable:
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


def as_weights(weights: Operand, x: Variable) -> Variable:
    """Weights on x's device. Constant ones take x's dtype, which a list must not widen."""
    weights = to_device_of(CheckWeights()(lift(weights)), x)
    dtype = backend.float_dtype(extend.array_of(x))
    return weights if weights.requires_grad else AsType(dtype)(weights)


def check_smoothing(operation: str, label_smoothing: Any) -> None:
    if not (isinstance(label_smoothing, int | float | np.floating) and 0 <= label_smoothing <= 1):
        raise ValueError(
            f"{operation}: label_smoothing is {label_smoothing!r}. Give a number from 0 to 1."
        )
