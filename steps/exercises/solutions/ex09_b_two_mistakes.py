"""9b (repair): Two mistakes that a simple check misses

If an input was broadcast, its gradient must be summed to the shape of that input. Either input can
be the smaller one, so both gradients need `sum_to`. It does nothing if the shapes are already
equal.

The other mistake was `a.data`. The value of gx was right, but the graph did not record that gx
depends on a. So the derivative of gx with respect to a, which is a second derivative, was 0.
"""

import dezero.functions as F
from dezero import Function


class ScaledSquare(Function):
    def forward(self, a, x):
        return a * x**2

    def backward(self, gy):
        a, x = self.inputs
        ga = gy * x**2
        gx = gy * 2 * a * x
        return F.sum_to(ga, a.shape), F.sum_to(gx, x.shape)
