"""Turning the caller's nested containers into trees whose leaves are Variables or None.

A list can mean one array or several. The rules for that are all here.
"""

from typing import Any

import numpy as np

from dezero import pytree
from dezero.backend import ArrayProxy, Shape
from dezero.core import Variable, extend, lift
from dezero.functions import stack

_NUMBERS = (int, float, complex, np.generic)


def lift_leaf(x: Any, path: str) -> Variable:
    """x as a Variable with a value. `path` names x at the start of an error message."""
    try:
        variable = lift(x)
    except TypeError as error:
        raise TypeError(
            f"{path} is a {type(x).__name__}. Give a number, an array or a Variable, or dicts, "
            "lists and tuples of them."
        ) from error
    if not extend.has_data(variable):
        raise ValueError(
            f"{path} has no values yet. Call the model once, so that its layers learn their sizes "
            "and draw their weights."
        )
    return variable


def lift_tree(tree: Any, path: str, join_numbers: bool = True) -> Any:
    """The tree with a Variable for each leaf but None, and optionally for each list of numbers."""
    if tree is None:
        return None
    if not isinstance(tree, pytree.CONTAINERS):
        return lift_leaf(tree, path)
    is_numbers = join_numbers and _numbers_shape(tree) is not None
    if is_numbers and not pytree.leaves(tree, ArrayProxy):  # a tape must see each of its numbers
        return lift_leaf(tree, path)
    children = [lift_tree(x, f"{path}{step}", join_numbers) for step, x in pytree.steps(tree)]
    return stacked(children) if is_numbers else pytree.with_children(tree, children)


def lift_argument(x: Any, path: str) -> Any:
    """Like `lift_tree`, but if all of x is a list that `np.array` accepts, it is one Variable.

    Code that uses [W1, W2] as one array needs that. Code that unpacks or indexes it works too.
    """
    tree = lift_tree(x, path)
    return stacked(tree) if is_one_array(x, tree) else tree


def is_one_array(x: Any, tree: Any) -> bool:
    """Whether x, whose `lift_tree` is `tree`, is one leaf, or equally shaped arrays in lists."""
    if isinstance(tree, Variable):
        return True
    return stacked_shape(tree) is not None and not pytree.leaves(x, Variable)


def stacked(tree: Any) -> Variable:
    """Nested lists of equally shaped Variables as one Variable."""
    if isinstance(tree, Variable):
        return tree
    return stack([stacked(child) for child in tree]) if tree else lift([])


def stacked_shape(tree: Any) -> Shape | None:
    """The shape of `stacked(tree)`, or None if the tree cannot be stacked."""
    if isinstance(tree, Variable):
        return tree.shape
    if not _is_list(tree):
        return None
    return _common_shape([stacked_shape(child) for child in tree]) if tree else (0,)


def _numbers_shape(x: Any) -> Shape | None:
    """The shape of a number, or of nested lists of numbers. None for anything else."""
    if isinstance(x, _NUMBERS):
        return ()
    if isinstance(x, ArrayProxy):  # a tape's stand-in for a number, or for an array
        return None if isinstance(x, np.ndarray) or x.concrete.ndim else ()
    return _common_shape([_numbers_shape(child) for child in x]) if _is_list(x) else None


def _common_shape(shapes: list[Shape | None]) -> Shape | None:
    if len(set(shapes)) != 1 or shapes[0] is None:
        return None
    return (len(shapes), *shapes[0])


def _is_list(x: Any) -> bool:
    """A tuple counts as a list, but a named tuple does not: an array would lose the names."""
    return isinstance(x, list | tuple) and not pytree.is_named_tuple(x)
