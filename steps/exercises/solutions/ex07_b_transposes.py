"""7b (implement): Two more transposes

x[j] is a term of y[j] and of every later total, so its gradient is the sum of gy from j to the end:
a running total from the right. The matrix of cumsum is a lower triangle of ones, and its transpose
is an upper one.

A reordering only moves numbers, so backward moves them back, by the inverse order. argsort finds,
for each axis of x, where it went. Using `axes` again works for any swap of two axes, which is why
that mistake survives tests on matrices.
"""

import numpy as np


def cumsum_backward(gy):
    return np.cumsum(gy[::-1])[::-1]


def transpose_backward(gy, axes):
    return gy.transpose(np.argsort(axes))
