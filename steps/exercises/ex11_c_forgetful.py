"""11c (repair): A network that cannot learn

This network runs, `params()` finds its four Parameters, and all four get gradients. But it learns
nothing, and two calls with the same input give different results. Fix it, and keep the attribute
names.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import dezero
import dezero.functions as F
import dezero.layers as L


class Net(dezero.Model):
    def __init__(self, width, n_out):
        super().__init__()
        self.width = width
        self.out = L.Linear(n_out)

    def forward(self, x):
        self.hidden = L.Linear(self.width)
        h = F.tanh(self.hidden(x))
        return self.out(h)
