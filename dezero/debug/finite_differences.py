"""Derivatives by finite differences, with error estimates.

No step size suits every function: a large one has truncation error, and a small one rounding error.
So we try a sequence of step sizes, and estimate the error by comparing successive results.

A complex input z = a + ib counts as the two real inputs a and -b. The derivatives by these are the
real and the imaginary part of its gradient, dL/da - i dL/db.
"""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dezero.backend import Array

STEP_SIZES = [10.0**-k for k in range(2, 14)]
TOLERANCE = 1e-5  # relative, for one element


class Difference(NamedTuple):
    """The central difference for one step size."""

    step: float
    slope: float
    asymmetry: float  # the difference between the left slope and the right slope
    rounding: float  # the rounding error of the slope


class Estimate(NamedTuple):
    value: float
    error: float

    @property
    def relative_error(self) -> float:
        return self.error / abs(self.value) if self.value else math.inf

    def accepts(self, actual: float) -> bool:
        return abs(actual - self.value) <= 4 * self.error + TOLERANCE * abs(self.value)


class Neighborhood:
    """The sum of `terms(point)` as a function of one input, x. `noise` is its rounding error."""

    def __init__(
        self, terms: Callable[[list[Array]], Array], point: list[Array], position: int, noise: float
    ) -> None:
        self.terms, self.point, self.position, self.noise = terms, point, position, noise
        self.is_complex = np.iscomplexobj(point[position])
        self.x = self.as_real(np.conjugate(point[position]))
        self.center = self.evaluate(self.x)
        # Steps relative to x stay inside a domain such as log's. But they are too small to change
        # exp(x) at x = 1e-20, so we use absolute steps too.
        size = np.where(np.isfinite(self.x), np.abs(self.x), 0)
        self.scales = [np.maximum(size, 1), np.where(size > 0, size, 1)]

    def as_real(self, array: Array) -> Array:
        """A gradient in the form of x. For a complex input, a last axis holds the two parts."""
        return np.stack([array.real, array.imag], -1) if self.is_complex else np.asarray(array.real)

    def evaluate(self, x: Array) -> Array:
        if self.is_complex:
            x = np.conjugate(np.ascontiguousarray(x).view(np.complex128))[..., 0]
        try:
            return self.terms([*self.point[: self.position], x, *self.point[self.position + 1 :]])
        except (ValueError, ArithmeticError):  # x is outside the domain
            return np.array([math.nan])

    def differences(self, direction: Array) -> Iterator[Difference]:
        """From the largest step size to the smallest, without those that leave the domain."""
        for step in STEP_SIZES:
            # Subtract before summing, so that the terms that do not change add no rounding error.
            right = self.evaluate(self.x + step * direction) - self.center
            left = self.center - self.evaluate(self.x - step * direction)
            slope, asymmetry = (right + left).sum() / (2 * step), np.abs(right - left).sum() / step
            if math.isfinite(slope):
                yield Difference(step, float(slope), float(asymmetry), self.noise / step)

    def discrepancy(self, gradient: Array, direction: Array) -> float:
        """How far `gradient` is from the directional derivative, or 0 if it is clearly correct."""
        products = (gradient * direction)[direction != 0]
        actual, distance = products.sum(), math.inf
        allowed = 1e-8 * math.hypot(*products) + 2 * self.noise / STEP_SIZES[1]
        for large, small in pairwise(self.differences(direction)):
            distance = min(distance, abs(actual - _extrapolate(large, small)) + small.rounding)
            if distance <= allowed:
                return 0
            if small.rounding > distance:  # smaller steps can only be worse
                break
        return distance

    def bisect(self, gradient: Array, direction: Array, groups: list[Array]) -> Iterator[int]:
        """The flat indices in `groups` at which `gradient` may be wrong, worst first."""
        distances = [self.discrepancy(gradient, _only(direction, group)) for group in groups]
        for distance, group in sorted(zip(distances, groups), key=lambda pair: -pair[0]):
            if distance and len(group) == 1:
                yield int(group[0])
            elif distance:
                yield from self.bisect(gradient, direction, np.array_split(group, 2))


class Comparison:
    """One element of a gradient, `actual`, and its best finite-difference estimate, `expected`."""

    def __init__(self, around: Neighborhood, gradient: Array, index: int) -> None:
        self.position, self.index, self.actual = around.position, index, float(gradient.flat[index])
        self.differences: list[Difference] = []
        estimates: list[Estimate] = []
        for scale in {float(scales.flat[index]) for scales in around.scales}:
            series = [
                Difference(d.step * scale, d.slope / scale, d.asymmetry / scale, d.rounding / scale)
                for d in around.differences(_only(np.full_like(around.x, scale), index))
            ]
            self.differences += series
            # Two step sizes can agree by chance, so the noise seen at any smaller one counts too.
            noise = 0.0
            for large, middle, small in reversed(list(zip(series, series[1:], series[2:]))):
                value = _extrapolate(large, middle)
                noise = max(noise, abs(value - _extrapolate(middle, small)) * middle.step)
                error = noise / middle.step + middle.rounding
                # x + step is rounded too, which changes the step size slightly.
                error += abs(value) * math.ulp(around.x.flat[index]) / middle.step
                estimates.append(Estimate(value, error))
        self.differences.sort()
        self.significant = [e for e in estimates if e.relative_error < 0.1]
        # The first choice is wrong if the steps are too small to change the result, and the second
        # if they cross a nearby kink. So a derivative that either one accepts counts as correct.
        unknown = Estimate(math.nan, math.inf)
        self.best_absolute = min(estimates, key=lambda e: e.error, default=unknown)
        self.best_relative = min(estimates, key=lambda e: e.relative_error, default=unknown)
        precise = self.best_relative.relative_error < TOLERANCE
        self.expected = (self.best_relative if precise else self.best_absolute).value
        # Rounding inside `forward` makes it piecewise, and the slope of one piece can look precise.
        self.is_reliable = precise and 0.2 < self.differences[-1].slope / self.expected < 5

    def passes(self, atol: float) -> bool:
        """Whether `actual` is the derivative. `atol` applies only if `expected` is unreliable."""
        if self.is_jump():
            return False
        if any(e.accepts(self.actual) and not e.accepts(self.expected) for e in self.significant):
            return True  # small steps give another slope than large ones, which cross a kink
        if self.best_relative.relative_error < 0.01 and self.best_relative.accepts(self.actual):
            return True
        if not self.is_reliable and abs(self.actual - self.expected) <= atol:
            return True
        return self.best_absolute.accepts(self.actual)

    def is_jump(self) -> bool:
        """Whether the function changes by the same amount however small the step is."""
        changes = [d.slope * d.step for d in self.differences[:5]]
        return bool(changes) and all(
            abs(change - changes[0]) < 0.01 * abs(change) and abs(d.slope) > 1e4 * d.rounding
            for change, d in zip(changes, self.differences)
        )

    def is_kink(self) -> bool:
        """Whether a non-differentiable point explains why `actual` differs from `expected`."""
        if not math.isfinite(self.actual):
            return False
        if self.is_jump() or math.isnan(self.expected):
            return True
        _, slope, asymmetry, rounding = self.differences[0]
        is_curved = asymmetry > 0.01 * abs(slope) + 1e4 * rounding
        if is_curved and abs(self.actual) > 10 * (abs(slope) + asymmetry):
            return True  # the function changes too fast for even the smallest step
        distance = abs(self.actual - self.expected)
        accurate = [d for d in self.differences if d.rounding < 1e-3 * distance]
        return bool(accurate) and all(d.asymmetry > distance for d in accurate[:3])


def _extrapolate(large: Difference, small: Difference) -> float:
    """Richardson extrapolation: the error of a central difference is proportional to step**2."""
    return small.slope + (small.slope - large.slope) / ((large.step / small.step) ** 2 - 1)


def _only(array: Array, indices: Array | int) -> Array:
    """A copy of an array, with zeros everywhere except at some flat indices."""
    result = np.zeros_like(array)
    result.flat[indices] = array.flat[indices]
    return result
