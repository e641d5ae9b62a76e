"""Gradient checkpointing: discard a function's intermediate results, and compute them again.

What runs again is the list of Function calls that f made, not f's Python code. So later changes to
a variable in f's closure, to a layer's state or to `Config.train` do not matter.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from dezero import pytree
from dezero.backend import Array
from dezero.calculus.holomorphy import is_holomorphic
from dezero.core import Config, Function, Variable, extend, using_config
from dezero.core.complex_parts import is_complex
from dezero.core.ops import Constant, Copy, Grads, constant
from dezero.tracing.effects import Source, Update
from dezero.tracing.partials import aliased_inputs, vector_jacobian
from dezero.tracing.trace import Call, Trace


def recompute(f: Callable[..., Any], /, *inputs: Any, **options: Any) -> Any:
    """`f(*inputs)`, without keeping its intermediate results: backward computes them again.

    Derivatives of every order are the same, also for the Parameters that f uses. Dropout keeps its
    masks, and running statistics are updated once. Wrap each of several segments of a network:
    the memory needed is then that of one segment, plus the values between them.
    """
    if not Config.enable_backprop:
        return f(*inputs, **options)
    # Build a graph, since f may take derivatives itself. The graph is freed when we return.
    with SegmentTrace() as trace:
        result = f(*inputs, **options)
    states = [getattr(layer, name) for layer, name in trace.written]

    found = dict.fromkeys(pytree.leaves([result, states], Variable))
    ys = [y for y in found if y.creator and y in trace.computed]
    if not ys:
        return result
    outputs = Recomputed(trace.segment(ys))(*map(constant, ys), *trace.kept)
    new = dict(zip(ys, outputs if isinstance(outputs, list) else [outputs]))
    result, states = pytree.map(lambda y: new.get(y, y), (result, states), Variable)
    for (layer, name), state in zip(trace.written, states):
        setattr(layer, name, state)
    return result


class Segment(NamedTuple):
    """The calls that compute the results from the values that were kept."""

    calls: list[Call]
    kept: list[int]
    results: list[int]
    detached: set[int]  # values that stop gradients: computed under no_grad, or unchained
    edited: dict[int, Variable]  # values whose `.data` f has used, and so may have changed
    holomorphic: bool  # whether the complex results have complex derivatives

    def run(self, kept: Sequence[Variable]) -> list[Variable]:
        values = dict(zip(self.kept, kept))
        last_use = {number: call for call in self.calls for number in call.inputs}
        for call in self.calls:
            for number, y in zip(call.outputs, call.repeat([values[n] for n in call.inputs])[1]):
                values[number] = y
                if number in self.detached:
                    y.unchain()
                if number in self.edited:
                    y.data = self.edited[number].data
            for number in call.inputs:  # free them, or a `recompute` inside f would save nothing
                if last_use[number] is call and number not in self.results:
                    values.pop(number, None)
        return [values[number] for number in self.results]


class SegmentTrace(Trace):
    """Records the calls of one segment, and keeps its external values."""

    def __init__(self) -> None:
        super().__init__()
        self.kept: dict[Variable, int] = {}
        self.computed: WeakKeyDictionary[Variable, int] = WeakKeyDictionary()
        self.edited: dict[int, Variable] = {}
        self.written: list[tuple[Any, str]] = []

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        if isinstance(f, Source | Update):  # these must run only once, so their outputs are kept
            return self.run(f, inputs)
        if isinstance(f, Constant) and inputs[0] not in self.computed:
            # This is how a running average is read, and it may be updated before backward.
            (y,) = self.run(f, inputs)
            self.computed[y] = self.define(y, self.external(Copy()(y)))
            return [y]
        outputs = super().apply(f, inputs)
        self.computed.update(zip(outputs, self.calls[-1].outputs))
        return outputs

    def may_be_random(self, f: Function) -> bool:
        # A user's forward may draw random numbers without being a Source, as in the book.
        return not extend.is_traceable(f)

    def external(self, x: Variable) -> int:
        return self.kept.setdefault(x, self.define(x))

    def access_data(self, x: Variable) -> None:
        if x in self.computed:
            self.edited[self.computed[x]] = x
        super().access_data(x)

    def access_state(self, layer: Any, name: str, writes: bool) -> None:
        if writes:
            self.written.append((layer, name))
        super().access_state(layer, name, writes)

    def segment(self, ys: list[Variable]) -> Segment:
        detached = {number for y, number in self.computed.items() if y.creator is None}
        edited = {number: constant(extend.array_of(y)) for number, y in self.edited.items()}
        results = [self.computed[y] for y in ys]
        kept = [x for x in self.kept if x.requires_grad and extend.has_data(x)]
        holomorphic = is_holomorphic([y for y in ys if is_complex(y)], kept)
        return Segment(self.calls, list(self.kept.values()), results, detached, edited, holomorphic)


class Recomputed(Function, traceable=True):
    """One node that replaces f's graph. Inputs: f's results as constants, then the kept values."""

    def __init__(self, segment: Segment) -> None:
        self.segment, self.count = segment, len(segment.results)

    @property
    def _holomorphic(self) -> bool:
        return self.segment.holomorphic

    def __getstate__(self) -> dict[str, Any]:
        # Tools use this to compare calls. It omits the segment, whose calls they observe directly.
        return {"count": self.count}

    def __copy__(self) -> "Recomputed":
        return Recomputed(self.segment)

    def forward(self, *arrays: Array) -> tuple[Array, ...]:
        return arrays[: self.count]

    def backward(self, *gys: Variable) -> Grads:
        with using_config("enable_backprop", True):
            xs, targets = aliased_inputs(self)
            ys = self.segment.run(xs[self.count :])
        # Not `grad`, which would give zeros to a Parameter that should get no gradient at all.
        gxs = vector_jacobian(ys, gys, targets)
        return tuple(gxs.get(x) for x in xs)
