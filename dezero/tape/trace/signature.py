"""The signature of arguments, results or state: a pytree's structure without its array values.

A signature is hashable, and holds all else that a replay depends on. Its leaves are:

    "array", shape, dtype, on the GPU           or "scalar" or "float", for a traced number
    "variable", shape, dtype, on the GPU, requires_grad, the earlier leaf that it is, if any
    "fixed", what is compared, the value
"""

from collections.abc import Callable, Container, Iterator
from typing import Any

import numpy as np

from dezero import pytree
from dezero.backend import ArrayProxy, on_gpu
from dezero.core import Parameter, Variable, extend
from dezero.pytree import Structure as Structure
from dezero.tape.trace.static import HoldsArray, Same, frozen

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

    def describe(x: Any) -> Structure:
        if x is None:
            return NONE
        if type(x) is np.ndarray or type(x) is np.memmap:
            leaves.append(x)
            return "array", x.shape, x.dtype, False
        if isinstance(x, Variable):
            if isinstance(x, Parameter) or not extend.has_data(x) or x in fixed:
                return "fixed", Same(x), Same(x)
            same_as = next((i for i, leaf in enumerate(leaves) if leaf is x), None)
            leaves.append(x)
            return "variable", x.shape, x.dtype, extend.is_on_gpu(x), x.requires_grad, same_as
        if isinstance(x, ArrayProxy) or on_gpu(x):
            leaves.append(x)
            return getattr(x, "form", "array"), array_of(x).shape, array_of(x).dtype, on_gpu(x)
        try:
            return "fixed", frozen(x), _Unseen(x)
        except HoldsArray:
            return "fixed", Same(x), Same(x)

    return pytree.flatten(tree, describe)


def rebuild(structure: Structure, leaves: Iterator[Any]) -> Any:
    """The tree again, with the next of `leaves` in each place."""
    if structure[0] == "variable":  # the usual result of a step, where every microsecond counts
        return next(leaves)
    return pytree.unflatten(structure, lambda x: x[2].value if x[0] == "fixed" else next(leaves))


def mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """The tree with `function` applied to each leaf."""
    leaves: list[Any] = []
    structure = flatten(tree, leaves)
    return rebuild(structure, map(function, leaves)) if leaves else tree


def fixed_values(tree: Any) -> list[Any]:
    """The values in a tree that are not leaves, such as a model that is passed as an argument."""
    found: list[Structure] = []
    pytree.unflatten(flatten(tree, []), found.append)
    return [leaf[2].value for leaf in found if leaf[0] == "fixed"]


def containers(tree: Any) -> Iterator[Any]:
    """The lists and dicts that `flatten` takes apart."""
    if pytree.is_standard(tree):
        yield from [] if isinstance(tree, tuple) else [tree]
        for _, child in pytree.items(tree):
            yield from containers(child)


def array_of(leaf: Any) -> Any:
    if isinstance(leaf, Variable):
        return extend.array_of(leaf)
    return leaf.concrete if isinstance(leaf, ArrayProxy) else leaf
