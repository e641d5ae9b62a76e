"""8a (implement): The backward pass of a two-layer network

Each line is the backward of one operation, and each gradient has the shape of its array. The mean
divides by the number of elements, not by the number of rows. The second matrix product gives
gradients to both W2 and H. The backward of tanh multiplies by 1 - H**2. The bias was copied to
every row, so its gradient is a sum over the rows. We do not need the gradient of X, so we do not
compute it.

Without automatic differentiation, you would write such a function for every new network.
"""

import numpy as np


def gradients(X, T, W1, b1, W2):
    """Return gW1, gb1, gW2."""
    H = np.tanh(X @ W1 + b1)
    Y = H @ W2
    gY = 2 * (Y - T) / Y.size
    gW2 = H.T @ gY
    gH = gY @ W2.T
    gS = gH * (1 - H**2)  # S is X @ W1 + b1
    return X.T @ gS, gS.sum(axis=0), gW2
