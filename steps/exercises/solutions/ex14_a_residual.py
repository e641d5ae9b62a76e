"""14a (predict): The growth of residual blocks

Square x + x @ W, and average over the weights. The cross term is linear in W, so it averages to
zero, and the mean squares add. So one block multiplies the mean square by 1 + n * sigma**2, and the
size by the square root of that.

The factor is never below 1. Small weights are therefore safe: each block starts close to the
identity function. But with the usual sigma**2 = 1 / n, twenty blocks multiply the size by 1,024.
"""


def growth(n, sigma, depth):
    return (1 + n * sigma**2) ** (depth / 2)


CAN_VANISH = False  # True or False
