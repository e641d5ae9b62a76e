"""Compare two recordings. One alone cannot show what changes from step to step."""

from typing import NamedTuple

import numpy as np

from dezero.backend import Array, to_host
from dezero.tape import errors
from dezero.tape.ir import addresses
from dezero.tape.trace.capture import Capture


class Difference(NamedTuple):
    location: str
    found: str  # what differs
    error: str  # why such a step cannot be replayed, and what to do


def in_calls(old: Capture, new: Capture) -> Difference | None:
    """The first difference in the calls or in the outputs, or None."""
    a, b = old.recording, new.recording
    for first, second, key, other, location in zip(a.calls, b.calls, a.keys, b.keys, b.locations):
        values = [value for value in (*second.inputs, *second.outputs) if value is not None]
        same = (key, first.inputs, first.outputs) == (other, second.inputs, second.outputs)
        if not same or any(a.layouts[v] != b.layouts[v] for v in values):
            was, now = key[0].__name__, other[0].__name__
            change = "it has other inputs or settings" if was == now else f"{now} is called"
            found = f"the recording calls {was} here, and now {change}"
            return Difference(location, found, errors.DIFFERENT_CALLS)
    if (len(a.calls), a.inputs, a.externals.keys()) != (len(b.calls), b.inputs, b.externals.keys()):
        return Difference(new.location, "the step makes other calls", errors.DIFFERENT_CALLS)
    if _outputs(old) != _outputs(new):
        return Difference(new.location, "the step has other results", errors.DIFFERENT_RESULTS)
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


def in_constants(old: Capture, new: Capture) -> Difference | None:
    """The other external values become constants. Return the first that has changed, or None."""
    for value, b in new.recording.externals.items():
        a = old.recording.externals[value]
        if _position(a.array) != _position(b.array) and a.initial.tobytes() != b.initial.tobytes():
            was, now = (np.array2string(to_host(x.initial), threshold=6) for x in (a, b))
            found = f"a constant was {was}, and is now {now}"
            return Difference(b.location, found, errors.UNKNOWN_ARRAY)
    return None
