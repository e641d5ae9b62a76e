"""3a (predict): A backward pass on paper

Call the bracket s. The last multiplication gives each factor the other's value, so s gets d, and d
gets s = a b + c. The addition copies d to c and to the product a b. The first multiplication gives
a that gradient times the other factor: d b.

Notice that a's own value is not in its gradient. What a number can do to the output depends on what
it is multiplied by.
"""


def gradient_of_d(a, b, c, d):
    return a * b + c


def gradient_of_c(a, b, c, d):
    return d


def gradient_of_a(a, b, c, d):
    return d * b
