"""26a (predict): What the graph keeps

A network has `depth` layers of the same width. Each layer is h = F.tanh(F.relu(linear(h))). We run
it forward on a large batch, and keep the last h. Count the arrays of the size of h that are then in
memory. Include the last h, but not the input.

Without running anything, write that count for three cases:

    ordinary         an ordinary forward pass
    in_stretches     each segment of k layers is one dezero.recompute (k divides the depth)
    UNDER_NO_GRAD    a forward pass under no_grad
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def ordinary(depth):
    return ...


def in_stretches(depth, k):
    return ...


UNDER_NO_GRAD = ...  # a number
