"""Functions of one input, applied to each element."""

import numpy as np

from .function import Function


class Square(Function):
    def forward(self, x):
        return x**2

    def backward(self, gy):
        return gy * 2 * self.inputs[0].data


class Exp(Function):
    def forward(self, x):
        return np.exp(x)

    def backward(self, gy):
        return gy * np.exp(self.inputs[0].data)


def square(x):
    return Square()(x)


def exp(x):
    return Exp()(x)
