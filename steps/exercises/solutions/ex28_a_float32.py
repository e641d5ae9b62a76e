"""28a (repair): An unwanted float64

xp.eye, like zeros and ones, creates float64 by default. An operation on float32 and float64 gives
float64. So the rest of the network and its backward pass also ran in float64. A Python number is
safe, because it takes the dtype of the other operand. When you create an array, give its dtype.
"""

import math

import dezero
import dezero.functions as F


def scaled_scores(q, k):
    """The scores for q and k of shape (length, d), with 5 taken off each position's own."""
    length, d = q.shape
    scores = q @ F.transpose(k) / math.sqrt(d)
    return scores - 5 * dezero.xp.eye(length, dtype=q.dtype)
