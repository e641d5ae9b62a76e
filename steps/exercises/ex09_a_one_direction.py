"""9a (implement): A gradient check with two calls

The chapter's `by_finite_differences` calls the loss twice for each element. That is too slow for a
large array. Instead, change all the elements at once, in the direction of a random array v with the
same shape as x.

The derivative of loss(x + s * v) with respect to s, at s = 0, is called the directional derivative.
It is one number. Compute it in two ways:

    by_nudging uses a central difference, with two calls of `loss`.
    by_backward uses one backward pass.

`loss` takes a Variable and returns a Variable with one element. x and v are arrays.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np

from dezero import Variable


def by_nudging(loss, x, v, h=1e-5):
    raise NotImplementedError


def by_backward(loss, x, v):
    raise NotImplementedError
