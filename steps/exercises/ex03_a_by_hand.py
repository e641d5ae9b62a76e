"""3a (predict): A backward pass on paper

Let y = (a * b + c) * d. Draw its graph on paper, write 1 beside y, and work backwards. Give the
gradients of a, c and d as plain arithmetic on the four values.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def gradient_of_d(a, b, c, d):
    return ...


def gradient_of_c(a, b, c, d):
    return ...


def gradient_of_a(a, b, c, d):
    return ...
