"""Find what a step can read besides its arguments: all that its closure and globals refer to.

The search reads the bytecode of the user's functions, and follows the attributes that it names.
Where other code reads an object (a layer, an optimizer, a library's mapping), it follows them all.
What it cannot look into is listed in `opaque`, and the step is then not replayed.
"""

import io
import logging
import random
import sys
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import BuiltinMethodType, FunctionType, ModuleType
from typing import Any

import numpy as np

from dezero import frames
from dezero.backend import ArrayProxy, on_gpu
from dezero.core import Function, Variable, extend
from dezero.tape.guards import origins, references
from dezero.tape.guards.bytecode import ANY, Names, used_names
from dezero.tape.guards.references import MISSING, Reference, namespace
from dezero.tracing.effects import state_names

_MAX_ITEMS = 4096  # a longer container is compared with a copy, and its items are not searched
_MAX_FUNCTIONS = 40  # that are read in each package that does not use dezero
_MAX_OBJECTS = 2000  # of libraries, whose attributes are all followed
_SCALARS = (int, float, complex, str, bytes, type(None), np.generic, np.dtype, range)
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_OUTPUTS = (logging.Logger, logging.LoggerAdapter, io.IOBase)
_METADATA = {"shape", "ndim", "size", "dtype", "itemsize", "nbytes"}
_NOT_IN_A_STEP = {"__init__", "__repr__", "__eq__"}  # those of a dataclass name all its fields
_ADVANCES = {"next", "__next__", "send", "islice", "zip"}


@dataclass
class _Holder:
    """An instance, a class or a module, of which only the attributes that code reads matter."""

    owner: Any
    label: str
    implicit: Collection[str] = ()  # the attributes that Python or dezero read
    foreign: Collection[str] = ()  # methods whose code is not read; if one is called, all matter
    is_library: bool = False  # if so, only `alias.name` counts, and nothing is added later
    all_matter: bool = False
    done: set[str] = field(default_factory=set)


class Snapshot:
    """The objects that are reachable from some labelled roots, and their current values.

    The search does not follow a reference if `stop(reference, value)`, and does not enter a
    container if `skip(container, label)`. Functions in `step_file` count as the user's code.
    `parameters` are the step's own; their values are known, as they are among the roots.
    """

    def __init__(
        self,
        roots: Sequence[tuple[str, Any]],
        step_file: str,
        parameters: Collection[str],
        stop: Callable[[Reference, Any], bool] = lambda reference, value: False,
        skip: Callable[[Any, str], bool] = lambda container, label: False,
    ) -> None:
        self.roots, self.step_file, self.parameters = roots, step_file, parameters
        self.values: dict[tuple[int, Any], tuple[Reference, Any]] = {}  # by identity
        self.sizes: dict[int, tuple[Any, int, str]] = {}  # id -> (container, length, label)
        self.arrays: list[tuple[Any, str]] = []
        self.variables: list[Variable] = []
        self.generators: list[Any] = [np.random, random]
        self.opaque: list[str] = []  # labels
        self._stop, self._skip = stop, skip
        self._code = Names()  # of all the code found so far
        self._names: set[str] = set()  # its attributes and strings
        self._holders: list[_Holder] = []
        self._globals: dict[int, tuple[dict[str, Any], set[str]]] = {}  # with the names used
        self._aliases: dict[int, set[str | None]] = defaultdict(set)  # None means any name
        self._seen: dict[int, Any] = {}
        self._classes: set[type] = set()
        self._whole: list[tuple[Any, str]] = []  # sets and long containers
        self._iterators: list[str] = []
        self._counts: Counter[str] = Counter()
        self._pending: deque[tuple[str, Any, bool]] = deque((*root, False) for root in roots)
        while self._pending:
            while self._pending:
                self._visit(*self._pending.popleft())
            for holder in self._holders:  # again, since more code may have been found
                self._follow(holder)
        if not _ADVANCES.isdisjoint([*self._names, *self._code.global_names]):
            self.opaque += self._iterators

    def could_read(self, owner: Any, name: str) -> bool:
        """Whether the user's code might read this attribute of `owner`."""
        aliases, names = self._aliases[id(owner)], {name, ANY}
        if any(
            (alias, name) in self._code.attributes for alias in aliases - {None} for name in names
        ):
            return True
        # A local variable can hold `owner` only if the code has used it as a value.
        locals_ = {local for local, attribute in self._code.of_locals if attribute in names}
        return self._is_passed_on(owner) and bool(locals_.difference(self.parameters))

    def could_read_contents(self, x: Any) -> bool:
        """Whether the user's code does more with an array or a container than take its size."""
        aliases = self._aliases[id(x)]
        used = {attribute for owner, attribute in self._code.attributes if owner in aliases}
        return self._is_passed_on(x) or not used <= _METADATA

    def _is_passed_on(self, x: Any) -> bool:
        return None in self._aliases[id(x)] or bool(self._aliases[id(x)] & self._code.values)

    def copies(self) -> dict[int, tuple[Any, Any, str]]:
        """Sets and long containers, by id, each with a copy and a label."""
        read = [(x, label) for x, label in self._whole if self.could_read_contents(x)]
        kinds = (list, dict, set, deque)
        return {
            id(x): (x, next(k(x) for k in kinds if isinstance(x, k)), label) for x, label in read
        }

    def absent(self) -> list[tuple[Mapping[str, Any], frozenset[str], str]]:
        """Namespaces, each with the names that would change the step if they appeared in it."""
        found: list[Any] = [(scope, names, "") for scope, names in self._globals.values()]
        for h in self._holders:
            if isinstance(h.owner, Variable):  # there are many, so only the likely names count
                found += [(vars(h.owner), self._code.optional, f"{h.label}.")]
            elif not h.is_library:
                found += [(namespace(h.owner), {*self._names, *h.implicit}, f"{h.label}.")]
        missing = [
            (scope, frozenset(names).difference(scope), label) for scope, names, label in found
        ]
        return [entry for entry in missing if entry[1]]

    def _add(self, reference: Reference, follow: bool = True, is_internal: bool = False) -> Any:
        """Note a reference. It is internal if code that the search does not read can use it."""
        if reference.identity not in self.values:
            value = reference.get()
            self.values[reference.identity] = reference, value
            if not self._stop(reference, value) and follow:
                self._pending.append((reference.label, value, is_internal))
        return self.values[reference.identity][1]

    def _visit(self, label: str, x: Any, is_internal: bool) -> None:
        if issubclass(type(x), (*_SCALARS, ArrayProxy, *_OUTPUTS)) or x is MISSING:
            return
        name = label.rpartition(".")[2]
        self._aliases[id(x)].add(name if name.isidentifier() and not is_internal else None)
        if id(x) in self._seen:
            return
        self._seen[id(x)] = x
        if parts := references.wrapped(x):
            self._pending += [(label, part, False) for part in parts]
        elif isinstance(x, np.ndarray):
            self.arrays.append((x, label))
        elif isinstance(x, Variable):
            self.variables.append(x)
            self._add(Reference(x, extend.ARRAY_FIELD, "attribute", f"{label}.data"), False)
            self._add(Reference(x, "requires_grad", "attribute", f"{label}.requires_grad"), False)
            self._add(Reference(x, "grad", "attribute", f"{label}.grad", is_state=True), False)
            self._holders.append(_Holder(x, label))
        elif isinstance(x, _GENERATORS):
            self.generators += [] if isinstance(x, random.SystemRandom) else [x]
        elif isinstance(x, list | tuple | dict | set | deque):
            self._visit_container(label, x, is_internal)
        elif isinstance(x, FunctionType):
            self._visit_function(x)
        elif isinstance(x, BuiltinMethodType):
            owner = x.__self__
            self._pending += [] if isinstance(owner, ModuleType) else [(label, owner, True)]
        elif isinstance(x, type):  # the step may create an instance
            self._visit_class(x)
            for base in x.__mro__:
                if origins.class_origin(base) in ("user", "package") and "__init__" in vars(base):
                    self._add(Reference(base, "__init__", "member", f"{base.__name__}.__init__"))
        elif isinstance(x, ModuleType):
            file = vars(x).get("__file__") or "<frozen"
            self._holders.append(_Holder(x, label, is_library=self._is_library_module(x, file)))
        elif not (on_gpu(x) or isinstance(x, np.ufunc)):
            self._visit_instance(label, x, is_internal)

    def _is_library_module(self, module: ModuleType, file: str) -> bool:
        is_folder = "__path__" in vars(module) and file == "<frozen"  # it has no __init__.py
        return not (is_folder or file == self.step_file or frames.is_user_file(file))

    def _visit_container(self, label: str, x: Any, is_internal: bool) -> None:
        if type(x) not in (list, tuple, dict, set, deque):
            self._visit_instance(label, x, is_internal)
        if isinstance(x, tuple):
            items = enumerate(x[:_MAX_ITEMS])
            self._pending += [(f"{label}[{i}]", item, is_internal) for i, item in items]
        elif not self._skip(x, label):
            self.sizes[id(x)] = x, len(x), label
            if len(x) > _MAX_ITEMS or isinstance(x, set):
                self._whole.append((x, label))
            if len(x) <= _MAX_ITEMS:
                for key in list(x) if isinstance(x, dict | set) else range(len(x)):
                    item = f"{label}[{repr(key) if isinstance(key, _SCALARS) else '...'}]"
                    self._pending += [] if isinstance(key, Variable) else [(item, key, False)]
                    if not isinstance(x, set):
                        self._add(Reference(x, key, "item", item), is_internal=is_internal)

    def _visit_function(self, f: FunctionType) -> None:
        code = f.__code__
        origin = "user" if code.co_filename == self.step_file else origins.origin(f)
        for name, cell in zip(code.co_freevars, f.__closure__ or ()):
            if name != "__class__":  # which is only there for super()
                self._add(Reference(cell, "cell_contents", "attribute", name))
        if origin == "package":
            self._counts[origins.package_of(f)] += 1
            origin = "user" if self._counts[origins.package_of(f)] <= _MAX_FUNCTIONS else origin
        if origin != "user":
            return
        self._add(Reference(f, "__code__", "attribute", f"the code of {f.__name__}"), False)
        for name in ("__defaults__", "__kwdefaults__"):
            if getattr(f, name):
                self._add(Reference(f, name, "attribute", f"a default of {f.__name__}"))
        is_method = code.co_varnames[:1] == ("self",) and "." in code.co_qualname
        found = used_names(code, code.co_qualname.rpartition(".")[0] if is_method else "self")
        self._code.update(found)
        self._names |= found.strings | {name for _, name in found.attributes}
        if vars(f) or found.optional:
            self._holders.append(_Holder(f, f.__name__))
        names = [*found.global_names, *(found.strings if "globals" in found.global_names else ())]
        self._globals.setdefault(id(f.__globals__), (f.__globals__, set()))[1].update(names)
        for name in names:
            if name in f.__globals__:
                self._add(Reference(f.__globals__, name, "item", name))
            else:  # a built-in name, or a module that the function imports
                for module in (name, name.partition(".")[0]):
                    self._pending.append((module, sys.modules.get(module), False))

    def _visit_class(self, kind: type) -> None:
        """Follow the methods that Python or dezero call, and those that the code names."""
        if kind in self._classes:
            return
        self._classes.add(kind)
        bases = {base: origins.class_origin(base) for base in kind.__mro__}
        implicit = {name for base in bases if bases[base] == "dezero" for name in vars(base)}
        for base, origin in bases.items():
            if origin == "dezero":
                self._holders.append(_Holder(base, base.__name__, ["forward"], is_library=True))
            elif origin != "library":
                own = {n for n, x in vars(base).items() if n.startswith("__") and callable(x)}
                called = {n for n in implicit if not n.startswith("__")} | own | {"__call__"}
                self._holders.append(_Holder(base, base.__name__, called - _NOT_IN_A_STEP))

    def _visit_instance(self, label: str, x: Any, is_internal: bool) -> None:
        kind: type = type(x)
        if references.is_opaque_iterator(x):
            self._iterators.append(label)
            return
        if reader := references.hidden_value(x):
            value = self._add(Reference(x, reader, "call", label), is_internal=True)
            if value is MISSING and not isinstance(x, ContextVar):
                self.opaque.append(label)
            if origins.class_origin(kind) != "user":
                return
        self._visit_class(kind)
        self._aliases[id(x)] |= {base.__qualname__ for base in kind.__mro__}  # `self` in a method
        if origins.class_origin(kind) == "user":
            self._add(Reference(x, type, "call", f"the class of {label}"), False)
        # The attributes of a data loader change at every batch, so they cannot all be guarded.
        is_data = hasattr(kind, "__len__") and not hasattr(kind, "params")
        if is_data or not origins.is_dezero_object(kind):
            methods, has_accessor = origins.foreign_methods(kind)
            all_matter = has_accessor or (is_internal and origins.class_origin(kind) != "user")
            self._holders.append(_Holder(x, label, foreign=methods, all_matter=all_matter))
            return
        attributes, states = namespace(x), state_names(x)
        if attributes is namespace(x):  # it has none if the class has only slots
            self.sizes[id(attributes)] = attributes, len(attributes), f"the attributes of {label}"
        ignored = extend.NODE_FIELDS if isinstance(x, Function) else ("inputs", "outputs")
        for name in [*states, *attributes, *references.slots(kind)]:
            if name not in ignored:
                self._add(Reference(x, name, "attribute", f"{label}.{name}", name in states))

    def _follow(self, h: _Holder) -> None:
        """Add the attributes of a holder that the code found so far can read."""
        x, is_class = h.owner, isinstance(h.owner, type)
        kind: type = type(x)
        present = [*namespace(x), *(() if is_class else references.slots(kind))]
        names = [name for name in present if name in self._names or name in h.implicit]
        is_internal = False
        if isinstance(x, Variable):
            pass
        elif h.is_library:
            names = [name for name in names if is_class or self.could_read(x, name)]
        elif h.all_matter or not self._names.isdisjoint(h.foreign) or self.could_read(x, ANY):
            is_scope = isinstance(x, type | ModuleType)
            names += [n for n in present if not (is_scope and n.startswith("__"))]
            is_internal, scope = True, namespace(x)
            if id(scope) not in self.sizes and scope is namespace(x):
                self.sizes[id(scope)] = scope, len(scope), f"the attributes of {h.label}"
                self._counts[""] += 1
            if self._counts[""] > _MAX_OBJECTS:
                self.opaque.append(h.label.partition(".")[0])
                return
        for name in names:
            if name not in h.done and isinstance(name, str):
                h.done.add(name)
                reference = Reference(
                    x, name, "member" if is_class else "attribute", f"{h.label}.{name}"
                )
                # A Function's forward runs on every replay, so what it reads needs no guard.
                is_forward = is_class and name == "forward" and issubclass(x, Function)
                self._add(reference, not is_forward or extend.is_traceable(x), is_internal)
