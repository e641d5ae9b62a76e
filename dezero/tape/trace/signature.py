"""The signature of arguments, results or state: a pytree's structure without its array values.

A signature is hashable, and holds everything else that a replay depends on. Its leaves are:

    "array", shape, dtype, on the GPU           or "scalar" or "float", for a traced number
    "variable", shape, dtype, on the GPU, requires_grad, the index of its first use or None
    "static", the key that is compared, the value
    "record", its class, the structure of its fields
"""

from collections.abc import Container, Iterator
from typing import Any

import numpy as np

from dezero import pytree
from dezero.backend import ArrayProxy, on_gpu
from dezero.core import Parameter, Variable, extend
from dezero.pytree import Structure as Structure
from dezero.tape.guards.references import namespace
from dezero.tape.trace import records
from dezero.tracing.static import ContainsArray, Identity, static_key

NONE: Structure = ("static", None, Identity(None))


class NotCompared(Identity):
    """A value in a structure that comparisons ignore."""

    def __eq__(self, other: object) -> bool:
        return True

    def __hash__(self) -> int:
        return 0


def flatten(
    tree: Any, leaves: list[Any], static: Container[Variable] = (), classes: Container[type] = ()
) -> Structure:
    """The structure of `tree`, whose arrays and Variables are added to `leaves`.

    Parameters, and the Variables in `static`, are not leaves. They are compared by identity.
    Objects of the `classes` are taken apart as records.
    """

    def describe(x: Any) -> Structure:
        if x is None:
            return NONE
        if type(x) is np.ndarray or type(x) is np.memmap:
            leaves.append(x)
            return "array", x.shape, x.dtype, False
        if isinstance(x, Variable):
            if isinstance(x, Parameter) or not extend.has_data(x) or x in static:
                return "static", Identity(x), Identity(x)
            same_as = next((i for i, leaf in enumerate(leaves) if leaf is x), None)
            leaves.append(x)
            return "variable", x.shape, x.dtype, extend.is_on_gpu(x), x.requires_grad, same_as
        if isinstance(x, ArrayProxy) or on_gpu(x):
            leaves.append(x)
            return getattr(x, "form", "array"), array_of(x).shape, array_of(x).dtype, on_gpu(x)
        if type(x) in classes:
            return "record", type(x), flatten(records.fields(x), leaves, static, classes)
        try:
            return "static", static_key(x), NotCompared(x)
        except ContainsArray:
            return "static", Identity(x), Identity(x)

    return pytree.flatten(tree, describe)


def rebuild(structure: Structure, leaves: Iterator[Any]) -> Any:
    """The inverse of `flatten`: build the tree from its structure and new leaves."""
    if structure[0] == "variable":  # a fast path for the usual result of a step
        return next(leaves)

    def make(leaf: Structure) -> Any:
        if leaf[0] == "record":
            return records.build(leaf[1], *rebuild(leaf[2], leaves))
        return leaf[2].value if leaf[0] == "static" else next(leaves)

    return pytree.unflatten(structure, make)


def static_values(tree: Any, classes: Container[type] = ()) -> list[Any]:
    """The values in a tree that are not leaves, such as a model that is passed as an argument."""
    return list(_static_values(flatten(tree, [], classes=classes)))


def _static_values(structure: Structure) -> Iterator[Any]:
    found: list[Structure] = []
    pytree.unflatten(structure, found.append)
    for leaf in found:
        if leaf[0] == "record":
            yield from (leaf[1], *_static_values(leaf[2]))
        elif leaf[0] == "static":
            yield leaf[2].value


def containers(tree: Any, classes: Container[type]) -> Iterator[Any]:
    """The lists and dicts that `flatten` takes apart."""
    if type(tree) in classes:
        parts = [namespace(tree), *([tree] if isinstance(tree, dict) else [])]
    else:
        parts = [tree] if pytree.is_standard(tree) else []
    for part in parts:
        yield from [] if isinstance(part, tuple) else [part]
        for _, child in pytree.items(part):
            yield from containers(child, classes)


def array_of(leaf: Any) -> Any:
    """The real array of a Variable, a Tracer or an array."""
    if isinstance(leaf, Variable):
        return extend.array_of(leaf)
    return leaf.concrete if isinstance(leaf, ArrayProxy) else leaf
