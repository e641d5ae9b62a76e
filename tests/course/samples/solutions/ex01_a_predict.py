"""1a (predict): A number that is used twice

Two paths lead from a to y. The product contributes b, the sum contributes 1, and they add up.
y is a straight line in b, so its slope there is a, whatever b is.
"""


def gradient_of_a(a, b):
    return b + 1


B_MATTERS = False
