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
        self._receive(np.ones_like(self.data))

    def _receive(self, gy):
        self.grad = gy
        if self.creator is not None:
            self.creator.input._receive(self.creator.backward(gy))
