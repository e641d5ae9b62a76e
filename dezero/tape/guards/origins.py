"""Whose code a function or a class is. That decides whether the guards read its bytecode."""

import functools
from types import FunctionType, ModuleType
from typing import Any, Literal

from dezero import frames
from dezero.tape.guards.references import wrapped

Origin = Literal["user", "package", "dezero", "library"]
_NUMERICAL = ("numpy", "cupy", "cupyx", "scipy")  # their functions keep no settings
# Python calls these to get a value out of an object.
_ACCESSORS = {"__getattr__", "__getitem__", "__call__", "__iter__", "__get__", "__bool__"}
_ACCESSORS |= {"__float__", "__int__", "__index__"}


def package_of(f: FunctionType) -> str:
    return str(f.__globals__.get("__name__")).partition(".")[0]


def origin(f: FunctionType) -> Origin:
    """Installed code is the "user"'s if it uses dezero, and else that of some "package".

    A "library" is the standard library, or a numerical package.
    """
    file = f.__code__.co_filename
    if file.startswith(frames.PACKAGE):
        return "dezero"
    if frames.is_user_file(file):
        return "user"
    if not frames.is_installed(file) or package_of(f) in _NUMERICAL:
        return "library"
    if file not in _is_users:
        _is_users[file] = any(map(_is_from_dezero, list(f.__globals__.values())))
    return "user" if _is_users[file] else "package"


_is_users: dict[str, bool] = {}  # by file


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
    is_borrowed = any(not f.__qualname__.startswith(kind.__qualname__) for f in methods)
    return "library" if is_immutable or (origins and not is_borrowed) else "user"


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
