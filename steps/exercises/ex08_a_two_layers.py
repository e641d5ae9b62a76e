"""8a (implement): The backward pass of a two-layer network

Here is a network with two layers, and its loss:

    H = np.tanh(X @ W1 + b1)
    Y = H @ W2
    loss = np.mean((Y - T) ** 2)

b1 is a vector, and the other arrays are matrices. Y and T have the same shape, and can have several
columns.

Compute the gradients of W1, b1 and W2 with only NumPy. Write the backward pass by hand: one line
for each operation, from the last operation to the first.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np


def gradients(X, T, W1, b1, W2):
    """Return gW1, gb1, gW2."""
    H = np.tanh(X @ W1 + b1)
    Y = H @ W2
    raise NotImplementedError
