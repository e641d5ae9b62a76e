"""Differentiating a part of a computation: from several results, and for some inputs only."""

from collections.abc import Sequence

from dezero.backend import Array
from dezero.core import Function, Variable, autograd


class Alias(Function, traceable=True, kind="elementwise linear"):
    """x as a new node. A gradient with respect to it counts none of x's other uses."""

    def forward(self, x: Array) -> Array:
        return x

    def backward(self, gy: Variable) -> Variable:
        return gy


def aliased_inputs(f: Function) -> tuple[list[Variable], list[Variable]]:
    """f's inputs with an Alias for each that needs a gradient, and those aliases alone.

    This keeps the derivatives partial when one input is the same as another, or depends on it.
    """
    xs = [Alias()(x) if needed else x for x, needed in zip(f.inputs, f.needs)]
    return xs, [x for x, needed in zip(xs, f.needs) if needed]


def linked_outputs(f: Function) -> list[Variable | None]:
    """f's outputs, with None for each that has been freed, or that the user has unlinked from f."""
    return [y if y is not None and y.creator is f else None for y in (r() for r in f.outputs)]


def vector_jacobian(
    ys: Sequence[Variable], gys: Sequence[Variable], xs: Sequence[Variable]
) -> dict[Variable, Variable]:
    """The gradient of each of xs that ys depend on, from one sweep that starts at all of ys."""
    seeds: dict[Variable, Variable] = {}
    for y, gy in zip(ys, gys):
        seeds[y] = seeds[y] + gy if y in seeds else gy
    nodes, targets = autograd.ancestors(ys, autograd.oldest_serial(xs)), set(xs)
    return {x: gx for x, gx in autograd.sweep(nodes, seeds, targets) if x in targets}


def between(xs: Sequence[Variable], ys: Sequence[Variable]) -> dict[Function, list[bool]]:
    """The nodes on the paths from xs to ys, each with which of its inputs are on such a path."""
    return autograd.nodes_to_visit(autograd.ancestors(ys, autograd.oldest_serial(xs)), set(xs))
