"""Recording one run of a computation, and refusing what would be right for that run only."""

import copy
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dezero.backend import Array, Shape, to_host
from dezero.calculus.loops.body import parts, replay
from dezero.core import Function, Parameter, Variable, constant, extend, no_grad, using_config
from dezero.core.indexed import Overwritten
from dezero.export import errors
from dezero.export.definitions import by_definition, has_definition
from dezero.export.rules import RULES
from dezero.functions.attention import CausalMask
from dezero.functions.elementwise import AsType
from dezero.functions.recurrence import LSTMSequence
from dezero.tracing import watcher
from dezero.tracing.effects import Source, Update
from dezero.tracing.loop import Loop
from dezero.tracing.trace import Call, Trace


class Recording(Trace):
    """The calls of one run. A value is "dependent" if it is computed from the inputs.

    Recurrent layers start without a state. States and gradients are restored at the end.
    """

    has_variable_sizes = True

    def __init__(self, earlier: "Recording | None" = None) -> None:
        super().__init__()
        self.earlier = earlier
        self.inputs: list[int] = []
        self.outputs: list[int] = []
        self.layouts: dict[int, tuple[Shape, Any] | None] = {}  # None for an omitted input
        self.constants: dict[int, Array] = {}  # each value that is not dependent
        self.parameters: dict[int, Parameter] = {}
        self.locations: list[str] = []  # of each call
        self.bodies: dict[int, Recording] = {}  # of the loops, by position among the calls
        self.refusal: errors.ExportError | None = None
        self._gradients: list[tuple[Variable, Variable | None]] = []
        self._states: dict[tuple[int, str], tuple[Any, Any]] = {}
        self._carried: Counter[tuple[int, str]] = Counter()  # the writes of each state read first
        self._has_sequence = False

    def run_on(self, function: Callable[[list[Variable]], Any], inputs: list[Variable]) -> None:
        """Record `function(inputs)`, which returns a list of Variables."""
        self.inputs = [self._define(x, is_dependent=True) for x in inputs]
        try:
            with watcher.suspended(), self:
                self.outputs = list(map(self.number, function(inputs)))
        finally:
            for x, gradient in self._gradients:
                x.grad = gradient
            for (_, name), (layer, value) in self._states.items():
                vars(layer)[name] = value
        if self.refusal:  # the program has caught it
            raise self.refusal
        if not self._has_sequence and (keys := [k for k, n in self._carried.items() if n == 1]):
            name = type(self._states[keys[0]][0]).__name__
            raise errors.refusal(errors.location(), errors.ONE_STEP.format(name))

    def follows(self, x: Variable) -> bool:
        number = self.find(x)
        return number is not None and number not in self.constants and extend.has_data(x)

    def access_data(self, x: Variable) -> None:
        if self.follows(x):
            self._refuse(errors.READS_VALUE)

    def to_float(self, x: Variable) -> Any:
        self.access_data(x)
        return super().to_float(x)

    def access_state(self, layer: Any, name: str, writes: bool) -> None:
        key = id(layer), name
        if key not in self._states:
            self._states[key], vars(layer)[name] = (layer, vars(layer).get(name)), None
            if not writes:
                self._carried[key] = 0
        if key in self._carried:
            self._carried[key] += writes

    def external(self, x: Variable) -> int:
        if self.earlier and self.earlier.follows(x):  # a state that is not declared as one
            self._refuse(errors.ONE_STEP.format("The program"))
        self._gradients.append((x, x.grad))
        number = self._define(x, is_dependent=False)
        if isinstance(x, Parameter):
            self.parameters[number] = x
        elif number in self.constants:  # the program may fill the same array again
            self.constants[number] = self.constants[number].copy()
        return number

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        name, is_dependent = type(f).__name__, any(map(self.follows, inputs))
        if isinstance(f, Source | Update):
            self._refuse(errors.SIDE_EFFECT.format(name))
        if is_dependent and not extend.is_traceable(f):
            self._refuse(errors.OWN_FUNCTION.format(name))
        self._has_sequence |= isinstance(f, LSTMSequence)
        settings, numbers = copy.copy(f), list(map(self.number, inputs))
        outputs = self.run(f, inputs)
        if self._reads_only_shapes(f, inputs) or not extend.is_traceable(f):
            return outputs  # which become external constants
        if type(f) not in RULES and has_definition(f):
            self._expand(settings, inputs, [*outputs, *f._saved])
            return outputs
        if isinstance(f, Loop) and f.length:
            self.bodies[len(self.calls)] = _record_step(f, inputs)
        results = tuple(self._define(y, is_dependent) for y in outputs)
        self.calls.append(Call(settings, tuple(numbers), results, False, None))
        self.locations.append(errors.location())
        return outputs

    def _reads_only_shapes(self, f: Function, inputs: list[Variable]) -> bool:
        has_fixed_index = isinstance(f, Overwritten) and not any(map(self.follows, inputs[2:]))
        return has_fixed_index or isinstance(f, CausalMask)

    def _expand(self, f: Function, inputs: list[Variable], results: list[Variable]) -> None:
        """Record f's definition instead. The program keeps f's own results, with their graph."""
        with using_config("_watcher", self), no_grad():
            for y, same in zip(results, by_definition(f, inputs)):
                self.define(
                    y, self.number(same if same.dtype == y.dtype else AsType(y.dtype)(same))
                )

    def _define(self, x: Variable, is_dependent: bool) -> int:
        number = self.define(x)
        self.layouts[number] = (x.shape, x.dtype) if extend.has_data(x) else None
        if extend.has_data(x) and not is_dependent:
            self.constants[number] = to_host(extend.array_of(x))
        return number

    def _refuse(self, cause: str) -> None:
        self.refusal = self.refusal or errors.refusal(errors.location(), cause)
        raise self.refusal


def check_same_calls(runs: Sequence[Recording]) -> None:
    """Raise an error unless the runs differ only in numbers."""
    first = runs[0]
    for run in runs[1:]:
        for i, (a, b) in enumerate(zip(first.calls, run.calls)):
            if (type(a.function), a.inputs, a.outputs) != (type(b.function), b.inputs, b.outputs):
                cause = errors.OTHER_CALLS.format(f"call {i + 1} is {a.name} or {b.name}")
                raise errors.refusal(first.locations[i], cause)
        if len(first.calls) != len(run.calls) or first.outputs != run.outputs:
            cause = f"it makes {len(first.calls)} or {len(run.calls)}, or returns other results"
            raise errors.refusal(errors.location(), errors.OTHER_CALLS.format(cause))


def _record_step(loop: Loop, inputs: Sequence[Variable]) -> Recording:
    """The first step of a loop. All the inputs of its body count as dependent."""
    carry, xs, shared = parts(loop.body, list(map(extend.array_of, inputs)))
    arrays = [*carry, *[x[-1 if loop.reverse else 0, ...] for x in xs], *shared]
    step = Recording()
    with np.errstate(all="ignore"):
        step.run_on(lambda values: replay(loop.body, values), list(map(constant, arrays)))
    return step
