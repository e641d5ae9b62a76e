"""`==` and `!=`: elementwise with a number or an array, and identity between two Variables."""

import operator
from collections.abc import Callable
from functools import partialmethod
from typing import Any

import numpy as np

from dezero import frames, pytree
from dezero.backend import is_array
from dezero.core import ops
from dezero.core.variable import Variable

NOT_A_MASK = (
    "Between two Variables, == and != compare identity, so the result is one True or False and not "
    "an elementwise mask. For a mask, write np.equal(a, b) or np.not_equal(a, b). For the "
    "identity, write `a is b`."
)
_NUMBERS = (int, float, complex, np.number, np.bool_)


class IdentityResult:
    """The result of comparing two Variables. It serves `if`, `in` and `list.index`.

    A plain bool would broadcast silently when it is mistaken for a mask. This one raises an error
    as an input of an operation, and warns in other arithmetic.
    """

    def __init__(self, value: bool) -> None:
        self.value = value

    def __bool__(self) -> bool:
        return self.value

    def __eq__(self, other: object) -> bool:
        return other == self.value

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return repr(self.value)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"There is no attribute {name!r}. {NOT_A_MASK}")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._warned(np.array, dtype)

    def _warned(self, function: Callable[..., Any], *others: Any) -> Any:
        if pytree.leaves(others, Variable):
            raise TypeError(NOT_A_MASK)
        frames.warn(NOT_A_MASK)
        return function(self.value, *others)

    __int__, __float__ = partialmethod(_warned, int), partialmethod(_warned, float)
    __add__ = __radd__ = partialmethod(_warned, operator.add)
    __mul__ = __rmul__ = partialmethod(_warned, operator.mul)
    __and__ = __rand__ = partialmethod(_warned, operator.and_)
    __or__ = __ror__ = partialmethod(_warned, operator.or_)
    __xor__ = __rxor__ = partialmethod(_warned, operator.xor)
    __lt__, __gt__ = partialmethod(_warned, operator.lt), partialmethod(_warned, operator.gt)
    __sub__ = partialmethod(_warned, operator.sub)
    __rsub__ = partialmethod(_warned, lambda a, b: b - a)
    __invert__ = partialmethod(_warned, operator.not_)


def compare(name: str, x: Variable, other: Any) -> Any:
    """`x == other` for the name "equal", and `x != other` for "not_equal"."""
    if isinstance(other, Variable):
        return IdentityResult((x is other) == (name == "equal"))
    parts = pytree.leaves(other) if isinstance(other, list | tuple) else [other]
    if x._data is None or not (parts and all(map(_is_numeric, parts))):
        return NotImplemented  # so Python compares identity, as with None or a string
    return ops.Mask(name)(x, other)


def _is_numeric(x: Any) -> bool:
    return isinstance(x, (*_NUMBERS, range)) or (is_array(x) and x.dtype.kind in "biufc")
