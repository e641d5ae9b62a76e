"""9a (implement): A check in two calls

Moving by h v moves element i by h v[i], and the effects add, as they did for dual numbers with
several slopes. So the rate along v is the dot product of the gradient with v.

If any element of the gradient is wrong, that dot product is wrong for almost every random v. A v of
all ones would miss gradients that are in the wrong places. This is how `dezero.gradcheck` can
afford large arrays.
"""

import numpy as np

from dezero import Variable


def by_nudging(loss, x, v, h=1e-5):
    return float(loss(Variable(x + h * v)) - loss(Variable(x - h * v))) / (2 * h)


def by_backward(loss, x, v):
    x = Variable(x)
    loss(x).backward()
    return np.sum(x.grad.data * v)
