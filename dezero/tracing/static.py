"""Hashable keys for static values: a Function's settings, and arguments that are not arrays."""

from functools import partial
from types import BuiltinMethodType, FunctionType, MethodType
from typing import Any

import numpy as np

from dezero.backend import is_array
from dezero.backend.shapes import Index
from dezero.core import Function, Variable
from dezero.tracing.loop import Body

_HASHABLE = (bool, int, str, bytes, type(None), type(Ellipsis), range, type, np.dtype)


class ContainsArray(Exception):
    """A value contains an array or a Variable, so it cannot be static."""


class Identity:
    """A wrapper that compares and hashes its value by identity."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return type(other) is Identity and other.value is self.value

    def __hash__(self) -> int:
        return id(self.value)


def static_key(value: Any, depth: int = 8) -> Any:
    """A hashable key that is equal for values that behave the same."""
    if isinstance(value, Variable) or is_array(value):
        raise ContainsArray
    if isinstance(value, Identity):
        return value
    if isinstance(value, Body):
        return value.key
    if isinstance(value, _HASHABLE):
        return type(value), value
    if isinstance(value, float | complex | np.generic):
        return type(value), repr(value)  # so 0.0 differs from -0.0, and NaN equals NaN
    parts = _parts(value) if depth else None
    if parts is None:
        return Identity(value)
    return type(value), *[static_key(part, depth - 1) for part in parts]


def _parts(value: Any) -> Any:
    """What a composite value is compared by, or None to compare it by identity."""
    if isinstance(value, tuple | list):
        return value
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, slice):
        return value.start, value.stop, value.step
    if isinstance(value, Function):
        return value.__getstate__().items()
    if isinstance(value, MethodType | BuiltinMethodType):  # a new object at each use, like a lambda
        return value.__qualname__, value.__self__
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, FunctionType):
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        return value.__code__, value.__defaults__, value.__kwdefaults__, closure
    if isinstance(value, Index) or getattr(type(value), "__dataclass_fields__", None):
        return getattr(value, "__dict__", {"": Identity(value)}).items()
    return None
