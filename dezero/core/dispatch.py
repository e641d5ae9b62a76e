"""What happens when one of NumPy's functions is given a Variable.

If a gradient is wanted, the function's rule runs, and gives a Variable. If none is wanted, NumPy
computes on the data, and gives an array. A gradient that is wanted is never lost silently.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dezero import frames, pytree
from dezero.backend import is_array
from dezero.core import equality, ops
from dezero.core.config import Config
from dezero.core.rules import RULES, NoRule, full_name
from dezero.core.variable import Variable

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
_LAYOUT_ONLY = {"shape", "ndim", "size", "result_type", "iscomplexobj", "isrealobj"}
_LAYOUT_ONLY |= {"zeros_like", "ones_like", "empty_like"}
_IN_PLACE = {"at", "copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask"}
# These packages pass a Variable on to NumPy's functions, and cannot work with one as the result.
_PLOTTING = {"matplotlib", "mpl_toolkits", "seaborn", "plotly", "PIL"}
_ARRAYS_ONLY = {"numpy", "scipy", "pandas", "sklearn"}
_REMEDY = "or write v.data or np.asarray(v) to leave the graph on purpose"


def ufunc(v: Variable, function: np.ufunc, method: str, inputs: Any, options: Any) -> Any:
    """`__array_ufunc__`. The ufuncs behind operators give a Variable in every case."""
    name = function.__name__
    if "out" in options:
        raise TypeError(
            f"{_short(full_name(function))} cannot mix a Variable with an array that is changed in "
            f"place. Write a = a + v rather than a += v, {_REMEDY}."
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
    called = function if method == "__call__" else getattr(function, method)
    return _call(called, inputs, options, _raise)


def function(func: Any, args: Sequence[Any], options: dict[str, Any]) -> Any:
    """`__array_function__`. Without a rule it only warns, since the result may just be logged."""
    is_filled = func is np.full_like and not pytree.leaves((args[1:], options), Variable)
    if is_filled or func.__name__ in _LAYOUT_ONLY:  # no value is read, so no Watcher is told
        args, options = pytree.map(lambda x: x._data, (args, options), Variable)
        return func(*args, **options)
    return _call(func, args, options, frames.warn)


def _call(func: Any, args: Any, options: Any, complain: Callable[[str], None]) -> Any:
    variables, watcher = _variables((args, options)), Config._watcher
    wanted = [x for x in variables if x.requires_grad and not x._missing_graph]
    wanted = wanted if Config.enable_backprop else []
    is_followed = watcher and any(map(watcher.follows, variables))
    caller = _calling_package() if wanted else ""
    if not (wanted or is_followed) or caller in _PLOTTING:
        return _on_arrays(func, args, options)
    if not (is_followed or _has_floats(wanted)):  # such as labels in Variable(t)
        result = _on_arrays(func, args, options)
        if not _has_floats(result):
            return result

    name = full_name(func)
    problem = f"dezero cannot differentiate {_short(name)}"
    if caller in _ARRAYS_ONLY and complain is not _raise:
        problem += f" inside {caller}"
    elif name in RULES:
        try:
            result = RULES[name](*args, **options)
            is_kept = is_followed or _has_floats(result)
            return result if is_kept else pytree.map(_as_array, result, Variable)
        except NoRule as argument:
            problem += f" with {argument}"

    is_recorded = is_followed and func.__name__ not in _IN_PLACE
    result = _recorded(func, args, options) if is_recorded else _on_arrays(func, args, options)
    if wanted and _has_floats(result):
        complain(
            f"{problem}, so no gradient flows back to the Variable. Use dezero.functions or what "
            "docs/numpy-functions.md lists, or give it a derivative in a dezero.Function, "
            f"{_REMEDY}."
        )
    elif func.__name__ in _IN_PLACE and not _handles_weights(func, wanted, caller):
        frames.warn(
            f"{_short(name)} changes an array in place, which the graph does not record, so the "
            f"gradient will be wrong. Write x = x.at[index].set(v) or .add(v), or use the full "
            f"and full_like of dezero.numpy, {_REMEDY}."
        )
    return result


def _handles_weights(func: Any, wanted: list[Variable], caller: str) -> bool:
    """Whether a call such as np.copyto(param, values) only sets or saves the values of leaves."""
    return func.__name__ != "at" and caller != "numpy" and not any(x.creator for x in wanted)


def _variables(values: Any) -> list[Variable]:
    found = []
    for x in values.values() if isinstance(values, dict) else values:
        if isinstance(x, Variable):
            found.append(x)
        elif x is not None and (isinstance(x, pytree.CONTAINERS) or _is_sequence(x)):
            found += _variables(x)
    return found


def _is_sequence(x: Any) -> bool:
    """NumPy looks inside any sequence, such as a deque."""
    return isinstance(x, Sequence) and not isinstance(x, str | bytes | range)


def _calling_package() -> str:
    """The package whose code has called NumPy's function."""
    try:
        frame = sys._getframe(4)  # after this, `_call`, `ufunc` or `function`, and the method
    except ValueError:  # the caller is not Python code, as at the start of a thread
        return ""
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _has_floats(tree: Any) -> bool:
    for y in pytree.leaves(tree):
        if (isinstance(y, Variable | np.generic) or is_array(y)) and y.dtype.kind in "fc":
            return True
    return False


def _on_arrays(func: Any, args: Sequence[Any], options: dict[str, Any]) -> Any:
    variables = []

    def unwrap(x: Any) -> Any:
        if isinstance(x, Variable):
            variables.append(x)
            if Config._watcher and not Config._watcher.follows(x):
                return _as_array(ops.constant(x))
            return x.data
        return pytree.map(unwrap, list(x)) if _is_sequence(x) else x

    result = func(*pytree.map(unwrap, args), **pytree.map(unwrap, options))
    # Indices and masks lose no derivative. Of any other use of the data, Watchers must know.
    if Config._watcher and (result is None or _has_floats(result)):
        pytree.map(_as_array, variables)
    return result


class ArrayCall(ops.NonDifferentiable, traceable=True):
    """A function without a rule as a Function call, so that a Watcher such as vmap sees it."""

    _HOLE = object()  # in the arguments, for each input

    def __init__(self, func: Any, arguments: Any) -> None:
        self.func, self.arguments, self._operation = func, arguments, func.__name__

    def forward(self, *arrays: Any) -> Any:
        remaining = iter(arrays)
        args, options = pytree.map(
            lambda x: next(remaining) if x is self._HOLE else x, self.arguments
        )
        return self.func(*args, **options)


def _recorded(func: Any, args: Sequence[Any], options: dict[str, Any]) -> Any:
    inputs = []

    def taken_out(x: Any) -> Any:
        if not (isinstance(x, Variable) or is_array(x)):
            return x
        inputs.append(x)
        return ArrayCall._HOLE

    arguments = pytree.map(taken_out, (args, options))
    result = ArrayCall(func, arguments)(*inputs)
    return tuple(result) if isinstance(result, list) else result


def _as_array(x: Variable) -> Any:
    """x as NumPy would return it. The tape gives a proxy, with which it follows the value."""
    if Config._watcher:
        return Config._watcher.to_array(x)
    return x._data if x.ndim else x._data[()]


def _short(name: str) -> str:
    return name.replace("numpy.", "np.", 1)


def _raise(message: str) -> None:
    raise TypeError(message)
