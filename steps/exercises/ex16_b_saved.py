"""16b (repair): A shortcut that loses the curvature

The sigmoid y = 1 / (1 + exp(-x)) has the slope y * (1 - y), so its backward can reuse the forward's
result. This one trains networks correctly, and has no `.data` in it. Yet its second derivative is
zero everywhere. Mend it.

A Function finds the Variables of its call in `self.inputs[i]` and `self.outputs[i]()`. The extra
parentheses are there because it refers to its outputs weakly, so as not to keep them alive.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np

from dezero import Function


class Sigmoid(Function):
    def forward(self, x):
        self.y = 1 / (1 + np.exp(-x))
        return self.y

    def backward(self, gy):
        return gy * self.y * (1 - self.y)
