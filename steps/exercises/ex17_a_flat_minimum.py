"""17a (predict): Newton on a flat floor

Newton's method is applied to f(x) = scale * x**n, for an even n, starting from x = start. Write
where it is after `steps` steps, as plain arithmetic. Then say whether, for a negative scale, it
still heads for x = 0, which is now the top of a hill.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def position(scale, n, start, steps):
    return ...


CLIMBS_THE_HILL = ...  # True or False
