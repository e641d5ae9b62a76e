"""Reductions. Each works over `axis` (an int or a tuple), or over all axes."""

import math

from dezero.backend import Axis, shapes
from dezero.core import Operand, Variable, lift
from dezero.core.complex_parts import squared_abs


def sum(x: Operand, axis: Axis = None, keepdims: bool = False) -> Variable:
    """The sum over `axis`, or over all axes."""
    return lift(x).sum(axis, keepdims)


def mean(x: Operand, axis: Axis = None, keepdims: bool = False) -> Variable:
    """The mean over `axis`, or over all axes."""
    return lift(x).mean(axis, keepdims)


def max(x: Operand, axis: Axis = None, keepdims: bool = False) -> Variable:
    """The maximum over `axis`, or over all axes. Ties share the gradient evenly."""
    return lift(x).max(axis, keepdims)


def min(x: Operand, axis: Axis = None, keepdims: bool = False) -> Variable:
    """The minimum over `axis`, or over all axes. Ties share the gradient evenly."""
    return lift(x).min(axis, keepdims)


def var(x: Operand, axis: Axis = None, keepdims: bool = False, ddof: int = 0) -> Variable:
    """The variance: the squared deviations from the mean, summed and divided by n - `ddof`."""
    x = lift(x)
    deviation = x - x.mean(axis, keepdims=True)
    n = math.prod(x.shape[i] for i in shapes.reduced_axes(axis, x.ndim))
    if n <= ddof:
        raise ValueError(
            f"var: axis {axis} of shape {x.shape} holds {n} value(s), too few for ddof={ddof}. "
            "Lower ddof, or give more values."
        )
    return squared_abs(deviation).sum(axis, keepdims) / (n - ddof)
