"""Symbolic arrays on which the `forward` of an elementwise operation emits ONNX nodes.

So such an operation needs no rule of its own, and its dtypes promote as NumPy's do.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from dezero.export import errors
from dezero.export.errors import ExportError
from dezero.export.graph import Graph, Value
from dezero.export.sizes import Varying

_OPERATORS = {
    **{
        name: name.title()
        for name in ["exp", "log", "sqrt", "sin", "cos", "tan", "tanh", "sinh", "cosh", "sign"]
    },
    **{
        name: name.title()
        for name in ["add", "floor", "ceil", "reciprocal", "equal", "less", "greater"]
    },
    **{f"arc{name}": f"A{name}" for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]},
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "power": "Pow",
    "negative": "Neg",
    "absolute": "Abs",
    "maximum": "Max",
    "minimum": "Min",
    "rint": "Round",
    "less_equal": "LessOrEqual",
    "greater_equal": "GreaterOrEqual",
    "isnan": "IsNaN",
}
_ON_BOOLEANS = {
    **dict.fromkeys(["logical_not", "invert"], "Not"),
    **dict.fromkeys(["logical_and", "bitwise_and", "multiply", "minimum"], "And"),
    **dict.fromkeys(["logical_or", "bitwise_or", "add", "maximum"], "Or"),
    **dict.fromkeys(["logical_xor", "bitwise_xor", "not_equal"], "Xor"),
    "equal": "Equal",
}


def _log1p(x: Any) -> Any:
    """The factor undoes the rounding error of 1 + x, which would ruin a small x."""
    u = 1 + x
    return np.where((u == 1) | (u == math.inf), x, np.log(u) * (x / (u - 1)))


def _arctan2(y: Any, x: Any) -> Any:
    angle = np.where((x == 0) & (y == 0), 0, np.arctan(y / x))
    return np.where(x < 0, np.where(y < 0, angle - math.pi, angle + math.pi), angle)


def _remainder(a: Any, b: Any) -> Any:
    """With the sign of b, which ONNX's Mod gives only for integers."""
    r = Symbol(a.graph, a.graph.op("Mod", a.value, b.value, fmod=int(a.dtype.kind == "f")))
    return np.where((r != 0) & ((r < 0) != (b < 0)), r + b, r)


def _floor_divide(a: Any, b: Any) -> Any:
    quotient: Any = Symbol(a.graph, a.graph.op("Div", (a - a % b).value, b.value))
    return np.rint(quotient) if a.dtype.kind == "f" else quotient


def _hypot(a: Any, b: Any) -> Any:
    large, small = np.maximum(abs(a), abs(b)), np.minimum(abs(a), abs(b))
    return np.where(small == 0, large, large * np.sqrt(1 + np.square(small / large)))


def _logaddexp(a: Any, b: Any) -> Any:
    return np.maximum(a, b) + np.log1p(np.exp(-abs(np.where(a == b, 0, a - b))))


_FORMULAS: dict[str, Callable[..., Any]] = {
    "not_equal": lambda a, b: ~(a == b),
    "isinf": lambda x: abs(x) == math.inf,
    "isfinite": lambda x: abs(x) < math.inf,
    "square": lambda x: x * x,
    "trunc": lambda x: np.where(x < 0, np.ceil(x), np.floor(x)),
    "cbrt": lambda x: np.sign(x) * abs(x) ** (1 / 3),
    "exp2": lambda x: 2**x,
    "log2": lambda x: np.log(x) / math.log(2),
    "log10": lambda x: np.log(x) / math.log(10),
    "expm1": lambda x: np.tanh(x / 2) * (np.exp(x) + 1),  # exp(x) - 1 would cancel near 0
    "fmax": lambda a, b: np.where(np.isnan(a) | (b > a), b, a),
    "fmin": lambda a, b: np.where(np.isnan(a) | (b < a), b, a),
    "remainder": _remainder,
    "floor_divide": _floor_divide,
    "log1p": _log1p,
    "arctan2": _arctan2,
    "hypot": _hypot,
    "logaddexp": _logaddexp,
}


class Symbol(NDArrayOperatorsMixin):
    """A tensor of a graph that NumPy's ufuncs accept."""

    size = 1  # a forward may compare sizes, but only to choose the faster of two equal formulas

    def __init__(self, graph: Graph, value: Value) -> None:
        self.graph, self.value, self.dtype = graph, value, value.dtype
        self.itemsize = self.dtype.itemsize

    def astype(self, dtype: Any, copy: bool = True) -> "Symbol":
        return Symbol(self.graph, self.graph.cast(self.value, dtype))

    def copy(self, order: str = "C") -> "Symbol":
        return self

    @property
    def real(self) -> "Symbol":
        return self

    def __getattr__(self, name: str) -> Any:  # Python calls this for missing attributes only
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        raise NotImplementedError(name)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *xs: Any, **options: Any) -> Any:
        name = ufunc.__name__
        *dtypes, result = ufunc.resolve_dtypes((*map(_kind, xs), None))
        if name.startswith("logical"):
            dtypes = [np.dtype(bool)] * len(xs)
        # Runtimes lack most operators for small integers. Narrowing the result wraps as NumPy does.
        if any(map(_is_small_integer, dtypes)):
            wide = [Symbol(self.graph, self._operand(x, np.int64)) for x in xs]
            return ufunc(*wide).astype(result)
        values = [self._operand(x, dtype) for x, dtype in zip(xs, dtypes)]
        if dtypes[0].kind in "iu" and name in ("floor", "ceil", "trunc"):
            return self
        operators = _ON_BOOLEANS if dtypes[0].kind == "b" else _OPERATORS
        if dtypes[0].kind != "f" and name in ("isnan", "isinf", "isfinite"):
            return ufunc(Symbol(self.graph, values[0]).astype(np.float32))
        if name in operators:
            return Symbol(self.graph, self.graph.op(operators[name], *values, dtype=result))
        if name in _FORMULAS:
            return _FORMULAS[name](*[Symbol(self.graph, x) for x in values])
        raise ExportError(errors.NO_OPERATOR.format(f"The function {name} on {dtypes[0]}"))

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function is np.zeros_like and options == {"shape": ()}:
            return Symbol(self.graph, self._operand(0, self.dtype))
        if function is np.around and self.dtype.kind == "f":
            return np.rint(self * 10.0 ** args[1]) / 10.0 ** args[1]
        if function is not np.where:
            raise NotImplementedError(function.__name__)
        kinds = [kind(0) if isinstance(kind, type) else kind for kind in map(_kind, args[1:])]
        dtype = np.result_type(*kinds)
        wide = np.int64 if _is_small_integer(dtype) else dtype
        values = map(self._operand, args, (bool, wide, wide))
        return Symbol(self.graph, self.graph.where(*values)).astype(dtype)

    def _operand(self, x: Any, dtype: Any) -> Value:
        if isinstance(x, Symbol):
            return self.graph.cast(x.value, dtype)
        return self.graph.number(x, dtype)


def _is_small_integer(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "iu" and dtype.itemsize < 8


def _kind(x: Any) -> Any:
    """The dtype of an operand, or the type of a Python number, which takes its partner's dtype."""
    x = x.values[0] if isinstance(x, Varying) else x
    return type(x) if type(x) in (int, float, complex) else np.dtype(getattr(x, "dtype", type(x)))
