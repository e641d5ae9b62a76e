"""1b (implement): Softplus

logaddexp takes the larger exponent out first, so nothing overflows. The slope, exp(x) divided by
1 + exp(x), is the sigmoid. It is computed on the Variable, so it can be differentiated again.
"""

import numpy as np

import dezero.functions as F
from dezero import Function


class Softplus(Function):
    def forward(self, x):
        return np.logaddexp(0, x)

    def backward(self, gy):
        return gy * F.sigmoid(self.inputs[0])
