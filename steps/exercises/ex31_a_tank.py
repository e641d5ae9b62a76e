"""31a (implement): A loop with a branch, as a scan

A water tank starts empty. In each step it keeps the fraction `keep` of its water, and receives some
rain. Water above its capacity overflows:

    level, levels = 0.0, []
    for amount in rain:
        level = keep * level + amount
        if level > capacity:
            level = capacity
        levels.append(level)

Write `tank` with dezero.scan, and return the levels. `rain` is a vector. The result must be
differentiable with respect to all three arguments, and its graph must not grow with len(rain).
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np

import dezero


def tank(keep, capacity, rain):
    raise NotImplementedError
