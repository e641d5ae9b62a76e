"""Functions that join, split, repeat and pad arrays."""

import itertools
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from dezero import functions as F, pytree
from dezero.backend import shapes
from dezero.core import Variable
from dezero.core.rules import NoRule
from dezero.functions import shape as shape_functions
from dezero.functions.elementwise import AsType
from dezero.numpy_rules.axes import along, flat_if_none, placeholder
from dezero.numpy_rules.casting import with_dtype
from dezero.numpy_rules.registry import as_operand, rule
from dezero.numpy_rules.shapes import atleast_1d, atleast_2d, atleast_3d


@rule("numpy.concatenate")
def concatenate(arrays: list[Variable], /, axis: int | None = 0, *, dtype: Any = None) -> Variable:
    if axis is None:
        arrays = [x.reshape(-1) for x in arrays]
    return with_dtype(F.concat(arrays, axis or 0), dtype)


@rule("numpy.stack")
def stack(arrays: list[Variable], axis: int = 0, *, dtype: Any = None) -> Variable:
    return with_dtype(F.stack(arrays, axis), dtype)


@rule("numpy.vstack")
def vstack(tup: list[Variable], *, dtype: Any = None) -> Variable:
    return concatenate(list(map(atleast_2d, tup)), 0, dtype=dtype)


@rule("numpy.hstack")
def hstack(tup: list[Variable], *, dtype: Any = None) -> Variable:
    return concatenate(list(map(atleast_1d, tup)), int(tup[0].ndim > 1), dtype=dtype)


@rule("numpy.dstack")
def dstack(tup: list[Variable]) -> Variable:
    return F.concat(map(atleast_3d, tup), 2)


@rule("numpy.column_stack")
def column_stack(tup: list[Variable]) -> Variable:
    return F.concat([x.reshape(-1, 1) if x.ndim < 2 else x for x in tup], 1)


@rule("numpy.block")
def block(arrays: Any) -> Variable:
    leaves = pytree.leaves(arrays)
    # Raise NumPy's errors about the nesting, and find the number of axes.
    ndim = np.block(pytree.map(lambda x: placeholder(np.shape(x)), arrays)).ndim

    def joined(item: Any) -> tuple[Variable, int]:
        """The item as one Variable, and the depth of its lists."""
        if not isinstance(item, list):
            x = as_operand(item, leaves)
            return F.reshape(x, (1,) * (ndim - x.ndim) + x.shape), 0
        parts, depths = zip(*map(joined, item))
        return F.concat(parts, -1 - depths[0]), depths[0] + 1

    return joined(arrays)[0]


@rule("numpy.append")
def append(arr: Variable, values: Variable, axis: int | None = None) -> Variable:
    return concatenate([arr, values], axis)


@rule("numpy.array_split")
def array_split(ary: Variable, indices_or_sections: Any, axis: int = 0) -> list[Variable]:
    axis = normalize_axis_index(axis, ary.ndim)
    if np.iterable(indices_or_sections):
        cuts = shapes.as_shape(indices_or_sections)
    else:
        parts = np.array_split(placeholder(ary.shape[axis]), indices_or_sections)
        cuts = tuple(itertools.accumulate(map(len, parts[:-1])))
    # Positions may be out of order, and the parts then overlap.
    return [along(ary, axis, slice(*ends)) for ends in itertools.pairwise([0, *cuts, None])]


@rule("numpy.split")
def split(ary: Variable, indices_or_sections: Any, axis: int = 0) -> list[Variable]:
    if np.iterable(indices_or_sections):
        return array_split(ary, indices_or_sections, axis)
    return F.split(ary, int(indices_or_sections), axis)


@rule("numpy.hsplit")
def hsplit(ary: Variable, indices_or_sections: Any) -> list[Variable]:
    return split(ary, indices_or_sections, int(ary.ndim > 1))


@rule("numpy.vsplit")
def vsplit(ary: Variable, indices_or_sections: Any) -> list[Variable]:
    return split(ary, indices_or_sections, 0)


@rule("numpy.dsplit")
def dsplit(ary: Variable, indices_or_sections: Any) -> list[Variable]:
    return split(ary, indices_or_sections, 2)


@rule("numpy.unstack")
def unstack(x: Variable, /, *, axis: int = 0) -> tuple[Variable, ...]:
    return tuple(shape_functions.unstack(x, axis))


@rule("numpy.tile")
def tile(A: Variable, reps: Any) -> Variable:
    counts = shapes.as_shape(reps)
    sizes = (1,) * (len(counts) - A.ndim) + A.shape
    pairs = list(zip((1,) * (A.ndim - len(counts)) + counts, sizes))
    spaced = F.reshape(A, [n for size in sizes for n in (1, size)])
    tiled = F.broadcast_to(spaced, [n for pair in pairs for n in pair])
    return F.reshape(tiled.copy(), [count * size for count, size in pairs])


@rule("numpy.repeat")
def repeat(a: Variable, repeats: Any, axis: int | None = None) -> Variable:
    a, axis = flat_if_none(a, axis)
    if np.ndim(repeats):
        return along(a, axis, np.repeat(np.arange(a.shape[axis]), np.asarray(repeats)))
    before, size, after = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    repeated = F.broadcast_to(F.expand_dims(a, axis + 1), (*before, size, int(repeats), *after))
    return F.reshape(repeated.copy(), (*before, size * int(repeats), *after))


@rule("numpy.pad")
def pad(
    array: Variable, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0
) -> Variable:
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise NoRule(f"mode={mode!r}")
    if isinstance(pad_width, dict):
        by_axis = {normalize_axis_index(i, array.ndim): w for i, w in pad_width.items()}
        pad_width = [np.broadcast_to(by_axis.get(i, 0), 2) for i in range(array.ndim)]
    widths = np.broadcast_to(pad_width, (array.ndim, 2)).tolist()
    values = F.broadcast_to(as_operand(constant_values, [array]), (array.ndim, 2))
    if values.dtype != array.dtype and not values.requires_grad:
        values = AsType(array.dtype)(values)

    for axis, (before, after) in enumerate(widths):
        if before == after == 0:
            continue
        n = array.shape[axis]
        # Padding the positions says which elements to copy, and checks the widths.
        positions = np.pad(np.arange(n), (before, after), mode)
        ends = []
        for side, part in enumerate([positions[:before], positions[before + n :]]):
            shape = (*array.shape[:axis], len(part), *array.shape[axis + 1 :])
            if len(part) and mode == "constant":
                ends.append([F.broadcast_to(values[axis, side], shape)])
            else:
                ends.append([along(array, axis, part)] if len(part) else [])
        array = F.concat([*ends[0], array, *ends[1]], axis)
    return array
