"""Arithmetic on shapes, axes and indices. Nothing here computes with array values."""

import functools
import math
import operator
from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

Shape: TypeAlias = tuple[int, ...]
Axis: TypeAlias = int | tuple[int, ...] | None
Pair: TypeAlias = int | Sequence[int]  # one size, or a height and a width


def as_shape(sizes: Any) -> Shape:
    """A tuple from one integer or from a sequence of them."""
    return tuple(map(operator.index, sizes if np.iterable(sizes) else (sizes,)))


def reduced_axes(axis: Axis, ndim: int) -> tuple[int, ...]:
    """The axes that a reduction removes, none of them negative."""
    is_all = axis is None or (ndim == 0 and axis in (0, -1))  # NumPy allows these for a scalar
    return tuple(range(ndim)) if is_all else normalize_axis_tuple(axis, ndim)  # type: ignore[arg-type]


def kept_shape(shape: Shape, axis: Axis) -> Shape:
    """The shape that a reduction leaves with `keepdims=True`."""
    axes = reduced_axes(axis, len(shape))
    return tuple(1 if i in axes else size for i, size in enumerate(shape))


@functools.lru_cache(maxsize=1024)
def stretched_axes(small: Shape, large: Shape) -> tuple[int, ...]:
    """The axes of `large` that broadcasting added to `small` or stretched from length 1."""
    added = len(large) - len(small)
    if added < 0 or any(s not in (1, n) for s, n in zip(small, large[added:])):
        raise ValueError(f"{small} does not broadcast to {large}")
    return (*range(added), *(i for i, s in enumerate(small, added) if s != large[i]))


def swapped_axes(ndim: int, a: int, b: int) -> tuple[int, ...]:
    """The permutation that exchanges two axes."""
    axes = list(range(ndim))
    axes[a], axes[b] = axes[b], axes[a]
    return tuple(axes)


def pair(x: Pair) -> tuple[int, int]:
    """A height and a width, from those two or from one integer."""
    return checked_pair("pair", "x", x)


def checked_pair(operation: str, name: str, x: Any, least: float = -math.inf) -> tuple[int, int]:
    """`pair`, with an error that names the argument."""
    sizes = tuple(x) if isinstance(x, tuple | list) else (x, x)
    if len(sizes) != 2 or not all(isinstance(n, int | np.integer) and n >= least for n in sizes):
        bound = "" if least == -math.inf else f" from {least} upwards"
        raise ValueError(
            f"{operation}: {name} is {x!r}. Give a whole number{bound}, or a (height, width)."
        )
    return int(sizes[0]), int(sizes[1])


def get_conv_outsize(input_size: int, kernel_size: int, stride: int, pad: int) -> int:
    """The height or width of a convolution's result."""
    return (input_size + 2 * pad - kernel_size) // stride + 1


def get_deconv_outsize(size: int, k: int, s: int, p: int) -> int:
    """The height or width of a transposed convolution's result, for kernel k, stride s, pad p."""
    return s * (size - 1) + k - 2 * p


class Index:
    """A NumPy index with its arrays taken out, so that they can be inputs of a Function."""

    _GAP = object()
    _FIXED = (int, np.integer, slice, EllipsisType, type(None))

    def __init__(self, parts: Sequence[Any]) -> None:
        self._parts = parts

    @classmethod
    def split(cls, key: Any) -> tuple["Index", list[Any]]:
        """Separate `key` into its fixed part and its arrays."""
        parts: list[Any] = []
        arrays = []
        for part in key if isinstance(key, tuple) else (key,):
            if isinstance(part, cls._FIXED):
                parts.append(part)
                continue
            if isinstance(part, list | tuple | range | np.generic):
                part = np.asarray(part, dtype=np.intp if np.size(part) == 0 else None)
            parts.append(cls._GAP)
            arrays.append(part)
        return cls(parts), arrays

    def join(self, arrays: Sequence[Any]) -> tuple[Any, ...]:
        """Put the arrays back."""
        remaining: Iterator[Any] = iter(arrays)
        return tuple(next(remaining) if part is self._GAP else part for part in self._parts)
