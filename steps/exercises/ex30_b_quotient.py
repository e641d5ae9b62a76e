"""30b (implement): Taylor rules for a quotient and a logarithm

Here a series is a list of its Taylor coefficients: [a[0], a[1], ...] means a[0] + a[1] * t + ...

Write `divide`, which returns the series of a / b. Both lists have the same length, and b[0] is not
zero. Then write `log`, which returns the series of the logarithm of a, where a[0] is positive. Each
result is a list of the same length as a. That length may be 1.

Use the method of the chapter: find an equation that contains only a product, and solve it for one
coefficient after another.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import math


def divide(a, b):
    raise NotImplementedError


def log(a):
    raise NotImplementedError
