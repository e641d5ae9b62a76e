"""26a (predict): What the graph keeps

A layer is three Functions, and each creates one array. The next Function keeps that array as its
input. recompute keeps only the input and the output of a segment, so one array remains for each
segment. The inner arrays are computed again during the backward pass, one segment at a time. Under
no_grad there is no graph, so only our own h remains.
"""


def ordinary(depth):
    return 3 * depth


def in_stretches(depth, k):
    return depth // k


UNDER_NO_GRAD = 1  # a number
