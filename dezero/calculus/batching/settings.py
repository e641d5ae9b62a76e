"""Find out whether a user's `forward` stores values, which then belong to one example."""

import copy
from typing import Any

from dezero import pytree
from dezero.backend import is_array
from dezero.core import Function, Variable
from dezero.tracing.effects import stored_values


class Settings:
    """The attributes of a Function before its first call."""

    def __init__(self, f: Function) -> None:
        self._unused, self._originals = copy.copy(f), f.__getstate__()
        self._contents = _copied(self._originals)

    def filled(self) -> list[str]:
        """The lists, dicts and arrays that a call has changed in place."""
        return [k for k, x in self._contents.items() if not _is_same(x, self._originals[k])]

    def were_set(self, f: Function, xs: list[Variable]) -> bool:
        """Whether f, which has these inputs and outputs, has assigned a value to an attribute."""
        return bool(stored_values(f, self._originals, xs))

    def new_function(self, filled: list[str]) -> Function:
        """The Function as it was, with its own copies of the `filled` attributes."""
        f = copy.copy(self._unused)
        vars(f).update({name: _copied(self._contents[name]) for name in filled})
        return f


def _copied(x: Any) -> Any:
    if isinstance(x, pytree.CONTAINERS):
        return copy.copy(pytree.with_children(x, [_copied(child) for _, child in pytree.items(x)]))
    return x.copy() if is_array(x) else x


def _is_same(a: Any, b: Any) -> bool:
    if isinstance(a, pytree.CONTAINERS):
        return pytree.is_same_node(a, b) and all(_is_same(x, b[k]) for k, x in pytree.items(a))
    return bool(a.tobytes() == b.tobytes()) if is_array(a) and is_array(b) else a is b
