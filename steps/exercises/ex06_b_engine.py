"""6b (implement): An engine of your own

Close the chapter, and write the engine. Two operations are given, and they show what the engine
must provide.

    Function.__call__ takes Variables, and returns a Variable that holds the result of `forward`.
    Variable.backward starts from ones, and leaves an array in the `grad` of every leaf behind it.

It must cope with a Variable that is used twice, with paths of different lengths, and with a chain
of thousands of operations. Add whatever attributes and functions you like.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import itertools

import numpy as np


class Variable:
    def __init__(self, data, creator=None):
        self.data, self.creator = np.asarray(data), creator
        self.grad = None

    def backward(self):
        raise NotImplementedError


class Function:
    def __call__(self, *inputs):
        raise NotImplementedError


class Add(Function):
    def forward(self, x0, x1):
        return x0 + x1

    def backward(self, gy):
        return gy, gy


class Mul(Function):
    def forward(self, x0, x1):
        return x0 * x1

    def backward(self, gy):
        x0, x1 = self.inputs
        return gy * x1.data, gy * x0.data
