"""23a (implement): Attention that ignores padding

The mask depends on the sentence and on the key, but not on the query. So its shape is (batch, 1,
keys). It must act before the softmax, and it must use -inf. A score of 0 is an ordinary score, and
setting weights to zero after the softmax leaves rows whose sum is less than 1. The softmax is over
the keys. They are the last axis, which is not the default axis of F.softmax.
"""

import math

import numpy as np

import dezero.functions as F


def attend(q, k, v, lengths):
    scores = q @ F.swapaxes(k, -1, -2) / math.sqrt(q.shape[-1])
    real = np.arange(k.shape[1]) < lengths[:, None, None]  # (batch, 1, keys)
    return F.softmax(F.where(real, scores, -np.inf), axis=-1) @ v
