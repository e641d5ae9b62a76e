"""14a (predict): How a residual stack grows

A residual block computes x + x @ W, where W is an n by n matrix of independent random weights, with
mean 0 and standard deviation sigma. There is no activation. Each block has its own W.

By what factor does a stack of `depth` blocks multiply the typical size (the root mean square) of x?
Follow the chapter's argument. Then say whether small enough weights make the signal vanish.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def growth(n, sigma, depth):
    return ...


CAN_VANISH = ...  # True or False
