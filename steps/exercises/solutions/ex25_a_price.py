"""25a (predict): How far over the limit?

The gap is a * distance, so the best a is positive. The loss has the derivative -distance + 2 *
weight * (a - 1), which is zero at a = 1 + distance / (2 * weight). For the chapter's numbers that
is 1.1. The excess shrinks with the distance, so even a small weight holds the slope once the clouds
are close.
"""


def best_slope(distance, weight):
    return 1 + distance / (2 * weight)
