"""25a (predict): How far over the limit?

The chapter's critic settled at a slope of about 1.1, not 1. Here is why, on a line. All generated
points are at 0, all real points are at `distance`, which is positive, and the critic is D(x) = a *
x. Its loss is

    -gap + weight * (abs(a) - 1) ** 2

Without running anything, write the slope a at which that loss is least. Try your formula on the
chapter's numbers: a distance of 2 and a weight of 10.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def best_slope(distance, weight):
    return ...
