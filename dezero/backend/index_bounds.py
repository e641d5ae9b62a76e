"""Bounds checks for labels and indices on the GPU, where CuPy silently wraps an index around.

Reading values there makes the host wait. So a loader records the bounds of what it uploads.
"""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dezero.backend.devices import is_array, on_gpu, to_device

_noted: dict[int, Any] = {}  # the extremes of a GPU array, by its id


def upload(array: Any) -> Any:
    """A host array on the GPU, with its extremes noted."""
    array, result = np.asarray(array), to_device(array, gpu=True)
    if array.size and array.dtype.kind in "biuf":
        note(result, extremes(array))
    return result


def extremes(array: Any) -> Any:
    """A host array's minimum and maximum. For integers, also the second smallest and largest.

    If one value is ignored, such as the label for padding, these still bound all the others.
    """
    ends = [array.min(), array.max()]
    if array.dtype.kind in "iu":
        inner = array[(array != ends[0]) & (array != ends[1])]
        ends += [inner.min(), inner.max()] if inner.size else []
    return np.array(ends)


def note(array: Any, values: Any) -> None:
    """Keep the `extremes` of a GPU array for as long as the array lives."""
    if id(array) not in _noted:
        weakref.finalize(array, _noted.pop, id(array))
    _noted[id(array)] = values


def noted(array: Any) -> Any:
    """The extremes noted for a GPU array or for the one that it is a view of, or else None."""
    if not on_gpu(array):
        return None
    if id(array) not in _noted and array.base is not None and array.base.dtype == array.dtype:
        array = array.base
    return _noted.get(id(array))


def any_outside(outside: Callable[[Any], Any], array: Any) -> bool:
    """Whether the test `outside` holds for any value. The GPU is read only if necessary."""
    values = noted(array)
    if values is not None and not np.isnan(values).any() and not outside(values).any():
        return False
    return bool(outside(array).any())


def check_index(shape: Sequence[int], key: Sequence[Any]) -> None:
    """Raise NumPy's IndexError if an integer array in `key` points outside its axis."""
    spare = len(shape) - sum(map(_axes_taken, key))
    if spare < 0:
        return  # too many indices, as CuPy will say
    axis = 0
    for part in key:
        if is_array(part) and part.dtype.kind in "iu" and part.size:
            ends = to_device(np.stack([part.min(), part.max()]), gpu=False)  # one read for both
            for index in ends.tolist():
                if not -shape[axis] <= index < shape[axis]:
                    raise IndexError(
                        f"index {index} is out of bounds for axis {axis} with size {shape[axis]}"
                    )
        axis += spare if part is ... else _axes_taken(part)


def _axes_taken(part: Any) -> int:
    if part is None or part is ... or isinstance(part, bool):
        return 0
    return int(part.ndim) if is_array(part) and part.dtype.kind == "b" else 1
