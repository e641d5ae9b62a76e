"""The vectorizing map."""

from typing import Any

import numpy as np

from dezero import pytree
from dezero.backend import is_array
from dezero.calculus.batching.watcher import Batching
from dezero.calculus.containers import lift_tree
from dezero.calculus.evaluation import AnyFunction, Results, safe_to_modify, sources_of
from dezero.core import Variable, extend, lift
from dezero.numpy_rules.shapes import moveaxis


def vmap(f: AnyFunction, in_axes: Any = 0, out_axes: Any = 0) -> AnyFunction:
    """A function that applies f to each example of a batch, with one call of f for all of them.

    `in_axes` says along which axis of an argument the examples lie, or is None for an argument
    that they share. It is one value for all arguments, or a tuple with one for each. For a
    container, it may be a matching container. `out_axes` says the same about the results. Arrays
    that are passed by keyword are mapped along axis 0.
    """

    def vmap_of_f(*args: Any, **options: Any) -> Any:
        axes = in_axes if isinstance(in_axes, tuple | list) else [in_axes] * len(args)
        if len(axes) != len(args):
            raise ValueError(
                f"vmap: in_axes has {len(in_axes)} item(s), and f was given {len(args)} positional "
                "argument(s). Give an axis or None for each."
            )
        start, by_keyword = extend.next_serial(), pytree.map(_keyword_axis, options)
        mapped: list[tuple[str, Variable]] = []

        def prepared(tree: Any, axis: int | None, path: str) -> Any:
            if axis is None:
                return pytree.map(_shared, tree)
            tree = lift_tree(tree, f"vmap: {path}")
            return _by_prefix(batch, tree, pytree.map(lambda _: axis, tree), path)

        def batch(x: Any, axis: int, path: str) -> Any:
            mapped.append((path, _moved(x, axis, 0, "in_axes", path)))
            return _Batch(mapped[-1][1])

        inputs = _by_prefix(prepared, args, axes, "args")
        named = _by_prefix(prepared, options, by_keyword, "keywords")
        level = Batching(_common_size(mapped))
        try:
            inputs, named = pytree.map(lambda b: level.example(b.x), (inputs, named), _Batch)
            with level:
                result = lift_tree(f(*inputs, **named), "vmap: f(x)", join_numbers=False)
            result = _by_prefix(lambda *a: _outputs(level, *a), result, out_axes, "f(x)")
        finally:
            del inputs, named
            level.close()
        result = safe_to_modify(result, (args, options))
        passed = pytree.leaves((args, options), Variable)
        return Results(passed, sources_of(pytree.leaves(result, Variable), start)).returned(result)

    return vmap_of_f


class _Batch:
    """Marks a mapped argument, with the batch axis first."""

    def __init__(self, x: Variable) -> None:
        self.x = x


def _keyword_axis(x: Any) -> int | None:
    return 0 if (isinstance(x, Variable) or is_array(x)) and x.ndim else None


def _shared(x: Any) -> Any:
    """A shared array becomes a constant, so that a batched index can select from it."""
    return lift(x) if is_array(x) and x.ndim and x.dtype.kind in "biufc" else x


def _by_prefix(function: AnyFunction, tree: Any, axes: Any, path: str) -> Any:
    """The tree with `function(subtree, axis, path)` for the subtree at each leaf of `axes`."""
    if not isinstance(axes, pytree.CONTAINERS):
        return None if tree is None else function(tree, axes, path)
    if not pytree.is_same_node(axes, tree):
        raise ValueError(
            f"vmap: {path} is {pytree.summary(tree)}, but its axes are {pytree.summary(axes)}. "
            "Give one axis or None for all of it, or a container that matches it."
        )
    children = zip(pytree.items(tree), pytree.steps(tree))
    return pytree.with_children(
        tree, [_by_prefix(function, x, axes[key], path + step) for (key, x), (step, _) in children]
    )


def _moved(x: Variable, source: int, destination: int, name: str, path: str) -> Variable:
    axis = source if name == "in_axes" else destination
    if type(axis) is bool or not isinstance(axis, int | np.integer):
        raise TypeError(f"vmap: {name} is {axis!r} for {path}. Give an integer or None.")
    if not -x.ndim <= axis < x.ndim:
        raise ValueError(
            f"vmap: {name} is {axis} for {path}, but its batch has shape {x.shape}. Give one of "
            "those axes, or None for a value that all the examples share."
        )
    return x if axis == 0 else moveaxis(x, source, destination)


def _common_size(mapped: list[tuple[str, Variable]]) -> int:
    if not mapped:
        raise ValueError("vmap: no argument is mapped. Give an axis in in_axes for at least one.")
    path, size = mapped[0][0], len(mapped[0][1])
    for other, x in mapped:
        if len(x) != size:
            raise ValueError(
                f"vmap: the batch sizes differ: {path} has {size} examples, and {other} has "
                f"{len(x)}. In in_axes, give the examples' axis, or None to share an argument."
            )
    return size


def _outputs(level: Batching, tree: Any, axis: int | None, path: str) -> Any:
    def output(y: Variable) -> Variable:
        if axis is None:
            if level.batch_of(y) is not None:
                raise ValueError(
                    f"vmap: out_axes is None for {path}, but it differs between the examples. "
                    "Give an axis."
                )
            return y
        return _moved(level.collect(y), 0, axis, "out_axes", path)

    return pytree.map(output, tree, Variable)
