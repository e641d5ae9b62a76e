"""29b (implement): Two batching rules

The batch axis is in front, so an axis that is counted from the front moves by one. A negative axis
is counted from the end, and does not move.

`As @ xs` would treat xs as one matrix, and multiply every A by it. With an extra axis, each x is a
matrix with one column. Then @ pairs matrix i with column i, and we remove the extra axis again.
Neither rule does new arithmetic. A batching rule mostly moves axes.
"""

import numpy as np


def batched_sum(xs, axis):
    return np.sum(xs, axis + 1 if axis >= 0 else axis)


def batched_matvec(As, xs):
    return (As @ xs[:, :, None])[:, :, 0]
