"""What NumPy's own functions do with a Variable. None may cut a graph quietly."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from dezero.config import Config
from dezero.devices import is_array

# The ufuncs behind `array + variable` and its kin, with the Variable's method on either side.
_OPERATORS = {
    "add": ("__add__", "__radd__"),
    "subtract": ("__sub__", "__rsub__"),
    "multiply": ("__mul__", "__rmul__"),
    "divide": ("__truediv__", "__rtruediv__"),
    "power": ("__pow__", "__rpow__"),
    "matmul": ("__matmul__", "__rmatmul__"),
    "less": ("__lt__", "__gt__"),
    "less_equal": ("__le__", "__ge__"),
    "greater": ("__gt__", "__lt__"),
    "greater_equal": ("__ge__", "__le__"),
}
_WAY_OUT = "or write np.asarray(v) to leave the graph on purpose"


def ufunc(v: Any, function: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """Variable's `__array_ufunc__`: operators keep the graph, and the rest must not need it."""
    name = function.__name__
    if "out" in options:
        raise TypeError(
            f"np.{name} cannot mix a Variable with an array that is changed in place. Write "
            f"a = a + v rather than a += v, {_WAY_OUT}."
        )
    if method == "__call__" and not options:
        if name in _OPERATORS:
            side = int(inputs[0] is not v)
            return getattr(v, _OPERATORS[name][side])(inputs[1 - side])
        if name in ("equal", "not_equal"):  # `==` goes by identity
            return (inputs[0] is inputs[1]) == (name == "equal")
    result, cut = _on_arrays(getattr(function, method), inputs, options)
    if cut:
        raise TypeError(_advice(name if method == "__call__" else f"{name}.{method}"))
    return result


def function(v: Any, func: Any, types: Any, args: Sequence[Any], options: dict[str, Any]) -> Any:
    """Variable's `__array_function__`. It only warns, since plotting libraries come this way."""
    result, cut = _on_arrays(func, args, options)
    if cut and not func.__name__.endswith("_like"):
        warnings.warn(_advice(func.__name__), stacklevel=2)
    return result


def _advice(name: str) -> str:
    return (
        f"np.{name} gives an array, through which no gradient flows back to the Variable. Use "
        f"its counterpart in dezero.functions (F.sin for np.sin, and so on), {_WAY_OUT}."
    )


def _on_arrays(func: Any, args: Sequence[Any], options: dict[str, Any]) -> tuple[Any, bool]:
    """`func` on the Variables' data, and whether its result should have had a gradient."""
    wanted = []

    def bare(x: Any) -> Any:
        if hasattr(x, "_wants_grad"):
            wanted.append(x._wants_grad and not x._untracked)
            return x.data
        if isinstance(x, np.ndarray | str | dict) or not isinstance(x, Sequence):
            return x
        return tuple(map(bare, x)) if isinstance(x, tuple) else list(map(bare, x))

    result = func(*map(bare, args), **{key: bare(x) for key, x in options.items()})
    parts = result if isinstance(result, tuple | list) else [result]
    floats = any((is_array(y) or isinstance(y, np.generic)) and y.dtype.kind in "fc" for y in parts)
    return result, floats and any(wanted) and Config.enable_backprop
