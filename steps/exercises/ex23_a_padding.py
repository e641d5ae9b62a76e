"""23a (implement): Attention that ignores padding

Sentences of different lengths are padded at the end, so that they fit in one batch. No query should
attend to the padding. Write attention without F.attention, and without a causal mask. The arguments
have these shapes:

    q        (batch, queries, d)
    k        (batch, keys, d)
    v        (batch, keys, e)
    lengths  (batch,), an array of integers

In sentence b, only the first lengths[b] keys are real. The result has shape (batch, queries, e).
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import math

import numpy as np

import dezero.functions as F


def attend(q, k, v, lengths):
    raise NotImplementedError
