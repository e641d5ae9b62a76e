"""Record the Function calls of a real step.

Values are numbered by the identity of their arrays, so `Variable(x)` and `constant(x)` are the same
value as x. The step is never interrupted: the first error is stored, and raised after the step.
"""

import copy
import operator
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dezero.backend import Array, on_gpu
from dezero.core import Config, Function, GetItem, Parameter, Variable, constant, extend, lift
from dezero.functions.recurrence import LSTMStep
from dezero.tape import errors
from dezero.tape.guards.reachability import Snapshot
from dezero.tape.guards.references import generator_state
from dezero.tape.trace import signature
from dezero.tape.trace.tracer import NumPyCall, Tracer, cast_numbers
from dezero.tape.trace.undo import Undo
from dezero.tracing.effects import Source, Update, stored_values
from dezero.tracing.static import ContainsArray, static_key
from dezero.tracing.trace import Call, Trace

# The `forward` of these is tuned for NumPy. Their `plain` formulas fuse into one faster loop.
_FASTER_AS_FORMULAS = (LSTMStep,)
_SMALL = 4096  # elements of an array that is cheap to copy, or to check at every use
_MAX_CHECKSUM_BYTES = 1 << 24


def checksum(array: Any) -> int | None:
    """A checksum of the array's contents, or None if computing it would be slow."""
    if on_gpu(array) or array.nbytes > _MAX_CHECKSUM_BYTES or array.dtype.hasobject:
        return None
    return zlib.crc32(array.tobytes())


def overlaps(array: Array, others: Iterable[Array]) -> bool:
    return any(np.may_share_memory(array, other) for other in others)


class External(NamedTuple):
    """An external value: one that the step used, but did not compute."""

    array: Array
    variable: Variable | None
    location: str  # the user's line that first used it
    initial: Array  # the array itself, or a copy from before an Update changed it


@dataclass
class Recording:
    """The calls of a step, and what is known about its values. Each int is a value number."""

    calls: list[Call]
    keys: list[Any] = field(default_factory=list)  # of each call: its Function's class and settings
    locations: list[str] = field(default_factory=list)  # of each call: the user's line
    layouts: list[tuple[Any, Any, bool]] = field(default_factory=list)  # shape, dtype, on the GPU
    externals: dict[int, External] = field(default_factory=dict)
    inputs: list[int] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    updated: set[int] = field(default_factory=set)  # the inputs of Updates


class Recorder(Trace):
    """A Trace that also detects what a replay could not reproduce."""

    def __init__(
        self, fusing: bool, before: Snapshot, step_location: str, undo: Undo | None
    ) -> None:
        super().__init__()
        self._undo = undo
        self._equal_values: dict[Any, Any] = {}
        self.step_location = step_location
        self.recording = Recording(self.calls)
        self.error: str | None = None
        self.used_random = False  # whether random numbers were drawn outside a Source
        self.ran_backward = self.ran_unknown = False  # the second is for a user's Function
        self.masks: list[Array] = []  # external boolean indices, whose values decide a shape
        # What Sources use: (id of the owner, name) -> (owner, first value, latest value).
        self.source_attributes: dict[tuple[int, str], tuple[Any, Any, Any]] = {}
        self.counters_read: set[tuple[int, str]] = set()  # by the step's own code; the same keys
        self.numpy_scalars: set[Any] = set()  # among the operands, such as `mask.sum()`
        self.caught: str | None = None  # an exception of an operation, which the step has handled
        self.bare_operands: dict[int, Array] = {}  # inputs that no reachable Variable holds
        # Of what the step can reach, from before it ran. Only Updates may change these checksums.
        self.checksums = {id(array): checksum(array) for array, _ in before.arrays}
        self.copies_before = before.copies()
        self._arrays = [array for array, _ in before.arrays]
        self._variable_ids = {id(x) for x in before.variables}
        self._fusing, self._step_file = fusing, before.step_file
        self._generators = before.generators
        self._random_state = list(map(generator_state, self._generators))
        self._checksums: dict[int, int | None] = {}  # of the external arrays, at their first use

    def __exit__(self, *exception: Any) -> None:
        super().__exit__(*exception)
        self._check_source_state(self.step_location)
        for value in self._checksums.keys() - self.recording.updated:
            self._check_contents(value, self.recording.externals[value].location)

    def reject(self, reason: str, location: str | None = None) -> None:
        """Store the reason why the step cannot be replayed, unless there is one already."""
        self.error = self.error or f"{location or errors.location(self._step_file)}: {reason}"

    def access_data(self, x: Variable) -> None:
        if extend.has_data(x):  # without data, a layer is initializing its weights
            self.reject(errors.READS_DATA)

    def read_counter(self, owner: Any, name: str) -> None:
        self.counters_read.add((id(owner), name))

    def to_float(self, x: Variable) -> Any:
        return Tracer(self, extend.array_of(x.reshape(())), "float")

    def to_array(self, x: Variable) -> Any:
        form = "array" if x.ndim or extend.is_on_gpu(x) else "scalar"
        # The call records x as a Variable, which the guards watch, and not as a bare array.
        return Tracer(self, extend.array_of(constant(x)), form)

    def find(self, x: Any) -> int | None:
        return super().find(signature.array_of(x))

    def define(self, x: Any, number: int | None = None) -> int:
        array = signature.array_of(x)
        if number is None:
            self.recording.layouts.append(self._shared((array.shape, array.dtype, on_gpu(array))))
        return super().define(array, number)

    def _shared(self, value: Any) -> Any:
        """One object for all equal values, since a recording is kept for its audits."""
        return self._equal_values.setdefault(value, value)

    def number(self, x: Any) -> Any:
        array = signature.array_of(x)
        if array is None:  # an optional input that was omitted
            return None
        value = self.find(array)
        if value in self._checksums and array.size <= _SMALL:
            self._check_contents(value)
        if (value is None or value in self.recording.externals) and self._is_bare(x):
            self.bare_operands[id(array)] = array
        return self.external(x) if value is None else value

    def _is_bare(self, x: Any) -> bool:
        return id(x) not in self._variable_ids and not on_gpu(signature.array_of(x))

    def external(self, x: Any) -> int:
        value, array = self.define(x), signature.array_of(x)
        variable = x if isinstance(x, Variable) else None
        location = errors.location(self._step_file)
        self.recording.externals[value] = External(array, variable, location, array)
        if not isinstance(x, Parameter):
            self._checksums[value] = checksum(array)
        return value

    def updated_host_arrays(self) -> list[Array]:
        """The external arrays on the host that an Update may have changed."""
        external = self.recording.externals
        arrays = [external[value].array for value in self.recording.updated & external.keys()]
        return [array for array in arrays if not on_gpu(array)]

    def _check_contents(self, value: int, location: str | None = None) -> None:
        """Only Updates may write to an external array, since a replay repeats no other write."""
        array = self.recording.externals[value].array
        if checksum(array) != self._checksums[value] and not overlaps(
            array, self.updated_host_arrays()
        ):
            self.reject(errors.REUSES_ARRAY, location)

    def call(self, f: Function, operands: Sequence[Any]) -> Any:
        self.numpy_scalars.update(x for x in operands if isinstance(x, np.integer | np.floating))
        if type(f) in _FASTER_AS_FORMULAS and (self._fusing or extend.is_on_gpu(operands[0])):
            return list(f.plain(*map(lift, operands)))  # type: ignore[attr-defined]
        return super().call(f, cast_numbers(f, operands))

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        self.ran_backward |= extend.in_backward()
        before = f.__getstate__()
        trusted = extend.is_traceable(f)
        arrays = [extend.array_of(x) for x in inputs if extend.has_data(x)]
        copies = [] if trusted else [(array, array.tobytes()) for array in arrays]
        if isinstance(f, Source):
            self._begin_source(f)
        elif not trusted:  # it runs in every replay, so it may draw random numbers as a Source does
            self._check_source_state()
        aliases = self._begin_update(inputs) if isinstance(f, Update) else ()
        try:
            outputs = self.run(f, inputs)
        except Exception as error:
            self.caught = f"whether {type(f).__name__} raises {type(error).__name__}"
            raise
        self.checksums.update((id(array), checksum(array)) for array in aliases)
        if isinstance(f, Source):
            self._end_source()
        elif not isinstance(f, Update) and any(array.tobytes() != old for array, old in copies):
            self.reject(errors.IMPURE.format(name=type(f).__name__))
        if not trusted:
            self._random_state = list(map(generator_state, self._generators))
            self.ran_unknown = True
            for name in stored_values(f, before, [*inputs, *outputs]):
                self.reject(errors.HOLDS_ARRAY.format(name=type(f).__name__, attribute=name))

        results = [*outputs, *(f._saved if f._num_saved else ())]
        for y in results:
            # A result that is an existing array needs a new view, so that each has its own number.
            if self.find(y) is not None or any(extend.array_of(y) is array for array in arrays):
                extend.set_array(y, extend.array_of(y).view())
        self.record_call(f, inputs, results)
        return outputs

    def record_call(self, f: Function, xs: list[Any], ys: list[Any]) -> None:
        settings = []
        for name, setting in f.__getstate__().items():
            try:
                settings.append((name, static_key(setting)))
            except ContainsArray:
                self.reject(errors.HOLDS_ARRAY.format(name=type(f).__name__, attribute=name))
        self.record(copy.copy(f), xs, ys)
        self.recording.keys.append(self._shared((type(f), Config.train, *settings)))
        self.recording.locations.append(self._shared(errors.location(self._step_file)))
        if isinstance(f, GetItem) or (isinstance(f, NumPyCall) and f.function is operator.getitem):
            self._check_masks(self.calls[-1].inputs[1:])

    def _begin_update(self, xs: list[Variable]) -> list[Array]:
        """Save the initial values of small arrays, which the step itself may have created.

        Return the reachable arrays that this Update may change, and that nothing else has changed.
        """
        external = self.recording.externals
        for value in list(map(self.number, xs)):
            if self._undo and value in external and value not in self.recording.updated:
                self._undo.save(external[value].array)
            self.recording.updated.add(value)
            self._checksums.pop(value, None)
            x = external.get(value)
            if x is not None and x.initial is x.array and x.array.size <= _SMALL:
                external[value] = x._replace(initial=x.array.copy())
        hosted = [extend.array_of(x) for x in xs if not extend.is_on_gpu(x)]
        aliases = [a for a in self._arrays if overlaps(a, hosted)]
        return [array for array in aliases if self.checksums[id(array)] == checksum(array)]

    def _check_masks(self, index: Sequence[Any]) -> None:
        for value in index:
            if self.recording.layouts[value][1] == np.bool_:
                if value in self.recording.externals:
                    self.masks.append(self.recording.externals[value].array)
                else:
                    self.reject(errors.CHANGING_SHAPE.format(what="a boolean index"))

    # A Source runs on every replay. Only Sources may change the attributes that a Source uses.

    def _begin_source(self, f: Source) -> None:
        self._check_source_state()
        for owner, name in f._attributes():
            value = vars(owner).get(name)
            self.source_attributes.setdefault((id(owner), name), (owner, value, value))

    def _end_source(self) -> None:
        self._random_state = list(map(generator_state, self._generators))
        for (identity, name), (owner, first, _) in self.source_attributes.items():
            self.source_attributes[identity, name] = owner, first, vars(owner).get(name)

    def _check_source_state(self, location: str | None = None) -> None:
        self.used_random |= list(map(generator_state, self._generators)) != self._random_state
        for (_, name), (owner, _, last) in self.source_attributes.items():
            if vars(owner).get(name) != last:
                reason = errors.SETS_SETTING.format(name=name, owner=type(owner).__name__)
                self.reject(reason, location)
