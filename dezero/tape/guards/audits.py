"""The self-audit: now and then a real step is recorded again, and compared with the replayed one.

It is the backstop for changes that no guard can see, such as a number that is read from a file.
"""

from dezero.tape.guards import comparison
from dezero.tape.ir.program import Program
from dezero.tape.trace.capture import Capture

_MAX_FIRST = 1500  # replays before the first audit
_MAX_GROWTH = 8  # of the number of replays from one audit to the next
_REPLAYS_PER_COST = 80  # so that audits take about 1/80 of the time


class Audits:
    """The audits of one compiled recording.

    Their schedule rests on estimated times. Measured ones would make a run irreproducible, since a
    real step and a replay round differently.
    """

    def __init__(self, capture: Capture, persistent: set[int], program: Program) -> None:
        self._capture, self._persistent = capture, persistent
        # In microseconds, as on a current desktop processor.
        views = [v for op in program.ops for v in (*op.ins, *op.writes) if not v.buffer.gpu]
        arithmetic = 1e-4 * sum(min(view.size, view.buffer.nbytes) for view in views)
        replay = 4 + 0.5 * len(program.ops) + arithmetic
        recording = 1000 + 100 * len(capture.recording.calls) + 5 * arithmetic
        self._interval = int(_REPLAYS_PER_COST * recording / replay)
        self.calls, self.due = 0, self.due_after(0)  # counts of replays

    def due_after(self, calls: int) -> int:
        """When the next audit is due, if one is made now."""
        return min(calls + max(self._interval, calls), max(_MAX_GROWTH * calls, _MAX_FIRST))

    def compare(self, new: Capture) -> str | None:
        """The first difference between a new recording and the compiled one, or None."""
        self.due = self.due_after(self.calls)
        old, changed = self._capture, new.guards.changed_by_step
        if new.error or changed:
            return new.error or f"{new.location}: the step now changes {changed}."
        difference = comparison.in_calls(old, new) or comparison.in_constants(old, new)
        if difference:
            return f"{difference.location}: {difference.found}."
        for value in self._persistent - comparison.persistent_values(old, new):
            return f"{new.recording.externals[value].location}: this now uses another array."
        return None
