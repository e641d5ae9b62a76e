"""21a (predict): The size of a convolution

L.Conv2d(filters, kernel, stride, pad) reads square images that are `size` pixels wide and have
`channels` channels. It adds `pad` zeros on every side. The first window is in a corner. The window
then moves by `stride` pixels at a time, as long as it fits. Each filter has one bias.

Without running anything, write formulas for the width of the output and for the number of
parameters.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def output_side(size, kernel, stride, pad):
    return ...


def parameters(size, channels, filters, kernel):
    return ...
