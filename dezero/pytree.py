"""Nested containers, or "pytrees": tuples, lists and dicts, with their subclasses.

Anything else is a leaf. Arguments, results, layer attributes and optimizer state are such trees.
"""

import copy
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

CONTAINERS = (tuple, list, dict)

# A hashable description of a tree. For a container it is (type, keys or None, *children).
Structure: TypeAlias = tuple[Any, ...]


def items(container: Any) -> Iterable[tuple[Any, Any]]:
    """The children of a container, each with its key or index."""
    return container.items() if isinstance(container, dict) else enumerate(container)


def leaves(tree: Any, kind: Any = object, _parents: tuple[int, ...] = ()) -> list[Any]:
    """The leaves of a type, or of a tuple of types, in order. A container may contain itself."""
    if not isinstance(tree, CONTAINERS):
        return [tree] if isinstance(tree, kind) else []
    found = []
    if id(tree) not in _parents:
        for child in tree.values() if isinstance(tree, dict) else tree:
            if isinstance(child, CONTAINERS):
                found += leaves(child, kind, (*_parents, id(tree)))
            elif isinstance(child, kind):
                found.append(child)
    return found


def map(function: Callable[[Any], Any], tree: Any, kind: Any = object) -> Any:
    """The tree with `function` applied to each leaf of type `kind`. The original is not changed."""
    if not isinstance(tree, CONTAINERS):
        return function(tree) if isinstance(tree, kind) else tree
    return with_children(tree, [map(function, child, kind) for _, child in items(tree)])


def with_children(container: Any, children: list[Any]) -> Any:
    """A container of the same type with other children, or the same one if none differs."""
    changed = [(key, new) for (key, old), new in zip(items(container), children) if new is not old]
    if not changed:
        return container
    if isinstance(container, tuple):
        return tuple.__new__(type(container), children)  # which also builds a named tuple
    result = copy.copy(container)  # which keeps what a subclass adds, such as a default factory
    for key, child in changed:
        result[key] = child
    return result


def is_standard(tree: Any) -> bool:
    """Whether this is a container that can be rebuilt from its type and its items alone."""
    return type(tree) in _STANDARD or (isinstance(tree, tuple) and hasattr(tree, "_fields"))


_STANDARD = frozenset([tuple, list, dict, OrderedDict])


def flatten(tree: Any, describe: Callable[[Any], Structure]) -> Structure:
    """The structure of the standard containers in a tree, with `describe(x)` for anything else.

    A description is a tuple that does not start with a type.
    """
    if not is_standard(tree):
        return describe(tree)
    keys, children = (tuple(tree), tree.values()) if isinstance(tree, dict) else (None, tree)
    return type(tree), keys, *[flatten(child, describe) for child in children]


def unflatten(structure: Structure, make: Callable[[Structure], Any]) -> Any:
    """The inverse of `flatten`, with `make(description)` for each leaf."""
    kind = structure[0]
    if not isinstance(kind, type):
        return make(structure)
    keys, children = structure[1], [unflatten(child, make) for child in structure[2:]]
    if keys is not None:
        return kind(zip(keys, children))
    return kind(children) if kind in _STANDARD else kind(*children)
