"""Find what a step can read besides its arguments: all that its closure and globals refer to.

The search follows the user's own functions and classes, the attributes that their code names, and
all of the attributes of dezero's layers and optimizers.
"""

import functools
import random
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from dezero import frames, pytree
from dezero.backend import ArrayProxy
from dezero.core import Function, Variable, extend
from dezero.frames import is_user_file
from dezero.tape.guards.bytecode import used_names
from dezero.tracing.effects import state_names

MISSING = object()
_MAX_ITEMS = 4096  # a longer container is treated as data, and only its length is guarded
_SCALARS = (int, float, complex, str, bytes, type(None), np.generic, np.dtype)
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


class Reference(NamedTuple):
    """An attribute or an item of some object."""

    owner: Any
    key: Any
    is_item: bool
    label: str  # how the user would write it
    is_state: bool = False  # whether it is declared as state: a `.grad`, or a layer's State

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


class Snapshot:
    """The objects that are reachable from some labelled roots, and their current values.

    The search does not follow a reference if `stop(reference, value)`, and does not enter a
    container if `skip(container, label)`. Functions in `step_file` count as the user's code.
    """

    def __init__(
        self,
        roots: Sequence[tuple[str, Any]],
        step_file: str,
        stop: Callable[[Reference, Any], bool] = lambda reference, value: False,
        skip: Callable[[Any, str], bool] = lambda container, label: False,
    ) -> None:
        self.roots, self.step_file = roots, step_file
        self.values: dict[tuple[int, Any], tuple[Reference, Any]] = {}  # by identity
        self.sizes: dict[int, tuple[Any, int, str]] = {}  # id -> (container, length, label)
        self.arrays: list[tuple[Any, str]] = []
        self.variables: list[Variable] = []
        self.generators: list[Any] = [np.random, random]
        self._stop, self._skip = stop, skip
        self._names: set[str] = set()  # of attributes, in all the code found so far
        self._by_name: list[tuple[Any, str]] = []  # objects in which only `_names` are followed
        self._methods: list[tuple[str, FunctionType]] = []  # followed once they are in `_names`
        self._attributes: set[tuple[str | None, str]] = set()  # see Names.attributes
        self._seen: dict[int, Any] = {}
        self._classes: set[type] = set()
        self._pending = deque(roots)
        while self._pending:
            while self._pending:
                self._visit(*self._pending.popleft())
            for owner, label in self._by_name:  # again, since more code may have been found
                for name in _attribute_names(owner):
                    if name in self._names:
                        self._add(Reference(owner, name, False, f"{label}.{name}"))
            self._pending += [(n, f) for n, f in self._methods if n in self._names]
            self._methods = [(n, f) for n, f in self._methods if n not in self._names]

    def could_read(self, owner: Any, name: str) -> bool:
        """Whether the user's code might read this attribute of `owner`."""
        aliases = {None, *(r.label.split(".")[-1] for r, x in self.values.values() if x is owner)}
        kind: type = type(owner)
        if not _is_dezero_class(kind):
            aliases.add("self")
        return any((alias, name) in self._attributes for alias in aliases)

    def _add(self, reference: Reference, follow: bool = True) -> None:
        if reference.identity not in self.values:
            value = reference.get()
            self.values[reference.identity] = reference, value
            if not self._stop(reference, value) and follow:
                self._pending.append((reference.label, value))

    def _visit(self, label: str, x: Any) -> None:
        if isinstance(x, _SCALARS) or id(x) in self._seen or isinstance(x, ArrayProxy):
            return
        self._seen[id(x)] = x
        if isinstance(x, np.ndarray):
            self.arrays.append((x, label))
        elif isinstance(x, Variable):
            self.variables.append(x)
            self._add(Reference(x, extend.ARRAY_FIELD, False, f"{label}.data"), follow=False)
            self._add(Reference(x, "requires_grad", False, f"{label}.requires_grad"), follow=False)
            self._add(Reference(x, "grad", False, f"{label}.grad", is_state=True), follow=False)
        elif isinstance(x, _GENERATORS):
            self.generators += [] if isinstance(x, random.SystemRandom) else [x]
        elif isinstance(x, list | tuple | dict | set | deque):
            self._visit_container(label, x)
        elif isinstance(x, FunctionType):
            self._visit_function(x)
        elif isinstance(x, type):  # the step may create an instance
            self._visit_class(x)
            self._pending += [(label, vars(base).get("__init__")) for base in x.__mro__]
        elif isinstance(x, ModuleType):
            if is_user_file(getattr(x, "__file__", None) or "<frozen"):
                self._by_name.append((x, label))
        elif parts := _wrapped(x):
            self._pending += [("self" if label == "the step" else label, part) for part in parts]
        else:
            self._visit_instance(label, x)

    def _visit_container(self, label: str, x: Any) -> None:
        if hasattr(x, "__dict__"):  # a subclass
            self._visit_instance(label, x)
        if isinstance(x, tuple):
            self._pending += [(f"{label}[{i}]", item) for i, item in enumerate(x[:_MAX_ITEMS])]
        elif not self._skip(x, label):
            self.sizes[id(x)] = x, len(x), label
            if len(x) <= _MAX_ITEMS and not isinstance(x, set):
                for key in list(x) if isinstance(x, dict) else range(len(x)):
                    shown = repr(key) if isinstance(key, _SCALARS) else "..."
                    self._add(Reference(x, key, True, f"{label}[{shown}]"))

    def _is_user_code(self, code: CodeType) -> bool:
        return code.co_filename == self.step_file or is_user_file(code.co_filename)

    def _visit_function(self, f: FunctionType) -> None:
        for name, cell in zip(f.__code__.co_freevars, f.__closure__ or ()):
            if name != "__class__":  # which is only there for super()
                self._add(Reference(cell, "cell_contents", False, name))
        self._pending.append((f"a default of {f.__name__}", (f.__defaults__, f.__kwdefaults__)))
        if self._is_user_code(f.__code__):
            found = used_names(f.__code__)
            self._attributes |= found.attributes
            self._names |= found.strings | {name for _, name in found.attributes}
            self._by_name += [(f, f.__name__)] if vars(f) else []
            for name in found.global_names:
                if name in f.__globals__:
                    self._add(Reference(f.__globals__, name, True, name))
                else:
                    self._pending.append((name, sys.modules.get(name)))

    def _visit_class(self, kind: type) -> None:
        """Follow the methods that Python or dezero call, and later those that the code names."""
        if kind in self._classes:
            return
        self._classes.add(kind)
        inherited = {name for base in kind.__mro__ if _is_dezero_class(base) for name in vars(base)}
        for base in kind.__mro__:
            methods = _methods_of(base)
            user_methods = [(name, f) for name, f in methods if self._is_user_code(f.__code__)]
            for name, f in user_methods:
                # A Function's forward runs on every replay, so what it reads needs no guard.
                if name != "__init__" and not (name == "forward" and issubclass(kind, Function)):
                    is_called = name in inherited or name.startswith("__")
                    (self._pending if is_called else self._methods).append((name, f))
            if user_methods or (not methods and base is not object):
                self._by_name.append((base, base.__name__))

    def _visit_instance(self, label: str, x: Any) -> None:
        self._visit_class(type(x))
        # The attributes of a data loader change at every batch, so they cannot all be guarded.
        is_data = hasattr(x, "__len__") and not hasattr(x, "params")
        if is_data or not (any(map(_is_dezero_class, type(x).__mro__)) and hasattr(x, "__dict__")):
            self._by_name.append((x, label))
            return
        self.sizes[id(vars(x))] = vars(x), len(vars(x)), f"the attributes of {label}"
        states = state_names(x)
        ignored = extend.NODE_FIELDS if isinstance(x, Function) else ("inputs", "outputs")
        for name in [*states, *vars(x)]:
            if name not in ignored:
                self._add(Reference(x, name, False, f"{label}.{name}", name in states))


@functools.lru_cache(maxsize=1024)
def _is_dezero_class(kind: type) -> bool:
    """Whether a class has a method of dezero's. The search does not read such bytecode."""
    return any(f.__code__.co_filename.startswith(frames.PACKAGE) for _, f in _methods_of(kind))


def _methods_of(kind: type) -> list[tuple[str, FunctionType]]:
    members = [(name, _wrapped(member) or [member]) for name, member in vars(kind).items()]
    return [(name, f) for name, fs in members for f in fs if isinstance(f, FunctionType)]


def _wrapped(x: Any) -> list[Any]:
    """What a method, a partial function, a property or a tape would call."""
    if isinstance(x, MethodType):
        return [x.__self__, x.__func__]
    if isinstance(x, functools.partial):
        return [x.func, x.args, x.keywords]
    if isinstance(x, property):
        return [x.fget]
    if isinstance(x, staticmethod | classmethod) or hasattr(type(x), "_reads_only_wrapped"):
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


def generator_state(generator: Any) -> Any:
    """The state of a random generator, in a form that can be compared with ==."""
    if generator is random or isinstance(generator, random.Random):
        return generator.getstate()
    is_legacy = not isinstance(generator, np.random.Generator)
    state = generator.get_state(legacy=False) if is_legacy else generator.bit_generator.state
    return pytree.map(np.ndarray.tobytes, state, np.ndarray)
