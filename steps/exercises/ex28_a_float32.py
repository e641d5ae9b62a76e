"""28a (repair): Twice the bytes

`scaled_scores` is the first half of attention. Its numbers are right. But a model that uses it
takes twice the memory that it should, and on most GPUs it would run many times slower, although its
weights and data are all float32. Find the one mistake. The function should still work in float64
when it is given float64.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import math

import dezero
import dezero.functions as F


def scaled_scores(q, k):
    """The scores for q and k of shape (length, d), with 5 taken off each position's own."""
    length, d = q.shape
    scores = q @ F.transpose(k) / math.sqrt(d)
    return scores - 5 * dezero.xp.eye(length)
