"""The backward sweep: the chain rule, applied to a graph from its result to its leaves.

`backward()` and `grad()` both run this one sweep. Nothing here recurses, so a graph can be as
deep as memory allows.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from operator import attrgetter
from typing import Any, Protocol, TypeVar


class Value(Protocol):
    """What the sweep knows of a Variable."""

    _wants_grad: bool

    @property
    def creator(self) -> "Operation | None": ...


class Operation(Protocol):
    """What the sweep knows of a Function."""

    _serial: int  # its place in the order of creation
    inputs: Sequence[Any]
    outputs: Sequence[Callable[[], Any]]  # weak references
    needs: Sequence[bool]

    def _input_grads(self, gys: list[Any]) -> list[tuple[Any, Any]]: ...


V = TypeVar("V", bound=Value)


def ancestors(y: Value, after: int = -1) -> list[Operation]:
    """The operations that y was computed with, oldest first, from serial number `after` + 1 on.

    An operation is younger than all that feed it, so the order of creation is a topological one.
    """
    found: set[Operation] = set()
    pending = [y]
    while pending:
        f = pending.pop().creator
        if f is not None and f not in found and f._serial > after:
            found.add(f)
            pending += f.inputs
    return sorted(found, key=attrgetter("_serial"))


def oldest(values: Collection[Value]) -> int:
    """The lowest serial number among the creators of some values, or -1 if one is a leaf."""
    return min((x.creator._serial if x.creator else -1 for x in values), default=-1)


def plan(y: Value, targets: Collection[Value] | None) -> list[tuple[Operation, list[bool]]]:
    """The operations between the targets and y, each with which of its inputs need a gradient."""
    if targets is None:
        return [(f, [x._wants_grad for x in f.inputs]) for f in ancestors(y)]

    # What ran before the oldest target existed cannot depend on it. Not looking there keeps a
    # `grad` inside a long simulation from costing more at every step.
    on_a_path: dict[Operation, list[bool]] = {}
    for f in ancestors(y, after=oldest(targets)):
        needs = [x.creator in on_a_path or x in targets for x in f.inputs]
        if any(needs):
            on_a_path[f] = needs
    return list(on_a_path.items())


def sweep(y: V, gy: V, targets: Collection[V] | None = None) -> Iterator[tuple[V, V]]:
    """Yield each value on the way from y to the targets with its gradient, once that is complete.

    Without targets, the sweep goes to every leaf that wants a gradient.
    """
    grads: dict[Any, Any] = {y: gy}
    for f, needs in reversed(plan(y, targets)):
        # Every user of f's outputs is younger than f and has had its turn, so their gradients are
        # complete. Taking them out of the table lets them be freed as we go.
        gys, reached = [], False
        for reference in f.outputs:
            output, g = reference(), None
            if output in grads and output.creator is f:  # it may be unused, freed or unchained
                g, reached = grads.pop(output), True
                yield output, g
            gys.append(g)

        if reached:
            f.needs = needs
            for x, gx in f._input_grads(gys):
                # Never in place: one gradient can be handed to several inputs.
                grads[x] = grads[x] + gx if x in grads else gx
    yield from grads.items()
