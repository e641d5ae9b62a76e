"""Learning-rate schedules, for `optimizer.set_schedule`.

A schedule is any function from the number of updates made so far to a factor on the learning rate.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from dezero.backend import Array
from dezero.optimizers.arguments import check_range
from dezero.tracing.effects import Source

Schedule = Callable[[int], float]


def _check_steps(schedule: object, steps: Any) -> None:
    if not (isinstance(steps, Integral) and int(steps) >= 1):
        raise ValueError(
            f"{type(schedule).__name__}: steps is {steps!r}. Give a whole number of updates, from "
            "1 upwards: an epoch is len(loader) of them."
        )


@dataclass(frozen=True)
class StepSchedule:
    """Multiply the rate by `factor` after every `steps` updates."""

    steps: int
    factor: float = 0.1

    def __post_init__(self) -> None:
        _check_steps(self, self.steps)
        check_range(self, factor=self.factor)

    def __call__(self, n: int) -> float:
        return self.factor ** (n // self.steps)


@dataclass(frozen=True)
class CosineSchedule:
    """Cosine decay to `floor` times the rate over `steps` updates. The rate is then constant."""

    steps: int
    floor: float = 0.0

    def __post_init__(self) -> None:
        _check_steps(self, self.steps)
        check_range(self, floor=self.floor)

    def __call__(self, n: int) -> float:
        return self.floor + (1 - self.floor) * (1 + math.cos(math.pi * min(n / self.steps, 1))) / 2


@dataclass(frozen=True)
class WarmupSchedule:
    """Linear warmup to the full rate over `steps` updates, followed by the schedule `then`."""

    steps: int
    then: Schedule | None = None

    def __post_init__(self) -> None:
        _check_steps(self, self.steps)

    def __call__(self, n: int) -> float:
        if n < self.steps:
            return (n + 1) / self.steps
        return 1.0 if self.then is None else self.then(n - self.steps)


class Progress:
    """An optimizer's position in its schedule. `full_rate` is the rate before the factor."""

    def __init__(self, schedule: Schedule, optimizer: object, attribute: str) -> None:
        if not hasattr(optimizer, attribute):
            raise TypeError(
                f"{type(optimizer).__name__} has no learning rate `{attribute}` for a schedule to "
                "set. Use an optimizer that has one."
            )
        self.schedule, self.attribute = schedule, attribute
        self.updates = 0
        self.full_rate = self.rate = float(getattr(optimizer, attribute))
        self._set_rate(optimizer)

    def advance(self, optimizer: object) -> None:
        used = getattr(optimizer, self.attribute)
        if used != self.rate:  # the user has changed it
            self.full_rate = self.full_rate * used / self.rate if self.rate else used
        self.updates += 1
        self._set_rate(optimizer)

    def _set_rate(self, optimizer: object) -> None:
        factor = self.schedule(self.updates)
        check_range(optimizer, **{f"schedule({self.updates})": factor})
        self.rate = float(self.full_rate * factor)
        setattr(optimizer, self.attribute, self.rate)


class AdvanceSchedule(Source, traceable=True):
    """Advance a schedule by one update."""

    def __init__(self, progress: Progress, optimizer: object) -> None:
        self.progress, self.optimizer = progress, optimizer

    def _attributes(self) -> list[tuple[object, str]]:
        own = [(self.progress, name) for name in ("updates", "rate", "full_rate")]
        return [*own, (self.optimizer, self.progress.attribute)]

    def forward(self) -> Array:
        self.progress.advance(self.optimizer)
        return np.array(self.progress.rate)
