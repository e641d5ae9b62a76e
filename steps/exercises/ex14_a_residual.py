"""14a (predict): The growth of residual blocks

A residual block computes x + x @ W. W is an n by n matrix of independent random weights, with mean
0 and standard deviation sigma. Each block has its own W, and there is no activation function.

By what factor do `depth` such blocks multiply the size (the root mean square) of x? Follow the
calculation in the chapter, and write the formula in `growth`. In `CAN_VANISH`, say whether very
small weights make the output vanish.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def growth(n, sigma, depth):
    return ...


CAN_VANISH = ...  # True or False
