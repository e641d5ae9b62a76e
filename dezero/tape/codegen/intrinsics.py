"""NumPy's elementwise functions on the CPU, as vector instructions."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from dezero.tape.codegen import elementary
from dezero.tape.codegen.llvm import Value


def _sign(x: Value) -> Value:
    y: Value = (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype)
    return x.differs(x).select(x, y)


def _llvm(name: str) -> Callable[..., Value]:
    return lambda x, *others: x.intrinsic(name, *others)


_SAME_NAME = "tan sinh cosh log log2 log10 log1p expm1 exp2 cbrt"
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
        **{name: partial(elementary.from_c, c_name) for name, c_name in C_NAMES.items()},
        "divide": operator.truediv,
        "reciprocal": lambda x: x.like(1) / x,
        "absolute": _llvm("fabs"),
        "sign": _sign,
        "isnan": lambda x: x.differs(x),
        "isinf": lambda x: x.intrinsic("fabs").equals(math.inf),
        "isfinite": lambda x: x.intrinsic("fabs") < math.inf,
        "exp": elementary.exp,
        "tanh": elementary.tanh,
        **{name: partial(elementary.sin_or_cos, name) for name in ("sin", "cos")},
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
COSTS = {"exp": 12, "tanh": 16, "sin": 20, "cos": 20, "divide": 4, "sqrt": 5}
COSTS |= dict.fromkeys(C_NAMES, 200)
