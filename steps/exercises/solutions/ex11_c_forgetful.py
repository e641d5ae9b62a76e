"""11c (repair): A network with no memory

`L.Linear(width)` makes a new layer with new random weights. In `forward`, that happened at every
call, so whatever an update had taught the old layer was thrown away with it. Layers are made once,
in `__init__`, and only called in `forward`.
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
