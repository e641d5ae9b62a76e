"""The gradients that an update uses: which count, and their shapes and dtypes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from dezero.backend import Array, devices
from dezero.core import Variable, checks, constant, extend, ops
from dezero.core.complex_parts import is_complex
from dezero.functions.elementwise import AsType
from dezero.functions.transfer import to_device_of


def update_dtype(dtype: Any) -> np.dtype[Any]:
    """The dtype of an update's arithmetic and state. In float16, 1e-8 is 0 and 256**2 is inf."""
    return np.promote_types(dtype, np.float32)


def real_arrays(arrays: Iterable[Array]) -> list[Array]:
    """The arrays, with each complex one replaced by its real part and its imaginary part."""
    return [part for x in arrays for part in ((x.real, x.imag) if is_complex(x) else (x,))]


def with_gradients(params: Iterable[Variable], after_hook: bool = False) -> list[Any]:
    """The parameters that have a gradient and are not frozen.

    Each gradient becomes a Variable of its parameter's shape. The user may have assigned an array
    or a number, and a hook anything that broadcasts.
    """
    found: list[Any] = [p for p in params if p.grad is not None and p.requires_grad]
    for param in found:
        if not isinstance(param.grad, Variable):
            param.grad = Variable(param.grad)
        shape = param.grad.shape
        if not shape or shape != param.shape:
            _broadcast_gradient(param, after_hook)
    return found


def _broadcast_gradient(param: Any, after_hook: bool) -> None:
    g = param.grad
    if g.shape == param.shape and extend.is_on_gpu(g) == extend.is_on_gpu(param):
        return
    fits = g.ndim <= param.ndim and all(
        size in (1, full) for size, full in zip(g.shape[::-1], param.shape[::-1])
    )
    if not (g.shape == param.shape or (fits and after_hook) or _is_assigned_number(g)):
        raise ValueError(
            f"The parameter {_name(param)} has shape {param.shape}, but its gradient has shape "
            f"{g.shape}. Clear the gradient when you replace a parameter's data. To set a "
            "gradient, assign a number or an array of the parameter's shape to `param.grad`."
        )
    g = constant(g) if g.ndim else to_device_of(constant(g), param)
    # The cast makes a copy, which a later hook may change in place.
    param.grad = AsType(update_dtype(param.dtype))(ops.broadcast_to(g, param.shape))


def _is_assigned_number(g: Variable) -> bool:
    """Whether g is a number, and not the stale gradient of a parameter that used to be one."""
    from_backward = g.creator or extend.missing_graph(g)
    # `p.grad.data = 0.` looks the same as a result of backward, but zero is right in any shape.
    return not g.ndim and not (from_backward and extend.array_of(g).item())


def check_updatable(param: Any, optimizer: Any) -> None:
    data, gradient = extend.array_of(param), extend.array_of(param.grad)
    if data.dtype.kind != "f":
        _check_complex(param, optimizer)
    elif gradient.dtype.kind == "c":
        raise TypeError(
            f"The parameter {_name(param)} is real, but its gradient is {gradient.dtype}. Assign "
            "only the real part to `param.grad`, or create the parameter from complex numbers."
        )
    if type(gradient) is not type(data) and devices.on_gpu(gradient) != devices.on_gpu(data):
        raise TypeError(
            f"The parameter {_name(param)} and its gradient are on different devices. "
            f"{checks.MOVING}"
        )


def has_own_rule(optimizer: Any) -> bool:
    """Whether `update_one` is the user's. A subclass of a built-in optimizer may replace it."""
    return not str(getattr(optimizer.update_one, "__module__", "")).startswith("dezero.optimizers.")


def _check_complex(param: Variable, optimizer: Any) -> None:
    """Raise unless a parameter that is not real is complex, and the optimizer can update it."""
    if not is_complex(param):
        raise TypeError(
            f"The parameter {_name(param)} is {param.dtype}, which cannot take small steps. "
            "Create it from floats: Parameter(2.0), not Parameter(2)."
        )
    if has_own_rule(optimizer):
        raise TypeError(
            f"The parameter {_name(param)} is complex, and {type(optimizer).__name__} has its own "
            "update_one. A rule for real numbers would move the imaginary part in the wrong "
            "direction. Use a built-in optimizer, or keep the two parts in two real Parameters."
        )
    if not all(map(is_complex, optimizer._state.get(param, {}).values())):
        raise TypeError(
            f"The parameter {_name(param)} is complex, but the optimizer's state for it is real. "
            "Create a new optimizer after you make a parameter complex."
        )


def _name(param: Variable) -> str:
    return param.name or "without a name"
