"""11c (repair): A network that cannot learn

`L.Linear(width)` creates a new layer with new random weights. In `forward`, that happened at every
call, so the old layer and all its updates were discarded. Create layers once, in `__init__`. In
`forward`, only call them.
"""

import dezero
import dezero.functions as F
import dezero.layers as L


class Net(dezero.Model):
    def __init__(self, width, n_out):
        super().__init__()
        self.hidden = L.Linear(width)
        self.out = L.Linear(n_out)

    def forward(self, x):
        h = F.tanh(self.hidden(x))
        return self.out(h)
