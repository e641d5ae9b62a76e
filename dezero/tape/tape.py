"""The Tape: it records a step until two recordings match, and then replays it."""

import contextlib
import functools
import gc
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import MethodType
from typing import Any

from dezero import frames
from dezero.backend import to_host
from dezero.core import Config, Variable
from dezero.tape import errors
from dezero.tape.codegen import jit
from dezero.tape.errors import TapeError
from dezero.tape.guards import comparison
from dezero.tape.guards.arguments import Matcher, matcher
from dezero.tape.guards.audits import Audits
from dezero.tape.guards.guards import Guards
from dezero.tape.plan import Plan
from dezero.tape.runtime.replay import Arena, Replay
from dezero.tape.trace import signature
from dezero.tape.trace.capture import Arguments, Capture
from dezero.tape.trace.records import RecordClasses
from dezero.tape.trace.undo import Undo

_MAX_CACHE_ENTRIES = 16
MAX_RETRIES = 3  # the state may need a step or two before its structure stops changing
_MISSES_BEFORE_WARNING = 25  # consecutive recordings with no replay


@contextlib.contextmanager
def _gc_paused() -> Iterator[None]:
    """Recording creates many objects, which the garbage collector would scan repeatedly."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@dataclass(eq=False)
class _CacheEntry:
    """A recording for one signature of the arguments. It is valid while its guards hold."""

    key: Any
    guards: Guards
    capture: Capture
    replay: Replay | None = None  # once a second recording has matched
    match: Matcher | None = None
    audits: Audits | None = None
    retries: int = 0
    extra_roots: list[Variable] = field(default_factory=list)  # used, but missed by the search

    def is_ready(self) -> bool:
        """Whether the next call is a replay."""
        return self.audits.calls < self.audits.due if self.audits else self.replay is not None


class Tape:
    """Record `step`, and replay it without its Python code. Call the tape as you would `step`.

    The first two or three calls with each kind of arguments are real steps that are recorded. Any
    change in what the step reads leads to a new recording; a step that cannot be replayed raises
    `TapeError`. Results are copies, without a graph. See docs/tape.md for the limits.

    `fuse` says whether to compile loops. By default that happens on the GPU, and on the CPU with
    the `fast` extra. With `audit`, a real step is recorded again at growing intervals, to detect
    changes that the tape cannot see otherwise.
    """

    _reads_only_wrapped = True  # the guards of an outer tape follow only `__wrapped__`

    def __init__(
        self, step: Callable[..., Any], *, fuse: bool | None = None, audit: bool = True
    ) -> None:
        if not callable(step):
            raise TypeError(
                f"Tape was given a {type(step).__name__}. Give the function that takes one step, "
                "without calling it: Tape(step)."
            )
        if fuse and not jit.available():
            raise ImportError(
                'fuse=True needs llvmlite 0.45 or later. Run `pip install ".[fast]"` in dezero\'s '
                "checkout, or leave fuse out to replay on NumPy alone."
            )
        functools.update_wrapper(self, step, updated=())
        self._step, self._fuse, self._audit = step, fuse, audit
        self._eager = False  # True once the tape has warned that it cannot trust a replay
        self._variants: list[_CacheEntry] = []  # the most recently used comes first
        self._arena = Arena()
        self._reached: weakref.WeakSet[Variable] = weakref.WeakSet()  # see `_record`
        self._records = RecordClasses()
        self._lock = threading.RLock()
        self._calls = self._misses = 0
        self._last_change = "the kind of its arguments"

    def __call__(self, *args: Any, **options: Any) -> Any:
        if self._eager or Config._watcher:  # an outer tape, or detect_anomaly, must see the calls
            return self._step(*args, **options)
        with self._lock:
            entry, leaves, variables = self._find(args, options)
            if entry is None or entry.replay is None:
                return self._record(args, options, entry)
            if audits := entry.audits:
                if audits.calls >= audits.due:
                    return self._record(args, options, entry)
                audits.calls += 1
            self._misses = 0
            try:
                return entry.replay.run(leaves, variables)
            except Exception as error:
                error.add_note(errors.IN_A_REPLAY)
                raise

    def plan(self) -> Plan:
        """Describe the latest replay: its operations, fused groups, bytes and times."""
        for entry in self._variants:
            if entry.replay is not None:
                return entry.replay.plan()
        if self._eager:
            raise RuntimeError("This tape has no plan, because it runs its step eagerly.")
        raise RuntimeError("This tape has no plan yet. Call it at least three times first.")

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:  # a copy has an empty cache, as it will use other arrays
        module, name = sys.modules.get(self.__module__), getattr(self, "__qualname__", "")
        if getattr(module, name, None) is self:
            return name  # a decorated function is pickled by name
        return functools.partial(Tape, fuse=self._fuse, audit=self._audit), (self._step,)

    def _find(self, args: Any, options: Any) -> tuple[_CacheEntry | None, list[Any], Any]:
        """The cache entry for the arguments, the inputs for it, and the Variables among them."""
        entry = self._variants[0] if self._variants else None
        leaves = entry.match(args, options) if entry and entry.match else None
        if entry and leaves is not None and not entry.guards.check(leaves):
            return entry, leaves, ()

        arguments = Arguments(args, options, self._reached, self._records)
        for i, entry in enumerate(self._variants):
            if entry.key == arguments.key:
                leaves = arguments.leaves.copy()
                change = entry.guards.check(leaves)
                if change is None:
                    if i:
                        self._variants.insert(0, self._variants.pop(i))
                    return entry, leaves, arguments.variables
                if i == 0:
                    self._last_change = change
        return None, [], ()

    @_gc_paused()
    def _record(
        self, args: Any, options: Any, entry: _CacheEntry | None, undo: Undo | None = None
    ) -> Any:
        """Run and record a real step. `entry` holds an earlier recording to compare it with."""
        self._records.observe(signature.static_values((args, options), self._records))
        capture = Capture(
            self._step, (args, options), self._records, entry.extra_roots if entry else ()
        )
        # A Variable that is reachable from the step is static, even when it is an argument too.
        self._reached.update(capture.before.variables)
        arguments = Arguments(args, options, self._reached, self._records)
        # Recording for fusion takes longer, and the first recording is rarely kept.
        fusing = self._calls > 0 and self._fuse is not False and jit.available()
        result = capture.run(arguments, fusing, undo)

        if entry and entry.replay:
            if entry.audits and (difference := entry.audits.compare(capture)):
                self._stay_eager(errors.FAILED_AUDIT.format(difference=difference))
            return result

        self._calls += 1
        change = capture.guards.changed_by_step
        if capture.error and self._records:
            self._records.reject()
            return result
        if capture.error and not (change and self._calls == 1):  # the first call may initialize
            raise TapeError(capture.error)
        if change:
            self._last_change = change
        elif entry is None or entry.key != arguments.key:
            # Weights that have been replaced never come back, and should not be kept alive.
            self._variants = [other for other in self._variants if not other.guards.is_obsolete()]
            self._variants.insert(0, _CacheEntry(arguments.key, capture.guards, capture))
            del self._variants[_MAX_CACHE_ENTRIES:]
        else:
            self._compile_if_repeated(entry, capture)
        capture.drop_functions()

        self._misses += 1
        if self._misses == _MISSES_BEFORE_WARNING:
            frames.warn(
                f"This tape has recorded {self._misses} steps in a row and replayed none, because "
                f"{self._last_change} keeps changing. The results are right, but slow. Pass what "
                "changes as an array of a fixed shape, such as np.array(0.5); keep counters and "
                "logs outside the step; and change weights in place: p.data[...] = new."
            )
        return result

    def _compile_if_repeated(self, entry: _CacheEntry, new: Capture) -> None:
        """Compile the new recording if it matches the previous one."""
        old = entry.capture
        entry.capture, entry.guards = new, new.guards
        # Variables that both used but that the search missed, such as weights in an iterator.
        missed = old.external_variables().keys() - new.reachable_ids
        unguarded = [x for identity, x in new.external_variables().items() if identity in missed]
        entry.extra_roots += unguarded
        difference = comparison.in_calls(old, new)
        if difference and entry.retries < MAX_RETRIES:
            entry.retries += 1
            return
        difference = difference or comparison.in_constants(old, new)
        if difference:
            raise TapeError(f"{difference.location}: {difference.error}")
        if unguarded:  # record once more, now with guards for them
            return
        if new.guards.opaque:
            self._stay_eager(errors.CANNOT_GUARD.format(what=new.guards.opaque[0]))
            return

        persistent = comparison.persistent_values(old, new)
        # An array that the step made with NumPy becomes a constant, so its sources must not change.
        made = [to_host(x.array) for v, x in new.recording.externals.items() if v not in persistent]
        new.guards.guard_sources(made)
        entry.replay = Replay(new, persistent, self._fuse, self._arena)
        entry.match = matcher(entry.key)
        entry.audits = Audits(new, persistent, entry.replay.program) if self._audit else None

    def _stay_eager(self, message: str) -> None:
        self._eager, self._variants, self._arena = True, [], Arena()
        frames.warn(message)
