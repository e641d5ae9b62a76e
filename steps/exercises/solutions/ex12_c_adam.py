"""12c (repair): Adam's bias correction

`update_one` runs once for each Parameter. So a single counter in it increases several times in one
step. The bias correction of an average depends on how often that average has been updated. So each
Parameter needs its own count, stored with its m and s.
"""

import numpy as np

from dezero.optimizers import Optimizer


class Adam(Optimizer):
    def __init__(self, alpha):
        super().__init__()
        self.alpha = alpha
        self.state = {}

    def update_one(self, param):
        g = param.grad.data
        m, s, n = self.state.get(param, (0.0, 0.0, 0))
        m = 0.9 * m + 0.1 * g
        s = 0.999 * s + 0.001 * g**2
        n += 1
        self.state[param] = m, s, n
        m_hat, s_hat = m / (1 - 0.9**n), s / (1 - 0.999**n)
        param.data -= self.alpha * m_hat / (np.sqrt(s_hat) + 1e-8)
