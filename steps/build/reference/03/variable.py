"""Variable: an array that knows where it came from."""

import numpy as np


class Variable:
    def __init__(self, data, creator=None):
        self.data = np.asarray(data)  # NumPy turns a 0-dimensional result into a scalar
        self.creator = creator
        self.grad = None

    def __repr__(self):
        return f"Variable({self.data})"

    def backward(self):
        self.grad = np.ones_like(self.data)
        y = self
        while y.creator is not None:
            x = y.creator.input
            x.grad = y.creator.backward(y.grad)
            y = x
