"""Find what a step can read besides its arguments: its closure, its globals, and what they hold.

The search follows the user's own functions and classes, the attributes that their code names, and
all of the attributes of dezero's layers and optimizers.
"""

import functools
import random
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from dezero import frames
from dezero.backend import ArrayProxy
from dezero.core import Function, Variable
from dezero.core.extend import ARRAY_FIELD, NODE_FIELDS
from dezero.tape.errors import is_users
from dezero.tape.guards.bytecode import mentions
from dezero.tracing.effects import State

MISSING = object()
_MOST_ITEMS = 4096  # a longer container is data, and only its length is watched
_PLAIN = (int, float, complex, str, bytes, type(None), np.generic, np.dtype)
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


class Place(NamedTuple):
    """An attribute or an item of some object."""

    owner: Any
    key: Any
    is_item: bool
    label: str  # how the user would write it
    carries: bool = False  # whether it is meant to hold a new Variable after each step

    @property
    def identity(self) -> tuple[int, Any]:
        return id(self.owner), self.key

    def get(self) -> Any:
        try:
            return self.owner[self.key] if self.is_item else getattr(self.owner, self.key)
        except (AttributeError, LookupError, ValueError):  # the last is for an empty closure cell
            return MISSING

    def set(self, value: Any) -> None:
        if self.is_item:
            self.owner[self.key] = value
        else:
            setattr(self.owner, self.key, value)


class Reach:
    """All that can be reached from some labelled roots, as it is now.

    The search goes past no place for which `stop(place, value)` holds, and into no container for
    which `skip(container, label)` does. Functions in `users_file` count as the user's.
    """

    def __init__(
        self,
        roots: Iterable[tuple[str, Any]],
        users_file: str,
        stop: Callable[[Place, Any], bool] = lambda place, value: False,
        skip: Callable[[Any, str], bool] = lambda container, label: False,
    ) -> None:
        self.values: dict[tuple[int, Any], tuple[Place, Any]] = {}
        self.sizes: dict[int, tuple[Any, int, str]] = {}
        self.arrays: list[tuple[Any, str]] = []
        self.variables: list[Variable] = []
        self.generators: list[Any] = [np.random, random]
        self._users_file, self._stop, self._skip = users_file, stop, skip
        self._names: set[str] = set()  # of attributes, in all the code found so far
        self._by_name: list[tuple[Any, str]] = []  # objects of which only those are followed
        self._methods: list[tuple[str, FunctionType]] = []  # and likewise of classes
        self._dotted: set[tuple[str | None, str]] = set()  # see Mentions.attributes
        self._seen: dict[int, Any] = {}
        self._classes: set[type] = set()
        self._pending = deque(roots)
        while self._pending:
            while self._pending:
                self._visit(*self._pending.popleft())
            for owner, label in self._by_name:  # again, since more code may have been found
                for name in _attribute_names(owner):
                    if name in self._names:
                        self._watch(Place(owner, name, False, f"{label}.{name}"))
            self._pending += [(n, f) for n, f in self._methods if n in self._names]
            self._methods = [(n, f) for n, f in self._methods if n not in self._names]

    def could_read(self, owner: Any, names: Iterable[str]) -> bool:
        """Whether the user's code might read one of these attributes of `owner`."""
        aliases = {None, *(p.label.split(".")[-1] for p, x in self.values.values() if x is owner)}
        kind: type = type(owner)
        if not _is_ours(kind):
            aliases.add("self")
        return any((alias, name) in self._dotted for alias in aliases for name in names)

    def random_state(self) -> list[Any]:
        return [_state(generator) for generator in self.generators]

    def _watch(self, place: Place, follow: bool = True) -> None:
        if place.identity not in self.values:
            value = place.get()
            self.values[place.identity] = place, value
            if not self._stop(place, value) and follow:
                self._pending.append((place.label, value))

    def _visit(self, label: str, x: Any) -> None:
        if isinstance(x, _PLAIN) or id(x) in self._seen or isinstance(x, ArrayProxy):
            return
        self._seen[id(x)] = x
        if isinstance(x, np.ndarray):
            self.arrays.append((x, label))
        elif isinstance(x, Variable):
            self.variables.append(x)
            self._watch(Place(x, ARRAY_FIELD, False, f"{label}.data"), follow=False)
            self._watch(Place(x, "requires_grad", False, f"{label}.requires_grad"), follow=False)
            self._watch(Place(x, "grad", False, f"{label}.grad", carries=True), follow=False)
        elif isinstance(x, _GENERATORS):
            self.generators += [] if isinstance(x, random.SystemRandom) else [x]
        elif isinstance(x, list | tuple | dict | set | deque):
            self._container(label, x)
        elif isinstance(x, FunctionType):
            self._function(x)
        elif isinstance(x, type):  # the step may make an instance
            self._class(x)
            self._pending += [(label, vars(base).get("__init__")) for base in x.__mro__]
        elif isinstance(x, ModuleType):
            if is_users(getattr(x, "__file__", None) or "<frozen"):
                self._by_name.append((x, label))
        elif parts := _wrapped(x):
            self._pending += [("self" if label == "the step" else label, part) for part in parts]
        else:
            self._instance(label, x)

    def _container(self, label: str, x: Any) -> None:
        if hasattr(x, "__dict__"):  # a subclass
            self._instance(label, x)
        if isinstance(x, tuple):
            self._pending += [(f"{label}[{i}]", item) for i, item in enumerate(x[:_MOST_ITEMS])]
        elif not self._skip(x, label):
            self.sizes[id(x)] = x, len(x), label
            if len(x) <= _MOST_ITEMS and not isinstance(x, set):
                for key in list(x) if isinstance(x, dict) else range(len(x)):
                    shown = repr(key) if isinstance(key, _PLAIN) else "..."
                    self._watch(Place(x, key, True, f"{label}[{shown}]"))

    def _is_users(self, code: CodeType) -> bool:
        return code.co_filename == self._users_file or is_users(code.co_filename)

    def _function(self, f: FunctionType) -> None:
        for name, cell in zip(f.__code__.co_freevars, f.__closure__ or ()):
            if name != "__class__":  # which is only there for super()
                self._watch(Place(cell, "cell_contents", False, name))
        self._pending.append((f"a default of {f.__name__}", (f.__defaults__, f.__kwdefaults__)))
        if self._is_users(f.__code__):
            found = mentions(f.__code__)
            self._dotted |= found.attributes
            self._names |= found.strings | {name for _, name in found.attributes}
            self._by_name += [(f, f.__name__)] if vars(f) else []
            for name in found.global_names:
                if name in f.__globals__:
                    self._watch(Place(f.__globals__, name, True, name))
                else:
                    self._pending.append((name, sys.modules.get(name)))

    def _class(self, kind: type) -> None:
        """Follow the methods that Python or dezero call by themselves, and later the named ones."""
        if kind in self._classes:
            return
        self._classes.add(kind)
        ours = {name for base in kind.__mro__ if _is_ours(base) for name in vars(base)}
        for base in kind.__mro__:
            members = [(name, _wrapped(member) or [member]) for name, member in vars(base).items()]
            methods = [(name, f) for name, fs in members for f in fs if isinstance(f, FunctionType)]
            users = [(name, f) for name, f in methods if self._is_users(f.__code__)]
            for name, f in users:
                # A Function's forward runs on every replay, and so is never stale.
                if name != "__init__" and not (name == "forward" and issubclass(kind, Function)):
                    is_called = name in ours or name.startswith("__")
                    (self._pending if is_called else self._methods).append((name, f))
            if users or (not methods and base is not object):
                self._by_name.append((base, base.__name__))

    def _instance(self, label: str, x: Any) -> None:
        self._class(type(x))
        is_data = hasattr(x, "__len__") and not hasattr(x, "params")  # a loader moves on
        if is_data or not (any(map(_is_ours, type(x).__mro__)) and hasattr(x, "__dict__")):
            self._by_name.append((x, label))
            return
        self.sizes[id(vars(x))] = vars(x), len(vars(x)), f"the attributes of {label}"
        states = [n for base in type(x).__mro__ for n, v in vars(base).items() if type(v) is State]
        for name in [*states, *vars(x)]:
            if name not in (NODE_FIELDS if isinstance(x, Function) else ("inputs", "outputs")):
                self._watch(Place(x, name, False, f"{label}.{name}", carries=name in states))


@functools.lru_cache(maxsize=1024)
def _is_ours(kind: type) -> bool:
    """Whether a class has a method from dezero's source, whose reads we do not search for."""
    methods = (f for member in vars(kind).values() for f in _wrapped(member) or [member])
    return any(
        isinstance(f, FunctionType) and f.__code__.co_filename.startswith(frames.PACKAGE)
        for f in methods
    )


class Wrapper:
    """A callable that reads only what its `__wrapped__` function reads, such as a Tape."""

    __wrapped__: Callable[..., Any]


def _wrapped(x: Any) -> list[Any]:
    """What a method, a partial function, a property or a tape would call."""
    if isinstance(x, MethodType):
        return [x.__self__, x.__func__]
    if isinstance(x, functools.partial):
        return [x.func, x.args, x.keywords]
    if isinstance(x, property):
        return [x.fget]
    if isinstance(x, staticmethod | classmethod | Wrapper):
        return [x.__wrapped__]
    return []


def _attribute_names(x: Any) -> Iterator[str]:
    """The attributes that hold data. Reading one of them runs no code."""
    if isinstance(x, type):
        yield from (n for n, v in list(vars(x).items()) if not hasattr(type(v), "__get__"))
        return
    yield from (name for name in list(getattr(x, "__dict__", ())) if isinstance(name, str))
    for base in type(x).__mro__:
        slots = vars(base).get("__slots__", ())
        yield from [slots] if isinstance(slots, str) else slots
        yield from _attribute_names(base)  # which an assignment to x would hide


def _state(generator: Any) -> Any:
    if generator is random or isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.Generator):
        return _comparable(generator.bit_generator.state)
    return _comparable(generator.get_state(legacy=False))


def _comparable(state: Any) -> Any:
    if isinstance(state, dict):
        return list(map(_comparable, state.values()))
    return state.tobytes() if isinstance(state, np.ndarray) else state
