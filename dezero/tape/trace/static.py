"""A Function's settings as a value, so that calls can be compared."""

from functools import partial
from types import BuiltinMethodType, FunctionType, MethodType
from typing import Any

import numpy as np

from dezero.backend import is_array
from dezero.backend.shapes import Index
from dezero.core import Function, Variable

_PLAIN = (bool, int, str, bytes, type(None), type(Ellipsis), range, type, np.dtype)


class HoldsArray(Exception):
    pass


class Same:
    """Equal to another only if it holds the very same object."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return type(other) is Same and other.value is self.value

    def __hash__(self) -> int:
        return id(self.value)


def frozen(value: Any, depth: int = 8) -> Any:
    """A hashable value that is equal for settings that act alike. Arrays are no settings."""
    if isinstance(value, Variable) or is_array(value):
        raise HoldsArray
    if isinstance(value, Same):
        return value
    if isinstance(value, _PLAIN):
        return type(value), value
    if isinstance(value, float | complex | np.generic):
        return type(value), repr(value)  # which tells 0.0 from -0.0, and finds NaN equal to NaN
    parts = _parts(value) if depth else None
    return Same(value) if parts is None else (type(value), *[frozen(p, depth - 1) for p in parts])


def _parts(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return value
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, slice):
        return value.start, value.stop, value.step
    if isinstance(value, Function):
        return value.__getstate__().items()
    if isinstance(value, MethodType | BuiltinMethodType):  # made anew at each use, as is a lambda
        return value.__qualname__, value.__self__
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, FunctionType):
        return (
            value.__code__,
            value.__defaults__,
            [c.cell_contents for c in value.__closure__ or ()],
        )
    if isinstance(value, Index) or getattr(type(value), "__dataclass_fields__", None):
        return getattr(value, "__dict__", {"": Same(value)}).items()
    return None
