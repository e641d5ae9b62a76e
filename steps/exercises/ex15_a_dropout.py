"""15a (implement): Dropout

Write dropout for a Variable x, without `F.dropout`. The random numbers are given, so that the check
can compare your result: `draws` is an array with the shape of x, uniform between 0 and 1. Set an
element to zero if its draw is below `ratio`. Scale the others, so that the expected value of each
element is unchanged.

`dezero.Config.train` is True, except inside `test_mode()`. In test mode, return x unchanged.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import dezero


def dropout(x, ratio, draws):
    raise NotImplementedError
