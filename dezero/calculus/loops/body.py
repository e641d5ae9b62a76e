"""Replaying a Body on Variables, and analyzing its data flow."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from dezero import pytree
from dezero.backend import Array
from dezero.core import Function, NonDifferentiable, Variable, extend, using_config
from dezero.core.complex_parts import Conj
from dezero.core.ops import Constant
from dezero.functions.fused import FusedBackward
from dezero.tracing.loop import Body, Loop
from dezero.tracing.trace import Call
from dezero.tracing.watcher import is_batched

T = TypeVar("T")


def parts(body: Body, inputs: Sequence[T]) -> tuple[list[T], list[T], list[T]]:
    """A list in the order of the inputs, split into the carry, the xs and the shared values."""
    end = body.num_carried + body.num_sliced
    return list(inputs[: body.num_carried]), list(inputs[body.num_carried : end]), [*inputs[end:]]


def replay(body: Body, inputs: Sequence[Variable]) -> list[Variable]:
    """One step, as ordinary Function calls."""
    values: dict[Any, Any] = {None: None, **dict(zip(body.inputs, inputs))}
    for call in body.calls:
        xs = [values[number] for number in call.inputs if number in values]
        if extend.is_traceable(call.function):
            f = extend.unlinked_copy(call.function)
            ys = pytree.leaves(f(*xs))
        else:
            with using_config("train", call.train):
                f, ys = call.repeat(xs)
        if f._num_saved:
            ys += _saved(body, call, f, xs)
        values.update(zip(call.outputs, ys))
    return [values[number] for number in body.outputs]


class Saved(NonDifferentiable, traceable=True):
    """The saved results of a Function, which `vmap` does not compute for a batch."""

    def __init__(self, function: Function) -> None:
        self.function = function

    def forward(self, *xs: Array) -> Any:
        return self.function.forward(*xs)[-self.function._num_saved :]


def _saved(body: Body, call: Call, f: Function, xs: list[Variable]) -> Sequence[Variable]:
    """The saved results of f, which has repeated the call. Under `vmap`, they may be omitted."""
    if not any(map(is_batched, xs)):
        return f._saved
    saved = set(call.outputs[-f._num_saved :])
    users = {type(other.function) for other in body.calls if not saved.isdisjoint(other.inputs)}
    if not users:
        return ()
    if users == {FusedBackward} and f._saved:  # which uses them only for the first example
        return f._saved
    return pytree.leaves(Saved(call.function)(*xs))


def dependents(body: Body, sources: Sequence[bool], by_gradient: bool = True) -> set[int]:
    """The values that depend on the `sources` among the inputs, in at least one step.

    With `by_gradient`, only the paths along which a gradient can flow count.
    """
    found = {number for number, is_source in zip(body.inputs, sources) if is_source}
    carry = list(zip(body.inputs[: body.num_carried], body.outputs))
    while True:
        for f, inputs, outputs, *_ in body.calls:
            if found.isdisjoint(inputs):
                continue
            if not by_gradient:
                found.update(outputs)
            elif f._differentiable:
                found.update(outputs[: len(outputs) - f._num_saved])
        new = {before for before, after in carry if after in found} - found
        if not new:
            return found
        found |= new


def results_among(body: Body, values: set[int]) -> list[bool]:
    """For each output of the loop, whether it is one of the `dependents`."""
    numbers = *body.inputs[: body.num_carried], *body.outputs[body.num_carried :]
    return [number in values for number in numbers]


def needed_by_backward(body: Body, active: set[int]) -> list[int]:
    """The parts of the carry whose values the gradient of a step depends on.

    `active` are the values that get a gradient. A running sum, for example, is not needed.
    """
    needed: set[Any] = set()
    for f, inputs, outputs, *_ in reversed(body.calls):
        kinds = extend.kinds(f)
        if not needed.isdisjoint(outputs):
            needed.update(inputs)
        elif "linear" in kinds:  # only indices and masks
            needed.update(n for n in inputs if n is not None and body.layouts[n][1].kind in "biu")
        elif "bilinear" in kinds and len(inputs) == 2:
            needed.update(a for a, b in (inputs, inputs[::-1]) if b in active)
        elif type(f) is not Constant:
            needed.update(inputs)
    return [number for number in body.inputs[: body.num_carried] if number in needed]


def with_ys(body: Body, numbers: Sequence[int]) -> tuple[Body, list[int]]:
    """The body with these values among its ys, and the position of each among its outputs."""
    missing = [n for n in numbers if n not in body.outputs[body.num_carried :]]
    if missing:
        body = replace(body, outputs=[*body.outputs, *missing])
    return body, [body.outputs.index(number, body.num_carried) for number in numbers]


def is_holomorphic(body: Body) -> bool:
    """`holomorphy.is_holomorphic`, for the paths from the complex inputs."""
    values = dependents(body, [body.layouts[n][1].kind == "c" for n in body.inputs])
    on_paths = [call.function for call in body.calls if call.outputs[0] in values]
    return all(body.layouts[number][1].kind == "c" for number in values) and not any(
        isinstance(f, Conj) or not getattr(f, "_holomorphic", True) for f in on_paths
    )


def with_nested(functions: Sequence[Function]) -> Iterator[Function]:
    """The Functions, and all those in the bodies of the loops among them."""
    for f in functions:
        yield f
        if isinstance(f, Loop):
            yield from with_nested([call.function for call in f.body.calls])
