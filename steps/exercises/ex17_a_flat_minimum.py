"""17a (predict): Newton's method at a flat minimum

Newton's method is applied to f(x) = scale * x**n, for an even n, starting from x = start. In
`position`, write a formula for x after `steps` steps.

If scale is negative, x = 0 is a maximum. In `CLIMBS_THE_HILL`, say whether the method still moves
toward it.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def position(scale, n, start, steps):
    return ...


CLIMBS_THE_HILL = ...  # True or False
