"""7a (predict): Counting copies

x has the shape (n, 1), and b has the shape (m,). The loss is the sum of all the elements of x + b.
Then all elements of x have the same gradient, and all elements of b have the same gradient. Write
these two gradients in terms of n and m.

Next, let the loss be the mean of x * b. Write the gradient of one element of x. Here b is an array,
and you may use its methods `sum` and `mean`.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def gradient_of_x(n, m):
    return ...


def gradient_of_b(n, m):
    return ...


def gradient_of_x_in_mean(n, b):
    return ...
