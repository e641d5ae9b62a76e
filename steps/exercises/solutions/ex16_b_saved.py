"""16b (repair): A shortcut that loses the curvature

`forward` works on arrays, so what it saved was an array, and a constant to the graph. Wrapping that
in a new Variable does not help, for the new one has no creator. The output Variable holds the same
numbers and knows that it came from x. The second sweep goes through it into this very Function
again, which is how one formula gives every order.
"""

import numpy as np

from dezero import Function


class Sigmoid(Function):
    def forward(self, x):
        return 1 / (1 + np.exp(-x))

    def backward(self, gy):
        y = self.outputs[0]()
        return gy * y * (1 - y)
