"""NumPy's indexing as ONNX nodes: reading with any index, and writing through flat positions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dezero.backend.shapes import Index
from dezero.export import errors
from dezero.export.errors import ExportError
from dezero.export.graph import Graph, Value
from dezero.export.sizes import Sizes, Varying, each

_END = np.iinfo(np.int64).max


def get_item(g: Graph, x: Value, index: Index, arrays: Sequence[Value]) -> Value:
    """x[index]. The caller reshapes the result, which adds and removes the axes of length 1."""
    key = _without_masks(g, index.join(arrays))
    # NumPy puts the axes of the index arrays first, unless the arrays are neighbors in the index.
    is_gathered = [bool(arrays) and not isinstance(k, slice) and k not in (None, ...) for k in key]
    places = [i for i, flag in enumerate(is_gathered) if flag]
    are_neighbors = places == list(range(min(places, default=0), max(places, default=-1) + 1))

    parts = [k for k in key if k is not None]
    at = parts.index(...) if ... in parts else len(parts)
    rest = [k for k in parts if k is not ...]
    parts = [*rest[:at], *[slice(None)] * (len(x.shape) - len(rest)), *rest[at:]]
    y = _sliced(g, x, parts, keep_integers=bool(arrays))
    axes = [axis for axis, k in enumerate(parts) if arrays and not isinstance(k, slice)]
    if not axes:
        return y
    indices = [parts[axis] for axis in axes]
    indices = [
        g.cast(k, np.int64) if isinstance(k, Value) else g.number(k, np.int64) for k in indices
    ]
    if len(axes) == 1:
        return g.op("Gather", y, indices[0], axis=axes[0])
    return _gathered(g, y, len(parts), axes, indices, position=axes[0] if are_neighbors else 0)


def _without_masks(g: Graph, key: Sequence[Any]) -> list[Any]:
    """The index with each boolean array replaced by the positions at which it is True."""
    parts = []
    for k in key:
        if not (isinstance(k, Value) and k.dtype == bool):
            parts.append(k)
        elif k.known is None or not k.shape:
            raise ExportError(errors.MASK_INDEX)
        else:
            parts += map(g.constant, np.nonzero(k.known))
    return parts


def _sliced(g: Graph, x: Value, parts: Sequence[Any], keep_integers: bool) -> Value:
    """Apply the slices of an index. An integer is a slice of length 1, unless it is kept."""
    rows = []
    for axis, k in enumerate(parts):
        if isinstance(k, slice) and k != slice(None):
            step = 1 if k.step is None else int(k.step)
            if isinstance(x.shape[axis], Varying):
                _check_slice_of_batch(k, step)
            start, stop = (0, _END) if step > 0 else (-1, -_END)
            bounds = start if k.start is None else k.start, stop if k.stop is None else k.stop
            rows.append((*bounds, axis, step))
        elif not (isinstance(k, slice) or keep_integers):
            rows.append((k, each(lambda i: i + 1 or _END, k), axis, 1))
    return g.op("Slice", x, *map(g.integers, zip(*rows))) if rows else x


def _check_slice_of_batch(k: slice, step: int) -> None:
    """Refuse a slice whose length is not linear in the batch size, which the runs may not show."""
    bounds = [bound for bound in (k.start, k.stop) if not isinstance(bound, Varying | None)]
    start, stop = (None if isinstance(bound, Varying) else bound for bound in (k.start, k.stop))
    is_fixed = len(range(100)[start:stop:step]) == len(range(200)[start:stop:step]) > 1
    if abs(step) > 1 or is_fixed or any(abs(bound) > 2 for bound in bounds):
        raise ExportError(
            f"the index {k} takes a part of the batch whose size is not linear in the batch size. "
            f"{errors.FIXED_BATCH}"
        )


def _gathered(
    g: Graph, x: Value, ndim: int, axes: list[int], indices: list[Value], position: int
) -> Value:
    """x at several index arrays, which broadcast. Their axes start at `position` in the result."""
    others = [axis for axis in range(ndim) if axis not in axes]
    shape = g.op("Shape", _broadcast(g, indices))
    columns = [g.op("Unsqueeze", g.op("Expand", i, shape), g.integers([-1])) for i in indices]
    y = g.op(
        "GatherND", g.op("Transpose", x, perm=axes + others), g.op("Concat", *columns, axis=-1)
    )
    if not position:
        return y
    new = max(len(i.shape) for i in indices)
    before, after = range(new, new + position), range(new + position, new + len(others))
    return g.op("Transpose", y, perm=[*before, *range(new), *after])


def _broadcast(g: Graph, indices: list[Value]) -> Value:
    """A tensor with the common shape of the indices."""
    total = indices[0]
    for index in indices[1:]:
        total = g.op("Add", total, index)
    return total


def scatter(
    g: Graph,
    y: Value,
    shape: Sizes,
    index: Index,
    arrays: Sequence[Value],
    x: Value,
    reduction: str,
) -> Value:
    """y, flattened, with x added or assigned at y[index]. x has the shape of y[index], or ()."""
    numbers = g.reshape(g.arange(math.prod(shape)), shape)
    numbers = get_item(g, Value(numbers.name, numbers.dtype, shape), index, arrays)
    y, numbers = g.reshape(y, [-1]), g.reshape(numbers, [-1])
    x = g.reshape(x, [-1]) if x.shape else g.op("Expand", x, g.op("Shape", numbers))
    return g.op("ScatterElements", y, numbers, x, reduction=reduction)
