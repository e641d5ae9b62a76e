"""Wrappers of NumPy's functions that return a Variable whenever they are given one."""

import functools
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any

import numpy as np

from dezero import pytree
from dezero.backend import is_array
from dezero.core import Variable, constant
from dezero.core.rules import RULES, NoRule, full_name
from dezero.functions import concat
from dezero.numpy_rules.registry import as_operand
from dezero.numpy_rules.shapes import atleast_1d

_UFUNC_METHODS = ("outer", "reduce", "accumulate", "reduceat")


def forward_to(module: ModuleType, namespace: dict[str, Any]) -> tuple[Any, Any, list[str]]:
    """`__getattr__`, `__dir__` and `__all__` for a module that has all the names of `module`."""

    def attribute(name: str) -> Any:
        value = getattr(module, name)
        if callable(value) and not isinstance(value, type) and not name.startswith("_"):
            value = namespace[name] = Wrapper(value)  # from now on, Python finds it directly
        return value

    return attribute, lambda: dir(module), list(module.__all__)


class Wrapper:
    """A function or a ufunc, with the same attributes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self.__wrapped__ = function

    def __call__(self, *args: Any, **options: Any) -> Any:
        function = self.__wrapped__
        if not pytree.leaves((args, options), Variable):
            return function(*args, **options)
        name = full_name(function)
        if name in RULES:
            with suppress(NoRule):
                return RULES[name](*args, **options)
        options = {key: _visible(x) for key, x in options.items()}
        result = function(*map(_visible, args), **options)  # which warns if it cuts the graph
        return pytree.map(lambda y: constant(y) if _is_numeric(y) else y, result)

    def __getattr__(self, name: str) -> Any:
        value = getattr(vars(self).get("__wrapped__"), name)
        return Wrapper(value) if name in _UFUNC_METHODS else value

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


def _visible(x: Any) -> Any:
    """A list of Variables as one Variable, since most of NumPy does not look inside lists."""
    found = pytree.leaves(x, Variable) if isinstance(x, list | tuple) else []
    # A tuple of integers is a shape, axes or an index, and must stay a tuple.
    if any(isinstance(x, list) or v.dtype.kind in "fc" for v in found):
        with suppress(ValueError):  # the items differ in shape, so it is a list of arguments
            return as_operand(x)
    return x


def _is_numeric(y: Any) -> bool:
    return (is_array(y) or isinstance(y, np.generic)) and y.dtype.kind in "biufc"


class Joiner:
    """`np.r_` or `np.c_`."""

    def __init__(self, original: Any, by_columns: bool) -> None:
        self._original, self._by_columns = original, by_columns

    def __getitem__(self, key: Any) -> Any:
        if not pytree.leaves(key, Variable):
            return self._original[key]
        parts = key if isinstance(key, tuple) else (key,)
        if isinstance(parts[0], str):
            raise TypeError(
                f"np.r_ and np.c_ do not take the option {parts[0]!r} together with Variables. Use "
                "np.concatenate or np.stack."
            )
        xs = [atleast_1d(as_operand(np.r_[x] if type(x) is slice else x, parts)) for x in parts]
        if self._by_columns:
            return concat([x[:, None] if x.ndim == 1 else x for x in xs], -1)
        return concat(xs)
