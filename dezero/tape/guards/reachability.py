"""Find what a step can read besides its arguments: all that its closure and globals refer to.

The search reads the bytecode of the user's functions, and follows the attributes that it names.
Where other code reads an object (a layer, an optimizer, a library's mapping), it follows them all.
What it cannot look into is listed in `opaque`, and the step is then not replayed.
"""

import io
import logging
import random
import re
import sys
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from operator import attrgetter, methodcaller
from types import BuiltinMethodType, FunctionType, MethodWrapperType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from dezero import frames
from dezero.backend import ArrayProxy, on_gpu
from dezero.core import Function, Variable, extend
from dezero.tape.guards import origins, references
from dezero.tape.guards.bytecode import ANY, Names, used_names
from dezero.tape.guards.references import MISSING, Reference, namespace
from dezero.tape.guards.uses import Uses
from dezero.tracing.effects import state_names

_MAX_ITEMS = 4096  # a longer container is compared with a copy, and its items are not searched
_MAX_OBJECTS = 2000  # of libraries, whose attributes are all followed
_SCALARS = (*references.SCALARS, type(None), np.dtype, range)
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_OUTPUTS = (logging.Logger, logging.LoggerAdapter, io.IOBase)
_NUMPY_FUNCTIONS = (np.ufunc, type(np.sum))
_NOT_IN_A_STEP = ("__init__", "__annotate__", "__annotate_func__")


class _Found(NamedTuple):
    label: str
    value: Any
    alias: str | None  # see bytecode.py; None if any code could get the value
    parent: Any = None
    is_internal: bool = False  # whether code that the search does not read holds it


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
    A root's label is its name, if it has one. `parameters` are the names of the step's own.
    With `in_forward`, the search also enters the `forward` of the user's Functions.
    """

    def __init__(
        self,
        roots: Sequence[tuple[str, Any]],
        step_file: str,
        parameters: Collection[str],
        stop: Callable[[Reference, Any], bool] = lambda reference, value: False,
        skip: Callable[[Any, str], bool] = lambda container, label: False,
        in_forward: bool = False,
    ) -> None:
        self.roots, self.step_file, self.parameters = roots, step_file, parameters
        self.values: dict[tuple[int, Any], tuple[Reference, Any]] = {}  # by identity
        self.sizes: dict[int, tuple[Any, int, str]] = {}  # id -> (container, length, label)
        self.arrays: list[tuple[Any, str]] = []
        self.variables: list[Variable] = []
        self.generators: list[Any] = [np.random, random]
        self.opaque: list[str] = []  # labels
        self.uses = Uses(parameters)
        self._stop, self._skip, self._in_forward = stop, skip, in_forward
        self._holders: list[_Holder] = []
        self._globals: dict[int, tuple[dict[str, Any], set[str]]] = {}  # with the names used
        self._seen: dict[int, Any] = {}
        self._classes: set[type] = set()
        self._whole: list[tuple[Any, str]] = []  # sets and long containers
        self._dicts: list[tuple[Any, str]] = []
        self._hiding: list[tuple[Any, str]] = []  # objects with contents outside their attributes
        self._object_count = 0
        self._pending = deque(_Found(n, x, n if n.isidentifier() else None) for n, x in roots)
        while self._pending:
            while self._pending:
                self._visit(*self._pending.popleft())
            # Again and again, since more code may have been found.
            for holder in self._holders:
                self._follow(holder)
            self._hiding = [(x, label) for x, label in self._hiding if not self._reveal(x, label)]
        for x, label in self._dicts:
            if self.uses.is_iterated(x):
                self._add(Reference(x, tuple, "call", f"the order of {label}"), follow=False)

    def copies(self) -> dict[int, tuple[Any, Any, str]]:
        """Sets and long containers, by id, each with a copy and a label."""
        read = [(x, label) for x, label in self._whole if self.uses.could_read_contents(x)]
        kinds = (list, dict, set, deque)
        return {
            id(x): (x, next(k(x) for k in kinds if isinstance(x, k)), label) for x, label in read
        }

    def absent(self) -> list[tuple[Mapping[str, Any], frozenset[str], str]]:
        """Namespaces, each with the names that would change the step if they appeared in it."""
        found: list[Any] = [(scope, names, "") for scope, names in self._globals.values()]
        for h in self._holders:
            if isinstance(h.owner, Variable):  # there are many, so only the likely names count
                code, reads_any = self.uses.code, self.uses.could_read(h.owner, ANY)
                likely = code.optional | code.strings if reads_any else code.optional
                found += [(vars(h.owner), likely, f"{h.label}.")]
            elif not h.is_library:
                found += [(namespace(h.owner), {*self.uses.names, *h.implicit}, f"{h.label}.")]
        missing = [
            (scope, frozenset(names).difference(scope), label) for scope, names, label in found
        ]
        return [entry for entry in missing if entry[1]]

    def _add(
        self,
        reference: Reference,
        alias: str | None = None,
        follow: bool = True,
        is_internal: bool = False,
    ) -> Any:
        if reference.identity not in self.values:
            value = reference.get()
            self.values[reference.identity] = reference, value
            if not self._stop(reference, value) and follow:
                is_variable = alias is None or alias.isidentifier()  # a global, or in a closure
                parent = None if is_variable else reference.owner
                self._pending.append(_Found(reference.label, value, alias, parent, is_internal))
        return self.values[reference.identity][1]

    def _visit(self, label: str, x: Any, alias: str | None, parent: Any, is_internal: bool) -> None:
        kind: type = type(x)
        is_output = issubclass(kind, _OUTPUTS) or str(kind.__module__).startswith("tqdm.")
        if is_output or issubclass(kind, (*_SCALARS, ArrayProxy)) or x is MISSING:
            return
        self.uses.add_alias(x, None if is_internal else alias, parent)
        if id(x) in self._seen:
            return
        self._seen[id(x)] = x
        if parts := references.wrapped(x):
            self._pending += [_Found(label, part, alias, parent) for part in parts]
        elif isinstance(x, np.ndarray):
            self.arrays.append((x, label))
            if x.dtype == object:
                self._pending += [_Found(label, item, None) for item in x.flat[:_MAX_ITEMS]]
        elif isinstance(x, Variable):
            self.variables.append(x)
            self._add(Reference(x, extend.ARRAY_FIELD, "attribute", f"{label}.data"), follow=False)
            self._add(
                Reference(x, "requires_grad", "attribute", f"{label}.requires_grad"), follow=False
            )
            self._add(
                Reference(x, "grad", "attribute", f"{label}.grad", is_state=True), follow=False
            )
            self._holders.append(_Holder(x, label))
        elif isinstance(x, _GENERATORS):
            self.generators += [] if isinstance(x, random.SystemRandom) else [x]
        elif isinstance(x, list | tuple | dict | set | deque):
            self._visit_container(label, x, alias, is_internal)
        elif isinstance(x, FunctionType):
            self._visit_function(x)
        elif isinstance(x, attrgetter | methodcaller):  # it may be applied to any object
            self.uses.add_code(
                Names(of_locals={(None, ANY)}, strings=set(re.findall(r"\w+", repr(x))))
            )
        elif isinstance(x, BuiltinMethodType | MethodWrapperType):
            owner = x.__self__
            is_internal = not references.is_opaque_iterator(owner)  # the step may advance it
            if not isinstance(owner, ModuleType):
                self._pending.append(_Found(label, owner, None, is_internal=is_internal))
        elif isinstance(x, type):  # the step may create an instance
            self._visit_class(x)
            self._visit_class(kind)  # its metaclass
            for base in x.__mro__:
                if origins.class_origin(base) in ("user", "package") and "__init__" in vars(base):
                    self._add(Reference(base, "__init__", "member", f"{base.__name__}.__init__"))
        elif isinstance(x, ModuleType):
            file = vars(x).get("__file__") or "<frozen"
            self._holders.append(_Holder(x, label, is_library=self._is_library_module(x, file)))
        elif not (on_gpu(x) or isinstance(x, _NUMPY_FUNCTIONS)):
            self._visit_instance(label, x, is_internal)

    def _is_library_module(self, module: ModuleType, file: str) -> bool:
        is_folder = "__path__" in vars(module) and file == "<frozen"  # it has no __init__.py
        return not (is_folder or file == self.step_file or frames.is_user_file(file))

    def _visit_container(self, label: str, x: Any, name: str | None, is_internal: bool) -> None:
        if type(x) not in (list, tuple, dict, set, deque):
            self._visit_instance(label, x, is_internal)
        if not isinstance(x, tuple):
            if self._skip(x, label):
                return
            self.sizes[id(x)] = x, len(x), label
            if len(x) > _MAX_ITEMS or isinstance(x, set):
                self._whole.append((x, label))
        if len(x) > _MAX_ITEMS:
            return
        if isinstance(x, dict) and len(x) > 1:
            self._dicts.append((x, label))
        for key in list(x) if isinstance(x, dict | set) else range(len(x)):
            index = f"[{repr(key) if isinstance(key, _SCALARS) else '...'}]"
            alias = f"{name}{index}"
            if not isinstance(key, (*_SCALARS, Variable)):
                self._pending.append(_Found(label + index, key, alias, x))
            if isinstance(x, tuple):
                self._pending.append(_Found(label + index, x[key], alias, x, is_internal))
            elif not isinstance(x, set):
                self._add(Reference(x, key, "item", label + index), alias, is_internal=is_internal)

    def _visit_function(self, f: FunctionType) -> None:
        code = f.__code__
        is_read = code.co_filename == self.step_file or origins.origin(f) in ("user", "package")
        if code.co_qualname.startswith("__create_fn__"):
            return  # a generated method of a dataclass names all its fields: see `_follow`
        for name, cell in zip(code.co_freevars, f.__closure__ or ()):
            if name != "__class__":  # which is only there for super()
                alias = name if is_read else None
                self._add(Reference(cell, "cell_contents", "attribute", name), alias)
        if not is_read:
            return
        self._add(Reference(f, "__code__", "attribute", f"the code of {f.__name__}"), follow=False)
        for name in ("__defaults__", "__kwdefaults__"):
            if getattr(f, name):
                self._add(Reference(f, name, "attribute", f"a default of {f.__name__}"))
        is_method = code.co_varnames[:1] == ("self",) and "." in code.co_qualname
        found = used_names(code, code.co_qualname.rpartition(".")[0] if is_method else "self")
        self.uses.add_code(found)
        if "eval" in found.global_names and "eval" not in f.__globals__:
            self.opaque.append(f"the text that {f.__name__} gives to eval")
        if vars(f) or found.optional:
            self._holders.append(_Holder(f, f.__name__))
        names = [*found.global_names, *(found.strings if "globals" in found.global_names else ())]
        self._globals.setdefault(id(f.__globals__), (f.__globals__, set()))[1].update(names)
        for name in names:
            if name in f.__globals__:
                self._add(Reference(f.__globals__, name, "item", name), name)
            else:  # a built-in name, or a module that the function imports
                for module in (name, name.partition(".")[0]):
                    self._pending.append(_Found(module, sys.modules.get(module), module))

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
                self._holders.append(
                    _Holder(base, base.__name__, called.difference(_NOT_IN_A_STEP))
                )

    def _visit_instance(self, label: str, x: Any, is_internal: bool) -> None:
        kind: type = type(x)
        is_iterator = references.is_opaque_iterator(x)
        if is_iterator and is_internal:
            return  # a part of a library's machinery, such as the generator of a context manager
        is_users = origins.class_origin(kind) == "user"
        if is_iterator or references.hidden_value(x):
            self._hiding.append((x, label))
            if hasattr(kind, "__array__"):
                self._add(Reference(x, np.shape, "call", f"the shape of {label}"), follow=False)
            if not is_users:
                return
        self._visit_class(kind)
        for base in kind.__mro__:
            self.uses.add_alias(x, base.__qualname__)  # `self` in a method
        if is_users:
            self._add(Reference(x, type, "call", f"the class of {label}"), follow=False)
        # The attributes of a data loader change at every batch, so they cannot all be guarded.
        is_data = hasattr(kind, "__len__") and not hasattr(kind, "params")
        if is_data or not origins.is_dezero_object(kind):
            methods, has_accessor = origins.foreign_methods(kind)
            all_matter = has_accessor or (is_internal and not is_users)
            self._holders.append(_Holder(x, label, foreign=methods, all_matter=all_matter))
            return
        attributes, states = namespace(x), state_names(x)
        self._count_attributes(x, label)
        ignored = extend.NODE_FIELDS if isinstance(x, Function) else ("inputs", "outputs")
        for name in [*states, *attributes, *references.slots(kind)]:
            if name not in ignored:
                self._add(
                    Reference(x, name, "attribute", f"{label}.{name}", name in states), f".{name}"
                )

    def _count_attributes(self, x: Any, label: str) -> bool:
        """Note the size of x's own dict, if it has one. Return whether that is new."""
        scope = namespace(x)
        # For a class, or an object with only slots, `namespace` gives a new object each time.
        is_new = id(scope) not in self.sizes and scope is namespace(x)
        if is_new:
            self.sizes[id(scope)] = scope, len(scope), f"the attributes of {label}"
        return is_new

    def _reveal(self, x: Any, label: str) -> bool:
        """Add the hidden contents of x, if the code found so far can read them, and say if so."""
        if not self.uses.could_read_contents(x):
            return False
        reader = None if references.is_opaque_iterator(x) else references.hidden_value(x)
        value = (
            self._add(Reference(x, reader, "call", label), is_internal=True) if reader else MISSING
        )
        if value is MISSING and not isinstance(x, ContextVar):
            self.opaque.append(label)
        return True

    def _matters_whole(self, h: _Holder) -> bool:
        """Whether any attribute of a holder may be read by a name that the search cannot see."""
        if h.all_matter or not self.uses.names.isdisjoint(h.foreign):
            return True
        # A dataclass can be compared, printed or matched as a whole.
        is_dataclass = hasattr(type(h.owner), "__dataclass_fields__")
        return self.uses.could_read(h.owner, ANY) or (
            is_dataclass and self.uses.is_passed_on(h.owner)
        )

    def _follow(self, h: _Holder) -> None:
        """Add the attributes of a holder that the code found so far can read."""
        x, is_class = h.owner, isinstance(h.owner, type)
        kind: type = type(x)
        present = [*namespace(x), *(() if is_class else references.slots(kind))]
        names = [name for name in present if name in self.uses.names or name in h.implicit]
        is_internal = False
        if isinstance(x, Variable):
            pass
        elif h.is_library:
            names = [name for name in names if is_class or self.uses.could_read(x, name)]
        elif self._matters_whole(h):
            is_scope = isinstance(x, type | ModuleType)
            names += [n for n in present if not (is_scope and n.startswith("__"))]
            is_internal = True
            self._object_count += self._count_attributes(x, h.label)
            if self._object_count > _MAX_OBJECTS:
                self.opaque.append(h.label.partition(".")[0])
                return
        for name in names:
            if name not in h.done and isinstance(name, str):
                h.done.add(name)
                reference = Reference(
                    x, name, "member" if is_class else "attribute", f"{h.label}.{name}"
                )
                # A user's forward runs on every replay, so what it reads needs no guard.
                is_forward = is_class and name == "forward" and issubclass(x, Function)
                follow = not is_forward or extend.is_traceable(x) or self._in_forward
                self._add(reference, f".{name}", follow, is_internal)
