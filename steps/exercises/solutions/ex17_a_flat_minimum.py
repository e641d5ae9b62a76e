"""17a (predict): Newton's method at a flat minimum

The first derivative divided by the second is x / (n - 1). So each step multiplies x by
(n - 2) / (n - 1). For n = 2, one step reaches the minimum. For n = 4, the factor is only 2/3. The
number of correct digits doubles at each step only if the curvature at the minimum is not zero.

The scale cancels, and so does its sign. That is why the method needs no learning rate. It is also
why the method cannot distinguish a maximum from a minimum.
"""


def position(scale, n, start, steps):
    return start * ((n - 2) / (n - 1)) ** steps


CLIMBS_THE_HILL = True  # True or False
