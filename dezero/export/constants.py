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
    elif len(axes) == 2 and (bands := _bands(arrays, axes)) is not None:
        i, j = (_positions(g, shape, axis) for axis in axes)
        reach = len(bands) // 2
        offsets = g.op("Add", g.op("Sub", j, i), g.constant(reach, np.int64))
        limits = (g.constant(n, np.int64) for n in (0, 2 * reach))
        x = g.op("Gather", g.constant(bands), g.op("Clip", offsets, *limits))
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


def _bands(arrays: Sequence[Array], axes: Sequence[int]) -> Array | None:
    """The values of the diagonals around the main one, if the two outermost continue forever.

    That describes `np.eye`, `np.tri` and band masks, along two axes. Otherwise, return None.
    """
    matrices = [np.moveaxis(a, axes, (0, 1)) for a in arrays]
    model = max(matrices, key=np.size)
    if min(model.shape[:2]) < 2:
        return None
    model = model.reshape(*model.shape[:2], -1)[..., 0]
    lower, upper = model[:, 0], model[0]
    changes = [np.flatnonzero(edge != edge[-1]).max(initial=0) for edge in (lower, upper)]
    reach = 1 + int(max(changes))
    if 2 * reach >= min(model.shape):  # the runs are too small to show that the band has ended
        return None
    bands: Array = np.concatenate([lower[reach:0:-1], upper[: reach + 1]])
    for a in matrices:
        grid: list[Array] = list(np.indices(a.shape, sparse=True))
        if not (a == bands[np.clip(grid[1] - grid[0], -reach, reach) + reach]).all():
            return None
    return bands
