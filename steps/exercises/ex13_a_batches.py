"""13a (implement): Shuffled mini-batches

Write `batches(x, t, size)`, which returns one epoch as a list of pairs (x_batch, t_batch). Every
sample must appear exactly once, with its own label. Each call must use a new random order. Each
mini-batch has `size` samples, except that the last one can be smaller. Do not change x or t.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np


def batches(x, t, size):
    raise NotImplementedError
