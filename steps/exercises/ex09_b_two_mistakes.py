"""9b (repair): Two mistakes that a simple check misses

ScaledSquare computes a * x**2. The shapes of a and x may differ, and then they are broadcast. Its
first derivative is correct for two arrays of the same shape, but `backward` has two mistakes. Find
them with `dezero.gradcheck`, and fix them. Try different shapes too.

`F.sum_to(gy, shape)` is the `sum_to` of chapter 7, for Variables.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import dezero
import dezero.functions as F
from dezero import Function


class ScaledSquare(Function):
    def forward(self, a, x):
        return a * x**2

    def backward(self, gy):
        a, x = self.inputs
        ga = gy * x**2
        gx = gy * 2 * a.data * x
        return ga, gx
