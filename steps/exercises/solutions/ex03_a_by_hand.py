"""3a (predict): A backward pass on paper

Let s = a b + c. The last multiplication gives each factor the value of the other factor. So s gets
d, and d gets s. The addition copies the gradient d to c and to the product a b. The first
multiplication gives a that gradient times the other factor, which is d b.

Notice that the gradient of a does not depend on a. It depends only on the numbers that a is
multiplied by.
"""


def gradient_of_d(a, b, c, d):
    return a * b + c


def gradient_of_c(a, b, c, d):
    return d


def gradient_of_a(a, b, c, d):
    return d * b
