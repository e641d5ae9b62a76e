"""21b (implement): Windows, and their transpose

An element that was copied into several windows gets a gradient from each, so the rows are added.
Both operations are linear, and each is the transpose of the other. So each is the backward of the
other, and both have derivatives of every order. Im2col and Col2im in dezero/functions/windows.py
work in the same way.
"""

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
        x = np.zeros(len(rows) + rows.shape[1] - 1, rows.dtype)
        for i, row in enumerate(rows):
            x[i : i + len(row)] += row
        return x

    def backward(self, gy):
        return Windows(self.inputs[0].shape[1])(gy)
