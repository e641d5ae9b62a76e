"""10b (repair): An example spoiled by its neighbour

The shift was the largest score of the whole array. That prevents overflow, but a row whose scores
are all far below it underflows entirely. Its sum is 0, and the logarithm of that is -inf.

The shift has a second duty: to leave a term of exactly 1 in every sum. For that, each row needs its
own maximum. keepdims makes the maxima a column, so that each is subtracted from its own row.
"""

import dezero.functions as F


def log_probabilities(z):
    """z is a Variable with a row of scores for each example."""
    z = z - z.max(axis=1, keepdims=True)
    return z - F.log(F.exp(z).sum(axis=1, keepdims=True))
