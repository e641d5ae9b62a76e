"""21b (implement): Windows, and their transpose

`Windows(k)` is im2col in one dimension. It copies each window of k consecutive elements of a vector
into one row of a matrix. Its backward is `Overlay`, which is col2im. It takes such a matrix, and
returns each row to its original position in a vector of the original length.

Write the forward and the backward of Overlay. Second derivatives must work. The backward needs only
one short line.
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
