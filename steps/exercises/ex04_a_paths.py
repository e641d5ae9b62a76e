"""4a (predict): Counting paths

A program starts from a leaf x and runs `y = x`, and then `y = y * x + y` n times. Without running
it, say how many paths lead from the final y back to x, and how many links the sweep of chapter 4
follows. Before the first round, y is x, which counts as one path.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def paths(n):
    return ...


def links_followed(n):
    return ...
