"""Losses for predicting numbers."""

import math
from collections.abc import Callable
from itertools import zip_longest
from typing import Any

import numpy as np

from dezero import backend, frames
from dezero.backend import Array, xp
from dezero.backend.accumulation import in_float32
from dezero.core import Operand, Variable, lift
from dezero.core.ops import (
    Broadcasting,
    Grads,
    ScaledMul,
)
from dezero.core.real_only import real_only, require_real
from dezero.functions.elementwise import AsType, as_floating
from dezero.functions.losses.reduction import batch_size, reduce
from dezero.functions.selection import clip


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


def mean_squared_error(x0: Operand, x1: Operand, *, reduction: str = "batchmean") -> Variable:
    """The sum of squared differences, divided by the batch size, as in the book.

    `reduction="mean"` divides by the number of elements instead, as PyTorch does.
    """
    if reduction == "batchmean":
        return MeanSquaredError()(*regression_operands("mean_squared_error", x0, x1))
    return _loss("mean_squared_error", lambda error: error**2, x0, x1, reduction)


def l1_loss(x0: Operand, x1: Operand, *, reduction: str = "mean") -> Variable:
    """The mean of |x0 - x1| over all the elements."""
    return _loss("l1_loss", abs, x0, x1, reduction)


def huber_loss(
    x0: Operand, x1: Operand, *, delta: float = 1.0, reduction: str = "mean"
) -> Variable:
    """The mean of e**2 / 2 where |e| <= delta, and of delta * (|e| - delta / 2) elsewhere.

    e is x0 - x1. An outlier has a limited gradient, unlike in the squared error.
    """
    if not (isinstance(delta, int | float | np.integer | np.floating) and 0 < delta < math.inf):
        raise ValueError(f"huber_loss: delta is {delta!r}. Give a positive number.")

    def huber(error: Variable) -> Variable:
        slope = clip(error, -float(delta), float(delta))
        return slope * (error - 0.5 * slope)

    return _loss("huber_loss", huber, x0, x1, reduction)


def _loss(
    operation: str,
    of_error: Callable[[Variable], Variable],
    x0: Operand,
    x1: Operand,
    reduction: str,
) -> Variable:
    x0, x1 = regression_operands(operation, x0, x1)
    require_real(operation, x0, x1)
    if x0.dtype == x1.dtype == xp.float16:  # the square of 256 already overflows
        wide = AsType(xp.float32)(x0)
        return AsType(xp.float16)(_loss(operation, of_error, wide, x1, reduction))
    return reduce(operation, of_error(x0 - x1), reduction)


def regression_operands(operation: str, x0: Operand, x1: Operand) -> tuple[Variable, Variable]:
    """Predictions and targets as floats. Warn if both broadcast, as (N, 1) and (N,) do."""
    x0, x1 = lift(x0, [x1]), lift(x1, [x0])
    if x0.shape != x1.shape:
        pairs = list(zip_longest(x0.shape[::-1], x1.shape[::-1], fillvalue=1))
        if any(m == 1 < n for m, n in pairs) and any(n == 1 < m for m, n in pairs):
            shape = tuple(map(max, pairs[::-1]))
            frames.warn(
                f"{operation} broadcast shapes {x0.shape} and {x1.shape} to {shape}, "
                "comparing every prediction with every target. Reshape one to match the other, "
                "as in t.reshape(-1, 1)."
            )
    return as_floating(x0, like=x1), as_floating(x1, like=x0)
