"""25a (predict): How far above 1 is the gradient norm?

The gradient norm of the chapter's critic converged to about 1.1, not 1. This exercise shows why, in
one dimension. All generated points are at 0. All real points are at `distance`, which is positive.
The critic is the line `D(x) = a * x`, and its loss is

    -gap + weight * (abs(a) - 1) ** 2

Without running anything, write the slope a of the line that minimizes this loss. Try your formula
on the numbers of the chapter: a distance of 2 and a weight of 10.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def best_slope(distance, weight):
    return ...
