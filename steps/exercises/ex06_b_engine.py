"""6b (implement): Write the engine

Write the engine without looking at the chapter. Two operations are given. They show what the engine
must provide.

    Function.__call__ takes Variables, and returns a Variable that holds the result of `forward`.
    Variable.backward starts from ones, and stores an array in the `grad` of each leaf of its graph.

The engine must handle a Variable that is used twice, and paths of different lengths. It must also
handle a chain of 1,200 operations, which is more than Python's limit on recursion. You may add any
attributes and functions.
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
