"""9b (repair): Two mistakes that a simple check misses

Where an input was broadcast, its gradient must be summed back to its shape. Either input may be the
smaller one, so both get `sum_to`, which does nothing if the shapes agree already.

The other mistake was `a.data`. The value of gx was right, but the graph no longer knew that gx
depends on a, so a second derivative, first by x and then by a, came out as 0.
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
