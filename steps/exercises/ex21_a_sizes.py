"""21a (predict): The size of a convolution

L.Conv2d(filters, kernel, stride, pad) reads square pictures of `size` pixels a side, with
`channels` channels. It puts `pad` zeros on every side, starts a window in the corner, and moves it
`stride` pixels at a time for as long as it fits. Each filter has one bias.

Without running anything, write in plain arithmetic the side of its output, and the number of its
parameters.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def output_side(size, kernel, stride, pad):
    return ...


def parameters(size, channels, filters, kernel):
    return ...
