"""Dropout."""

from typing import Any

from dezero.backend import Array, float_dtype, uniform
from dezero.core import Config, Operand, Variable, lift
from dezero.tracing.effects import Source


class DropoutMask(Source, traceable=True):
    """For each element of x, 0 with probability `ratio`, and otherwise 1 / (1 - ratio)."""

    def __init__(self, ratio: float) -> None:
        self.ratio = ratio

    def forward(self, x: Array) -> Any:
        kept = uniform(x) > self.ratio
        return kept * float_dtype(x).type(1 / (1 - self.ratio))


def check_ratio(ratio: float) -> None:
    if not 0 <= ratio < 1:
        raise ValueError(
            f"dropout: the ratio is {ratio}. Give the share to drop, from 0 to below 1."
        )


def dropout(x: Operand, dropout_ratio: float = 0.5) -> Variable:
    """x with a random share of its elements zeroed, and the rest scaled up to keep the mean.

    In test mode, x itself. `np.random.seed` fixes the draws, though the GPU's are not the CPU's.
    """
    check_ratio(dropout_ratio)
    x = lift(x)
    return x * DropoutMask(dropout_ratio)(x) if Config.train else x
