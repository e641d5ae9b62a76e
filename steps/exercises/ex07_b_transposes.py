"""7b (implement): The backward of two linear operations

Write the backward of two linear operations. Each function takes the array gy and returns the array
gx.

    y = np.cumsum(x), for a vector x, gives the cumulative sums: y[i] = x[0] + ... + x[i].
    y = x.transpose(axes) reorders the axes: axis i of y is axis axes[i] of x.

You can try your answers with the dot-product test before you run the check.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np


def cumsum_backward(gy):
    raise NotImplementedError


def transpose_backward(gy, axes):
    raise NotImplementedError
