"""7a (predict): Counting copies

x + b has the shape (n, m), and the sum gives each of its elements the gradient 1. An element of x
was copied along a row of m places, and an element of b down a column of n. Backward adds up over
the copies, so each gets the length of the other array.

The mean gives each element 1 / (n m). The product scales that by the element of b, and adding along
the row gives b.sum() / (n m).
"""


def gradient_of_x(n, m):
    return m


def gradient_of_b(n, m):
    return n


def gradient_of_x_in_mean(n, b):
    return b.mean() / n
