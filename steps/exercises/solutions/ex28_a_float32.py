"""28a (repair): Twice the bytes

xp.eye, like zeros and ones, makes float64 unless it is told otherwise. One float64 array widens its
result, that result widens the next, and so the whole rest of the network and its backward pass run
in float64. A Python number has no dtype of its own, and takes its partner's. For an array, name the
dtype.
"""

import math

import dezero
import dezero.functions as F


def scaled_scores(q, k):
    """The scores for q and k of shape (length, d), with 5 taken off each position's own."""
    length, d = q.shape
    scores = q @ F.transpose(k) / math.sqrt(d)
    return scores - 5 * dezero.xp.eye(length, dtype=q.dtype)
