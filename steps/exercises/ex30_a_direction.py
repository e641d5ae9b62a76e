"""30a (predict): Derivatives, coefficients and directions

Let f(x) = exp(a * x). We expand f(x + t * v) in t, around t = 0. All of a, x and v are numbers.

Without running anything, write two formulas. The first is item k of dezero.jet(f, x, v, k). The
second is the Taylor coefficient of t ** k, which the chapter's class Series would store.

Then count the terms a[j] * b[k - j] that one product of two Series computes, if both have the
coefficients 0 to `order`.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import math


def from_jet(a, x, v, k):
    return ...


def coefficient(a, x, v, k):
    return ...


def terms(order):
    return ...
