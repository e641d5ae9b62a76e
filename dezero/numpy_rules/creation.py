"""Functions that make a new array from the values of Variables."""

from typing import Any

import numpy as np

from dezero import functions as F
from dezero.backend import shapes
from dezero.core import Variable
from dezero.functions.elementwise import as_floating
from dezero.functions.transfer import constant_like
from dezero.numpy_rules.axes import shape_along
from dezero.numpy_rules.casting import with_dtype
from dezero.numpy_rules.registry import rule
from dezero.numpy_rules.shapes import broadcast_arrays, moveaxis

# NumPy cannot dispatch these to a Variable, so only `dezero.numpy` uses their rules.
NOT_DISPATCHED = ["array", "asarray", "asanyarray", "ascontiguousarray", "full"]


@rule("numpy.array")
def array(
    object: Variable,
    dtype: Any = None,
    *,
    copy: Any = True,
    order: Any = None,
    subok: bool = False,
    ndmin: int = 0,
) -> Variable:
    """`order` and `subok` change no value. Without them here, NumPy would cut the graph."""
    y = with_dtype(object, dtype)
    if y.ndim < ndmin:
        y = F.reshape(y, (1,) * (ndmin - y.ndim) + y.shape)
    return y.copy() if copy else y


@rule("numpy.asarray", "numpy.asanyarray")
def asarray(a: Variable, dtype: Any = None, order: Any = None, *, copy: Any = None) -> Variable:
    return array(a, dtype, copy=copy)


@rule("numpy.ascontiguousarray")
def ascontiguousarray(a: Variable, dtype: Any = None) -> Variable:
    return array(a, dtype, copy=False, ndmin=1)


@rule("numpy.full")
def full(shape: Any, fill_value: Variable, dtype: Any = None, order: Any = None) -> Variable:
    return F.broadcast_to(with_dtype(fill_value, dtype), shapes.as_shape(shape)).copy()


@rule("numpy.full_like")
def full_like(a: Variable, fill_value: Variable, dtype: Any = None) -> Variable:
    return full(a.shape, fill_value, dtype or a.dtype)


@rule("numpy.linspace")
def linspace(
    start: Variable,
    stop: Variable,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    start, stop = broadcast_arrays(as_floating(start, stop), as_floating(stop, start))
    fractions = np.linspace(0, 1, num, endpoint).reshape(shape_along(start.ndim + 1, 0))
    span, intervals = stop - start, num - 1 if endpoint else num
    y = start + constant_like(span, fractions) * span
    if endpoint and num > 1:  # exactly, despite rounding
        y = F.concat([y[:-1], stop[None]])
    if dtype is not None and np.dtype(dtype).kind in "iu":
        y = y // 1
    y = with_dtype(moveaxis(y, 0, axis), dtype)
    return (y, span / intervals if intervals > 0 else np.nan) if retstep else y


@rule("numpy.meshgrid")
def meshgrid(*xi: Variable, sparse: bool = False, indexing: str = "xy") -> tuple[Variable, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError(f'np.meshgrid: indexing is {indexing!r}. Give "xy" or "ij".')
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    ys = tuple(F.reshape(x, shape_along(len(xi), axis)) for x, axis in zip(xi, axes))
    return ys if sparse else broadcast_arrays(*ys)
