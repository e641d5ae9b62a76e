"""29b (implement): Two batching rules

Write two batching rules in NumPy. In every array, axis 0 is the batch axis. Each rule must give the
same result as the loop beside it, but without a Python loop:

    batched_sum(xs, axis)     np.stack([x.sum(axis) for x in xs])
    batched_matvec(As, xs)    np.stack([A @ x for A, x in zip(As, xs)])

`axis` is an integer that refers to one sample, and it may be negative. As has shape (n, rows,
columns), and the xs of batched_matvec has shape (n, columns).
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np


def batched_sum(xs, axis):
    raise NotImplementedError


def batched_matvec(As, xs):
    raise NotImplementedError
