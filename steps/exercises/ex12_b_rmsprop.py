"""12b (implement): An optimizer of your own

RMSprop is Adam with no average of the gradient, and no hats. For each Parameter p it keeps an array
s, which starts as zeros. With g for the gradient, a step is

    s = decay * s + (1 - decay) * g**2
    p = p - lr * g / (sqrt(s) + 1e-8)

`update()` is inherited, and calls `update_one` for each Parameter that has a gradient. Write that
method. Work on the arrays, `param.data` and `param.grad.data`.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np

from dezero.optimizers import Optimizer


class RMSprop(Optimizer):
    def __init__(self, lr, decay):
        super().__init__()
        self.lr, self.decay = lr, decay
        self.squares = {}  # a Parameter can be the key of a dict

    def update_one(self, param):
        raise NotImplementedError
