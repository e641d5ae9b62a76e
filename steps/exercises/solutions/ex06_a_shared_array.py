"""6a (repair): Two gradients that share an array

Add.backward returns the same array twice, so several Variables can have one array as their
gradient. `+=` modifies that array, and so changes all of those gradients. This cannot happen with
floats, because `+=` on a float creates a new float.

A copy in Add.backward would fix only Add. Any other operation that returns `gy` itself would have
the same problem. A fix in the engine works for every operation.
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
