"""The places in which objects keep values, and ways to look at them without running their code."""

import functools
import gc
import pickle
import random
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from types import MemberDescriptorType, MethodType
from typing import Any, Literal, NamedTuple

import numpy as np

from dezero import pytree

MISSING = object()
SCALARS = (int, float, complex, str, bytes, np.generic)
SMALL = 1 << 16  # bytes; contents up to this size are cheap to compare before each replay


class Reference(NamedTuple):
    """An attribute or an item of an object, a member of a class, or the result of `key(owner)`."""

    owner: Any
    key: Any
    kind: Literal["attribute", "item", "member", "call"]
    label: str  # how the user would write it
    is_state: bool = False  # whether it is declared as state: a `.grad`, or a layer's State

    @property
    def identity(self) -> tuple[int, Any]:
        return id(self.owner), self.key

    def get(self) -> Any:
        try:
            if self.kind == "attribute":
                return getattr(self.owner, self.key)
            if self.kind == "call":
                return self.key(self.owner)
            return (vars(self.owner) if self.kind == "member" else self.owner)[self.key]
        except Exception:  # a class with its own __getattr__ or __getitem__ may raise anything
            return MISSING

    def set(self, value: Any) -> None:
        if self.kind == "item":
            self.owner[self.key] = value
        else:
            setattr(self.owner, self.key, value)


def is_unchanged(new: Any, old: Any) -> bool:
    if type(new) is type(old) and isinstance(new, tuple) and len(new) == len(old):
        return new is old or all(map(is_unchanged, new, old))
    return new is old or (type(new) is type(old) and isinstance(new, SCALARS) and new == old)


def namespace(x: Any) -> Mapping[str, Any]:
    """`vars(x)`, or else an empty dict. Unlike `hasattr`, this never calls `__getattr__`."""
    try:
        kind: Any = type(x)
        found: Mapping[str, Any] = kind.__getattribute__(x, "__dict__")
    except AttributeError:
        return {}
    return found


@functools.lru_cache(maxsize=1024)
def slots(kind: type) -> frozenset[str]:
    members = (item for base in kind.__mro__ for item in vars(base).items())
    names = (name for name, member in members if isinstance(member, MemberDescriptorType))
    return frozenset(name for name in names if name != "__dict__")


def wrapped(x: Any) -> list[Any]:
    """What a method, a partial function, a property, a proxy or a tape would call or read."""
    if type(x) in weakref.ProxyTypes:
        with suppress(ReferenceError):
            return [x.__repr__.__self__]
        return [None]
    if isinstance(x, MethodType):
        return [x.__self__, x.__func__]
    if isinstance(x, functools.partial | functools.partialmethod):
        return [x.func, x.args, x.keywords]
    if isinstance(x, property):
        return [x.fget]
    if isinstance(x, functools.cached_property):
        return [x.func]
    if isinstance(x, staticmethod | classmethod) or hasattr(type(x), "_reads_only_wrapped"):
        return [x.__wrapped__]
    return []


def hidden_value(x: Any) -> Callable[[Any], Any] | None:
    """A function that shows what x holds outside its attributes, as objects written in C do."""
    if isinstance(x, weakref.ref):
        return weakref.ref.__call__
    if isinstance(x, ContextVar):
        return ContextVar.get
    if hasattr(type(x), "__array__"):  # a data frame, or another library's tensor
        return _pickled
    with suppress(TypeError, ValueError), memoryview(x):
        return _buffer
    return _referents if type(x).__module__ == "builtins" and not namespace(x) else None


def _pickled(x: Any) -> Any:
    return pickle.dumps(x) if np.prod(np.shape(x)) * 8 <= SMALL else MISSING


def _buffer(x: Any) -> Any:
    with memoryview(x) as view:
        return view.tobytes() if view.nbytes <= SMALL else MISSING


def _referents(x: Any) -> tuple[Any, ...]:
    return tuple(gc.get_referents(x))


def is_opaque_iterator(x: Any) -> bool:
    """Whether x is a generator, or an iterator written in C, whose position cannot be seen."""
    advance = getattr(type(x), "__next__", None)
    has_position = type(x).__name__ != "callable_iterator"  # which is iter(function, sentinel)
    return advance is not None and not hasattr(advance, "__code__") and has_position


def generator_state(generator: Any) -> Any:
    """The state of a random generator, in a form that can be compared with ==."""
    if generator is random or isinstance(generator, random.Random):
        return generator.getstate()
    is_legacy = not isinstance(generator, np.random.Generator)
    state = generator.get_state(legacy=False) if is_legacy else generator.bit_generator.state
    return pytree.map(np.ndarray.tobytes, state, np.ndarray)
