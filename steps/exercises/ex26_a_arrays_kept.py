"""26a (predict): What the graph keeps

A network has `depth` layers, each h = F.tanh(F.relu(linear(h))), all of one width. We run it
forward on a large batch, and hold on to the last h. Count the arrays of h's size that are then
alive, the last h included and the input left out.

Without running anything, write that count for an ordinary run, for a run in which every k layers
are one dezero.recompute (k divides the depth), and for a run under no_grad.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def ordinary(depth):
    return ...


def in_stretches(depth, k):
    return ...


UNDER_NO_GRAD = ...  # a number
