"""15a (implement): Dropout

An element survives with probability 1 - ratio, so dividing by that restores its mean. The mask is a
constant array, and dropout is just a product with it. So the product's backward does the rest: a
dropped element gets no gradient, and the others get theirs scaled. The switch is read at each call,
as the same model serves for both training and testing.
"""

import dezero


def dropout(x, ratio, draws):
    if not dezero.Config.train:
        return x
    return x * (draws >= ratio) / (1 - ratio)
