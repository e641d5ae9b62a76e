"""29c (repair): Clipping that does not limit one sample

The code took the mean first, and clipped it afterward. One very long gradient then decided the
direction of the mean, and clipping only shortened that mean. Clip each row first, with its own
length. Then each of n samples contributes a vector of length at most limit / n. keepdims=True makes
the lengths a column, so that each one divides its own row.
"""

import numpy as np

import dezero


def clipped_mean(loss, w, xs, ts, limit):
    g = dezero.vmap(dezero.gradient(loss), in_axes=(None, 0, 0))(w, xs, ts)  # (samples, weights)
    lengths = np.linalg.norm(g, axis=1, keepdims=True)
    return np.mean(g / np.maximum(lengths / limit, 1), axis=0)
