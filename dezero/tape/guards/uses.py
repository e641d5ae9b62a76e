"""What the user's code could do with each reachable object, judged by the object's aliases."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from dezero.tape.guards.bytecode import ANY, Names

_METADATA = {"__len__", "shape", "ndim", "size", "dtype", "itemsize", "nbytes"}
_VIEWS = {"T", "mT", "reshape", "ravel", "transpose", "swapaxes", "squeeze"}


class Uses:
    """`parameters` are the step's own. Their values are known, unlike those of other locals."""

    def __init__(self, parameters: Collection[str]) -> None:
        self.code = Names()  # of all the code found so far
        self.names: set[str] = set()  # its attributes and strings
        self._parameters = parameters
        self._parts: dict[str | None, set[str]] = defaultdict(set)  # by alias
        self._of_unknown: set[str] = set()  # parts of local variables and expressions
        self._aliases: dict[int, set[str | None]] = defaultdict(set)  # None means any
        self._parents: dict[int, list[Any]] = defaultdict(list)

    def add_code(self, found: Names) -> None:
        self.code.update(found)
        self.names |= found.strings | {part for _, part in found.parts if "[" not in part}
        for alias, part in found.parts:
            self._parts[alias].add(part)
        self._of_unknown |= {p for alias, p in found.of_locals if alias not in self._parameters}

    def add_alias(self, x: Any, alias: str | None, parent: Any = None) -> None:
        self._aliases[id(x)].add(alias)
        if parent is not None:
            self._parents[id(x)].append(parent)

    def could_read(self, x: Any, name: str, seen: set[int] | None = None) -> bool:
        """Whether the code might read this attribute of x."""
        if not self._named_parts(x).isdisjoint((name, ANY)):
            return True
        # A local variable can hold x only if the code has used x as a value.
        return not self._of_unknown.isdisjoint((name, ANY)) and self.is_passed_on(x, seen)

    def could_read_contents(self, x: Any) -> bool:
        """Whether the code might do more with an array or a container than take its size."""
        return not self._named_parts(x) <= _METADATA or self.is_passed_on(x)

    def computes_from(self, array: Any) -> bool:
        """Whether the code calls a method of an array that gives new values, such as `max`."""
        return any("[" not in part for part in self._named_parts(array) - _METADATA - _VIEWS)

    def is_iterated(self, x: Any) -> bool:
        """Whether the code might depend on the order of a dict that it names."""
        return self._is_value(x) or not self._named_parts(x).isdisjoint(("keys", "values", "items"))

    def only_appends(self, x: Any) -> bool:
        """Whether the code does nothing else with a list where it names it."""
        return not self._is_value(x) and self._named_parts(x) <= {"append", "extend"}

    def is_passed_on(self, x: Any, seen: set[int] | None = None) -> bool:
        """Whether x could end up in a local variable, or in an argument of any function."""
        if None in self._aliases[id(x)] or self._is_value(x):
            return True
        seen = (seen or set()) | {id(x)}
        return any(id(p) not in seen and self._gives_all(p, seen) for p in self._parents[id(x)])

    def _gives_all(self, parent: Any, seen: set[int]) -> bool:
        """Whether the code could get any part of a container or an object without naming it."""
        if not hasattr(type(parent), "__iter__"):
            return self.could_read(parent, ANY, seen)
        methods = {part for part in self._named_parts(parent) if "[" not in part} - _METADATA
        has_other_names = len(self._aliases[id(parent)]) > 1  # its items' aliases use only one
        return bool(methods) or has_other_names or self.is_passed_on(parent, seen)

    def _is_value(self, x: Any) -> bool:
        return not self._aliases[id(x)].isdisjoint(self.code.values)

    def _named_parts(self, x: Any) -> set[str]:
        return set().union(*[self._parts[alias] for alias in self._aliases[id(x)] if alias])
