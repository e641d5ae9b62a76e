"""Graph coloring: columns that have no row in common can share one pass, and so can rows."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from dezero.backend import Array


class Coloring(NamedTuple):
    """The passes for a pattern. A color is the number of a pass, or -1 for none."""

    of_columns: Array  # forward passes, for the rows without a color
    of_rows: Array  # backward passes


def color(pattern: Any, by_columns: bool) -> Coloring:
    """Use columns for the short rows, and rows for the long ones, as in an arrowhead matrix."""
    lengths = np.diff(pattern.indptr)
    limit = 0
    if by_columns and pattern.nnz:
        # With a limit on the length, the columns need at least so many passes, and each longer row
        # may need one. With rows alone, the longest column says the same.
        limits = np.unique(lengths)
        costs = limits + len(lengths) - np.searchsorted(np.sort(lengths), limits, "right")
        if costs.min() < np.bincount(pattern.indices).max():
            limit = limits[costs.argmin()]
    is_short = (lengths <= limit)[:, None]
    short, long = (pattern.multiply(mask).tocsr() for mask in (is_short, ~is_short))
    return Coloring(_greedy(short.T.tocsr()), _greedy(long))


def _greedy(pattern: Any) -> Array:
    """For each row, the first color that no earlier row has if it shares a column with this one.

    A graph library would first need all the pairs of rows that conflict, which can be far more.
    """
    pattern.eliminate_zeros()
    taken = [0] * pattern.shape[1]  # for each column, a bit for each color of its rows
    ends, indices = pattern.indptr.tolist(), pattern.indices.tolist()
    colors = []
    for start, stop in itertools.pairwise(ends):
        columns, used = indices[start:stop], 0
        for j in columns:
            used |= taken[j]
        free = ~used & (used + 1)  # the lowest bit that is 0
        for j in columns:
            taken[j] |= free
        colors.append(free.bit_length() - 1 if columns else -1)
    return np.array(colors, int)
