"""9a (implement): A gradient check with two calls

A step of h v changes element i by h v[i]. The effects of all the elements add, as they did for dual
numbers with several tangents. So the directional derivative is the dot product of the gradient with
v.

If any element of the gradient is wrong, this dot product is wrong for almost every random v. A v of
all ones would not detect elements that are in the wrong positions. `dezero.gradcheck` uses random
directions, so it is fast enough for large arrays.
"""

import numpy as np

from dezero import Variable


def by_nudging(loss, x, v, h=1e-5):
    return float(loss(Variable(x + h * v)) - loss(Variable(x - h * v))) / (2 * h)


def by_backward(loss, x, v):
    x = Variable(x)
    loss(x).backward()
    return np.sum(x.grad.data * v)
