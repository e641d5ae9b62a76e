"""Undo a recorded step. Its effects are all declared: Updates, Sources and state."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dezero.backend import Array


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
