"""3a (predict): A backward pass on paper

Let y = (a * b + c) * d. Draw its computational graph on paper. Give y the gradient 1, and apply the
chain rule from y to the inputs. Write the gradients of a, c and d as expressions in the four
values.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def gradient_of_d(a, b, c, d):
    return ...


def gradient_of_c(a, b, c, d):
    return ...


def gradient_of_a(a, b, c, d):
    return ...
