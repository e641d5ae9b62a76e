"""12c (repair): Adam's bias correction

Adam's first step should move every element by alpha. This Adam does that when it trains one
Parameter. With two Parameters, the second moves by only three quarters of alpha. Find the mistake,
and fix it. As in exercise 12b, the inherited method `update()` calls `update_one`.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np

from dezero.optimizers import Optimizer


class Adam(Optimizer):
    def __init__(self, alpha):
        super().__init__()
        self.alpha = alpha
        self.state = {}
        self.n = 0

    def update_one(self, param):
        g = param.grad.data
        m, s = self.state.get(param, (0.0, 0.0))
        m = 0.9 * m + 0.1 * g
        s = 0.999 * s + 0.001 * g**2
        self.n += 1
        self.state[param] = m, s
        m_hat, s_hat = m / (1 - 0.9**self.n), s / (1 - 0.999**self.n)
        param.data -= self.alpha * m_hat / (np.sqrt(s_hat) + 1e-8)
