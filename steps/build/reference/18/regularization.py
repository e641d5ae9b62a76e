"""Dropout."""

import numpy as np

from .config import settings


def dropout(x, ratio=0.5):
    if not 0 <= ratio < 1:
        raise ValueError(f"ratio should be at least 0 and below 1, not {ratio}")
    if not settings["training"]:
        return x
    keep = np.random.random(x.shape) >= ratio
    return x * (keep / (1 - ratio))
