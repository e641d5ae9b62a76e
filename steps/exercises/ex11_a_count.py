"""11a (predict): Counting the parameters of a shared layer

`Net` below gets an input of shape (batch, n_in). After that call, `params()` yields its Parameters.
Answer without running the code. In `numbers`, write a formula for the total number of elements in
those Parameters. In `PARAMETERS`, write how many Parameters there are.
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
