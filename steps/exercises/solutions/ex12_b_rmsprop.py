"""12b (implement): An optimizer of your own

Each Parameter needs an s of its own that lasts from one update to the next, so s lives in a dict on
the optimizer. The update is not something to differentiate, so it works on arrays. And it changes
`param.data`: assigning to `param` would only move a local name.
"""

import numpy as np

from dezero.optimizers import Optimizer


class RMSprop(Optimizer):
    def __init__(self, lr, decay):
        super().__init__()
        self.lr, self.decay = lr, decay
        self.squares = {}  # a Parameter can be the key of a dict

    def update_one(self, param):
        g = param.grad.data
        s = self.decay * self.squares.get(param, 0.0) + (1 - self.decay) * g**2
        self.squares[param] = s
        param.data -= self.lr * g / (np.sqrt(s) + 1e-8)
