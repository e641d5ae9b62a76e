"""Slopes by finite differences, each with an estimate of its own error.

No one step suits every function: a long one feels curvature, and a short one drowns in rounding.
So a slope is measured with a ladder of steps, and neighbouring steps vouch for each other.
"""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dezero.backend import Array

STEPS = [10.0**-k for k in range(2, 14)]
TOLERANCE = 1e-5  # relative, for one element


class Rung(NamedTuple):
    """What one step to either side shows."""

    step: float
    slope: float
    bend: float  # by how much the slopes to the left and to the right differ
    rounding: float  # how much of the slope rounding alone could explain


class Slope(NamedTuple):
    value: float
    error: float

    @property
    def relative_error(self) -> float:
        return self.error / abs(self.value) if self.value else math.inf

    def admits(self, claim: float) -> bool:
        return abs(claim - self.value) <= 4 * self.error + TOLERANCE * abs(self.value)


class Surroundings:
    """A function around the point x. `terms` gives numbers whose sum is to be differentiated.

    `noise` is by how much rounding may change that sum.
    """

    def __init__(self, terms: Callable[[Array], Array], x: Array, noise: float) -> None:
        self.terms, self.x, self.noise, self.centre = terms, x, noise, terms(x)
        # Steps in proportion to x stay inside a domain such as log's. Yet they are too short to
        # move exp(x) at 1e-20, so there is a second ladder.
        size = np.where(np.isfinite(x), np.abs(x), 0)
        self.scales = [np.maximum(size, 1), np.where(size > 0, size, 1)]

    def rungs(self, direction: Array) -> Iterator[Rung]:
        """From long steps to short ones, leaving out those that leave the domain."""
        for step in STEPS:
            # Subtracting before summing keeps the terms that do not move out of the rounding.
            right = self.terms(self.x + step * direction) - self.centre
            left = self.centre - self.terms(self.x - step * direction)
            slope, bend = (right + left).sum() / (2 * step), np.abs(right - left).sum() / step
            if math.isfinite(slope):
                yield Rung(step, float(slope), float(bend), self.noise / step)

    def doubt(self, gradient: Array, direction: Array) -> float:
        """By how much `gradient` misses the slope along `direction`: 0 if it is plainly right."""
        parts = (gradient * direction)[direction != 0]
        claim, miss = parts.sum(), math.inf
        allowed = 1e-8 * math.hypot(*parts) + 2 * self.noise / STEPS[1]
        for long, short in pairwise(self.rungs(direction)):
            miss = min(miss, abs(claim - _extrapolated(long, short)) + short.rounding)
            if miss <= allowed:
                return 0
            if short.rounding > miss:  # shorter steps can only do worse
                break
        return miss


class Element:
    """The derivative with respect to one element of x, measured as well as it can be."""

    def __init__(self, around: Surroundings, index: int) -> None:
        self.rungs: list[Rung] = []
        slopes: list[Slope] = []
        for scale in {float(scale.flat[index]) for scale in around.scales}:
            direction = np.zeros_like(around.x)
            direction.flat[index] = scale
            ladder = [
                Rung(step * scale, slope / scale, bend / scale, rounding / scale)
                for step, slope, bend, rounding in around.rungs(direction)
            ]
            self.rungs += ladder
            # Two steps can agree by luck, so the noise that any shorter one has shown counts too.
            noise = 0.0
            for long, middle, short in reversed(list(zip(ladder, ladder[1:], ladder[2:]))):
                value = _extrapolated(long, middle)
                noise = max(noise, abs(value - _extrapolated(middle, short)) * middle.step)
                error = noise / middle.step + middle.rounding
                # x + step is rounded too, so the step taken is not quite the step meant.
                error += abs(value) * math.ulp(around.x.flat[index]) / middle.step
                slopes.append(Slope(value, error))
        self.rungs.sort()
        self.distinct = [slope for slope in slopes if slope.relative_error < 0.1]
        # Each choice can be fooled: the first by steps too short to move the result, the second by
        # steps across a kink nearby. A derivative that either admits counts as right.
        self.tightest = min(slopes, key=lambda s: s.error, default=Slope(math.nan, math.inf))
        self.clearest = min(slopes, key=lambda s: s.relative_error, default=self.tightest)
        exact = self.clearest.relative_error < TOLERANCE
        self.value = (self.clearest if exact else self.tightest).value
        # Rounding inside a forward makes a staircase, on one stair of which the slope looks exact.
        self.is_clear = exact and 0.2 < self.rungs[-1].slope / self.value < 5

    def admits(self, claim: float, negligible: float = 0) -> bool:
        """Whether `claim` is the derivative. An unclear one may be missed by `negligible`."""
        if self.jumps():
            return False
        if any(slope.admits(claim) and not slope.admits(self.value) for slope in self.distinct):
            return True  # short steps show another slope than long ones, which cross a kink
        if self.clearest.relative_error < 0.01 and self.clearest.admits(claim):
            return True
        if not self.is_clear and abs(claim - self.value) <= negligible:
            return True
        return self.tightest.admits(claim)

    def jumps(self) -> bool:
        """Whether the function changes by the same amount however short the step is."""
        changes = [rung.slope * rung.step for rung in self.rungs[:5]]
        return bool(changes) and all(
            abs(change - changes[0]) < 0.01 * abs(change) and abs(rung.slope) > 1e4 * rung.rounding
            for change, rung in zip(changes, self.rungs)
        )

    def has_kink(self, claim: float) -> bool:
        """Whether the lack of a derivative here is enough to explain why `claim` is off."""
        if self.jumps() or math.isnan(self.value):
            return True
        _, slope, bend, rounding = self.rungs[0]
        if bend > 0.01 * abs(slope) + 1e4 * rounding and abs(claim) > 10 * (abs(slope) + bend):
            return True  # even the shortest step is too long to follow f
        miss = abs(claim - self.value)
        trusted = [rung for rung in self.rungs if rung.rounding < 1e-3 * miss]
        return bool(trusted) and all(rung.bend > miss for rung in trusted[:3])


def _extrapolated(long: Rung, short: Rung) -> float:
    """Richardson's extrapolation: a central difference errs in proportion to its step squared."""
    return short.slope + (short.slope - long.slope) / ((long.step / short.step) ** 2 - 1)


def suspects(around: Surroundings, gradient: Array, direction: Array) -> Iterator[int]:
    """The elements at which `gradient` may be wrong, worst first, found by halving `direction`."""

    def doubt(indices: Array) -> float:
        part = np.zeros_like(direction)
        part.flat[indices] = direction.flat[indices]
        return around.doubt(gradient, part)

    def search(groups: list[Array]) -> Iterator[int]:
        for miss, indices in sorted(((doubt(g), g) for g in groups), key=lambda pair: -pair[0]):
            if miss and len(indices) == 1:
                yield int(indices[0])
            elif miss:
                yield from search(np.array_split(indices, 2))

    return search([np.flatnonzero(np.isfinite(around.x))])
