"""10a (implement): A stable softplus

Suppose that there are two classes. The wrong class has the score x, and the true class has the
score 0. Then the cross entropy is log(1 + exp(x)). This function is called softplus.

Write it as an operation. Its value and its gradient must be correct for every x from -1000 to 1000,
and no intermediate result may overflow.

Do not use np.logaddexp, which already solves the problem. In `backward`, you can use `F.exp`, and
the output Variable is `self.outputs[0]()`.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np

import dezero.functions as F
from dezero import Function


class Softplus(Function):
    def forward(self, x):
        raise NotImplementedError

    def backward(self, gy):
        raise NotImplementedError
