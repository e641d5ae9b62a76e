"""Compare two recordings. One alone cannot show what changes from step to step."""

from dezero.backend import Array
from dezero.tape import errors
from dezero.tape.ir import addresses
from dezero.tape.trace.capture import Capture


def difference_in_calls(old: Capture, new: Capture) -> str | None:
    """An error message if the two differ in their calls or in their outputs, or else None."""
    a, b = old.recording, new.recording
    for first, second, key, other, location in zip(a.calls, b.calls, a.keys, b.keys, b.locations):
        values = [value for value in (*second.inputs, *second.outputs) if value is not None]
        same = (key, first.inputs, first.outputs) == (other, second.inputs, second.outputs)
        if not same or any(a.layouts[v] != b.layouts[v] for v in values):
            return f"{location}: {errors.DIFFERENT_CALLS}"
    if (len(a.calls), a.inputs, a.externals.keys()) != (len(b.calls), b.inputs, b.externals.keys()):
        return f"{new.location}: {errors.DIFFERENT_CALLS}"
    if _outputs(old) != _outputs(new):
        return f"{new.location}: {errors.DIFFERENT_RESULTS}"
    return None


def _outputs(capture: Capture) -> tuple[object, ...]:
    written = [reference.identity for reference in capture.written]
    return capture.recording.outputs, capture.result, capture.new_state, capture.forms, written


def persistent_values(old: Capture, new: Capture) -> set[int]:
    """The external values that were in the same memory both times, such as weights."""
    a, b = old.recording.externals, new.recording.externals
    return {value for value in b if _position(a[value].array) == _position(b[value].array)}


def _position(array: Array) -> tuple[object, ...]:
    return addresses.address(array), array.strides


def difference_in_constants(old: Capture, new: Capture) -> str | None:
    """The other external values become constants. Return an error message if one has changed."""
    for value, b in new.recording.externals.items():
        a = old.recording.externals[value]
        if _position(a.array) != _position(b.array) and a.initial.tobytes() != b.initial.tobytes():
            return f"{b.location}: {errors.UNKNOWN_ARRAY}"
    return None
