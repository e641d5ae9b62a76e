"""How NumPy's functions and pickle treat a Variable. NumPy must never cut a graph silently."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dezero import frames, pytree
from dezero.backend import is_array
from dezero.core import checks, equality, ops
from dezero.core.config import Config
from dezero.core.variable import Variable, serials

# The ufuncs behind operators, with the method for a Variable on the left and on the right.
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
_REMEDY = "or write v.data or np.asarray(v) to leave the graph on purpose"


def ufunc(v: Variable, function: np.ufunc, method: str, inputs: Any, options: Any) -> Any:
    """`__array_ufunc__`: operators keep the graph, and other ufuncs raise if it is needed."""
    name = function.__name__
    if "out" in options:
        raise TypeError(
            f"np.{name} cannot mix a Variable with an array that is changed in place. Write "
            f"a = a + v rather than a += v, {_REMEDY}."
        )
    if method == "__call__" and not options:
        if name in _OPERATORS:
            side = int(inputs[0] is not v)
            return getattr(v, _OPERATORS[name][side])(inputs[1 - side])
        if name in ("equal", "not_equal"):  # elementwise for two Variables too
            other = inputs[inputs[0] is v]
            mask = None if isinstance(other, Variable) else equality.compare(name, v, other)
            if mask is NotImplemented:  # such as an array of strings
                return name == "not_equal"
            return ops.Mask(name)(*inputs) if mask is None else mask
    result, cuts_graph = _on_arrays(getattr(function, method), inputs, options)
    if cuts_graph:
        raise TypeError(_advice(name if method == "__call__" else f"{name}.{method}"))
    return result


def function(func: Any, args: Sequence[Any], options: dict[str, Any]) -> Any:
    """`__array_function__`. It only warns, because plotting libraries call such functions."""
    result, cuts_graph = _on_arrays(func, args, options)
    if cuts_graph and not func.__name__.endswith("_like"):
        frames.warn(_advice(func.__name__))
    return result


def _advice(name: str) -> str:
    return (
        f"np.{name} gives an array, through which no gradient flows back to the Variable. Use "
        f"its counterpart in dezero.functions (F.sin for np.sin, and so on), {_REMEDY}."
    )


def _on_arrays(func: Any, args: Sequence[Any], options: dict[str, Any]) -> tuple[Any, bool]:
    """`func` on the Variables' data, and whether its result should have had a gradient."""
    differentiable = []

    def unwrap(x: Any) -> Any:
        if isinstance(x, Variable):
            differentiable.append(x.requires_grad and not x._missing_graph)
            return x.data
        # NumPy looks inside any sequence, such as a deque.
        is_sequence = isinstance(x, Sequence) and not isinstance(x, str)
        return pytree.map(unwrap, list(x)) if is_sequence else x

    result = func(*pytree.map(unwrap, args), **pytree.map(unwrap, options))
    ys = [y for y in pytree.leaves(result) if is_array(y) or isinstance(y, np.generic)]
    has_floats = any(y.dtype.kind in "fc" for y in ys)
    return result, has_floats and any(differentiable) and Config.enable_backprop


def unpickle(x: Variable, state: dict[str, Any]) -> None:
    """Fill in a Variable's fields. Pickles of the first release have other private fields."""
    fields = vars(x)
    fields.update(state, _serial=next(serials))
    if "_wants_grad" in fields:
        x.requires_grad, x._pending_gpu = fields.pop("_wants_grad"), fields.pop("_for_gpu", False)
        is_gradient, advice = fields.pop("_first_order"), fields.pop("_advice", None)
        reason = checks.NO_CREATE_GRAPH if is_gradient else checks.NO_GRAD
        if advice:
            reason = checks.MissingGraph(advice, advice if is_gradient else None)
        x._missing_graph = reason if fields.pop("_untracked") else None
