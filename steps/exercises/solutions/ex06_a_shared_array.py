"""6a (repair): One array in two places

Add.backward returns the same array twice, so several Variables can hold one array as their
gradient. `+=` writes into that array, and so changes the gradient of them all. With floats this
could not happen, since `+=` on a float makes a new one.

Copying in Add.backward would hide the fault until the next operation that hands `gy` on as it is.
Mending the engine makes every operation safe.
"""

import itertools

import numpy as np

serials = itertools.count()


class Variable:
    def __init__(self, data, creator=None):
        self.data, self.creator = np.asarray(data), creator
        self.grad = None

    def backward(self):
        found, pending = set(), [self]
        while pending:
            f = pending.pop().creator
            if f is not None and f not in found:
                found.add(f)
                pending += f.inputs
        self.grad = np.ones_like(self.data)
        for f in sorted(found, key=lambda f: f.serial, reverse=True):
            for x, gx in zip(f.inputs, f.backward(f.output.grad)):
                if x.grad is None:
                    x.grad = gx
                else:
                    x.grad = x.grad + gx


class Function:
    def __call__(self, *inputs):
        self.inputs, self.serial = inputs, next(serials)
        self.output = Variable(self.forward(*(x.data for x in inputs)), creator=self)
        return self.output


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
