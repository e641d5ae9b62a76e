"""28a (repair): An unwanted float64

`scaled_scores` computes the scores of attention, and subtracts 5 from their diagonal. Its numbers
are correct. But a model that uses it needs twice the expected memory, although its weights and data
are all float32. On most GPUs it would also be much slower. Find the one mistake. The function must
still return float64 when its inputs are float64.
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
