"""A tape whose results do not depend on which of its calls were recorded.

A real step and its replay round differently, and a resumed run records at other steps than an
unbroken one. So this tape undoes each recorded step, and lets a replay compute the results.
"""

from collections.abc import Callable
from typing import Any

from dezero.tape.tape import MAX_RETRIES, Tape
from dezero.tape.trace.undo import Undo
from dezero.tracing import watcher


class RepeatableTape(Tape):
    """`in_any_process(flag)` keeps the processes of a distributed run in step with each other."""

    def __init__(
        self, step: Callable[..., Any], in_any_process: Callable[[bool], bool], resumed: bool
    ) -> None:
        super().__init__(step)
        self._in_any_process, self._is_resuming = in_any_process, resumed

    def __call__(self, *args: Any, **options: Any) -> Any:
        for _ in range(0 if watcher.current() else MAX_RETRIES + 3):
            entry, _, _ = self._find(args, options)
            must_record = not (self._eager or (entry and entry.is_ready()))
            if not self._in_any_process(must_record):
                break
            undo = Undo()
            result = self._record(args, options, entry, undo)
            # The unbroken run filled its caches long ago, and replayed this step.
            can_undo = undo.is_complete or (self._is_resuming and undo.leaves_only_caches)
            self._is_resuming = False
            if self._in_any_process(not can_undo):  # for example, weights were initialized
                return result
            undo()
        return super().__call__(*args, **options)
