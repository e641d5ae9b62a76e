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
        pending = [] if self.creator is None else [self.creator]
        while pending:
            f = pending.pop()
            gys = [np.zeros_like(y.data) if y.grad is None else y.grad for y in f.outputs]
            for x, gx in zip(f.inputs, as_tuple(f.backward(*gys)), strict=True):
                x.grad = gx
                if x.creator is not None:
                    pending.append(x.creator)


def as_tuple(value):
    return value if isinstance(value, tuple) else (value,)
