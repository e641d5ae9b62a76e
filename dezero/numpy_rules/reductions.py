"""Sums, products, means and variances, and their running versions."""

import math
from typing import Any

import numpy as np

from dezero import functions as F
from dezero.backend import Array, Axis, shapes, xp
from dezero.backend.accumulation import cast, widened
from dezero.core import Function, NonDifferentiable, Reduction, Variable
from dezero.core.real_only import require_real
from dezero.core.rules import NoRule
from dezero.functions.elementwise import as_floating, promote_integers
from dezero.numpy_rules.axes import along, flat_if_none
from dezero.numpy_rules.casting import with_dtype
from dezero.numpy_rules.registry import rule
from dezero.numpy_rules.shapes import moveaxis


@rule("numpy.sum")
def sum(a: Variable, axis: Axis = None, dtype: Any = None, *, keepdims: bool = False) -> Variable:
    return with_dtype(with_dtype(a, dtype).sum(axis, keepdims), dtype)


@rule("numpy.mean")
def mean(a: Variable, axis: Axis = None, dtype: Any = None, *, keepdims: bool = False) -> Variable:
    a = _for_statistics(a, dtype)
    return _narrowed(a.mean(axis, keepdims), a)


def _for_statistics(a: Variable, dtype: Any) -> Variable:
    if dtype is not None and np.dtype(dtype).kind not in "fc":  # NumPy then rounds at each step
        raise NoRule(f"the dtype {np.dtype(dtype)}")
    return with_dtype(a, dtype)


def _narrowed(y: Variable, a: Variable) -> Variable:
    """Our statistics of float16 are float32. NumPy's are float16."""
    return with_dtype(y, a.dtype) if a.dtype == xp.float16 else y


@rule("numpy.average")
def average(
    a: Variable, axis: Axis = None, weights: Variable | None = None, *, keepdims: bool = False
) -> Variable:
    if weights is None:
        return mean(a, axis, keepdims=keepdims)
    if weights.shape != a.shape:
        axes = shapes.reduced_axes(axis, a.ndim)
        if weights.shape != tuple(a.shape[i] for i in axes):
            raise ValueError(
                f"np.average: the weights have shape {weights.shape}, and the array {a.shape}. "
                "Give weights of that shape, or of the shape of the axes that you name."
            )
        weights = F.reshape(weights, (1,) * (a.ndim - len(axes)) + weights.shape)
        weights = moveaxis(weights, range(-len(axes), 0), axes)
    a = as_floating(a)  # products of small integers would overflow
    weights = with_dtype(weights, xp.promote_types(a.dtype, weights.dtype))
    return (a * weights).sum(axis, keepdims) / weights.sum(axis, keepdims)


@rule("numpy.var")
def var(
    a: Variable,
    axis: Axis = None,
    dtype: Any = None,
    *,
    ddof: int = 0,
    keepdims: bool = False,
    correction: int = 0,
) -> Variable:
    a = _for_statistics(a, dtype)
    return _narrowed(F.var(a, axis, keepdims, ddof or correction), a)


@rule("numpy.std")
def std(
    a: Variable,
    axis: Axis = None,
    dtype: Any = None,
    *,
    ddof: int = 0,
    keepdims: bool = False,
    correction: int = 0,
) -> Variable:
    a = _for_statistics(a, dtype)
    variance = F.var(a, axis, keepdims, ddof or correction)
    positive = variance != 0  # at 0 the root has no derivative; like a norm, we give zeros
    return _narrowed(F.where(positive, F.sqrt(F.where(positive, variance, 1)), 0), a)


@rule("numpy.max", "numpy.amax")
def max(a: Variable, axis: Axis = None, *, keepdims: bool = False) -> Variable:
    return a.max(axis, keepdims)


@rule("numpy.min", "numpy.amin")
def min(a: Variable, axis: Axis = None, *, keepdims: bool = False) -> Variable:
    return a.min(axis, keepdims)


def to_rows(a: Variable, axis: Axis) -> Variable:
    """a with the axes of a reduction merged into one last axis."""
    axes = shapes.reduced_axes(axis, a.ndim)
    moved = moveaxis(a, axes, range(-len(axes), 0))
    kept = moved.shape[: a.ndim - len(axes)]
    return F.reshape(moved, (*kept, math.prod(a.shape[i] for i in axes)))


def with_kept_axes(y: Variable, a: Variable, axis: Axis, keepdims: bool) -> Variable:
    return F.reshape(y, shapes.kept_shape(a.shape, axis)) if keepdims else y


@rule("numpy.prod")
def prod(a: Variable, axis: Axis = None, dtype: Any = None, *, keepdims: bool = False) -> Variable:
    # Multiply neighbours until one is left. With no division, the derivatives are right at zeros.
    x = to_rows(promote_integers(with_dtype(a, dtype)), axis)
    while (n := x.shape[-1]) > 1:
        pairs = x[..., : n - 1 : 2] * x[..., 1::2]
        x = F.concat([pairs, x[..., -1:]], -1) if n % 2 else pairs
    return with_dtype(with_kept_axes(x[..., 0] if n else x.sum(-1) + 1, a, axis, keepdims), dtype)


class Cumsum(Function, traceable=True, kind="linear"):
    """The running sum along an axis, from its start or, if `reverse`, from its end."""

    def __init__(self, axis: int, reverse: bool) -> None:
        self.axis, self.reverse = axis, reverse

    def forward(self, x: Array) -> Any:
        order = (*[slice(None)] * self.axis, slice(None, None, -1 if self.reverse else 1))
        y = xp.cumsum(widened(x, x.shape[self.axis])[order], self.axis)[order]
        return cast(y, x.dtype) if x.dtype.kind in "fc" else y

    def backward(self, gy: Variable) -> Variable:
        return Cumsum(self.axis, not self.reverse)(gy)


@rule("numpy.cumsum")
def cumsum(a: Variable, axis: int | None = None, dtype: Any = None) -> Variable:
    a, axis = flat_if_none(with_dtype(a, dtype), axis)
    return with_dtype(Cumsum(axis, reverse=False)(a), dtype)


@rule("numpy.cumprod")
def cumprod(a: Variable, axis: int | None = None, dtype: Any = None) -> Variable:
    # A parallel prefix product, with no division: each pass doubles the number of factors.
    y, axis = flat_if_none(promote_integers(with_dtype(a, dtype)), axis)
    step = 1
    while step < y.shape[axis]:
        done, rest = F.split(y, [step], axis)
        y, step = F.concat([done, rest * along(y, axis, slice(-step))], axis), 2 * step
    return with_dtype(y, dtype)


@rule("numpy.logaddexp.reduce")
def logsumexp(a: Variable, /, axis: Axis = 0, *, keepdims: bool = False) -> Variable:
    require_real("np.logaddexp", a)
    return F.logsumexp(a, axis, keepdims)


class Query(Reduction, NonDifferentiable, traceable=True):
    """A reduction to indices or truth values, by the name of the array's method."""

    def __init__(self, name: str, axis: Axis, keepdims: bool) -> None:
        super().__init__(axis, keepdims)
        self._operation = name

    def forward(self, x: Array) -> Any:
        return getattr(x, self._operation)(self.axis, keepdims=self.keepdims)


def _register_query(name: str) -> None:
    @rule(f"numpy.{name}")
    def query(a: Variable, axis: Axis = None, *, keepdims: bool = False) -> Variable:
        return Query(name, axis, keepdims)(a)


for _name in ("argmax", "argmin", "any", "all"):
    _register_query(_name)
