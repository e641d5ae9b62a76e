"""12b (implement): RMSprop

RMSprop is Adam without the average of the gradient, and without bias correction. For each Parameter
p, it keeps an array s, which starts at zero. With g for the gradient, a step is

    s = decay * s + (1 - decay) * g**2
    p = p - lr * g / (sqrt(s) + 1e-8)

The inherited method `update()` calls `update_one` for each Parameter that has a gradient. Write
`update_one`. Compute with the arrays `param.data` and `param.grad.data`.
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
