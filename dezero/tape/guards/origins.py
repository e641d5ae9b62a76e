"""Whose code a function or a class is. That decides whether the guards read its bytecode."""

import functools
import sys
from types import FunctionType, ModuleType
from typing import Any, Literal

from dezero import frames
from dezero.tape.guards.references import namespace, wrapped

Origin = Literal["user", "package", "dezero", "library"]
_MAX_MODULES = 8  # of a package whose code is read, such as the user's own helpers
_origins: dict[str, Origin] = {}  # by file
# Python calls these to get a value out of an object.
_ACCESSORS = {"__getattr__", "__getitem__", "__call__", "__iter__", "__get__", "__bool__"}
_ACCESSORS |= {"__float__", "__int__", "__index__"}


def origin(f: FunctionType) -> Origin:
    """Installed code is the "user"'s if it uses dezero, and else that of some "package".

    A "library" is the standard library or a large package. Reading its code would lead to
    thousands of objects that change all the time.
    """
    file = f.__code__.co_filename
    if file not in _origins:
        _origins[file] = _find_origin(file, f.__globals__)
    return _origins[file]


def _find_origin(file: str, scope: dict[str, Any]) -> Origin:
    if file.startswith(frames.PACKAGE):
        return "dezero"
    if frames.is_user_file(file):
        return "user"
    if not frames.is_installed(file):
        return "library"
    package = str(scope.get("__name__")).partition(".")[0]
    modules = [m for name, m in list(sys.modules.items()) if name.partition(".")[0] == package]
    if any(_is_from_dezero(x) for s in (scope, *map(namespace, modules)) for x in list(s.values())):
        return "user"
    return "package" if len(modules) <= _MAX_MODULES else "library"


def _is_from_dezero(x: Any) -> bool:
    if not issubclass(type(x), ModuleType | FunctionType | type):
        return False
    name = x.__name__ if isinstance(x, ModuleType) else x.__module__
    return str(name).partition(".")[0] == "dezero"


def class_origin(kind: type) -> Origin:
    """The origin of a class's own methods. A class without any may hold the user's settings."""
    members = (f for member in vars(kind).values() for f in wrapped(member) or [member])
    # Generated methods, such as those of a dataclass, say nothing about the class.
    methods = [f for f in members if type(f) is FunctionType]
    origins = {origin(f) for f in methods if f.__code__.co_filename != "<string>"}
    for candidate in ("user", "dezero", "package"):
        if candidate in origins:
            return candidate
    is_immutable = kind.__flags__ & (1 << 8)  # as the types that are written in C are
    # A class of the user's can have a library's methods, as an enum or a named tuple does.
    file = namespace(sys.modules.get(kind.__module__)).get("__file__")
    is_users = not origins or not file or frames.is_user_file(file)
    return "user" if is_users and not is_immutable else "library"


@functools.lru_cache(maxsize=1024)
def is_dezero_object(kind: type) -> bool:
    """Whether a class has or inherits a method of dezero's."""
    members = (member for base in kind.__mro__ for member in vars(base).values())
    return any(type(f) is FunctionType and origin(f) == "dezero" for f in members)


def foreign_methods(kind: type) -> tuple[set[str], bool]:
    """The methods that a class gets from libraries and packages, and whether one is an accessor."""
    bases = [base for base in kind.__mro__ if base not in (object, dict, list, tuple, set)]
    bases = [base for base in bases if class_origin(base) in ("package", "library")]
    names = {n for base in bases for n, x in vars(base).items() if hasattr(type(x), "__get__")}
    return {name for name in names if not name.startswith("__")}, bool(names & _ACCESSORS)
