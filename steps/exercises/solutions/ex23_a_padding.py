"""23a (implement): Attention that ignores padding

The mask differs by sentence and by key, and is the same for every query, so its shape is (batch, 1,
keys). It acts before the softmax, and with -inf: a score of 0 is an ordinary score, and zeroing
weights afterwards leaves rows that add up to less than 1. The softmax runs over the keys, which are
the last axis and not F.softmax's default.
"""

import math

import numpy as np

import dezero.functions as F


def attend(q, k, v, lengths):
    scores = q @ F.swapaxes(k, -1, -2) / math.sqrt(q.shape[-1])
    real = np.arange(k.shape[1]) < lengths[:, None, None]  # (batch, 1, keys)
    return F.softmax(F.where(real, scores, -np.inf), axis=-1) @ v
