"""Anomaly detection: NaNs, infinities, and data that changes between forward and backward."""

import contextlib
import linecache
import weakref
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dezero import frames
from dezero.backend import Array, to_host, xp
from dezero.core import Config, Function, Mask, Variable, extend
from dezero.core.complex_parts import is_complex
from dezero.functions.selection import Where
from dezero.tracing.watcher import Watcher, all_values, current

_ADVICE = {
    "nan": "Keep the inputs inside the operation's domain.",
    "infinity": "Look for a division by zero, a logarithm of zero, or values that grow too large.",
    "input": "The operation did not create it. Clean the data or the weights that you pass in.",
    "modified": "The gradient would mix old values with new ones. Change data, and call update(), "
    "only after the last backward pass through this graph, or compute the result again. Cut "
    "the graph of recurrent state with unchain_backward().",
}


class AnomalyError(RuntimeError):
    """An anomaly that `detect_anomaly` has found.

    `cause` is "nan", "infinity", "input" or "modified". `function` is the name of the operation,
    and line `line` of `file` created it. `backward` says whether a backward pass was running.
    """

    cause: str
    function: str
    file: str
    line: int
    backward: bool


@contextlib.contextmanager
def detect_anomaly() -> Iterator[None]:
    """Raise AnomalyError at the first NaN or infinity, or when backward uses modified data.

    Put both the forward and the backward pass inside the block. A -inf that you pass in, as in an
    attention mask, is not an anomaly.
    """
    watcher = current()
    while watcher and not isinstance(watcher, Detector):
        watcher = watcher.outer
    with contextlib.nullcontext() if watcher else Detector():  # one Detector serves nested blocks
        yield


@dataclass
class CallRecord:
    """The details of a Function call. It holds no Variable, so that graphs can still be freed."""

    name: str
    location: tuple[str, int]  # a file and a line number
    checksums: list[Any] = field(default_factory=list)  # of the inputs, then the outputs

    def error(self, cause: str, event: str, values: list[str]) -> AnomalyError:
        file, line = self.location
        lines = [event, f'  File "{file}", line {line}']
        if source := linecache.getline(file, line).strip():
            lines.append(f"    {source}")
        lines += [f"  {value}" for value in values]
        error = AnomalyError("\n".join([*lines, _ADVICE[cause]]))
        error.cause, error.function, error.backward = cause, self.name, extend.in_backward()
        error.file, error.line = file, line
        return error


class Detector(Watcher):
    """Checks every call, and the backward of every node that was created while it was active."""

    def __init__(self) -> None:
        self.records: weakref.WeakKeyDictionary[Function, CallRecord] = weakref.WeakKeyDictionary()
        # For each running backward: its record, and the error to raise for each modified Variable.
        self.running: list[tuple[CallRecord, dict[Variable, AnomalyError]]] = []

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        self.check_unmodified(inputs)
        location = self.running[-1][0].location if self.running else frames.caller()
        record = CallRecord(type(f).__name__, location[:2] if location else ("<unknown>", 0))
        if Config.enable_backprop and f._differentiable:
            record.checksums = [_checksum(x) for x in inputs]

        # Only the results of a backward are checked, because it may mask a NaN that it has made.
        # `where` and comparisons are not checked, because programs use them to mask missing data.
        checked = not (self.running or isinstance(f, Where | Mask))
        if checked and "nan" in _nonfinite(*inputs):
            event = f"{record.name} was given a NaN in its input data{_phase()}."
            raise record.error("input", event, _describe_all(inputs))
        overflows: list[Any] = []
        with np.errstate(
            all="ignore", over="call", divide="call", call=lambda kind, _: overflows.append(kind)
        ):
            outputs = super().apply(f, inputs)
        for y in outputs if checked else []:
            _check_output(record, inputs, y, bool(overflows))

        if f.inputs:
            record.checksums += [_checksum(y) for y in outputs]
            self.records[f] = record
        return outputs

    def backward(self, f: Function, gys: list[Any]) -> list[tuple[Variable, Variable]]:
        record = self.records.get(f)
        if record is None:
            return super().backward(f, gys)
        modified = _find_modified(f, record)
        # A user's backward may use arrays that its forward has stored, and we cannot observe that.
        if modified and not extend.is_traceable(f):
            raise next(iter(modified.values()))
        self.running.append((record, modified))
        try:
            with np.errstate(all="ignore"):
                pairs = super().backward(f, gys)
        finally:
            self.running.pop()
        for x, gx in pairs:
            if found := _nonfinite(gx):
                cause = "nan" if "nan" in found else "infinity"
                event = f"made {_worst_value(gx)} in the gradient of input {f.inputs.index(x)}"
                if _nonfinite(*gys):
                    cause, event = "input", "got a gy that is not finite"
                values = _describe_all(f.inputs, gx) + _describe_all(gys, gx, "gy")
                raise record.error(cause, f"The backward of {record.name} {event}.", values)
        return pairs

    def access_data(self, x: Variable) -> None:
        self.check_unmodified([x])
        super().access_data(x)

    def check_unmodified(self, xs: list[Variable]) -> None:
        """A modification matters only if backward uses the value. That of a sum never does."""
        for x in xs:
            if self.running and x in self.running[-1][1]:
                raise self.running[-1][1][x]


def _check_output(record: CallRecord, xs: list[Variable], y: Variable, overflowed: bool) -> None:
    found = _nonfinite(y)
    if not found:
        return
    cause, event = "nan" if "nan" in found else "infinity", f"made {_worst_value(y)}"
    if not overflowed and _nonfinite(*xs) - {"nan"}:
        if found == {"-inf"}:
            return  # such as an attention mask before its softmax
        if "+inf" in _nonfinite(*(x for x in xs if x.creator is None)):
            cause, event = "input", "was given an infinity in its input data"
    raise record.error(cause, f"{record.name} {event}{_phase()}.", _describe_all(xs, y))


def _find_modified(f: Function, record: CallRecord) -> dict[Variable, AnomalyError]:
    """The error to raise for each input or output of f that has changed since forward."""
    values = {f"input {i}": x for i, x in enumerate(f.inputs)}
    values |= {f"output {i}": y() for i, y in enumerate(f.outputs)}
    errors = {}
    for (label, x), checksum in zip(values.items(), record.checksums):
        if x is not None and _checksum(x) != checksum:
            event = f"The data of {record.name}'s {label} changed between forward and backward."
            errors[x] = record.error("modified", event, [f"{label} now: {_describe(x)}"])
    return errors


def _checksum(x: Variable) -> Any:
    """This depends on the values only, so it detects a write through any name or view."""
    array = extend.array_of(x)
    return (x.shape, zlib.crc32(to_host(array).tobytes())) if extend.has_data(x) else None


def _masks(array: Array) -> dict[str, Array]:
    """Where an array has each kind of non-finite value, the most serious kind first."""
    minus = array == -xp.inf
    return {"nan": xp.isnan(array), "+inf": xp.isinf(array) & ~minus, "-inf": minus}


def _nonfinite(*xs: Variable | None) -> set[str]:
    """The kinds of non-finite value that occur in any of xs."""
    arrays = [all_values(x) for x in xs if x is not None and extend.has_data(x)]
    masks = [_masks(a) for a in arrays if a.dtype.kind in "fc" and not xp.isfinite(a).all()]
    return {kind for by_kind in masks for kind, mask in by_kind.items() if mask.any()}


def _phase() -> str:
    if not extend.in_backward():
        return ""
    return (
        " in a backward pass, either where gradients add up or for an operation from before the "
        "detect_anomaly block"
    )


def _worst_index(x: Variable) -> tuple[int, ...]:
    """The index of x's first NaN, or else of its first +inf, or else of its first -inf."""
    mask = next(mask for mask in _masks(to_host(all_values(x))).values() if mask.any())
    return tuple(map(int, np.unravel_index(np.argmax(mask), mask.shape)))


def _worst_value(x: Variable) -> str:
    index = _worst_index(x)
    return f"{all_values(x)[index]}" + f" at element {index}" * bool(index)


def _describe_all(xs: Sequence[Any], bad: Variable | None = None, noun: str = "input") -> list[str]:
    return [f"{noun} {i}: {_describe(x, bad)}" for i, x in enumerate(xs) if x is not None]


def _describe(x: Variable, bad: Variable | None = None) -> str:
    """A summary of x's values, including the one at the index where `bad` is not finite."""
    if not extend.has_data(x):
        return "None"
    array, name = to_host(all_values(x)), f"{x.name}, " if x.name else ""
    text = f"{name}{array.dtype} {array.shape}, "
    if array.size <= 6:
        return text + " ".join(str(array).split())
    finite = array[np.isfinite(array)]
    noun, values = ("magnitudes ", np.abs(finite)) if is_complex(x) else ("", finite)
    parts = [f"{noun}from {values.min():.6g} to {values.max():.6g}"] if finite.size else []
    if finite.size < array.size:
        parts.append(f"{array.size - finite.size} not finite, such as {_worst_value(x)}")
    if bad is not None and all_values(bad).shape == array.shape:
        parts.append(f"{array[_worst_index(bad)]:.6g} at element {_worst_index(bad)}")
    return text + ", ".join(parts)
