"""Conversions at the edge of the graph: what goes into a Variable, and what users get back."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import asarray, ndarray, number  # `np.name` is a slow lookup, and this code runs often

from dezero import backend, pytree
from dezero.backend import ArrayProxy, on_gpu, to_device, xp
from dezero.backend.masked import check_unmasked
from dezero.core import checks, complex_parts, cuts, equality, ops
from dezero.core.config import Config
from dezero.core.variable import Operand, Variable

if TYPE_CHECKING:
    from dezero.core.function import Function

NUMBERS = (int, float, np.integer, np.floating)
_ALL_NUMBERS = (*NUMBERS, complex, np.complexfloating)
_WITHOUT_DEVICE = (tuple, list, range, np.generic)


def lift(x: Operand | None, partners: Iterable[Any] = ()) -> Variable:
    """`x` as an input of an operation: a Variable as it is, and anything else as a constant.

    A number takes the device and dtype of the other operands, its `partners`, so that `0.5 * x`
    does not widen a float32.
    """
    if isinstance(x, Variable):
        return x
    if not isinstance(x, _ALL_NUMBERS):
        result = new_constant(x)
        if isinstance(x, _WITHOUT_DEVICE) and any(on_gpu(getattr(p, "_data", p)) for p in partners):
            result._data = to_device(result._data, gpu=True)
        if cuts.recent and Config.enable_backprop and not Config._watcher:
            cuts.mark(result, is_operand=True)
        return result
    value: Any = x.item() if isinstance(x, number) else x
    dtype: Any = type(value)
    on_host = True
    for partner in partners:
        if partner is x:
            continue
        array = partner._data if isinstance(partner, Variable) else partner
        if type(array) is not ndarray:
            if not hasattr(array, "dtype") or isinstance(array, number):
                continue
            on_host = on_host and not on_gpu(array)
        if array.dtype.kind in "fc":
            dtype = np.result_type(array.dtype, value) if dtype is complex else array.dtype
            break
        if array.dtype.kind in "iu" and dtype is int:
            limits = np.iinfo(array.dtype)
            dtype = array.dtype if limits.min <= value <= limits.max else int
    data = asarray(value, dtype)
    result = new_constant(data if on_host else to_device(data, gpu=True))
    if cuts.recent and Config.enable_backprop and not Config._watcher:
        cuts.mark(result, is_operand=True)
    return result


def as_variable(obj: Any) -> Variable:
    """`obj` if it is a Variable, or else a new Variable on it, which requires a gradient."""
    return obj if isinstance(obj, Variable) else Variable(obj)


def as_array(x: Any, array_module: Any = np) -> Any:
    """A scalar as a 0-d array; anything else as it is."""
    return array_module.array(x) if np.isscalar(x) else x


def setup_variable() -> None:
    """Do nothing. The book attaches the operators here; ours are ordinary methods."""


def new_constant(data: Any) -> Variable:
    result = Variable(data)
    result.requires_grad = False
    return result


def zeros_like(x: Variable) -> Variable:
    """A constant of zeros, with the shape, dtype and device of x."""
    return new_constant(xp.zeros_like(x._data))


def as_data(data: Any) -> Any:
    """What a Variable holds for `data`: an array of numbers on either device, or None."""
    if type(data) in backend.NUMPY_TYPES:
        return asarray(data)
    if data is None:
        return None
    if isinstance(data, ArrayProxy):
        return data.concrete
    if on_gpu(data):
        return data
    if isinstance(data, equality.IdentityResult):
        raise TypeError(equality.NOT_A_MASK)
    if hasattr(data, "mask") and hasattr(data, "filled"):
        raise TypeError(checks.MASKED_ARRAY)
    if pytree.leaves(data, Variable):
        raise TypeError(checks.NESTED_VARIABLE)
    check_unmasked(data, "A Variable's data")
    try:
        array = xp.asarray(data)
    except ValueError as error:
        raise checks.not_numbers(data) from error
    if array.dtype.kind not in "biufc":
        raise checks.not_numbers(data)
    return array


def outputs(f: Function, ys: Any) -> list[Variable]:
    """What `f.forward` has returned, as a list of new Variables."""
    if ys is None:
        raise TypeError(f"{type(f).__name__}.forward returned None. Return an array, or a tuple.")
    if not isinstance(ys, (tuple, list)):
        return [Variable(ys)]
    if f._num_saved:
        ys, f._saved = ys[: -f._num_saved], [new_constant(y) for y in ys[-f._num_saved :]]
    results = [Variable(y) for y in ys]
    if len(results) > 1 and Config.enable_backprop:
        # An unused output may be freed before `none_to_zeros` needs its shape and dtype.
        f._layouts = [(y._data.shape, y._data.dtype) for y in results]
    return results


def none_to_zeros(f: Function, gys: list[Variable | None]) -> list[Variable]:
    """The gradients of several outputs, with zeros for those that were not used."""
    if f._accepts_none:
        return gys  # type: ignore[return-value]
    return [
        new_constant(backend.zeros(f.inputs[0]._data, *layout)) if gy is None else gy
        for gy, layout in zip(gys, f._layouts)
    ]


def start_gradient(y: Variable, gy: Operand | None) -> Variable:
    """The gradient that a backward pass starts from: `gy`, or else a constant of ones."""
    if gy is None:
        # Integers get int64, since a gradient can be negative or large where y cannot.
        ones = xp.empty_like(y._data, None if y.dtype.kind in "fc" else np.int64)
        ones.fill(1)
        gy = new_constant(ones)
    else:
        gy = _given_gradient(y, lift(gy, [y]))
    Config._seeds = {y: gy}
    return gy


def _given_gradient(y: Variable, gy: Variable) -> Variable:
    checks.check_start_gradient(gy, y)
    if gy.dtype.kind in "bu":  # -gy would wrap around, and booleans would add as "or"
        gy = gy * xp.ones_like(y._data, y.dtype if y.dtype.kind in "fc" else np.int64, shape=())
    return complex_parts.gradient_for(y, gy)


def listed_gradients(
    xs: list[Variable], grads: dict[Variable, Variable], start: Variable
) -> list[Variable]:
    """What `grad` returns: for each x, a gradient that is safe to modify, or else zeros."""
    in_use = {id(start._data)}
    return [owned_copy(grads[x], in_use) if x in grads else zeros_like(x) for x in xs]


def owned_copy(gx: Variable, in_use: set[int]) -> Variable:
    """Return a gradient that is safe to modify, copying it if it is aliased.

    `in_use` holds the ids of the arrays that the user has already, and gains the result's.
    """
    if Config.enable_backprop:
        return ops.Copy()(gx)
    if gx.creator or gx._data.base is not None or id(gx._data) in in_use:
        gx = ops.Copy()(gx)
    in_use.add(id(gx._data))
    # Differentiating it must give an error or a warning, never a silent zero.
    gx.requires_grad, gx._missing_graph = True, checks.NO_CREATE_GRAPH
    return gx
