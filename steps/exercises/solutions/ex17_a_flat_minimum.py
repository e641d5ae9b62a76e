"""17a (predict): Newton on a flat floor

The slope over the curvature is x / (n - 1), so each step multiplies x by (n - 2) / (n - 1). For n =
2 that is one step to the minimum. For n = 4 it is only a factor of 2/3 a step: the digits double
only where the curvature at the minimum is not zero. The scale cancels, sign and all. So the method
needs no rate, and for the same reason it cannot tell a hill from a valley.
"""


def position(scale, n, start, steps):
    return start * ((n - 2) / (n - 1)) ** steps


CLIMBS_THE_HILL = True  # True or False
