"""Batching rules for indexing, where the indices may differ between the examples too."""

from typing import Any

import numpy as np

from dezero import functions as F
from dezero.backend import Shape
from dezero.backend.shapes import Index
from dezero.calculus.batching.call import Call, batches
from dezero.core import GetItem, Scatter, Variable
from dezero.core.indexed import Overwritten, SetItem
from dezero.core.slices import ScatterMany
from dezero.numpy_rules.axes import shape_along
from dezero.numpy_rules.shapes import moveaxis

VARYING_SHAPE = (
    "vmap: the shape of the result of {} depends on the values, so it can differ between the "
    "examples. Keep the shape fixed: write np.where(mask, x, 0) for x[mask], or "
    "x.at[mask].set(v) with one number v."
)


class BatchedIndex:
    """The index of a call on one example, extended to a batch of arrays of `shape`.

    NumPy replaces the axes that arrays index by the arrays' common shape, which we call the block.
    With an array for the batch axis in front, the block moves to the front too.
    """

    def __init__(self, c: Call, first: int, shape: Shape, numbered: bool = True) -> None:
        """The index arrays are the inputs from `first` on. `numbered` indexes a batch axis too."""
        arrays, positions = c.xs[first:], range(first, len(c.xs))
        if any(c.xs[i].dtype == bool and c.batches[i] is not None for i in positions):
            raise ValueError(VARYING_SHAPE.format("a boolean index"))
        ndim = max((1 if a.dtype == bool else a.ndim for a in arrays), default=0)
        start = _block_position(c.f.index.join(arrays), len(shape)) if arrays else 0
        key = c.f.index.join([c.aligned(i, ndim) for i in positions])
        if numbered:
            numbers = np.arange(c.size).reshape(shape_along(ndim + 1, 0))
            key = (numbers if arrays else slice(None), *key)
            self._moved = range(1, 1 + ndim), range(1 + start, 1 + start + ndim)
        else:
            self._moved = range(start, start + 1), range(1)
        self.index, self.arrays = Index.split(key)

    def as_examples(self, y: Variable) -> Variable:
        """What the index has selected, as a batch of what one example's index selects."""
        source, destination = self._moved
        return y if source == destination else moveaxis(y, source, destination)

    def from_examples(self, y: Variable) -> Variable:
        destination, source = self._moved
        return y if source == destination else moveaxis(y, source, destination)


def _block_position(key: tuple[Any, ...], ndim: int) -> int:
    """Where NumPy puts the block: in the arrays' place if they are adjacent, and else first."""
    places = [i for i, part in enumerate(key) if isinstance(part, Variable | int | np.integer)]
    if places[-1] - places[0] >= len(places):
        return 0
    used = [
        p.ndim if isinstance(p, Variable) and p.dtype == bool else 1 for p in key if p is not None
    ]
    ellipsis = ndim - sum(used) + 1
    return sum(ellipsis if part is ... else 1 for part in key[: places[0]])


@batches(GetItem)
def _get_item(c: Call) -> Variable:
    x, xs = c.xs[0], c.batches[0]
    key = BatchedIndex(c, 1, x.shape, numbered=xs is not None)
    return key.as_examples(GetItem(key.index)(x if xs is None else xs, *key.arrays))


@batches(Scatter)
def _scatter(c: Call) -> Variable:
    key = BatchedIndex(c, 1, c.f.shape)
    return Scatter(key.index, (c.size, *c.f.shape))(key.from_examples(c.full(0)), *key.arrays)


@batches(ScatterMany)
def _scatter_many(c: Call) -> Any:
    if any(c.f.counts):
        return None
    indices = [Index.split((slice(None), *index.join(())))[0] for index in c.f.indices]
    return ScatterMany(indices, c.f.counts, (c.size, *c.f.shape))(*map(c.full, range(len(c.xs))))


@batches(SetItem)
def _set_item(c: Call) -> Any:
    x, v, *arrays = c.xs
    if len(arrays) == 1 and arrays[0].dtype == bool and c.batches[2] is not None and not v.ndim:
        if len(c.f.index.join(arrays)) > 1:
            return None
        mask = c.batches[2].reshape(*c.batches[2].shape, *[1] * (x.ndim - arrays[0].ndim))
        return F.where(mask, c.aligned(1, x.ndim), c.aligned(0, x.ndim))
    key, values = BatchedIndex(c, 2, x.shape), v
    if v.ndim:
        values = key.from_examples(c.full(1))
    elif c.batches[1] is not None:
        values = c.aligned(1, GetItem(key.index)(c.full(0), *key.arrays).ndim - 1)
    return SetItem(key.index)(c.full(0), values, *key.arrays)


@batches(Overwritten)
def _overwritten(c: Call) -> Variable:
    key = BatchedIndex(c, 2, c.xs[0].shape)
    values = key.from_examples(c.full(1))
    return key.as_examples(Overwritten(key.index)(c.full(0), values, *key.arrays))
