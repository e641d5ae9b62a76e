"""27b (repair): A loss that cannot be replayed

The mask was computed by NumPy from .data, out of the tape's sight, and a replay would have used the
first batch's mask for ever. A comparison of Variables is a Function like any other, so it is
recorded, and runs again on each batch. F.where computes both branches and then chooses, which keeps
the list of operations the same whatever the values are.
"""

import dezero.functions as F


def huber(y, t):
    error = y - t
    small = abs(error) < 1
    return F.mean(F.where(small, error**2 / 2, abs(error) - 0.5))
