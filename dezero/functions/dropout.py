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


class Uniform(Source, traceable=True):
    """The draws behind a DropoutMask of x. `scan` makes those of all its steps before the loop."""

    def forward(self, x: Array) -> Any:
        return uniform(x)


def check_ratio(ratio: float) -> None:
    if not 0 <= ratio < 1:
        raise ValueError(
            f"dropout: the ratio is {ratio}. Give the fraction to drop, from 0 to below 1."
        )


def dropout(x: Operand, dropout_ratio: float = 0.5) -> Variable:
    """Set a random fraction of x's elements to zero, and scale the others up to keep the mean.

    In test mode, return x. `np.random.seed` fixes the mask, but it differs between CPU and GPU.
    """
    check_ratio(dropout_ratio)
    x = lift(x)
    return x * DropoutMask(dropout_ratio)(x) if Config.train else x
