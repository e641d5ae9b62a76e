"""The book's gradient check, and its comparisons of arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dezero.backend import Array, on_gpu, to_device, to_host
from dezero.backend.masked import check_unmasked
from dezero.core import Variable, grad, using_config
from dezero.core.complex_parts import is_complex

STEP_SIZE = 1e-4


def _array(x: Any) -> Array:
    check_unmasked(x, "An array to compare")
    return to_host(x.data if isinstance(x, Variable) else x)


def _in_double(x: Array) -> Array:
    return x.astype(np.complex128 if is_complex(x) else np.float64)


def array_equal(a: Any, b: Any) -> bool:
    """Whether two Variables, arrays or numbers have the same shape and the same elements."""
    return bool(np.array_equal(_array(a), _array(b)))


def array_allclose(a: Any, b: Any, rtol: float = 1e-4, atol: float = 1e-5) -> bool:
    """Whether |a - b| <= atol + rtol * |b| everywhere, after broadcasting."""
    return bool(np.allclose(_array(a), _array(b), rtol=rtol, atol=atol))


def numerical_grad(f: Callable[..., Any], x: Any, *args: Any, **kwargs: Any) -> Array:
    """The gradient of the sum of `f(x, *args, **kwargs)`, by central differences.

    `f` receives a float64 array. While it runs, an x of floats is perturbed in place too, so `f`
    may ignore its argument and use x directly, as a model uses its weights.

    For complex values it is the gradient that `backward` gives: that of the real part of the sum.
    """
    check_unmasked(x, "numerical_grad's x")
    original = x.data if isinstance(x, Variable) else x
    gpu = on_gpu(original)
    original = to_device(original, gpu)
    perturbed = _in_double(to_host(original))
    in_place = original.dtype.kind in "fc" and (gpu or original.flags.writeable)

    def assign(index: tuple[int, ...], value: Any) -> None:
        perturbed[index] = value
        if in_place:
            original[index] = value

    def output() -> Array:
        y = f(to_device(perturbed, gpu), *args, **kwargs)
        return _array(y).real.astype(np.float64)  # a copy, since y may be a view of x

    gx = np.zeros_like(perturbed)
    for index in np.ndindex(perturbed.shape):
        center = perturbed[index]
        try:
            for step in (STEP_SIZE, STEP_SIZE * 1j) if is_complex(gx) else (STEP_SIZE,):
                assign(index, center + step)
                above = output()
                assign(index, center - step)
                gx[index] += (above - output()).sum() / (2 * step)  # dL/da + dL/db / i
        finally:
            assign(index, center)
    return gx


def gradient_check(
    f: Callable[..., Any], x: Any, *args: Any, rtol: float = 1e-4, atol: float = 1e-5, **kwargs: Any
) -> bool:
    """Whether backpropagation through `f(x, *args, **kwargs)` agrees with `numerical_grad`.

    The check is in float64, prints a message if it fails, and changes neither x nor any `.grad`.
    It sums the output, so a backward that ignores gy passes: `dezero.gradcheck` is stricter.
    """
    if not (isinstance(x, Variable) and x.requires_grad):
        x = Variable(x.data if isinstance(x, Variable) else x)
    original = x.data
    x.data = _in_double(original)

    def f_of_array(perturbed: Array) -> Any:
        x.data = perturbed
        return f(x, *args, **kwargs)

    try:
        with using_config("enable_backprop", True):
            actual = _array(grad(f(x, *args, **kwargs), x)[0])
            expected = numerical_grad(f_of_array, x.data.copy())
    finally:
        x.data = original

    excess = np.abs(actual - expected) - (atol + rtol * np.abs(expected))
    if (excess <= 0).all():
        return True
    worst = tuple(map(int, np.unravel_index(np.argmax(excess), excess.shape)))
    print(
        f"Gradient check FAILED: at index {worst} of shape {actual.shape}, backward gives "
        f"{actual[worst]:.6g} and finite differences give {expected[worst]:.6g}."
    )
    return False
