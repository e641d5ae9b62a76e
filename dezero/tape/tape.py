"""The Tape: it records until two recordings agree, and from then on replays."""

import contextlib
import functools
import gc
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import MethodType
from typing import Any

from dezero.backend import to_host
from dezero.core import Variable
from dezero.tape.codegen import jit
from dezero.tape.errors import TapeError
from dezero.tape.guards import comparison
from dezero.tape.guards.guards import Cell, Guards
from dezero.tape.guards.reachability import Wrapper
from dezero.tape.plan import Plan
from dezero.tape.runtime.replay import Arena, Replay
from dezero.tape.trace import signature
from dezero.tape.trace.capture import Arguments, Capture
from dezero.tracing import watcher

_MOST_VARIANTS = 16
_MOST_RETRIES = 3  # carried state can take a step or two to settle into its pattern
_LARGE = 8192  # elements of an array that may have been computed from another as large
_PATIENCE = 25  # recordings in a row, after which the user is told that none is being replayed


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Recording makes many objects, and Python would search them for cycles over and over."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@dataclass(eq=False)
class _Variant:
    """The step for one kind of arguments, in one state of all else that it reads."""

    key: Any
    guards: Guards
    cells: list[Cell]
    capture: Capture | None  # until a second one agrees with it
    replay: Replay | None = None
    retries: int = 0
    hidden: list[Variable] = field(default_factory=list)  # used, but not found by searching


class Tape(Wrapper):
    """`step`, with the same arguments and results, but replayed without running its Python.

    The first two or three calls with each kind of arguments are real steps that are recorded. Any
    change in what the step reads leads to a new recording; a step that cannot be replayed raises
    `TapeError`. Results are copies, without a graph. See docs/tape.md for the limits.

    `fuse` says whether to compile loops. By default that happens on the GPU, and on the CPU if
    Numba is installed.
    """

    def __init__(self, step: Callable[..., Any], *, fuse: bool | None = None) -> None:
        if not callable(step):
            raise TypeError(
                f"Tape was given a {type(step).__name__}. Give the function that takes one step, "
                "without calling it: Tape(step)."
            )
        if fuse and not jit.available():
            raise ImportError(
                'fuse=True needs Numba 0.62 or later. Run `pip install ".[fast]"` in dezero\'s '
                "checkout, or leave fuse out to replay on NumPy alone."
            )
        functools.update_wrapper(self, step, updated=())
        self._step, self._fuse = step, fuse
        self._variants: list[_Variant] = []  # the last one used comes first
        self._arena = Arena()
        self._reached: weakref.WeakSet[Variable] = weakref.WeakSet()
        self._lock = threading.RLock()
        self._calls = self._misses = 0
        self._last_change = "the kind of its arguments"

    def __call__(self, *args: Any, **options: Any) -> Any:
        if watcher.current():  # an outer tape, or detect_anomaly, must see the real calls
            return self._step(*args, **options)
        with self._lock:
            arguments = Arguments(args, options, self._reached)
            variant, leaves = self._find(arguments)
            if variant is None or variant.replay is None:
                with _collector_paused():
                    return self._record(args, options, variant)
            self._misses = 0
            return variant.replay(leaves, arguments.variables)

    def plan(self) -> Plan:
        """What the latest replay does: its operations, fused groups, bytes and times."""
        for variant in self._variants:
            if variant.replay is not None:
                return variant.replay.plan()
        raise RuntimeError("This tape has no plan yet. Call it at least three times first.")

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:  # a copy starts blank, since its arrays would be others
        module, name = sys.modules.get(self.__module__), getattr(self, "__qualname__", "")
        if getattr(module, name, None) is self:
            return name  # as for the function that it decorates
        return functools.partial(Tape, fuse=self._fuse), (self._step,)

    def _find(self, arguments: Arguments) -> tuple[_Variant | None, list[Any]]:
        """The variant that fits this call, with its inputs."""
        for i, variant in enumerate(self._variants):
            if variant.key == arguments.key:
                leaves = arguments.leaves.copy()
                change = variant.guards.broken() or Cell.read(variant.cells, leaves)
                if change is None:
                    if i:
                        self._variants.insert(0, self._variants.pop(i))
                    return variant, leaves
                if i == 0:
                    self._last_change = change
        return None, []

    def _record(self, args: tuple[Any, ...], options: Any, variant: _Variant | None) -> Any:
        roots = [("an argument", x) for x in signature.fixed_values((args, options))]
        roots += [(x.name or "a Variable", x) for x in (variant.hidden if variant else ())]
        capture = Capture(self._step, roots)
        # A Variable that the step can reach by itself is no mere data, even as an argument.
        self._reached.update(capture.before.variables)
        arguments = Arguments(args, options, self._reached)
        # Preparing for fusion takes longer, and a first recording is seldom one that is kept.
        fusing = self._calls > 0 and self._fuse is not False and jit.available()
        result = capture.run(arguments, fusing)

        self._calls += 1
        change = capture.guards.changed_by_step
        if capture.refusal and not (change and self._calls == 1):  # a first call may set things up
            raise TapeError(capture.refusal)
        if change:
            self._last_change = change
        elif variant is None or variant.key != arguments.key:
            self._add(_Variant(arguments.key, capture.guards, capture.cells, capture))
        else:
            self._confirm(variant, capture)
        self._count_miss()
        return result

    def _add(self, variant: _Variant) -> None:
        # Weights that have been replaced never come back, and should not be kept alive.
        current = [other for other in self._variants if not other.guards.is_obsolete()]
        self._variants = [variant, *current][:_MOST_VARIANTS]

    def _confirm(self, variant: _Variant, new: Capture) -> None:
        """Compile the variant if a second recording agrees with its first."""
        old: Any = variant.capture
        variant.capture, variant.guards, variant.cells = new, new.guards, new.cells
        # Variables that both used, and that the search missed: weights behind an iterator, say.
        lasting = new.variables().keys() & old.variables().keys() - new.reached
        variant.hidden += [x for identity, x in new.variables().items() if identity in lasting]
        difference = comparison.different_work(old, new)
        if difference and variant.retries < _MOST_RETRIES:
            variant.retries += 1
            return
        difference = difference or comparison.different_constants(old, new)
        if difference:
            raise TapeError(difference)
        if lasting:  # they must be guarded, so record once more
            return

        held = comparison.held(old, new)
        # An array that the step made with NumPy becomes a constant, so its sources must not change.
        made = [to_host(x.array) for value, x in new.recording.outside.items() if value not in held]
        if any(a.size > _LARGE or (a.size > 1 and (a != a.flat[0]).any()) for a in made):
            new.guards.watch_large_arrays()
        variant.replay = Replay(new, held, self._fuse, self._arena)
        variant.capture = None

    def _count_miss(self) -> None:
        self._misses += 1
        if self._misses == _PATIENCE:
            warnings.warn(
                f"This tape has recorded {_PATIENCE} steps in a row and replayed none, because "
                f"{self._last_change} keeps changing. The results are right, but slow. Pass what "
                "changes as an array of a fixed shape, such as np.array(0.5); keep counters and "
                "notes outside the step; and change weights in place: p.data[...] = new.",
                stacklevel=4,
            )
