"""The cross entropy, computed without overflow."""

import numpy as np

from .broadcasting import sum
from .elementary import exp
from .function import Function


class Log(Function):
    def forward(self, x):
        return self.xp.log(x)

    def backward(self, gy):
        return gy / self.inputs[0]


def log(x):
    return Log()(x)


def log_softmax(x):
    # The result does not depend on the shift, so the shift needs no gradient.
    z = x - x.data.max(axis=1, keepdims=True)
    return z - log(sum(exp(z), axis=1, keepdims=True))


def softmax_cross_entropy(x, t):
    n = x.shape[0]
    if t.shape != (n,):  # a column of labels would be broadcast against the rows
        raise ValueError(f"t should have shape {(n,)}, not {t.shape}")
    return -sum(log_softmax(x)[np.arange(n), t]) / n
