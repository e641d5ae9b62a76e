"""The structure of a graph: all that its sparsity pattern depends on."""

import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dezero import backend, core
from dezero.backend import Shape
from dezero.calculus.definitions import by_definition, has_definition
from dezero.calculus.loops.function import Scan
from dezero.calculus.recomputation import Recomputed
from dezero.core import Function, Parameter, Variable, autograd, constant, extend
from dezero.core.slices import ScatterMany
from dezero.functions import embedding, losses
from dezero.functions.elementwise import MulNoNaN
from dezero.functions.selection import Gate, Where
from dezero.tracing.effects import Source
from dezero.tracing.partials import linked_outputs
from dezero.tracing.static import static_key
from dezero.tracing.watcher import Watcher

# A zero in a fixed input of these operations removes a dependency.
PRODUCTS = (core.Mul, core.ScaledMul, MulNoNaN, Gate, core.MatMul)
# These have definitions, but their patterns are cheaper to find without.
_KEPT = (ScatterMany, embedding.EmbedID, embedding.ScatterAddRows, losses.BatchMean)


class Varying(Watcher):
    """Finds the constants that are computed from differentiable values, as the mask x > 0 is."""

    def __init__(self) -> None:
        self._found: weakref.WeakSet[Variable] = weakref.WeakSet()

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        outputs = super().apply(f, inputs)
        if isinstance(f, Source) or any(map(self.varies, inputs)):
            self._found.update(y for y in (*outputs, *f._saved) if not y.requires_grad)
        return outputs

    def varies(self, x: Variable) -> bool:
        return x.requires_grad or isinstance(x, Parameter) or x in self._found

    def follows(self, x: Variable) -> bool:
        return self.varies(x) or super().follows(x)


class Input(NamedTuple):
    """An input of a step. One that neither depends on x nor is fixed may hold anything."""

    shape: Shape
    kind: str  # of its dtype, or "" for an input that was omitted
    number: int | None  # if it depends on x
    fixed: Any  # the array of a fixed index or mask, or of where a fixed factor is not 0; or None


class Step(NamedTuple):
    function: Function  # a copy, with the settings only
    inputs: list[Input]
    outputs: list[tuple[int, Shape] | None]  # the number and shape of each that is used


class Structure:
    """The steps from xs to ys. Values are numbered, and xs come first."""

    def __init__(self, xs: Sequence[Variable], ys: Sequence[Variable], varying: Varying) -> None:
        self.sizes = [x.size for x in xs]
        self.steps: list[Step] = []
        numbers = {x: i for i, x in enumerate(xs)}
        self._add(ys, autograd.oldest_serial(xs), numbers, varying)
        self.results = [(numbers.get(y), y.size) for y in ys]

    def _add(
        self, ys: Sequence[Variable], after: int, numbers: dict[Variable, int], varying: Varying
    ) -> None:
        for f in autograd.ancestors(ys, after):
            active = [x in numbers and flag for x, flag in zip(f.inputs, f._inputs_require_grad)]
            outputs = linked_outputs(f)
            if not any(active) or any(y in numbers for y in outputs):
                continue
            if _is_expanded(f):
                start = extend.next_serial()
                xs = [
                    constant(x) if x in numbers and not a else x for x, a in zip(f.inputs, active)
                ]
                same = _expanded(f, xs)
                self._add(same, start, numbers, varying)
                numbers.update(
                    {y: numbers[z] for y, z in zip(outputs, same) if y is not None and z in numbers}
                )
                continue
            inputs = [
                _input(f, x, numbers[x] if a else None, varying) for x, a in zip(f.inputs, active)
            ]
            used = [
                None if y is None else (numbers.setdefault(y, len(numbers)), y.shape)
                for y in outputs
            ]
            is_known = extend.is_traceable(f) or extend.kinds(f)
            self.steps.append(
                Step(extend.unlinked_copy(f) if is_known else Function(), inputs, used)
            )

    def __eq__(self, other: Any) -> bool:
        return (
            isinstance(other, Structure)
            and (self.sizes, self.results, len(self.steps))
            == (other.sizes, other.results, len(other.steps))
            and all(map(_same_step, self.steps, other.steps))
        )


def _is_expanded(f: Function) -> bool:
    """Whether f's definition stands in for it. A user's subclass may compute something else."""
    if type(f) is Recomputed or (type(f) is Scan and f.length):
        return True
    return has_definition(f) and extend.is_traceable(f) and type(f) not in _KEPT


def _expanded(f: Function, xs: list[Variable]) -> list[Variable]:
    if type(f) is Recomputed:
        return f.segment.run(xs[f.count :])
    return f.unrolled(xs) if type(f) is Scan else by_definition(f, xs)


def _input(f: Function, x: Variable, number: int | None, varying: Varying) -> Input:
    if not extend.has_data(x):
        return Input((), "", None, None)
    fixed = None
    if number is None and not varying.varies(x):
        if type(f) in PRODUCTS:  # a single number is more likely a setting that happens to be 0
            fixed = backend.to_host(extend.array_of(x) != 0) if x.size > 1 else None
        elif x.dtype.kind in "biu" and (type(f) is Where or "elementwise" not in extend.kinds(f)):
            fixed = np.array(backend.to_host(extend.array_of(x)))
    return Input(x.shape, x.dtype.kind, number, fixed)


def _same_step(a: Step, b: Step) -> bool:
    f, g = a.function, b.function
    if type(f) is not type(g) or a.outputs != b.outputs or len(a.inputs) != len(b.inputs):
        return False
    has_settings = extend.is_traceable(f) and "elementwise" not in extend.kinds(f)
    if has_settings and static_key(f) != static_key(g):
        return False
    pairs = zip(a.inputs, b.inputs)
    return all(x[:3] == y[:3] and np.array_equal(x.fixed, y.fixed) for x, y in pairs)
