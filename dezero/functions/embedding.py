"""Embedding lookup, and range checks for ids and labels."""

import math
from functools import partial
from typing import Any

from dezero.backend import Array, Shape, arange_like, index_bounds, on_gpu, xp
from dezero.backend.accumulation import cast, scatter_dtype
from dezero.core import Function, Grads, NonDifferentiable, Operand, Variable, extend, lift
from dezero.functions.transfer import to_device_of


class CheckRange(NonDifferentiable, traceable=True, kind="elementwise"):
    """Return ids or labels unchanged, after a range check. NumPy would read -1 as the last row."""

    def __init__(
        self, count: int, operation: str, what: str, remedy: str, ignored: int | None = None
    ) -> None:
        self.count, self.what, self.ignored = count, what, ignored
        self._operation, self._remedy = operation, remedy

    def forward(self, ids: Array) -> Array:
        outside = partial(_outside, count=self.count, ignored=self.ignored)
        if index_bounds.any_outside(outside, ids):
            raise ValueError(f"{self.what} {ids[outside(ids)][0]} is outside 0 to {self.count - 1}")
        return ids


def _outside(ids: Array, count: int, ignored: int | None) -> Any:
    outside = (ids < 0) | (ids >= count)
    return outside if ignored is None else outside & (ids != ignored)


class NaNIfInvalid(NonDifferentiable, traceable=True):
    """1 if all the ids are in range, and otherwise NaN."""

    def __init__(self, count: int, ignored: int | None, dtype: Any) -> None:
        self.count, self.ignored, self.dtype = count, ignored, dtype

    def forward(self, ids: Array) -> Any:
        num_outside = _outside(ids, self.count, self.ignored).sum()
        return xp.where(num_outside > 0, math.nan, 1.0).astype(self.dtype)


def nan_if_invalid(y: Variable, ids: Variable, count: int, ignored: int | None = None) -> Variable:
    """y, or NaN if its ids on the GPU are out of range.

    CheckRange uses the range that a data loader recorded, which is wrong if the batch was modified
    later. Raising an error would need to wait for the GPU. A NaN does not, and is easy to notice.
    """
    if on_gpu(extend.array_of(ids)) and y.dtype.kind == "f":
        return y * NaNIfInvalid(count, ignored, y.dtype)(ids)
    return y


class EmbedID(Function, traceable=True, kind="linear"):
    def forward(self, ids: Array, W: Array) -> Array:
        return xp.take(W, ids, 0)

    def backward(self, gy: Variable) -> Grads:
        ids, W = self.inputs
        return None, ScatterAddRows(W.shape)(ids, gy)


class ScatterAddRows(Function, traceable=True, kind="linear"):
    """y[ids] += x, starting from zeros: the adjoint of EmbedID."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def forward(self, ids: Array, x: Array) -> Array:
        # Index single elements, because add.at is several times slower on whole rows.
        width = math.prod(self.shape[1:])
        flat_index = ids.astype(xp.int64).reshape(-1, 1) * width + arange_like(x, width)
        y = xp.zeros_like(x, scatter_dtype(x, self.shape, ids.size), shape=self.shape, order="C")
        xp.add.at(y.reshape(-1), flat_index.reshape(-1), cast(x, y.dtype).reshape(-1))
        return cast(y, x.dtype)

    def backward(self, gy: Variable) -> Grads:
        return None, EmbedID()(self.inputs[0], gy)


def embed_id(x: Operand, W: Operand) -> Variable:
    """W[x]: the row of W for each integer id in x. The gradients of a repeated id are summed."""
    x, W = lift(x), lift(W)
    if x.dtype.kind not in "iu" or W.ndim == 0:
        raise TypeError(
            f"embed_id: the ids are {x.dtype}, and W has shape {W.shape}. Give integer ids first "
            "(convert them with .astype(int)), and then a table with a row for each id."
        )
    remedy = "Number the ids from 0, and give the embedding a row for each."
    ids = to_device_of(CheckRange(len(W), "embed_id", "id", remedy)(x), W)
    return nan_if_invalid(EmbedID()(ids, W), x, len(W))
