"""12a (predict): The best that plain descent can do

A valley has the loss (gentle * x**2 + steep * y**2) / 2, with 0 < gentle < steep. Each step of SGD
multiplies x by one factor and y by another. In the long run, the pace is set by whichever factor is
larger in absolute value.

Write the rate above which descent explodes. Then write the best rate: the one that makes the larger
of the two absolute values as small as it can be.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def limit(gentle, steep):
    return ...


def best_rate(gentle, steep):
    return ...
