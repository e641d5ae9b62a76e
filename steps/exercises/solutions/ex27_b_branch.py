"""27b (repair): A loss that cannot be replayed

NumPy computed the mask from .data, so the tape could not record that operation. Every replay would
have used the mask of the recorded batch. A comparison of Variables is a Function, so it is
recorded, and runs again on each batch. F.where receives both branches and then chooses. So the list
of operations is the same for all values.
"""

import dezero.functions as F


def huber(y, t):
    error = y - t
    small = abs(error) < 1
    return F.mean(F.where(small, error**2 / 2, abs(error) - 0.5))
