"""Watch a real step, and list its Function calls.

Values are numbered, and known by the identity of their arrays: `Variable(x)` and `constant(x)` are
the same value as x. Nothing here interrupts the step. A refusal is noted, and raised afterwards.
"""

import copy
import operator
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dezero.backend import Array, on_gpu
from dezero.core import Config, Function, GetItem, Parameter, Variable, lift
from dezero.core.extend import array_of, has_data, in_backward, is_traceable, set_array
from dezero.functions.recurrence import LSTMStep
from dezero.tape import errors
from dezero.tape.trace import signature
from dezero.tape.trace.static import HoldsArray, frozen
from dezero.tape.trace.tracer import NumPyCall, Tracer
from dezero.tracing.effects import Source, Update
from dezero.tracing.trace import Call, Trace

# Their short cuts work in pieces, to suit NumPy. Their formulas fuse into one loop.
_FASTER_AS_FORMULAS = (LSTMStep,)
_SMALL = 4096  # elements
_MOST_SUMMED = 1 << 24  # bytes


def checksum(array: Any) -> int | None:
    """A number that changes with the contents. None where that would be slow to find."""
    if on_gpu(array) or array.nbytes > _MOST_SUMMED or array.dtype.hasobject:
        return None
    return zlib.crc32(array.tobytes())


class Outside(NamedTuple):
    """A value that the step used, and did not compute."""

    array: Array
    variable: Variable | None
    place: str
    initial: Array  # the array itself, or a copy from before an Update changed it


@dataclass
class Recording:
    calls: list[Call]
    keys: list[Any] = field(default_factory=list)  # of each call: its Function's class and settings
    places: list[str] = field(default_factory=list)  # of each call: the user's line
    layouts: list[tuple[Any, Any, bool]] = field(default_factory=list)  # shape, dtype, on the GPU
    outside: dict[int, Outside] = field(default_factory=dict)
    inputs: list[int] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    updated: set[int] = field(default_factory=set)  # the values that Updates were given
    masks: list[Array] = field(default_factory=list)  # arrays from outside that decide a shape


class Recorder(Trace):
    """`randomness` gives the state of every random generator in sight."""

    def __init__(
        self, fusing: bool, randomness: Callable[[], Any], users_file: str, step_place: str
    ) -> None:
        super().__init__()
        self.step_place = step_place
        self.recording = Recording(self.calls)
        self.refusal: str | None = None
        self.drew = False  # whether random numbers were drawn outside a Source
        self.went_backward = False
        self.live: dict[tuple[int, str], tuple[Any, Any, Any]] = {}  # owner, first and last value
        self._fusing, self._randomness, self._users_file = fusing, randomness, users_file
        self._random_state = randomness()
        self._sums: dict[int, int | None] = {}  # of the arrays from outside, when first used

    def __exit__(self, *exception: Any) -> None:
        super().__exit__(*exception)
        self._check_nothing_was_changed(self.step_place)
        for value in self._sums.keys() - self.recording.updated:
            self._check_contents(value, self.recording.outside[value].place)

    def refuse(self, reason: str, place: str | None = None) -> None:
        self.refusal = self.refusal or f"{place or errors.place(self._users_file)}: {reason}"

    def access_data(self, x: Variable) -> None:
        if has_data(x):  # or else a layer is drawing its weights
            self.refuse(errors.READS_DATA)

    def to_float(self, x: Variable) -> Any:
        return Tracer(self, array_of(x.reshape(())), "float")

    def find(self, x: Any) -> int | None:
        return super().find(signature.array_of(x))

    def define(self, x: Any, number: int | None = None) -> int:
        array = signature.array_of(x)
        if number is None:
            self.recording.layouts.append((array.shape, array.dtype, on_gpu(array)))
        return super().define(array, number)

    def alias(self, array: Array, same: Array) -> None:
        """Make `array` another name of the value that `same` is, unless it has its own."""
        value = self.find(same)
        if value is not None and self.find(array) is None:
            self.define(array, value)

    def number(self, x: Any) -> Any:
        array = signature.array_of(x)
        if array is None:  # an optional input that was omitted
            return None
        value = self.find(array)
        if value in self._sums and array.size <= _SMALL:
            self._check_contents(value)
        return self.external(x) if value is None else value

    def external(self, x: Any) -> int:
        value, array = self.define(x), signature.array_of(x)
        variable, place = x if isinstance(x, Variable) else None, errors.place(self._users_file)
        self.recording.outside[value] = Outside(array, variable, place, array)
        if not isinstance(x, Parameter):
            self._sums[value] = checksum(array)
        return value

    def _check_contents(self, value: int, place: str | None = None) -> None:
        """A replay reads an array from outside as it is before the step, at every use."""
        array, recording = self.recording.outside[value].array, self.recording
        if checksum(array) != self._sums[value] and not any(
            np.may_share_memory(array, recording.outside[other].array)
            for other in recording.updated & recording.outside.keys()
            if not on_gpu(recording.outside[other].array)
        ):
            self.refuse(errors.REUSES_ARRAY, place)

    def call(self, f: Function, operands: Sequence[Any]) -> Any:
        if type(f) in _FASTER_AS_FORMULAS and (self._fusing or on_gpu(array_of(operands[0]))):
            return list(f.plain(*map(lift, operands)))  # type: ignore[attr-defined]
        return super().call(f, [self._weakened(x, operands) for x in operands])

    def _weakened(self, x: Any, partners: Sequence[Any]) -> Any:
        """A tracked number in the dtype that `lift` would have given the number itself."""
        if type(x) is not Tracer or x.form == "array":
            return x
        return x.astype(lift(x.eager(), [p for p in partners if p is not x]).dtype)

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        self.went_backward |= in_backward()
        before = f.__getstate__()
        trusted = is_traceable(f)
        copies = (
            [] if trusted else [(array_of(x), array_of(x).tobytes()) for x in inputs if has_data(x)]
        )
        if isinstance(f, Source):
            self._begin_source(f)
        if isinstance(f, Update):
            self._begin_update(inputs)
        outputs = self.run(f, inputs)
        if isinstance(f, Source):
            self._end_source()
        elif not isinstance(f, Update) and any(array.tobytes() != was for array, was in copies):
            self.refuse(errors.IMPURE.format(name=type(f).__name__))
        if not trusted:
            self._check_gains(f, before, [*inputs, *outputs])

        results = [*outputs, *f._saved]
        arrays = [array_of(x) for x in inputs]
        for y in results:
            # If it returned an input, that must keep its number.
            if self.find(y) is not None or any(array_of(y) is array for array in arrays):
                set_array(y, array_of(y).view())
        self.log(f, inputs, results)
        return outputs

    def log(self, f: Function, xs: list[Any], ys: list[Any]) -> None:
        settings = []
        for name, setting in f.__getstate__().items():
            try:
                settings.append((name, frozen(setting)))
            except HoldsArray:
                self.refuse(errors.HOLDS_ARRAY.format(name=type(f).__name__, attribute=name))
        self.record(copy.copy(f), xs, ys)
        self.recording.keys.append((type(f), Config.train, *settings))
        self.recording.places.append(errors.place(self._users_file))
        if isinstance(f, GetItem) or (isinstance(f, NumPyCall) and f.function is operator.getitem):
            self._check_masks(self.calls[-1].inputs[1:])

    def _begin_update(self, xs: list[Variable]) -> None:
        """A step may make small arrays and update them, as running averages that nothing keeps."""
        outside = self.recording.outside
        for value in list(map(self.number, xs)):
            self.recording.updated.add(value)
            self._sums.pop(value, None)
            x = outside.get(value)
            if x is not None and x.initial is x.array and x.array.size <= _SMALL:
                outside[value] = x._replace(initial=x.array.copy())

    def _check_masks(self, index: Sequence[Any]) -> None:
        for value in index:
            if self.recording.layouts[value][1] == np.bool_:
                if value in self.recording.outside:
                    self.recording.masks.append(self.recording.outside[value].array)
                else:
                    self.refuse(errors.CHANGING_SHAPE.format(what="a boolean index"))

    def _check_gains(self, f: Function, before: dict[str, Any], xs: list[Variable]) -> None:
        """Forward may note a shape or a dtype for backward. All else could depend on values."""
        layouts = [part for x in xs if has_data(x) for part in (x.shape, x.dtype)]
        for name, value in f.__getstate__().items():
            is_layout = any(type(value) is type(part) and value == part for part in layouts)
            if not (is_layout or (name in before and before[name] is value)):
                self.refuse(errors.HOLDS_ARRAY.format(name=type(f).__name__, attribute=name))

    # A Source runs on every replay. Whatever it reads or changes, only Sources may change.

    def _begin_source(self, f: Source) -> None:
        self._check_nothing_was_changed()
        for owner, name in f._attributes():
            value = vars(owner).get(name)
            self.live.setdefault((id(owner), name), (owner, value, value))

    def _end_source(self) -> None:
        self._random_state = self._randomness()
        for (identity, name), (owner, first, _) in self.live.items():
            self.live[identity, name] = owner, first, vars(owner).get(name)

    def _check_nothing_was_changed(self, place: str | None = None) -> None:
        self.drew |= self._randomness() != self._random_state
        for (_, name), (owner, _, last) in self.live.items():
            if vars(owner).get(name) != last:
                self.refuse(
                    errors.SETS_SETTING.format(name=name, owner=type(owner).__name__), place
                )
