"""10a (implement): A stable softplus

Softplus is the log-sum-exp of 0 and x. So we subtract m, the larger of the two, from both. Then
neither exponent is above 0.

The derivative is exp(x) / (1 + exp(x)). For a large x, this formula gives inf / inf. But its
denominator is exp(y), so the derivative is exp(x - y). This cannot overflow, because y is never
less than x. A stable forward does not make the backward stable. You must check both.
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
