"""25a (predict): How far above 1 is the gradient norm?

The gap is a * distance, so the best a is positive. The derivative of the loss is
`-distance + 2 * weight * (a - 1)`, which is zero at `a = 1 + distance / (2 * weight)`. For the
numbers of the chapter, that is 1.1. The excess is proportional to the distance. So when the two
distributions are close, even a small weight keeps the gradient norm near 1.
"""


def best_slope(distance, weight):
    return 1 + distance / (2 * weight)
