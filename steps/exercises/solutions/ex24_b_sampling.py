"""24b (implement): Choosing the next character

A low temperature stretches the gaps between logits, until the likeliest takes all. A high one evens
them out. Dropped characters get -inf before the softmax, as masked keys did, so the rest still add
up to 1. Dividing by 0.001 makes logits in the thousands, so the maximum is subtracted first, as in
chapter 10.
"""

import numpy as np


def probabilities(logits, temperature, top_k):
    threshold = np.sort(logits)[-min(top_k, len(logits))]
    scores = np.where(logits >= threshold, logits, -np.inf) / temperature
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()
