"""NumPy's elementwise functions on the CPU, as vector instructions without branches."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from dezero.tape.codegen.llvm import Value


def _clamp(x: Value, low: float, high: float) -> Value:
    """A NaN stays NaN."""
    x = (x > high).select(x.like(high), x)
    return (x < low).select(x.like(low), x)


def _split_exp(x: Value) -> tuple[Value, Value]:
    """An integer n, and q such that exp(x) = 2**n * (1 + q)."""
    info, integer = np.finfo(x.dtype), f"i{x.dtype.itemsize}"
    # Adding 1.5 * 2**mantissa rounds to a whole number, and leaves that in the low bits.
    shift = x.like(1.5 * 2.0**info.nmant)
    shifted = x.multiply_add(1 / math.log(2), shift)
    n, whole = shifted.view(integer) - shift.view(integer), shifted - shift
    # r = x - n * log(2), with log(2) in two parts. The first has few bits, so its product is exact.
    r = whole.multiply_add(2.1219444005469058277e-4, whole.multiply_add(-0.693359375, x))
    # |r| <= log(2) / 2, where this many terms of the series of exp(r) - 1 give full precision.
    terms, square = 7 if info.bits == 32 else 13, r * r
    # Pairs of terms are independent, so the CPU can overlap them, unlike in Horner's rule.
    *pairs, tail = (
        r.multiply_add(1 / math.factorial(k + 1), 1 / math.factorial(k)) for k in range(2, terms, 2)
    )
    for pair in reversed(pairs):
        tail = square.multiply_add(tail, pair)
    return n, square.multiply_add(tail, r)


def _power_of_two(n: Value, dtype: Any) -> Value:
    info = np.finfo(dtype)
    y: Value = (n + (info.maxexp - 1)) << info.nmant
    return y.view(dtype)


def exp(x: Value) -> Any:
    limit = 0.75 * np.finfo(x.dtype).maxexp + 10  # beyond it, the result is infinite or 0
    n, q = _split_exp(_clamp(x, -limit, limit))
    half = n >> 1  # 2**n in two factors, since it may not be a normal float
    first, second = _power_of_two(half, x.dtype), _power_of_two(n - half, x.dtype)
    return q.multiply_add(first, first) * second


def tanh(x: Value) -> Any:
    """e / (e + 2) for e = exp(2 |x|) - 1, which is accurate near 0 too."""
    size = x.intrinsic("fabs")
    size = (size > 20).select(size.like(20), size)
    n, q = _split_exp(size + size)
    power = _power_of_two(n, x.dtype)
    e = q.multiply_add(power, power - 1)
    return (e / (e + 2)).intrinsic("copysign", x)


def _sign(x: Value) -> Value:
    y: Value = (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype)
    return x.differs(x).select(x, y)


def _llvm(name: str) -> Callable[..., Value]:
    return lambda x, *others: x.intrinsic(name, *others)


def _from_c(name: str, *xs: Value) -> Value:
    """A call of the C library for each lane."""
    code, dtype, lanes = xs[0].code, xs[0].dtype, max(x.lanes for x in xs)
    name += "f" * (dtype == np.float32)
    columns = zip(*[x.broadcast(lanes) for x in xs])
    return code.vector([code.call(name, column, dtype) for column in columns])


_SAME_NAME = "sin cos tan sinh cosh log log2 log10 log1p expm1 exp2 cbrt"
C_NAMES = {name: name for name in _SAME_NAME.split()} | {"power": "pow"}
C_NAMES |= {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2")}
C_NAMES |= {f"arc{name}": f"a{name}" for name in ("sinh", "cosh", "tanh")}

_ANY: dict[str, Callable[..., Any]] = {
    "copy": lambda x: x,
    "where": Value.select,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": Value.equals,
    "not_equal": Value.differs,
}
_NUMBERS: dict[str, Callable[..., Any]] = {
    **_ANY,
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
    "square": lambda x: x * x,
    "maximum": Value.maximum,
    "minimum": Value.minimum,
}
# By the kind of dtype that they compute in.
FUNCTIONS: dict[str, dict[str, Callable[..., Any]]] = {
    "f": {
        **_NUMBERS,
        **{name: _llvm(name) for name in ("sqrt", "floor", "ceil", "trunc", "rint", "copysign")},
        **{name: partial(_from_c, c_name) for name, c_name in C_NAMES.items()},
        "divide": operator.truediv,
        "reciprocal": lambda x: x.like(1) / x,
        "absolute": _llvm("fabs"),
        "sign": _sign,
        "isnan": lambda x: x.differs(x),
        "isinf": lambda x: x.intrinsic("fabs").equals(math.inf),
        "isfinite": lambda x: x.intrinsic("fabs") < math.inf,
        "exp": exp,
        "tanh": tanh,
    },
    "i": _NUMBERS,
    "u": _NUMBERS,
    "b": {
        **_ANY,
        **dict.fromkeys(["logical_not", "invert"], lambda x: x.equals(0)),
        **dict.fromkeys(["multiply", "bitwise_and", "logical_and"], operator.and_),
        **dict.fromkeys(["add", "bitwise_or", "logical_or"], operator.or_),
    },
}
# Roughly, the time for one element, where an addition takes 1.
COSTS = {"exp": 12, "tanh": 16, "divide": 4, "sqrt": 5} | dict.fromkeys(C_NAMES, 200)
