"""Upsampling of images and sequences by a whole factor."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

from dezero.core import Operand, Variable, broadcast_to, lift
from dezero.functions.elementwise import as_floating
from dezero.functions.shape import concat, stack


def upsample(x: Operand, scale: int | Sequence[int], mode: str = "nearest") -> Variable:
    """Enlarge images (N, C, H, W), or sequences (N, C, length), by a whole factor.

    `scale` is one factor, or one for each axis after the channels. "nearest" repeats each pixel.
    "bilinear" interpolates between the centers of pixels, as PyTorch's `align_corners=False` does.
    """
    x = as_floating(x) if mode == "bilinear" else lift(x)
    scales = _checked_scales(x, scale, mode)
    # With the channels last, the copies are contiguous, and in the layout of a convolution's input.
    y = x.transpose(0, *range(2, x.ndim), 1)
    for axis, factor in enumerate(scales, 1):
        if factor > 1:
            has_neighbors = mode == "bilinear" and y.shape[axis] > 1
            parts = (_interpolated if has_neighbors else _repeated)(y, axis, factor)
            y = parts.reshape(*y.shape[:axis], y.shape[axis] * factor, *y.shape[axis + 1 :])
    return y.transpose(0, x.ndim - 1, *range(1, x.ndim - 1))


def _repeated(x: Variable, axis: int, factor: int) -> Variable:
    """The new pixels within each old one, along a new axis after `axis`."""
    before, after = x.shape[: axis + 1], x.shape[axis + 1 :]
    return broadcast_to(x.reshape(*before, 1, *after), (*before, factor, *after))


def _interpolated(x: Variable, axis: int, factor: int) -> Variable:
    """As `_repeated`. Beyond an edge, the neighbor of a pixel is the pixel itself."""

    def part(start: int | None, stop: int | None) -> Variable:
        return x[(*[slice(None)] * axis, slice(start, stop))]

    previous = concat([part(None, 1), part(None, -1)], axis)
    following = concat([part(1, None), part(-1, None)], axis)
    offsets = [(i + 0.5) / factor - 0.5 for i in range(factor)]  # from the center of the old pixel
    pixels = [(1 - abs(d)) * x + abs(d) * (previous if d < 0 else following) for d in offsets]
    return stack(pixels, axis + 1)


def _checked_scales(x: Variable, scale: Any, mode: str) -> list[int]:
    if mode not in ("nearest", "bilinear"):
        raise ValueError(f"upsample: mode is {mode!r}. Give 'nearest' or 'bilinear'.")
    if x.ndim < 3:
        raise ValueError(f"upsample: x has shape {x.shape}. Give (N, C, H, W) or (N, C, length).")
    scales: list[Any] = list(scale) if isinstance(scale, tuple | list) else [scale] * (x.ndim - 2)
    are_whole = all(isinstance(s, Real) and float(s) >= 1 and not s % 1 for s in scales)
    if len(scales) != x.ndim - 2 or not are_whole:
        raise ValueError(
            f"upsample: scale is {scale!r}. Give a whole number from 1 upwards, or one for each of "
            f"the sizes {x.shape[2:]}. To shrink images, use average_pooling."
        )
    return list(map(int, scales))
