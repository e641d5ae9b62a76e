"""9a (implement): A check in two calls

The chapter's `by_nudging` calls the loss twice for every element, which is too slow for a large
array. Instead, nudge all the elements at once, along a random array v of the same shape as x. The
rate along v is the slope of loss(x + s * v) at s = 0. It is a single number, and it can be found in
two ways. Write both. `loss` takes a Variable and returns a Variable with one element, and x and v
are arrays.

    by_nudging uses a central difference, with two calls of `loss`.
    by_backward uses one backward pass.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np

from dezero import Variable


def by_nudging(loss, x, v, h=1e-5):
    raise NotImplementedError


def by_backward(loss, x, v):
    raise NotImplementedError
