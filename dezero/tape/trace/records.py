"""Records: arguments that hold a batch in a dataclass, a namespace or a subclass of dict.

Such an object is usually static, as settings or state are, and is compared by identity. When new
ones of a class keep arriving, they are batches, and the tape takes them apart like dicts.
"""

from argparse import Namespace
from collections import Counter, UserDict, defaultdict
from types import SimpleNamespace
from typing import Any

from dezero import pytree
from dezero.backend import is_array
from dezero.core import Variable
from dezero.tape.guards.references import namespace

_RECORDS = (dict, UserDict, SimpleNamespace, Namespace)
_BATCHES = 3  # different objects of one class


class RecordClasses(set[type]):
    """The classes whose objects one tape takes apart."""

    def __init__(self) -> None:
        self._latest: dict[type, Any] = {}
        self._counts: Counter[type] = Counter()
        self._rejected: set[type] = set()

    def observe(self, static_values: list[Any]) -> None:
        """Note the static arguments of a call that is recorded."""
        for x in filter(_holds_arrays, static_values):
            kind = type(x)
            self._counts[kind] += self._latest.get(kind) is not x
            self._latest[kind] = x
            if self._counts[kind] >= _BATCHES and kind not in self._rejected:
                self.add(kind)

    def reject(self) -> None:
        """Make these classes static for good: the step cannot be replayed with them taken apart."""
        self._rejected |= self
        self.clear()


def _holds_arrays(x: Any) -> bool:
    is_record = isinstance(x, _RECORDS) and not isinstance(x, defaultdict)
    if not (is_record or hasattr(type(x), "__dataclass_fields__")) or hasattr(type(x), "params"):
        return False
    return any(is_array(leaf) or isinstance(leaf, Variable) for leaf in pytree.leaves(fields(x)))


def fields(x: Any) -> list[Any]:
    """A record's attributes, and its items if it is a dict, as plain dicts."""
    return [dict(namespace(x)), dict(x) if isinstance(x, dict) else {}]


def build(kind: Any, attributes: dict[str, Any], items: dict[Any, Any]) -> Any:
    """The inverse of `fields`. It does not call `__init__`."""
    x = kind.__new__(kind)
    if attributes:
        vars(x).update(attributes)
    for key, item in items.items():
        x[key] = item
    return x
