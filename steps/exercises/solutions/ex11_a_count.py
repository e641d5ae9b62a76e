"""11a (predict): One layer, used three times

A Linear layer owns a matrix of inputs times outputs, and a bias for each output. The batch size is
no part of either. `middle` is one object with one W and one b, however often it is called or
listed. Its three uses are paths that meet, so their gradients add, as in chapter 4. That makes five
Parameters: two, two, and the last layer's W.
"""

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
    return (n_in + 1) * width + (width + 1) * width + width * n_out


PARAMETERS = 5  # a whole number
