"""Ufuncs of NumPy and SciPy, and other elementwise functions."""

import math
from collections.abc import Callable
from typing import Any

from dezero import core, functions as F
from dezero.backend import Array, xp
from dezero.core import Broadcasting, Function, Grads, Mask, NonDifferentiable, Variable
from dezero.core.complex_parts import conj, imag, is_complex, real
from dezero.core.real_only import real_only, require_real
from dezero.functions import exponential, selection, special, trigonometric
from dezero.functions.elementwise import Expm1, as_floating
from dezero.numpy_rules.registry import rule
from dezero.tracing.partials import Alias

_LOG_2 = math.log(2)


def _unary(name: str, operation: Callable[[Variable], Variable]) -> None:
    @rule(name)
    def call(x: Variable, /) -> Variable:
        return operation(x)


def _binary(name: str, operation: Callable[[Any, Any], Variable]) -> None:
    @rule(name)
    def call(x0: Variable, x1: Variable, /) -> Variable:
        return operation(x0, x1)

    @rule(f"{name}.outer")
    def outer(x0: Variable, x1: Variable, /) -> Variable:
        return operation(x0.reshape(*x0.shape, *[1] * x1.ndim) if x0.ndim else x0, x1)


def _call_of(kind: Callable[..., Function], *settings: Any) -> Callable[..., Variable]:
    """A function that makes a new node at each call."""
    return lambda *xs: kind(*settings)(*xs)


class Remainder(Broadcasting, traceable=True, kind="elementwise"):
    """x0 - x1 * floor(x0 / x1)."""

    @real_only
    def forward(self, x0: Array, x1: Array) -> Any:
        return xp.remainder(x0, x1)

    def backward(self, gy: Variable) -> Grads:
        return gy, -gy * Mask("floor_divide")(*self.inputs) if self.needs[1] else None


class Fmax(selection.Maximum, traceable=True, kind="elementwise"):
    @real_only
    def forward(self, x0: Array, x1: Array) -> Any:
        return xp.fmax(x0, x1)


class Fmin(selection.Maximum, traceable=True, kind="elementwise"):
    @real_only
    def forward(self, x0: Array, x1: Array) -> Any:
        return xp.fmin(x0, x1)


class Round(NonDifferentiable, traceable=True, kind="elementwise"):
    def __init__(self, decimals: int) -> None:
        self.decimals = decimals

    def forward(self, x: Array) -> Any:
        return xp.around(x, self.decimals)


@rule("numpy.round", "numpy.around")
def round(a: Variable, decimals: int = 0) -> Variable:
    return Round(int(decimals))(a)


def _real_only(name: str, operation: Callable[..., Variable]) -> Callable[..., Variable]:
    def call(*xs: Variable) -> Variable:
        require_real(f"np.{name}", *xs)
        return operation(*xs)

    return call


def _sign(z: Variable) -> Variable:
    """z / |z|, which is constant for real numbers, but not for complex ones."""
    if not is_complex(z):
        return Mask("sign")(z)
    return selection.divide_no_nan(z, abs(z))


@rule("numpy.real")
def real_part(val: Variable) -> Variable:
    return real(val) if is_complex(val) else Alias()(val)


@rule("numpy.imag")
def imaginary_part(val: Variable) -> Variable:
    return imag(val)


@rule("numpy.angle")
def angle(z: Variable, deg: bool = False) -> Variable:
    radians = trigonometric.Arctan2()(imag(z), real(z))
    return radians * (180 / math.pi) if deg else radians


@rule("numpy.sinc")
def sinc(x: Variable) -> Variable:
    return trigonometric.Sinc(0)(math.pi * x)


_UNARY: dict[str, Callable[..., Variable]] = {
    "negative": F.neg,
    "positive": _call_of(core.Copy),
    "absolute": F.abs,
    "fabs": _real_only("fabs", lambda x: abs(as_floating(x))),
    "sign": _sign,
    "conjugate": lambda z: conj(z) if is_complex(z) else core.Copy()(z),
    "square": lambda x: x**2,
    "reciprocal": lambda x: 1 / x if x.dtype.kind in "fc" else Mask("reciprocal")(x),
    "sqrt": F.sqrt,
    "cbrt": _call_of(exponential.Cbrt),
    "exp": F.exp,
    "exp2": _call_of(exponential.Exp2),
    "expm1": _call_of(Expm1),
    "log": F.log,
    "log1p": _call_of(exponential.Log1p),
    "log2": _call_of(exponential.Log2),
    "log10": _call_of(exponential.Log10),
    "sin": F.sin,
    "cos": F.cos,
    "tan": _call_of(trigonometric.Tan),
    "arcsin": _call_of(trigonometric.Arcsin),
    "arccos": _call_of(trigonometric.Arccos),
    "arctan": _call_of(trigonometric.Arctan),
    "sinh": _call_of(trigonometric.Sinh),
    "cosh": _call_of(trigonometric.Cosh),
    "tanh": F.tanh,
    "arcsinh": _call_of(trigonometric.Arcsinh),
    "arccosh": _call_of(trigonometric.Arccosh),
    "arctanh": _call_of(trigonometric.Arctanh),
}
for _name in ("deg2rad", "radians"):
    _UNARY[_name] = _real_only(_name, lambda x: x * (math.pi / 180))
for _name in ("rad2deg", "degrees"):
    _UNARY[_name] = _real_only(_name, lambda x: x * (180 / math.pi))
for _name in ("floor", "ceil", "trunc"):
    _UNARY[_name] = _real_only(_name, _call_of(Mask, _name))
for _name in ("rint", "isnan", "isinf", "isfinite", "logical_not", "invert"):
    _UNARY[_name] = _call_of(Mask, _name)

_BINARY: dict[str, Callable[..., Variable]] = {
    "add": F.add,
    "subtract": F.sub,
    "multiply": F.mul,
    "divide": F.div,
    "power": F.pow,
    "remainder": _call_of(Remainder),
    "floor_divide": _real_only("floor_divide", _call_of(Mask, "floor_divide")),
    "maximum": F.maximum,
    "minimum": F.minimum,
    "fmax": _call_of(Fmax),
    "fmin": _call_of(Fmin),
    "hypot": _call_of(trigonometric.Hypot),
    "arctan2": _call_of(trigonometric.Arctan2),
    "logaddexp": _call_of(exponential.LogAddExp),
    "logaddexp2": lambda a, b: exponential.LogAddExp()(a * _LOG_2, b * _LOG_2) / _LOG_2,
}
for _name in ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal"):
    _BINARY[_name] = _call_of(Mask, _name)
for _name in ("and", "or", "xor"):
    _BINARY |= {
        f"{kind}_{_name}": _call_of(Mask, f"{kind}_{_name}") for kind in ("logical", "bitwise")
    }

_SCIPY_UNARY: dict[str, Callable[..., Variable]] = {
    "erf": _call_of(special.Erf),
    "erfc": _call_of(special.Erfc),
    "erfinv": _call_of(special.Erfinv),
    "ndtr": lambda x: 0.5 * special.Erfc()(x * -math.sqrt(0.5)),
    "log_ndtr": _call_of(special.LogNdtr),
    "gamma": _call_of(special.Gamma),
    "gammaln": _call_of(special.LogGamma),
    "psi": _call_of(special.Polygamma, 0),  # also called digamma
    "expit": F.sigmoid,
    "logit": _call_of(special.Logit),
}
_SCIPY_BINARY = {"betaln": _call_of(special.LogBeta), "xlogy": _call_of(special.XLogY)}

for _module, _of_one, _of_two in [
    ("numpy", _UNARY, _BINARY),
    ("scipy.special", _SCIPY_UNARY, _SCIPY_BINARY),
]:
    for _name, _operation in _of_one.items():
        _unary(f"{_module}.{_name}", _operation)
    for _name, _operation in _of_two.items():
        _binary(f"{_module}.{_name}", _operation)
