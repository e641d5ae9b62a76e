"""A line search for the strong Wolfe conditions, by bracketing and cubic interpolation."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

SUFFICIENT_DECREASE = 1e-4  # c1: the fraction of the predicted decrease that a step must reach
CURVATURE = 0.9  # c2: the fraction of the initial slope that may remain after a step
_MAX_TRIALS = 25


class Trial(NamedTuple):
    """The loss at one step length along the search direction, and its slope in that direction."""

    step: float
    loss: float
    slope: float
    gradient: Any


def strong_wolfe(evaluate: Callable[[float], Trial], start: Trial, step: float) -> Trial:
    """A trial with a sufficient decrease and a smaller slope. `step` is the first one to try.

    `start` is the trial at 0, and has a negative slope. If no step meets both conditions, the
    result is the best that meets the first, which may be `start`.
    """
    # `low` is the best trial so far. Once there is a `high`, a minimum lies between the two.
    low, high = start, None
    for _ in range(_MAX_TRIALS):
        new = evaluate(step)
        enough = start.loss + SUFFICIENT_DECREASE * step * start.slope
        is_finite = math.isfinite(new.loss) and math.isfinite(new.slope)
        is_steep = is_finite and new.slope < CURVATURE * start.slope
        if high is None and is_steep and new.loss == low.loss:
            step *= 10  # the step is so short that its gain was lost in rounding
        elif not (is_finite and new.loss <= enough and new.loss < low.loss):
            high = new
        elif abs(new.slope) <= -CURVATURE * start.slope:
            return new
        elif new.slope * (new.step - low.step) > 0:  # it has passed a minimum
            low, high = new, low
        elif high is None:  # the loss is still falling steeply, so look further
            step = _clamp(_cubic_minimum(low, new), 2 * step, 10 * step, otherwise=10 * step)
            low = new
        else:
            low = new
        if high is not None:
            step = _between(low, high)
            if low.loss + abs(low.slope * (high.step - low.step)) == low.loss:
                break  # any further decrease would be lost in rounding
    return low


def _between(low: Trial, high: Trial) -> float:
    """The next step to try. It keeps away from both ends, so that the bracket always shrinks."""
    near, far = (low.step + share * (high.step - low.step) for share in (0.1, 0.9))
    # If the loss has overflowed at `high`, there is no cubic, and the step must be much shorter.
    return _clamp(_cubic_minimum(low, high), min(near, far), max(near, far), otherwise=near)


def _clamp(x: float, lower: float, upper: float, otherwise: float) -> float:
    return min(max(x, lower), upper) if math.isfinite(x) else otherwise


def _cubic_minimum(a: Trial, b: Trial) -> float:
    """Where the cubic with the losses and slopes of two trials has its minimum, or NaN."""
    try:
        d1 = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.step - b.step)
        d2 = math.copysign(math.sqrt(d1 * d1 - a.slope * b.slope), b.step - a.step)
        return b.step - (b.step - a.step) * (b.slope + d2 - d1) / (b.slope - a.slope + 2 * d2)
    except (ValueError, ZeroDivisionError):
        return math.nan
