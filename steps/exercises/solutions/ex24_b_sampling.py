"""24b (implement): Sampling the next character

A low temperature increases the differences between the logits, until the largest gets almost all
the probability. A high temperature makes the probabilities more equal. The excluded characters get
-inf before the softmax, like masked keys, so the sum of the others is still 1. Dividing by 0.001
gives logits in the thousands, so we subtract the maximum first, as in chapter 10.
"""

import numpy as np


def probabilities(logits, temperature, top_k):
    threshold = np.sort(logits)[-min(top_k, len(logits))]
    scores = np.where(logits >= threshold, logits, -np.inf) / temperature
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()
