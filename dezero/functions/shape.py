"""Operations that reshape, join and split arrays."""

import itertools
import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from dezero import pytree
from dezero.backend import Array, Shape, shapes, xp
from dezero.core import Function, Grads, Operand, Variable, checks, lift


def _checked_axes(operation: str, x: Variable, axes: int | Sequence[int], ndim: int) -> Shape:
    try:
        return normalize_axis_tuple(axes, ndim)
    except ValueError as error:
        message = f"{operation} failed on input of shape {x.shape}: {error}. {checks.AXES}"
        raise type(error)(message) from None


def flatten(x: Operand) -> Variable:
    """One row for each item of the batch: (N, A, B, ...) becomes (N, A * B * ...)."""
    x = lift(x)
    if x.ndim == 0:
        raise ValueError("flatten needs a batch axis, and shape () has none. Use reshape(x, -1).")
    return x.reshape(len(x), math.prod(x.shape[1:]))


def expand_dims(x: Operand, axis: int | Sequence[int]) -> Variable:
    """x with a new axis of length 1, at position `axis` of the result."""
    x = lift(x)
    ndim = x.ndim + len(shapes.as_shape(axis))
    new, sizes = _checked_axes("expand_dims", x, axis, ndim), iter(x.shape)
    return x.reshape([1 if i in new else next(sizes) for i in range(ndim)])


def swapaxes(x: Operand, axis1: int, axis2: int) -> Variable:
    """x with two axes exchanged."""
    x = lift(x)
    a, b = (_checked_axes("swapaxes", x, axis, x.ndim)[0] for axis in (axis1, axis2))
    return x.transpose(shapes.swapped_axes(x.ndim, a, b))


class Concat(Function, traceable=True, kind="linear"):
    _remedy = "Give inputs that have that axis, and whose other axes agree."

    def __init__(self, axis: int) -> None:
        self.axis = axis

    def forward(self, *xs: Array) -> Array:
        return xp.concatenate(xs, self.axis)

    def backward(self, gy: Variable) -> Variable:
        ends = itertools.accumulate(x.shape[self.axis] for x in self.inputs[:-1])
        return Split(tuple(ends), self.axis)(gy)


def concat(xs: Iterable[Operand], axis: int = 0) -> Variable:
    """The inputs joined along an existing axis."""
    return Concat(axis)(*xs)


class Split(Function, traceable=True, kind="linear"):
    _rearranges = True
    _remedy = "Give a number of parts that divides the axis, or the positions to cut at."

    def __init__(self, sections: int | tuple[int, ...], axis: int) -> None:
        self.sections, self.axis = sections, axis

    def forward(self, x: Array) -> list[Array]:
        parts = xp.split(x, self.sections, self.axis)
        if sum(part.shape[self.axis] for part in parts) != x.shape[self.axis]:
            raise ValueError(f"the positions {self.sections} are not in rising order")
        return parts

    def backward(self, *gys: Variable) -> Variable:
        return concat(gys, self.axis)


def split(x: Operand, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[Variable]:
    """Split x along `axis` into the given number of equal parts, or at the given positions."""
    cuts = indices_or_sections
    if not isinstance(cuts, int | np.integer):
        return pytree.leaves(Split(tuple(map(int, cuts)), axis)(x))
    if cuts < 1:
        raise ValueError(f"split cannot make {cuts} parts. Ask for one or more.")
    return pytree.leaves(Split(int(cuts), axis)(x))


class Stack(Function, traceable=True, kind="linear"):
    _remedy = "Give inputs of one shape, and an axis from -ndim - 1 to ndim."

    def __init__(self, axis: int) -> None:
        self.axis = axis

    def forward(self, *xs: Array) -> Array:
        return xp.stack(xs, self.axis)

    def backward(self, gy: Variable) -> Grads:
        return tuple(unstack(gy, self.axis))


def stack(xs: Iterable[Operand], axis: int = 0) -> Variable:
    """Inputs of one shape, joined along a new axis."""
    return Stack(axis)(*xs)


class Unstack(Function, traceable=True, kind="linear"):
    _rearranges = True

    def __init__(self, axis: int) -> None:
        self.axis = axis

    def forward(self, x: Array) -> list[Array]:
        x = xp.moveaxis(x, self.axis, 0) if self.axis else x
        return list(x)

    def backward(self, *gys: Variable) -> Variable:
        return stack(gys, self.axis)


def unstack(x: Operand, axis: int = 0) -> list[Variable]:
    """The slices of x along `axis`. With x[i], each slice would need a gradient of x's size."""
    return pytree.leaves(Unstack(axis)(x))
