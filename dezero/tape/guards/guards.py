"""Decide whether a recording still describes the step.

Comparing the step's reach before and after it ran sorts every place into one of four kinds:

- it holds new Variables now (`.grad`, recurrent state): a *cell*, which a replay reads and writes
- a Source reads it (the learning rate): it is free to change
- it is as it was: it must stay so, or the step is recorded again
- the step changed it (lazy weights, a counter): this recording can never be replayed
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from dezero.backend import on_gpu
from dezero.core import Variable
from dezero.core.extend import ARRAY_FIELD
from dezero.tape import errors
from dezero.tape.guards.reachability import MISSING, Place, Reach
from dezero.tape.trace import signature
from dezero.tape.trace.recorder import Recorder, checksum
from dezero.tape.trace.tracer import Tracer, untracked

_SMALL = 1 << 16  # bytes of an array whose contents are always compared
_NUMBERS = (int, float, complex, str, bytes, np.generic)


def _is_unchanged(now: Any, then: Any) -> bool:
    if type(now) is type(then) is tuple and len(now) == len(then):  # such as a shape
        return now is then or all(map(_is_unchanged, now, then))
    return now is then or (type(now) is type(then) and isinstance(now, _NUMBERS) and now == then)


def _leaves(tree: Any) -> list[Any]:
    leaves: list[Any] = []
    signature.flatten(tree, leaves)
    return leaves


def checksums(reach: Reach) -> dict[int, int | None]:
    return {id(array): checksum(array) for array, _ in reach.arrays}


class Cell(NamedTuple):
    """A place that carries Variables between steps, and what it held when the step began."""

    place: Place
    structure: signature.Structure | None  # None for a gradient that was there, but was not read

    @staticmethod
    def read(cells: list["Cell"], leaves: list[Any]) -> str | None:
        """Add the cells' Variables to `leaves`. Returns the label of one that does not fit."""
        for place, structure in cells:
            now = place.get()
            if structure is None or structure is signature.NONE:
                if (now is None) != (structure is signature.NONE):
                    return place.label
            elif signature.flatten(now, leaves) != structure:
                return place.label
        return None


class Guards:
    """Made just after a recorded step, from the reach `before` it."""

    def __init__(
        self, before: Reach, sums: dict[int, int | None], recorder: Recorder, roots: Iterable[Any]
    ) -> None:
        self.cells: list[tuple[Place, Any]] = []  # with their values before the step
        self.changed_by_step: str | None = None  # the label of one such place
        self._before, self._recorder = before, recorder
        self._values: list[tuple[Place, Any]] = []
        # What the step's own code reads is a number like any other, even if Sources read it too.
        live = recorder.live
        owners = {identity: owner for (identity, _), (owner, _, _) in live.items()}
        named = {
            i for i, x in owners.items() if before.could_read(x, [n for j, n in live if j == i])
        }
        self._free = {place for place in live if place[0] not in named}
        after = Reach(roots, before._users_file, self._sort, self._is_a_log)
        self._sizes = list(after.sizes.values())
        for identity, (_, size, label) in after.sizes.items():
            if identity in before.sizes and before.sizes[identity][1] != size:
                self.changed_by_step = label

        self.variables = {id(x) for x in after.variables}

        recording = recorder.recording
        updated = [x.array for value, x in recording.outside.items() if value in recording.updated]
        self._arrays = [
            (array, label)
            for array, label in after.arrays
            if not any(np.may_share_memory(array, other) for other in updated if not on_gpu(other))
        ]
        self._contents = [
            (a, a.tobytes(), label) for a, label in self._arrays if a.nbytes <= _SMALL
        ]
        self._sets = [(x, set(x), label) for x, _, label in self._sizes if isinstance(x, set)]
        for array, label in self._arrays:
            if id(array) in sums and sums[id(array)] != checksum(array):
                self.changed_by_step = label
        self._contents += [(mask, mask.tobytes(), "a boolean index") for mask in recording.masks]
        self._quick = self._compiled()
        del self._before, self._recorder

    def _sort(self, place: Place, now: Any) -> bool:
        """Put a place with its kind, and return whether the search should stop there."""
        _, then = self._before.values.get(place.identity, (place, MISSING))
        if place.identity in self._recorder.live:
            owner, first, _ = self._recorder.live[place.identity]
            if then is not MISSING and not _is_unchanged(first, then):
                reason = errors.SETS_SETTING.format(name=place.key, owner=type(owner).__name__)
                self._recorder.refuse(reason, self._recorder.step_place)
            if place.identity in self._free:
                return True
        if place.carries and then is not MISSING:
            self.cells.append((place, then))
            return True
        if not _is_unchanged(now, then):
            old, new = _leaves(then), _leaves(now)
            if (
                then is not MISSING
                and old + new
                and all(isinstance(x, Variable) for x in old + new)
            ):
                self.cells.append((place, then))
                return True
            if any(type(x) is Tracer for x in new):
                place.set(untracked(now))
            self.changed_by_step = place.label
        self._values.append((place, now))
        return False

    def _is_a_log(self, container: Any, label: str) -> bool:
        """Whether the step only appends notes to a list. Like a print, that is not replayed."""
        _, size, _ = self._before.sizes.get(id(container), (None, len(container), ""))
        if isinstance(container, dict | set) or len(container) <= size:
            return False
        added = _leaves(list(container)[size:])
        if added:
            self._recorder.refuse(
                errors.KEEPS_RESULTS.format(name=label), self._recorder.step_place
            )
        return not added and all(isinstance(x, (*_NUMBERS, tuple, type(None))) for x in container)

    def watch_large_arrays(self) -> None:
        """The step has computed an array in NumPy, perhaps from one of these."""
        self._contents += [
            (a, a.tobytes(), label) for a, label in self._arrays if a.nbytes > _SMALL
        ]

    def _compiled(self) -> Callable[[], bool]:
        """A test that every place holds the very same object, as one expression: it runs often."""
        terms = ["True"]
        names: dict[str, Any] = {}
        for i, (place, value) in enumerate(self._values):
            names |= {f"o{i}": place.owner, f"k{i}": place.key, f"v{i}": value}
            is_plain = not place.is_item and place.key.isidentifier() and value is not MISSING
            terms.append(f"o{i}.{place.key} is v{i}" if is_plain else f"o{i}[k{i}] is v{i}")
        for i, (container, size, _) in enumerate(self._sizes):
            names[f"c{i}"] = container
            terms.insert(0, f"len(c{i}) == {size}")
        test: Callable[[], bool] = eval(f"lambda: {' and '.join(terms)}", names)
        return test

    def is_obsolete(self) -> bool:
        """Whether a Variable has been given another array since."""
        return any(p.key == ARRAY_FIELD and p.get() is not then for p, then in self._values)

    def broken(self) -> str | None:
        """The label of something that has changed since the recording, if anything has."""
        for array, then, label in self._contents:
            if array.tobytes() != then:
                return label
        for now, members, label in self._sets:
            if now != members:
                return label
        try:
            if self._quick():
                return None
        except Exception:  # something was deleted
            pass
        for container, size, label in self._sizes:
            if len(container) != size:
                return label
        return next((p.label for p, then in self._values if not _is_unchanged(p.get(), then)), None)
