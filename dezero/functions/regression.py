"""The loss for predicting numbers."""

import warnings
from itertools import zip_longest
from typing import Any

from dezero.backend import Array
from dezero.core import Broadcasting, Grads, Operand, ScaledMul, Variable, lift
from dezero.functions.elementwise import floating


def batch_size(x: Array | Variable) -> int:
    """The length of the first axis; a scalar is a batch of one."""
    return len(x) if x.ndim else 1


class MeanSquaredError(Broadcasting):
    """The operation behind `F.mean_squared_error`."""

    def forward(self, x0: Array, x1: Array) -> Any:
        error = x0 - x1
        return (error * error).sum() / batch_size(error)

    def backward(self, gy: Variable) -> Grads:
        x0, x1 = self.inputs
        error = x0 - x1
        gx0 = ScaledMul(2 / batch_size(error))(gy, error)
        return gx0, -gx0 if self.needs[1] else None


def mean_squared_error(x0: Operand, x1: Operand) -> Variable:
    """The sum of squared differences, divided by the batch size (not by the number of elements)."""
    return MeanSquaredError()(*compared(x0, x1))


def compared(x0: Operand, x1: Operand) -> tuple[Variable, Variable]:
    """Predictions and targets in floating point, after a look at their shapes."""
    x0, x1 = lift(x0, [x1]), lift(x1, [x0])
    if x0.shape != x1.shape:
        pairs = list(zip_longest(x0.shape[::-1], x1.shape[::-1], fillvalue=1))
        if any(m == 1 < n for m, n in pairs) and any(n == 1 < m for m, n in pairs):
            shape = tuple(map(max, pairs[::-1]))
            warnings.warn(
                f"mean_squared_error broadcast shapes {x0.shape} and {x1.shape} to {shape}, "
                "comparing every prediction with every target. Reshape one to match the other, "
                "as in t.reshape(-1, 1).",
                stacklevel=3,  # the caller of mean_squared_error
            )
    return floating(x0, like=x1), floating(x1, like=x0)
