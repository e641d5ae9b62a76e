"""Backpropagation: the chain rule, applied to a graph from its result back to its leaves.

`sweep` walks the graph and calls each Function's `backward`. That is all that a second derivative
needs, because `backward` computes with Variables:

    x = Variable(3.0)
    y = x * x                                   # one node, Mul, with the inputs (x, x)
    (gx,) = grad(y, [x], create_graph=True)     # 6
    (gxx,) = grad(gx, [x])                      # 2

The first sweep starts from gy = 1. `Mul.backward` returns (gy * x1, gy * x0). Both inputs are x, so
the sweep adds the two: gx = 1 * x + 1 * x. With `create_graph=True`, these three operations are
linked like any others, so gx has its own graph. The second sweep walks that graph to x: 1 + 1 = 2.

The targets of a sweep are the Variables whose gradients we want. Sets and dicts compare Variables
by identity.
"""

from collections.abc import Collection, Iterable, Iterator
from operator import and_, attrgetter
from typing import Any

from dezero.core import checks, complex_parts, convert, ops, slices
from dezero.core.config import BackwardPass, Config
from dezero.core.function import Function
from dezero.core.variable import Operand, Variable


def sweep(
    nodes: list[Function],
    grads: dict[Variable, Variable],
    targets: Collection[Variable] | None = None,
) -> Iterator[tuple[Variable, Variable]]:
    """Visit the nodes from newest to oldest, and yield each Variable with its complete gradient.

    `grads` starts as {result: gradient of the result}, and then holds partial sums.
    """
    run_backward = Config._watcher.backward if Config._watcher else input_gradients
    for f, needs in slices.newest_first(nodes_to_visit(nodes, targets), grads):
        # Every node that uses f's outputs is newer than f, and so has been visited. Their gradients
        # are therefore complete, and removing them from `grads` frees their memory early.
        gys: list[Variable | None] = []
        has_gradient = False
        for reference in f.outputs:
            y, gy = reference(), None
            if y in grads and y.creator is f:  # y may be unused, or the user may have unlinked it
                gy, has_gradient = grads.pop(y), True
                yield y, gy
            gys.append(gy)

        if has_gradient:
            f.needs = needs
            for x, gx in run_backward(f, gys):
                # This + is a Function call too. A Variable with several uses gets their sum.
                grads[x] = grads[x] + gx if x in grads else gx
    yield from grads.items()  # only leaves and targets remain


def input_gradients(f: Function, gys: list[Any]) -> list[tuple[Variable, Variable]]:
    """Call `f.backward`, and pair each input that needs a gradient with that gradient."""
    gxs = f.backward(*gys) if len(gys) == 1 else f.backward(*convert.none_to_zeros(f, gys))
    if not isinstance(gxs, (tuple, list)):
        gxs = (gxs,)
    inputs, needs, pairs = f.inputs, f.needs, []
    if len(gxs) != len(inputs):
        checks.check_gradient_count(f, len(gxs))  # too few are allowed, with a warning

    for i, gx in enumerate(gxs):
        if gx is not None and needs[i]:
            x = inputs[i]
            if not isinstance(gx, Variable) or gx._data.shape != x._data.shape:
                gx = checks.checked_gradient(f, x, gx)  # only `f._broadcasts` allows another shape
                # If forward broadcast x, each element had several uses, whose gradients add up.
                gx = gx if gx.shape == x.shape else ops.sum_to(gx, x.shape)
            if gx._data.dtype is not x._data.dtype:  # a real x gets a real gradient
                gx = complex_parts.gradient_for(x, gx)
            pairs.append((x, gx))
    return pairs


@checks.not_for_functions
def grad(
    y: Variable,
    xs: Variable | Iterable[Variable],
    gy: Operand | None = None,
    create_graph: bool = False,
) -> list[Variable]:
    """The gradients of `y` with respect to each of `xs`. No `.grad` is changed.

    The pass starts from `gy`, or from ones, which differentiates the sum of y. An x that y does not
    depend on gets zeros. With `create_graph`, the results can be differentiated again.
    """
    y, xs = convert.lift(y), checks.checked_targets(xs)
    targets = set(xs)
    nodes = ancestors([y], after=oldest_serial(targets))
    with BackwardPass(create_graph):  # inside, Config.enable_backprop is create_graph
        start = convert.start_gradient(y, gy)
        grads = {x: gx for x, gx in sweep(nodes, {y: start}, targets) if x in targets}
        checks.check_grad_graph(y, nodes, targets, found=grads)
        return convert.listed_gradients(xs, grads, start)  # grads[x] for each x, with its graph


def ancestors(ys: Iterable[Variable], after: int = -1) -> list[Function]:
    """The nodes that ys were computed with, oldest first, if their serial number is above `after`.

    A node is newer than the creators of its inputs, so this is a topological order.
    """
    found: set[Function] = set()
    pending = list(ys)  # a loop instead of recursion, so that a graph can be of any depth
    while pending:
        f = pending.pop().creator
        if f is not None and f not in found and f._serial > after:
            found.add(f)
            pending += f.inputs
    return sorted(found, key=attrgetter("_serial"))


def oldest_serial(targets: Iterable[Variable]) -> int:
    """The smallest serial number among the creators of the targets, or -1 if one is a leaf.

    Older nodes cannot depend on a target, so `grad` saves time by not searching them.
    """
    return min([x.creator._serial if x.creator else -1 for x in targets], default=-1)


def nodes_to_visit(
    nodes: list[Function], targets: Collection[Variable] | None
) -> dict[Function, list[bool]]:
    """The nodes that depend on a target, each with which of its inputs need a gradient.

    Without targets, every input that had `requires_grad` in the forward pass needs one.
    """
    if targets is None:
        return {f: f._inputs_require_grad for f in nodes}
    found: dict[Function, list[bool]] = {}
    for f in nodes:
        needs = []
        for x in f.inputs:
            needs.append(x.creator in found or x in targets)
        if True in needs:
            is_same = needs == f._inputs_require_grad  # the usual case, which is faster
            found[f] = needs if is_same else list(map(and_, needs, f._inputs_require_grad))
    return found
