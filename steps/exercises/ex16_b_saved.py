"""16b (repair): A saved array in backward

The sigmoid y = 1 / (1 + exp(-x)) has the derivative y * (1 - y), so its backward can reuse the
result of its forward. This version trains networks correctly, and it does not use `.data`. But its
second derivative is zero everywhere. Fix it.

A Function finds its input Variables in `self.inputs[i]`, and its output Variables in
`self.outputs[i]()`. The extra parentheses are needed because `self.outputs[i]` is a weak reference:
it does not keep the Variable in memory, and you call it to get the Variable.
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
