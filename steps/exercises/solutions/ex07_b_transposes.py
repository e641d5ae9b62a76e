"""7b (implement): The backward of two linear operations

x[j] is a term of y[j] and of every later sum. So its gradient is the sum of gy from j to the end,
which is a cumulative sum from the right. The matrix of cumsum is a lower triangle of ones, and its
transpose is an upper triangle.

Reordering the axes only moves elements, so the backward moves them back, with the inverse
permutation. argsort finds the new position of each axis of x. Using `axes` again is right only if
the permutation is its own inverse, like a swap of two axes. So tests on matrices do not detect that
mistake.
"""

import numpy as np


def cumsum_backward(gy):
    return np.cumsum(gy[::-1])[::-1]


def transpose_backward(gy, axes):
    return gy.transpose(np.argsort(axes))
