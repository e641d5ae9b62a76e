"""11c (repair): A network with no memory

This network runs, `params()` finds its four Parameters, and all four get gradients. Yet it learns
nothing, and it does not even give the same answer twice. Mend it, and keep the attribute names.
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
