"""10a (implement): A loss for yes or no

Softplus is the log-sum-exp of 0 and x, so we take out the larger of the two, m. Neither exponent is
then above 0.

The slope is exp(x) / (1 + exp(x)), which as written is inf / inf for a large x. But its denominator
is exp(y), so the slope is exp(x - y), and since y is never below x, that cannot overflow. A stable
forward does not make the backward stable: each needs its own care.
"""

import numpy as np

import dezero.functions as F
from dezero import Function


class Softplus(Function):
    def forward(self, x):
        m = np.maximum(x, 0)
        return m + np.log(np.exp(-m) + np.exp(x - m))

    def backward(self, gy):
        x, y = self.inputs[0], self.outputs[0]()
        return gy * F.exp(x - y)
