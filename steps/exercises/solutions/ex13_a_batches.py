"""13a (implement): A loader in three lines

Shuffle the row numbers, not the arrays. One permutation then serves for both x and t, so they stay
in step, and the caller's arrays are untouched. A slice that runs past the end is just shorter,
which takes care of the last batch.
"""

import numpy as np


def batches(x, t, size):
    order = np.random.permutation(len(x))
    picks = [order[start : start + size] for start in range(0, len(x), size)]
    return [(x[rows], t[rows]) for rows in picks]
