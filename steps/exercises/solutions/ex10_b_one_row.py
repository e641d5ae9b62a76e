"""10b (repair): Log-softmax for rows with very different scores

The function subtracted the largest score of the whole array. That prevents overflow. But if all the
scores of a row are far below that maximum, all their exponentials underflow. Their sum is 0, and
its logarithm is -inf.

The subtraction has a second purpose: every sum must contain a term that is exactly 1. So each row
needs its own maximum. With keepdims, the maxima form a column, and each is subtracted from its own
row.
"""

import dezero.functions as F


def log_probabilities(z):
    """z is a Variable with a row of scores for each example."""
    z = z - z.max(axis=1, keepdims=True)
    return z - F.log(F.exp(z).sum(axis=1, keepdims=True))
