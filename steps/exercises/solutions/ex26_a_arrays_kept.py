"""26a (predict): What the graph keeps

A layer is three Functions, each makes one array, and each array is held as the input of the next
Function. A recompute keeps only what goes in and what comes out, so one array remains for each
stretch. Its inner arrays come back during the backward pass, one stretch at a time. Under no_grad
nothing holds anything, and only our own h is left.
"""


def ordinary(depth):
    return 3 * depth


def in_stretches(depth, k):
    return depth // k


UNDER_NO_GRAD = 1  # a number
