"""15a (implement): Dropout

Write dropout for a Variable x, without `F.dropout`. So that the check can follow your luck, the
random numbers are given: `draws` is an array of x's shape, uniform between 0 and 1. Drop an element
if its draw is below `ratio`, and scale the others so that each is right on average.

`dezero.Config.train` is True, except inside `test_mode()`. There, x must pass unchanged.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import dezero


def dropout(x, ratio, draws):
    raise NotImplementedError
