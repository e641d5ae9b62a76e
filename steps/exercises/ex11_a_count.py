"""11a (predict): One layer, used three times

`Net` below is given an input of shape (batch, n_in). Without running it, write how many numbers
there are in all that `params()` then yields, as plain arithmetic on the sizes. Then say how many
Parameters it yields.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import dezero
import dezero.functions as F
import dezero.layers as L


class Net(dezero.Model):
    def __init__(self, width, n_out):
        super().__init__()
        middle = L.Linear(width)
        self.hidden = [L.Linear(width), middle, middle, middle]
        self.out = L.Linear(n_out, nobias=True)

    def forward(self, x):
        for layer in self.hidden:
            x = F.tanh(layer(x))
        return self.out(x)


def numbers(batch, n_in, width, n_out):
    return ...


PARAMETERS = ...  # a whole number
