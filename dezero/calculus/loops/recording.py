"""Recording the Function calls of one step, and building a Body from them."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from dezero import backend, frames
from dezero.backend import Array
from dezero.calculus.batching.settings import Settings
from dezero.calculus.loops import errors
from dezero.core import Config, Function, Variable, constant, convert, extend, using_config
from dezero.core.ops import Constant
from dezero.functions.fused import FusedBackward
from dezero.tracing.effects import Source, Update
from dezero.tracing.loop import Body, Layout
from dezero.tracing.partials import Alias
from dezero.tracing.static import ContainsArray, static_key
from dezero.tracing.trace import Call
from dezero.tracing.watcher import Watcher


def layout(x: Variable) -> Layout:
    return x.shape, x.dtype, extend.is_on_gpu(x)


class Recorded(NamedTuple):
    """A Body, with what a loop over it takes as inputs besides the carry."""

    body: Body
    sliced: list[int]  # the positions, among the xs, of those that the body uses
    shared: list[Variable]


class _Record(NamedTuple):
    function: Function
    key: Any
    inputs: list[Variable]
    outputs: list[Variable]  # with the saved results
    flags: list[bool] | None  # which inputs required a gradient, if the call joined the graph


class Cut(Function, traceable=True):
    """x, whose graph is missing by a likely mistake. A backward pass stops here, and warns."""

    def __init__(self, warning: str) -> None:
        self.warning = warning

    def forward(self, x: Array) -> Array:
        return x

    def backward(self, gy: Variable) -> None:
        frames.warn(self.warning)


class BodyTrace(Watcher):
    """Records one step, which runs on placeholders for the carry and for the slices of the xs.

    Any other Variable that the step uses is shared by all steps. Outer Watchers see nothing of
    this step: they see the call of the loop, which has the shared values as inputs.
    """

    def __init__(self) -> None:
        self.carry: list[Variable] = []
        self.slices: list[Variable] = []
        self.placeholders: dict[Variable, bool] = {}  # all of those, with their `requires_grad`
        self.records: list[_Record] = []
        self.own: set[Variable] = set()  # the placeholders, and the outputs of the calls

    def __enter__(self) -> Self:
        self.hidden, self.outer, Config._watcher = Config._watcher, None, self
        # The loop itself warns of overflows. This step may run on values that it never meets.
        self._errstate = np.errstate(all="ignore")
        self._errstate.__enter__()
        return self

    def __exit__(self, *exception: Any) -> None:
        Config._watcher = self.hidden
        self._errstate.__exit__(*exception)

    def carried(self, array: Array, requires_grad: bool) -> Variable:
        """A placeholder for the next part of the carry."""
        self.carry.append(self._placeholder(array, requires_grad))
        return self.carry[-1]

    def sliced(self, xs: Variable, reverse: bool = False) -> Variable:
        """A placeholder for the slices of xs, with the value of the first step."""
        array = extend.array_of(xs)
        if len(array):
            array = array[-1 if reverse else 0, ...]
        else:  # 0 is a valid index, and 1 a valid divisor
            array = backend.zeros(array, array.shape[1:])
            array[...] = array.dtype.kind in "fc"
        self.slices.append(self._placeholder(array, xs.requires_grad))
        return self.slices[-1]

    def _placeholder(self, array: Array, requires_grad: bool) -> Variable:
        x = Variable(array)
        x.requires_grad = requires_grad
        with using_config("_watcher", None), using_config("enable_backprop", True):
            x = Alias()(x)  # like the result of an earlier step, it has a creator
        self.own.add(x)
        self.placeholders[x] = requires_grad
        return x

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        if isinstance(f, Source | Update):
            raise RuntimeError(errors.side_effect(f))
        key = _key(f)
        if extend.is_traceable(f):
            unused, outputs = _without_graph(f), super().apply(f, inputs)
        else:
            unused, outputs = copy.copy(f), self._apply_checked(f, inputs)
        results = [*outputs, *(f._saved if f._num_saved else ())]
        flags = f._inputs_require_grad if f.inputs else None
        self.records.append(_Record(unused, key, inputs, results, flags))
        self.own.update(results)
        return outputs

    def _apply_checked(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        """Call a user's Function, whose one instance will serve all the steps."""
        settings, arrays = Settings(f), [extend.array_of(x) for x in inputs if extend.has_data(x)]
        before = [array.copy() for array in arrays]
        outputs = super().apply(f, inputs)
        if settings.filled() or settings.were_set(f, [*inputs, *outputs]):
            raise TypeError(errors.HOLDS_VALUES.format(type(f).__name__))
        changed = [(a, old) for a, old in zip(arrays, before) if not same_values(a, old)]
        for array, old in changed:
            array[...] = old
        if changed:
            raise TypeError(errors.CHANGES_INPUT.format(type(f).__name__))
        return outputs

    def access_data(self, x: Variable) -> None:
        raise TypeError(errors.READS_VALUE)

    def follows(self, x: Variable) -> bool:
        return True

    def to_float(self, x: Variable) -> Any:
        return x

    def to_array(self, x: Variable) -> Any:
        return constant(x)

    def recorded(self, outputs: Sequence[Variable]) -> Recorded:
        """The step that gives these outputs, the next carry and then the ys."""
        records, outputs = self._with_stops(list(outputs))
        used = set(outputs)
        live = []  # dead-code elimination
        for record in reversed(records):
            if not used.isdisjoint(record.outputs):
                used.update(record.inputs)
                live.append(record)
        live.reverse()

        sliced = [i for i, x in enumerate(self.slices) if x in used]
        computed = [y for record in live for y in record.outputs]
        known = {*self.carry, *self.slices, *computed}
        operands = dict.fromkeys([*(x for record in live for x in record.inputs), *outputs])
        shared = [x for x in operands if x not in known and extend.has_data(x)]
        inputs = [*self.carry, *[self.slices[i] for i in sliced], *shared]
        numbers = {x: number for number, x in enumerate([*inputs, *computed])}
        calls = [
            Call(f, tuple(map(numbers.get, xs)), tuple(numbers[y] for y in ys), key[1], None)
            for f, key, xs, ys, _ in live
        ]
        body = Body(
            calls,
            keys=[record.key for record in live],
            layouts=list(map(layout, numbers)),
            inputs=list(range(len(inputs))),
            outputs=[numbers[y] for y in outputs],
            num_carried=len(self.carry),
            num_sliced=len(sliced),
        )
        return Recorded(body, sliced, shared)

    def _with_stops(self, outputs: list[Variable]) -> tuple[list[_Record], list[Variable]]:
        """The records without aliases, and with a call wherever the step has stopped a gradient.

        A replay links all its calls, so it would not repeat `no_grad`, `unchain` or a changed
        `requires_grad`.
        """
        records: list[_Record] = []
        originals: dict[Variable, Variable] = {}
        linked = dict(self.placeholders)  # whether a value would require a gradient in a replay

        def operand(x: Variable, flag: bool) -> Variable:
            original = originals.get(x, x)
            passes = flag and (x.creator is not None or x not in self.own)
            if passes or not linked.get(original, original.requires_grad):
                return original
            reason = extend.missing_graph(x) if flag else None
            stop = Cut(reason.warning) if reason and reason.warning else Constant()
            y = convert.new_constant(extend.array_of(x))
            linked[y] = stop._differentiable
            records.append(_Record(stop, _key(stop), [original], [y], None))
            return y

        for f, key, xs, ys, flags in self.records:
            xs = list(map(operand, xs, flags)) if flags else [originals.get(x, x) for x in xs]
            if type(f) is Alias:
                originals[ys[0]] = xs[0]
                continue
            is_linked = f._differentiable and any(linked.get(x, x.requires_grad) for x in xs)
            linked.update((y, is_linked and i < len(ys) - f._num_saved) for i, y in enumerate(ys))
            records.append(_Record(f, key, xs, ys, None))
        if not Config.enable_backprop:
            return records, [originals.get(y, y) for y in outputs]
        return records, [operand(y, y.requires_grad) for y in outputs]


def same_values(a: Array, b: Array) -> bool:
    """Whether two arrays of one shape and dtype are equal, NaNs included."""
    return a is b or bool(((a == b) | ((a != a) & (b != b))).all())


def _key(f: Function) -> Any:
    try:
        settings = [(name, static_key(value)) for name, value in f.__getstate__().items()]
    except ContainsArray:
        name = type(f).__name__
        reason = errors.READS_VALUE if extend.is_traceable(f) else errors.HOLDS_VALUES.format(name)
        raise TypeError(reason) from None
    return type(f), Config.train, *settings


def _without_graph(f: Function) -> Function:
    """A copy of a traceable f that keeps no node alive."""
    f = extend.unlinked_copy(f)
    if type(f) is FusedBackward:
        fused: Any = copy.copy(f.gradients.__self__)  # type: ignore[attr-defined]
        f.gradients, f.formula = fused.gradients, fused.plain
    return f
