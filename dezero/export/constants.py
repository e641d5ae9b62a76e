"""Constants, which may follow the batch size: a zero state, `np.arange(N)` or `np.eye(N)`."""

from collections.abc import Sequence

import numpy as np

from dezero.backend import Array
from dezero.export import errors
from dezero.export.errors import ExportError
from dezero.export.graph import Graph, Value
from dezero.export.sizes import Varying, merge


def constant(g: Graph, arrays: Sequence[Array], name: str | None) -> Value:
    """The tensor that has these values in the runs. A Parameter has a name."""
    first, shape = arrays[0], merge([a.shape for a in arrays])
    if _are_equal(arrays):
        return g.constant(first, name=name or "constant")
    axes = [axis for axis, n in enumerate(shape) if isinstance(n, Varying)]
    if all(a.size and _repeats(a, range(a.ndim)) for a in arrays):
        x = g.number(merge([a.flat[0].item() for a in arrays]), first.dtype)
    elif all(_repeats(a, axes) for a in arrays) and _are_equal([_first(a, axes) for a in arrays]):
        x = g.constant(_first(first, axes))
    elif len(axes) == 1 and all(_is_range(a, first, axes[0]) for a in arrays):
        start, step = (g.constant(a) for a in _start_and_step(first, axes[0]))
        steps = g.cast(_positions(g, shape, axes[0]), first.dtype)
        x = g.op("Add", start, g.op("Mul", step, steps))
    elif len(axes) == 2 and all(_is_triangular(a, first, axes) for a in arrays):
        i, j = (_positions(g, shape, axis) for axis in axes)
        above, on, below = map(g.constant, _triangles(first, axes))
        off = g.where(g.op("Less", i, j, dtype=bool), above, below)
        x = g.where(g.op("Equal", i, j, dtype=bool), on, off)
    else:
        raise ExportError(errors.OTHER_CONSTANT.format(f"a constant of shape {first.shape}"))
    return g.expand(x, shape) if shape else x


def _are_equal(arrays: Sequence[Array]) -> bool:
    return all(a is arrays[0] or np.array_equal(a, arrays[0], equal_nan=True) for a in arrays)


def _first(a: Array, axes: Sequence[int]) -> Array:
    return a[tuple(slice(1 if axis in axes else None) for axis in range(a.ndim))]


def _repeats(a: Array, axes: Sequence[int]) -> bool:
    return a.size > 0 and _are_equal([a, np.broadcast_to(_first(a, axes), a.shape)])


def _positions(g: Graph, shape: Sequence[int | Varying], axis: int) -> Value:
    """0, 1, 2, ... along one axis."""
    return g.reshape(g.arange(shape[axis]), [-1 if i == axis else 1 for i in range(len(shape))])


def _start_and_step(a: Array, axis: int) -> tuple[Array, Array]:
    return a.take([0], axis), a.take([1], axis) - a.take([0], axis)


def _is_range(a: Array, model: Array, axis: int) -> bool:
    """Whether a rises along an axis by equal steps, as `model` does."""
    if a.dtype == bool or model.shape[axis] < 2:
        return False
    start, step = _start_and_step(model, axis)
    return np.array_equal(a, start + step * np.indices(a.shape, sparse=True)[axis].astype(a.dtype))


def _triangles(a: Array, axes: Sequence[int]) -> list[Array]:
    """An element above the diagonal of two axes, one on it, and one below it."""
    return [a.take([i], axes[0]).take([j], axes[1]) for i, j in ((0, 1), (0, 0), (1, 0))]


def _is_triangular(a: Array, model: Array, axes: Sequence[int]) -> bool:
    """Whether a has only the three `_triangles` of `model`, as `np.eye` and `np.tri` do."""
    if min(model.shape[axis] for axis in axes) < 2:
        return False
    grid: list[Array] = list(np.indices(a.shape, sparse=True))
    i, j = grid[axes[0]], grid[axes[1]]
    above, on, below = _triangles(model, axes)
    return np.array_equal(a, np.where(i == j, on, np.where(i < j, above, below)))
