"""7a (predict): Counting copies

x has the shape (n, 1) and b has the shape (m,). The loss is the sum of all the elements of x + b.
Every element of x then has the same gradient, and so has every element of b. Write them in terms of
n and m.

Now let the loss be the mean of x * b, and write the gradient of one element of x. Here b is an
array, and you may use its `sum` or `mean`.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def gradient_of_x(n, m):
    return ...


def gradient_of_b(n, m):
    return ...


def gradient_of_x_in_mean(n, b):
    return ...
