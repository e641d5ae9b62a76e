"""2a (implement): Division and square root for dual numbers

Write division and the square root for dual numbers. Both functions take Duals and return a new
Dual. In this file, the tangent of a Dual is stored in the attribute `slope`.

First derive each tangent on paper. Remember that the tangent of an argument is not always 1.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import math


class Dual:
    def __init__(self, value, slope):
        self.value, self.slope = value, slope


def divide(a, b):
    raise NotImplementedError


def sqrt(a):
    raise NotImplementedError
