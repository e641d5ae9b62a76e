"""12b (implement): RMSprop

Each Parameter needs its own s, which must last from one update to the next. So the optimizer stores
s in a dict. We do not differentiate the update, so it computes with arrays. It must change
`param.data`: an assignment to `param` would change only a local variable.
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
