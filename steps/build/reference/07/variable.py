"""Variable: an array that knows where it came from."""

import numpy as np

from .graph import backward_order


class Variable:
    def __init__(self, data, creator=None):
        self.data = np.asarray(data)  # NumPy turns a 0-dimensional result into a scalar
        self.creator = creator
        self.grad = None

    def __repr__(self):
        return f"Variable({self.data})"

    def cleargrad(self):
        self.grad = None

    def backward(self, retain_grad=False):
        order = backward_order(self)
        for f in order:
            f.clear_output_grads()  # an earlier pass may have retained them
        self.grad = np.ones_like(self.data)
        for f in order:
            gxs = as_tuple(f.backward(*f.output_grads()))
            for x, gx in zip(f.inputs, gxs, strict=True):
                x.grad = gx if x.grad is None else x.grad + gx  # not +=: gx may be shared
            if not retain_grad:
                f.clear_output_grads()


def as_tuple(value):
    return value if isinstance(value, tuple) else (value,)
