"""The check for NumPy's masked arrays, whose mask `np.asarray` drops without a warning."""

from collections import deque
from typing import Any

import numpy as np

from dezero import pytree


def check_unmasked(values: Any, name: str) -> None:
    """Raise ValueError if an element is masked, in an array or in a nested list of arrays.

    A masked array with nothing masked is accepted: netCDF readers return those for complete data.
    """
    for leaf in pytree.leaves(values, (np.ndarray, deque)):
        if isinstance(leaf, deque):
            check_unmasked(list(leaf), name)
        elif type(leaf) is not np.ndarray and np.count_nonzero(np.ma.getmask(leaf)):
            raise ValueError(
                f"{name} has masked values, which would be read as data. Replace them with "
                "array.filled(value), and keep np.ma.getmaskarray(array) if you need the mask."
            )
        elif leaf.dtype == object:
            check_unmasked(list(leaf.flat), name)
