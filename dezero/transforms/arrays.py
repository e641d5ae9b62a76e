"""Transforms on arrays. They can also process a whole batch at once, with the same result."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from dezero.backend import Array
from dezero.backend.masked import check_unmasked

Transform: TypeAlias = Callable[[Any], Any]


def identity(x: Any) -> Any:
    """Return `x`: the default transform of a dataset."""
    return x


class Compose:
    """Apply several transforms, first to last."""

    def __init__(self, transforms: Iterable[Transform] = ()) -> None:
        self.transforms = list(transforms)

    def __call__(self, x: Any) -> Any:
        for transform in self.transforms:
            x = transform(x)
        return x


class _ArrayTransform:
    """A transform that is defined on batches. One sample is processed as a batch of size one."""

    def __call__(self, x: ArrayLike) -> Any:
        check_unmasked(x, f"{type(self).__name__}'s input")
        # Copy, so that a later in-place transform cannot change the dataset.
        return self._on_batch(np.asarray(x)[np.newaxis].copy())[0]

    def _on_batch(self, batch: Array) -> Array:
        raise NotImplementedError


class Flatten(_ArrayTransform):
    """Make a sample one-dimensional."""

    def _on_batch(self, batch: Array) -> Array:
        return batch.reshape(len(batch), -1)


class AsType(_ArrayTransform):
    """Cast a sample to `dtype`."""

    def __init__(self, dtype: DTypeLike = np.float32) -> None:
        self.dtype = dtype

    def _on_batch(self, batch: Array) -> Array:
        return batch.astype(self.dtype, copy=False)


ToFloat = AsType


class ToInt(AsType):
    """Cast a sample to integers, dropping any fraction."""

    def __init__(self, dtype: DTypeLike = int) -> None:
        super().__init__(dtype)


class Normalize(_ArrayTransform):
    """Compute `(x - mean) / std`. A sequence gives one value to each channel, along axis 0.

    Floats keep their precision, and integers become float64.
    """

    def __init__(self, mean: ArrayLike = 0, std: ArrayLike = 1) -> None:
        check_unmasked([mean, std], "Normalize's mean or std")
        if np.any(np.asarray(std) == 0):
            raise ValueError(f"Normalize cannot divide by std={std!r}. Replace each 0 with 1.")
        self.mean = mean
        self.std = std

    def _on_batch(self, batch: Array) -> Array:
        if batch.dtype.kind in "biu":
            batch = batch.astype(np.float64)  # in uint8, 0 - 128 would wrap around
        mean, std = _align("mean", self.mean, batch), _align("std", self.std, batch)
        return np.asarray((batch - mean) / std)


def _align(name: str, statistic: ArrayLike, batch: Array) -> Array:
    """Reshape a mean or a standard deviation to broadcast against one sample of `batch`."""
    given = np.asarray(statistic, dtype=batch.dtype)
    shape = batch.shape[1:]
    if given.size == 1:
        return given.reshape(())
    values = given.reshape(-1, *[1] * (len(shape) - 1)) if given.ndim == 1 else given
    if values.ndim != len(shape) or any(n not in (1, m) for n, m in zip(values.shape, shape)):
        raise ValueError(
            f"Normalize has a {name} of shape {given.shape}, but a sample has shape {shape}. "
            "Give one number, or one for each channel along the sample's first axis."
        )
    return values


def batched(transform: Transform) -> Transform | None:
    """Return a version of `transform` that processes a whole batch, or None if there is none.

    A subclass that overrides `__call__` gets None, because its results may differ.
    """
    if transform is identity:
        return identity
    call: object = type(transform).__call__
    if isinstance(transform, _ArrayTransform) and call is _ArrayTransform.__call__:
        return transform._on_batch
    if isinstance(transform, Compose) and call is Compose.__call__:
        parts = [part for part in map(batched, transform.transforms) if part]
        if len(parts) == len(transform.transforms):
            return Compose(parts)
    return None
