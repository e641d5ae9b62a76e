"""9b (repair): Two mistakes that a simple check misses

ScaledSquare computes a * x**2, where a may be broadcast against x. Its author checked the first
derivative on two arrays of the same shape, and was satisfied. There are two mistakes in `backward`.
Find them with `dezero.gradcheck`, trying other shapes too, and mend them.

Chapter 7's `sum_to` is there for Variables as `F.sum_to(gy, shape)`.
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
