"""16b (repair): A saved array in backward

`forward` computes with arrays, so the saved result was an array, which the graph treats as a
constant. Putting it in a new Variable does not help, because that Variable has no creator. The
output Variable has the same values, and it is connected to x. The second backward pass goes through
it into this same Function again. That is how one formula gives derivatives of every order.
"""

import numpy as np

from dezero import Function


class Sigmoid(Function):
    def forward(self, x):
        return 1 / (1 + np.exp(-x))

    def backward(self, gy):
        y = self.outputs[0]()
        return gy * y * (1 - y)
