"""Variable: an array that knows where it came from."""

import numpy as np

from .config import using
from .graph import backward_order


class Variable:
    __array_priority__ = 200  # so that `array * x` calls x.__rmul__

    def __init__(self, data, creator=None):
        self.data = np.asarray(data)  # NumPy turns a 0-dimensional result into a scalar
        self.creator = creator
        self.grad = None

    def __repr__(self):
        return f"Variable({self.data})"

    @property
    def shape(self):
        return self.data.shape

    @property
    def ndim(self):
        return self.data.ndim

    def detach(self):
        """The same data, without its history."""
        return Variable(self.data)

    def cleargrad(self):
        self.grad = None

    def backward(self, retain_grad=False, create_graph=False):
        order = backward_order(self)
        for f in order:
            f.clear_output_grads()  # an earlier pass may have retained them
        self.grad = Variable(np.ones_like(self.data))
        with using("recording", create_graph):
            for f in order:
                gxs = as_tuple(f.backward(*f.output_grads()))
                for x, gx in zip(f.inputs, gxs, strict=True):
                    x.grad = gx if x.grad is None else x.grad + gx
                if not retain_grad:
                    f.clear_output_grads()


def as_tuple(value):
    return value if isinstance(value, tuple) else (value,)
