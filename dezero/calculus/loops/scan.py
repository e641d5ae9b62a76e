"""The public `scan`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dezero import pytree
from dezero.calculus.containers import lift_tree
from dezero.calculus.evaluation import AnyFunction, Results, new_input, safe_to_modify
from dezero.calculus.loops import transforms  # noqa: F401  (it fills the tables of rules)
from dezero.calculus.loops.function import run_loop
from dezero.calculus.loops.step import Step
from dezero.core import Config, Copy, Parameter, Variable, no_grad
from dezero.core.ops import Constant
from dezero.tracing.partials import Alias


def scan(f: AnyFunction, init: Any, xs: Any = None, length: int | None = None) -> tuple[Any, Any]:
    """Run `carry, y = f(carry, x)` for each x along the first axis of xs, starting from `init`.

    Return the last carry and the stacked ys. All of them may be nested containers, and y may be
    None. Without xs, give the `length`; x is then None. The carry must keep its shapes and dtypes.

    f is recorded, not called for each step, so it cannot read values or have side effects. The
    results have derivatives of any order, also with respect to the Variables that f closes over.
    """
    if not callable(f):
        raise TypeError(f"scan: f is {pytree.summary(f)}. Give a function of (carry, x).")
    sequences = lift_tree(xs, "scan: xs")
    length, step = _common_length(sequences, length), Step(f, init, sequences)
    recording = step.record()
    body, sliced, shared = recording.recorded
    all_xs = [*pytree.leaves(sequences, Variable), *recording.trace.random_xs(length)]
    inputs = [*step.carry, *[all_xs[i] for i in sliced], *shared]
    if Config.enable_backprop:
        # This is how a running average is read, and it may be updated before backward.
        read = {call.inputs[0] for call in body.calls if type(call.function) is Constant}
        pairs = zip(inputs, body.inputs)
        inputs = [Copy()(x) if n in read and isinstance(x, Parameter) else x for x, n in pairs]
    outputs = safe_to_modify(run_loop(body, inputs, length, False), inputs)
    for i in recording.without_graph if Config.enable_backprop else ():
        with no_grad():  # so that differentiating it is an error, and not a silent zero
            outputs[i] = Alias()(new_input(outputs[i]))

    results = pytree.with_leaves((step.init, recording.ys), outputs, Variable)
    passed = pytree.leaves((init, xs), Variable)
    return Results(passed, [*inputs, *all_xs]).returned(results)  # type: ignore[no-any-return]


def _common_length(xs: Any, length: Any) -> int:
    if length is not None and (
        type(length) is bool or not isinstance(length, int | np.integer) or length < 0
    ):
        raise ValueError(f"scan: length is {length!r}. Give a whole number, 0 or more.")
    found = [*([] if length is None else [(f"length is {length}", int(length))]), *_lengths(xs)]
    if not found:
        raise ValueError("scan: there is nothing to loop over. Give arrays in xs, or a length.")
    for other, n in found:
        if n != found[0][1]:
            raise ValueError(
                f"scan: the lengths differ: {found[0][0]}, and {other}. The first axis of each "
                "array in xs counts the steps. Let f close over what all steps share."
            )
    return found[0][1]


def _lengths(xs: Any) -> Iterator[tuple[str, int]]:
    for path, x, _ in pytree.match(xs, xs, "xs"):
        if not x.ndim:
            raise ValueError(
                f"scan: {path} has no axis to loop over. Give an array with one item for each "
                "step, or let f close over the value. For a number of steps, write length=n."
            )
        yield f"{path} has {len(x)} steps", len(x)
