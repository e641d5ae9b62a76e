"""21b (implement): Windows, and their transpose

`Windows(k)` is im2col in one dimension: it copies every run of k neighbours in a vector into a row
of a matrix. Its backward is `Overlay`, which takes such a matrix and puts each row back where it
came from, in a vector of the original length.

Write Overlay's forward and its backward. Second derivatives must work, and the backward is one
short line.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np

from dezero import Function


class Windows(Function):
    def __init__(self, k):
        self.k = k

    def forward(self, x):
        return np.array([x[i : i + self.k] for i in range(len(x) - self.k + 1)])

    def backward(self, gy):
        return Overlay()(gy)


class Overlay(Function):
    def forward(self, rows):
        raise NotImplementedError

    def backward(self, gy):
        raise NotImplementedError
