"""12a (predict): The best learning rate for gradient descent

A valley has the loss (gentle * x**2 + steep * y**2) / 2, with the curvatures 0 < gentle < steep.
Each step of SGD multiplies x by one factor and y by another. After many steps, the speed of
convergence depends on the factor with the larger absolute value.

In `limit`, write the learning rate above which gradient descent diverges. In `best_rate`, write the
learning rate that makes the larger of the two absolute values as small as possible.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def limit(gentle, steep):
    return ...


def best_rate(gentle, steep):
    return ...
