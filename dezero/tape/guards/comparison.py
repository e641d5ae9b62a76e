"""Compare two recordings. One alone cannot show what changes from step to step."""

from dezero.backend import Array
from dezero.tape import errors
from dezero.tape.ir import addresses
from dezero.tape.trace.capture import Capture


def different_work(old: Capture, new: Capture) -> str | None:
    """Where and how the two differ in what they did, if they do."""
    a, b = old.recording, new.recording
    for first, second, key, other, place in zip(a.calls, b.calls, a.keys, b.keys, b.places):
        values = [value for value in (*second.inputs, *second.outputs) if value is not None]
        same = (key, first.inputs, first.outputs) == (other, second.inputs, second.outputs)
        if not same or any(a.layouts[v] != b.layouts[v] for v in values):
            return f"{place}: {errors.DIFFERENT_CALLS}"
    if (len(a.calls), a.inputs, a.outside.keys()) != (len(b.calls), b.inputs, b.outside.keys()):
        return f"{new.place}: {errors.DIFFERENT_CALLS}"
    if _exit(old) != _exit(new):
        return f"{new.place}: {errors.DIFFERENT_RESULTS}"
    return None


def _exit(capture: Capture) -> tuple[object, ...]:
    written = [place.identity for place in capture.written]
    return capture.recording.outputs, capture.result, capture.kept, capture.forms, written


def held(old: Capture, new: Capture) -> set[int]:
    """The values from outside that lay in the same memory both times, such as weights."""
    before = old.recording.outside
    return {
        v for v, x in new.recording.outside.items() if _where(x.array) == _where(before[v].array)
    }


def _where(array: Array) -> tuple[object, ...]:
    return addresses.address(array), array.strides


def different_constants(old: Capture, new: Capture) -> str | None:
    """The other values from outside will be constants, so they must have been equal."""
    for value, outside in new.recording.outside.items():
        a, b = old.recording.outside[value], outside
        if _where(a.array) != _where(b.array) and a.initial.tobytes() != b.initial.tobytes():
            return f"{outside.place}: {errors.UNKNOWN_ARRAY}"
    return None
