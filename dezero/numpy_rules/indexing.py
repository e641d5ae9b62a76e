"""Functions that take elements by their indices, and diagonals and triangles."""

from typing import Any

import numpy as np

from dezero import functions as F
from dezero.backend.shapes import Index
from dezero.core import Scatter, Variable
from dezero.functions import triangular
from dezero.functions.elementwise import promote_integers
from dezero.functions.transfer import constant_like
from dezero.numpy_rules.axes import along, flat_if_none, shape_along
from dezero.numpy_rules.casting import with_dtype
from dezero.numpy_rules.registry import as_operand, rule
from dezero.numpy_rules.shapes import moveaxis


@rule("numpy.take")
def take(a: Variable, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Variable:
    a, axis = flat_if_none(a, axis)
    n, positions = a.shape[axis], promote_integers(as_operand(indices))  # True is 1, not a mask
    if positions.size == 0:
        positions = positions.astype(np.intp)
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f'np.take: mode is {mode!r}. Give "raise", "wrap" or "clip".')
    if mode != "raise":
        positions = positions % n if mode == "wrap" else positions.clip(0, n - 1)
    return along(a, axis, positions)


@rule("numpy.take_along_axis")
def take_along_axis(arr: Variable, indices: Any, axis: int | None = -1) -> Variable:
    arr, axis = flat_if_none(arr, axis)
    if np.ndim(indices) != arr.ndim or indices.dtype.kind not in "iu":
        raise ValueError(
            f"np.take_along_axis: the indices are {indices.dtype} of shape {indices.shape}, and "
            f"the array has shape {arr.shape}. Give integers with as many axes as the array."
        )
    key: list[Any] = [
        constant_like(arr, np.arange(n).reshape(shape_along(arr.ndim, i)))
        for i, n in enumerate(arr.shape)
    ]
    key[axis] = indices
    return arr[tuple(key)]


def _diagonal_slice(rows: int, columns: int, offset: int) -> slice:
    """Where a diagonal is, in a flattened matrix."""
    start = offset if offset >= 0 else -offset * columns
    length = max(0, min(rows + min(offset, 0), columns - max(offset, 0)))
    return slice(start, start + length * (columns + 1), columns + 1)


@rule("numpy.diagonal")
def diagonal(a: Variable, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Variable:
    a = moveaxis(a, (axis1, axis2), (-2, -1))
    *stack, rows, columns = a.shape
    return F.reshape(a, (*stack, rows * columns))[..., _diagonal_slice(rows, columns, int(offset))]


@rule("numpy.trace")
def trace(
    a: Variable, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None
) -> Variable:
    return with_dtype(diagonal(a, offset, axis1, axis2), dtype).sum(-1)


@rule("numpy.diag")
def diag(v: Variable, k: int = 0) -> Variable:
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"np.diag got shape {v.shape}. Give a vector or a matrix.")
    n = len(v) + abs(int(k))
    return Scatter(Index([_diagonal_slice(n, n, int(k))]), (n * n,))(v).reshape(n, n)


@rule("numpy.tril")
def tril(m: Variable, k: int = 0) -> Variable:
    return triangular.tril(m, k)


@rule("numpy.triu")
def triu(m: Variable, k: int = 0) -> Variable:
    return triangular.triu(m, k)
