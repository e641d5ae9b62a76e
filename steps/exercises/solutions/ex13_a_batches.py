"""13a (implement): Shuffled mini-batches

Shuffle the row numbers, not the arrays. The same permutation then selects from x and from t, so
each sample keeps its label, and the caller's arrays do not change. A slice that goes past the end
of an array is just shorter, so the last mini-batch needs no special code.
"""

import numpy as np


def batches(x, t, size):
    order = np.random.permutation(len(x))
    picks = [order[start : start + size] for start in range(0, len(x), size)]
    return [(x[rows], t[rows]) for rows in picks]
