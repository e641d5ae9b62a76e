"""Arguments, results and state are trees: arrays and Variables in tuples, lists and dicts.

A tree is taken apart into its arrays and a structure. The structure is hashable, and holds all
else that a replay depends on. It is a tuple, in one of these forms:

    "array", shape, dtype, on the GPU                   or "scalar" or "float", for a tracked number
    "variable", shape, dtype, on the GPU, wants a gradient, the earlier leaf that it is, if any
    "sequence", its type, *its parts
    "dict", (its type, *its keys), *its parts
    "fixed", what is compared, the value
"""

from collections import OrderedDict
from collections.abc import Callable, Container, Iterator
from typing import Any, TypeAlias

import numpy as np

from dezero.core import Parameter, Variable
from dezero.devices import on_gpu
from dezero.tape.settings import HoldsArray, Same, frozen

Structure: TypeAlias = tuple[Any, ...]
NONE: Structure = ("fixed", None, Same(None))


class _Unseen(Same):
    """Carries a value in a structure, but takes no part in comparisons."""

    def __eq__(self, other: object) -> bool:
        return True

    def __hash__(self) -> int:
        return 0


def flatten(tree: Any, leaves: list[Any], fixed: Container[Variable] = ()) -> Structure:
    """The structure of `tree`, whose arrays and Variables are added to `leaves`.

    Parameters, and the Variables in `fixed`, are not data but themselves.
    """
    kind = type(tree)
    if kind is np.ndarray or kind is np.memmap:
        leaves.append(tree)
        return "array", tree.shape, tree.dtype, False
    if tree is None:
        return NONE
    if isinstance(tree, Variable):
        if isinstance(tree, Parameter) or tree._data is None or tree in fixed:
            return "fixed", Same(tree), Same(tree)
        twin = next((i for i, leaf in enumerate(leaves) if leaf is tree), None)
        leaves.append(tree)
        return "variable", tree.shape, tree.dtype, on_gpu(tree._data), tree._wants_grad, twin
    if kind is tuple or kind is list or (isinstance(tree, tuple) and hasattr(tree, "_fields")):
        return "sequence", kind, *[flatten(part, leaves, fixed) for part in tree]
    if kind is dict or kind is OrderedDict:
        return "dict", (kind, *tree), *[flatten(part, leaves, fixed) for part in tree.values()]
    if hasattr(kind, "_stands_for"):
        leaves.append(tree)
        return tree.form, tree.shape, tree.dtype, on_gpu(tree._stands_for)
    if on_gpu(tree):
        leaves.append(tree)
        return "array", tree.shape, tree.dtype, True
    try:
        return "fixed", frozen(tree), _Unseen(tree)
    except HoldsArray:
        return "fixed", Same(tree), Same(tree)


def rebuild(structure: Structure, leaves: Iterator[Any]) -> Any:
    """The tree again, with the next of `leaves` in each place."""
    form = structure[0]
    if form == "fixed":
        return structure[2].value
    if form == "dict":
        kind, *keys = structure[1]
        return kind((key, rebuild(part, leaves)) for key, part in zip(keys, structure[2:]))
    if form == "sequence":
        kind, parts = structure[1], [rebuild(part, leaves) for part in structure[2:]]
        return kind(parts) if kind in (tuple, list) else kind(*parts)
    return next(leaves)


def mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """The tree with `function` applied to each leaf."""
    leaves: list[Any] = []
    structure = flatten(tree, leaves)
    return rebuild(structure, map(function, leaves)) if leaves else tree


def fixed_values(tree: Any) -> list[Any]:
    """The values in a tree that are not leaves, such as a model that is passed as an argument."""
    pending, found = [flatten(tree, [])], []
    while pending:
        structure = pending.pop()
        if structure[0] == "fixed":
            found.append(structure[2].value)
        elif structure[0] in ("sequence", "dict"):
            pending += structure[2:]
    return found


def containers(tree: Any) -> Iterator[Any]:
    """The lists and dicts that `flatten` takes apart."""
    if type(tree) in (list, dict, OrderedDict):
        yield tree
    elif not (type(tree) is tuple or (isinstance(tree, tuple) and hasattr(tree, "_fields"))):
        return
    for part in tree.values() if isinstance(tree, dict) else tree:
        yield from containers(part)


def array_of(leaf: Any) -> Any:
    return leaf._data if isinstance(leaf, Variable) else getattr(leaf, "_stands_for", leaf)
