"""Functions that change a shape, or the order of axes or of elements."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from dezero import core, functions as F
from dezero.backend import Axis, shapes
from dezero.core import Variable
from dezero.core.rules import NoRule
from dezero.numpy_rules.axes import along, placeholder
from dezero.numpy_rules.registry import rule


@rule("numpy.reshape")
def reshape(a: Variable, /, shape: Any, order: str = "C") -> Variable:
    if order == "F":  # the first axis changes fastest
        return a.T.reshape(shapes.as_shape(shape)[::-1]).T
    if order != "C":
        raise NoRule(f"order={order!r}")
    return F.reshape(a, shape)


@rule("numpy.ravel")
def ravel(a: Variable, order: str = "C") -> Variable:
    return reshape(a, -1, order)


@rule("numpy.squeeze")
def squeeze(a: Variable, axis: Axis = None) -> Variable:
    return F.reshape(a, placeholder(a.shape).squeeze(axis).shape)


@rule("numpy.expand_dims")
def expand_dims(a: Variable, axis: Any) -> Variable:
    return F.expand_dims(a, axis)


def _at_least(function: Any) -> Any:
    @rule(f"numpy.{function.__name__}")
    def at_least(*arys: Variable) -> Any:
        ys = tuple(F.reshape(a, function(placeholder(a.shape)).shape) for a in arys)
        return ys[0] if len(ys) == 1 else ys

    return at_least


atleast_1d, atleast_2d, atleast_3d = map(_at_least, (np.atleast_1d, np.atleast_2d, np.atleast_3d))


@rule("numpy.broadcast_to")
def broadcast_to(array: Variable, shape: Any) -> Variable:
    return F.broadcast_to(array, shape)


@rule("numpy.broadcast_arrays")
def broadcast_arrays(*args: Variable) -> tuple[Variable, ...]:
    shape = np.broadcast_shapes(*[x.shape for x in args])
    return tuple(F.broadcast_to(x, shape) for x in args)


@rule("numpy.copy")
def copy(a: Variable) -> Variable:
    return core.Copy()(a)


@rule("numpy.transpose")
def transpose(a: Variable, axes: Any = None) -> Variable:
    return F.transpose(a, axes)


@rule("numpy.swapaxes")
def swapaxes(a: Variable, axis1: int, axis2: int) -> Variable:
    return F.swapaxes(a, axis1, axis2)


@rule("numpy.matrix_transpose", "numpy.linalg.matrix_transpose")
def matrix_transpose(x: Variable, /) -> Variable:
    return F.swapaxes(x, -2, -1)


# If axis i has length i, then the shape after a rearrangement is the permutation of the axes.


@rule("numpy.moveaxis")
def moveaxis(a: Variable, source: Any, destination: Any) -> Variable:
    return F.transpose(a, np.moveaxis(placeholder(range(a.ndim)), source, destination).shape)


@rule("numpy.rollaxis")
def rollaxis(a: Variable, axis: int, start: int = 0) -> Variable:
    return F.transpose(a, np.rollaxis(placeholder(range(a.ndim)), axis, start).shape)


@rule("numpy.flip")
def flip(m: Variable, axis: Axis = None) -> Variable:
    axes = shapes.reduced_axes(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if i in axes else 1) for i in range(m.ndim))]


@rule("numpy.flipud")
def flipud(m: Variable) -> Variable:
    return flip(m, 0)


@rule("numpy.fliplr")
def fliplr(m: Variable) -> Variable:
    return flip(m, 1)


@rule("numpy.rot90")
def rot90(m: Variable, k: int = 1, axes: Any = (0, 1)) -> Variable:
    first, second = normalize_axis_tuple(axes, m.ndim)
    m = flip(m, [(), (second,), (first, second), (first,)][k % 4])
    return F.swapaxes(m, first, second) if k % 2 else m


@rule("numpy.roll")
def roll(a: Variable, shift: Any, axis: Any = None) -> Variable:
    if axis is None:
        return F.reshape(roll(a.reshape(-1), shift, 0), a.shape)
    for steps, one in np.broadcast(shift, axis):
        i = normalize_axis_index(one, a.ndim)
        cut = -int(steps) % max(a.shape[i], 1)
        a = F.concat(F.split(a, [cut], i)[::-1], i) if cut else along(a, i, slice(None))
    return a
