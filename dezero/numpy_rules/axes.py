"""Small helpers for rules that work along an axis."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from dezero.backend import Array
from dezero.core import Variable


def along(x: Variable, axis: int, key: Any) -> Variable:
    """x indexed by `key` along one axis."""
    return x[(*[slice(None)] * normalize_axis_index(axis, x.ndim), key)]


def flat_if_none(x: Variable, axis: int | None) -> tuple[Variable, int]:
    """x and the axis, counted from the first. Without an axis, NumPy works on all the elements."""
    x = x.reshape(-1) if axis is None or x.ndim == 0 else x
    return x, normalize_axis_index(axis or 0, x.ndim)


def shape_along(ndim: int, axis: int) -> list[int]:
    """The shape in which a vector broadcasts along one of `ndim` axes."""
    return [-1 if i == axis % ndim else 1 for i in range(ndim)]


def placeholder(shape: Any) -> Array:
    """An array that takes no memory. NumPy can work out a result's shape, or an error, on it."""
    return np.empty(shape, dtype=[])
