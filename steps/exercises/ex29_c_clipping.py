"""29c (repair): Clipping that does not limit one sample

`clipped_mean` should shorten each sample's gradient to a length of at most `limit`, and return the
mean of the results. A gradient that is already short enough must not change.

Its result is never longer than `limit`. But one faulty sample can still decide the direction of the
result. Find the one mistake.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np

import dezero


def clipped_mean(loss, w, xs, ts, limit):
    g = dezero.vmap(dezero.gradient(loss), in_axes=(None, 0, 0))(w, xs, ts)  # (samples, weights)
    g = g.mean(axis=0)
    return g / np.maximum(np.linalg.norm(g) / limit, 1)
