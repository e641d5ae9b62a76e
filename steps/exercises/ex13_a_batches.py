"""13a (implement): A loader in three lines

Write `batches(x, t, size)`, which returns one epoch as a list of pairs (x_batch, t_batch). Every
sample comes exactly once, with its own label, in a new random order at each call. Each batch has
`size` samples, except that the last has whatever is left. Leave x and t unchanged.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np


def batches(x, t, size):
    raise NotImplementedError
