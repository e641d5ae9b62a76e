"""10a (implement): A loss for yes or no

With two classes, whose scores are x for the wrong one and 0 for the true one, the cross entropy is
log(1 + exp(x)). This function is called softplus. Write it as an operation whose value and gradient
are right for every x from -1000 to 1000, with no overflow on the way.

Do without np.logaddexp, which is the answer ready made. In `backward`, you have `F.exp`, and the
output Variable is `self.outputs[0]()`.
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
