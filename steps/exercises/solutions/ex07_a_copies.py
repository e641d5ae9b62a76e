"""7a (predict): Counting copies

x + b has the shape (n, m), and the sum gives each of its elements the gradient 1. Each element of x
was copied m times, along a row. Each element of b was copied n times, along a column. The backward
pass sums over the copies, so the gradients are m and n.

The mean gives each element the gradient 1 / (n m). The multiplication multiplies that by an element
of b. The sum along the row is then b.sum() / (n m).
"""


def gradient_of_x(n, m):
    return m


def gradient_of_b(n, m):
    return n


def gradient_of_x_in_mean(n, b):
    return b.mean() / n
