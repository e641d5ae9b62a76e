"""Undo a recorded step. Its effects are all declared: Updates, Sources and state."""

import zlib
from collections.abc import Callable
from functools import partial

import numpy as np

from dezero.backend import Array
from dezero.tape.guards.reachability import Snapshot
from dezero.tape.guards.references import generator_state, is_unchanged


class Undo:
    """Made before a step. The recording adds to it, and calling it restores the earlier state."""

    def __init__(self) -> None:
        self.is_complete = False  # until the step is known to have changed nothing else
        self.leaves_only_caches = False  # whether its other changes would be the same next time
        state = np.random.get_state(legacy=False)
        self._actions: list[Callable[[], object]] = [partial(np.random.set_state, state)]

    def add(self, action: Callable[[], object]) -> None:
        self._actions.append(action)

    def save(self, array: Array) -> None:
        self.add(partial(array.__setitem__, ..., array.copy()))

    def __call__(self) -> None:
        for action in reversed(self._actions):
            action()


class ForwardState:
    """What the `forward` of the user's Functions can reach, and so could change unseen."""

    def __init__(self, step: Snapshot) -> None:
        wider = Snapshot(step.roots, step.step_file, step.parameters, in_forward=True)
        known = {id(array) for array, _ in step.arrays}
        self._references = [ref for key, (ref, _) in wider.values.items() if key not in step.values]
        self._containers = [x for key, (x, _, _) in wider.sizes.items() if key not in step.sizes]
        self._arrays = [array for array, _ in wider.arrays if id(array) not in known]
        self._generators = [x for x in wider.generators if x is not np.random]
        self._is_opaque = bool(wider.opaque)
        self._values, self._summary = [ref.get() for ref in self._references], self._summarize()

    def _summarize(self) -> list[object]:
        contents = [zlib.crc32(array.tobytes()) for array in self._arrays]
        return [contents, [*map(len, self._containers)], [*map(generator_state, self._generators)]]

    def has_changed(self) -> bool:
        same = all(is_unchanged(ref.get(), old) for ref, old in zip(self._references, self._values))
        return self._is_opaque or not same or self._summarize() != self._summary
