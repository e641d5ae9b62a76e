"""15a (implement): Dropout

An element is kept with probability 1 - ratio, so dividing by that restores its expected value. The
mask is a constant array, and dropout is a multiplication by it. So we need no backward: a dropped
element gets a zero gradient, and the others get a scaled one. `Config.train` is read at each call,
because the same model is used for both training and testing.
"""

import dezero


def dropout(x, ratio, draws):
    if not dezero.Config.train:
        return x
    return x * (draws >= ratio) / (1 - ratio)
