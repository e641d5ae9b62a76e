"""8a (implement): Be the engine

Each line is one operation's backward, and its result has the shape of the array that it is the
gradient of. The mean divides by the number of elements, not of rows. The second product sends
gradients to both W2 and H. tanh scales by 1 - H**2. The bias was copied to every row, so its
gradient is summed over rows. Nobody wants the gradient of X, so that product is never computed.

Before automatic differentiation, every new network needed such a function, written by hand.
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
