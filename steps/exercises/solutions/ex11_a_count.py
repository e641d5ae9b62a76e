"""11a (predict): Counting the parameters of a shared layer

A Linear layer has a matrix of shape (inputs, outputs), and one bias for each output. Neither
depends on the batch size. `middle` is one object with one W and one b, no matter how often it is
listed or called. The gradients from its three uses are added, as in chapter 4. So there are five
Parameters: two for each hidden layer, and the last layer's W.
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
