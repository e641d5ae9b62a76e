"""Nested containers, or "pytrees": tuples, lists and dicts, with their subclasses.

Anything else is a leaf. Arguments, results, layer attributes and optimizer state are such trees.
"""

import copy
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

CONTAINERS = (tuple, list, dict)

# A hashable description of a tree. For a container it is (type, keys or None, *children).
Structure: TypeAlias = tuple[Any, ...]


def items(container: Any) -> Iterable[tuple[Any, Any]]:
    """The children of a container, each with its key or index."""
    return container.items() if isinstance(container, dict) else enumerate(container)


def steps(container: Any) -> list[tuple[str, Any]]:
    """The children of a container, each with the code that selects it: `[0]`, `['W']` or `.W`."""
    if is_named_tuple(container):
        return [(f".{field}", child) for field, child in zip(container._fields, container)]
    return [(f"[{key!r}]", child) for key, child in items(container)]


def is_named_tuple(x: Any) -> bool:
    return isinstance(x, tuple) and hasattr(x, "_fields")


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


def with_leaves(tree: Any, new: Iterable[Any], kind: Any = object) -> Any:
    """The inverse of `leaves`: the tree with `new` in the places of its leaves of type `kind`."""
    remaining = iter(new)
    return map(lambda _: next(remaining), tree, kind)


def match(tree: Any, other: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """For each leaf of `tree` but None: its path, the leaf, and what `other` has in its place.

    Dicts are matched by key, and a list matches a tuple. `path` is the name of `other`, and starts
    the message of the ValueError for a mismatch.
    """
    if tree is not None and not isinstance(tree, CONTAINERS):
        yield path, tree, other
    elif not is_same_node(tree, other):
        raise ValueError(f"{path} is {summary(other)}. Give {summary(tree)} there.")
    elif tree is not None:
        for (step, child), (key, _) in zip(steps(tree), items(tree)):
            yield from match(child, other[key], path + step)


def is_same_node(a: Any, b: Any) -> bool:
    """Whether b has the keys of the container a, or is None like a."""
    if isinstance(a, dict):
        return isinstance(b, dict) and a.keys() == b.keys()
    if is_named_tuple(a) and is_named_tuple(b):
        return bool(a._fields == b._fields)
    return b is None if a is None else isinstance(b, list | tuple) and len(a) == len(b)


def summary(x: Any) -> str:
    """The outermost level of x, to follow "is" in a message."""
    if isinstance(x, dict):
        return f"a dict with the keys {list(x)}"
    if is_named_tuple(x):
        return f"a named tuple with the fields {list(x._fields)}"
    if isinstance(x, list | tuple):
        return f"a {type(x).__name__} of length {len(x)}"
    return "None" if x is None else f"of type {type(x).__name__}"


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
    return type(tree) in _STANDARD or is_named_tuple(tree)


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
