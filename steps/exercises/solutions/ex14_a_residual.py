"""14a (predict): How a residual stack grows

Square x + x @ W and average over the weights. The cross term is linear in W, so it averages to
zero, and the mean squares add: a block multiplies the mean square by 1 + n * sigma**2. The size is
the root of that, once for each block.

The factor is never below 1, so small weights are now the safe choice: the stack starts close to the
identity. With the usual sigma**2 = 1 / n, though, twenty blocks multiply the size by 1,024.
"""


def growth(n, sigma, depth):
    return (1 + n * sigma**2) ** (depth / 2)


CAN_VANISH = False  # True or False
