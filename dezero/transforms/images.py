"""Transforms on Pillow images, and conversions between images and (C, H, W) arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from dezero.backend import Array
from dezero.backend.masked import check_unmasked
from dezero.transforms.pixels import convert, keep_levels, pad, pillow

if TYPE_CHECKING:
    from PIL.Image import Image

_BILINEAR = 2  # the value of Pillow's constant, to avoid importing Pillow here


class Convert:
    """Convert an image to one of Pillow's modes, or to "BGR".

    16-bit values are scaled to 8 bits. A mode without an alpha channel drops the transparency.
    """

    def __init__(self, mode: str = "RGB") -> None:
        self.mode = mode

    def __call__(self, image: Image) -> Image:
        _check_image(self, image)
        if self.mode == "BGR":
            swapped: Image = pillow().merge("RGB", convert(image, "RGB").split()[::-1])
            return swapped
        return convert(image, self.mode)


class Resize:
    """Stretch an image to `size`, an int or (width, height). `mode` is a Pillow filter."""

    def __init__(self, size: int | Sequence[int], mode: int = _BILINEAR) -> None:
        self.size = _width_and_height(self, size)
        self.mode = mode

    def __call__(self, image: Image) -> Image:
        _check_image(self, image)
        if image.mode == "PA":  # Pillow would interpolate between indices into the palette
            image = image.convert("RGBA")
        if image.mode.startswith("I;16"):  # it would ignore the byte order, and overflow
            resized = image.convert("I").resize(self.size, self.mode).convert(image.mode)
        else:
            resized = image.resize(self.size, self.mode)
        return keep_levels(image, resized)


class CenterCrop:
    """Cut `size`, an int or (width, height), from the middle. A smaller image is padded black."""

    def __init__(self, size: int | Sequence[int]) -> None:
        self.size = _width_and_height(self, size)

    def __call__(self, image: Image) -> Image:
        _check_image(self, image)
        width, height = self.size
        left, top = (image.width - width) // 2, (image.height - height) // 2
        box = left, top, left + width, top + height
        return keep_levels(image, pad(image, box) if min(left, top) < 0 else image.crop(box))


class RandomHorizontalFlip:
    """Mirror an image, or a (C, H, W) or (H, W) array, with probability `p`.

    Each call draws one number from `np.random`.
    """

    def __init__(self, p: float = 0.5) -> None:
        if not 0 <= p <= 1:
            raise ValueError(f"RandomHorizontalFlip needs a probability from 0 to 1, not p={p}.")
        self.p = p

    def __call__(self, image: Image | Array) -> Any:
        flip = np.random.rand() < self.p
        if isinstance(image, np.ndarray):
            _check_channels_first(self, image)
            return image[..., ::-1].copy() if flip else image
        _check_image(self, image)
        if not flip:
            return image
        return keep_levels(image, image.transpose(pillow().Transpose.FLIP_LEFT_RIGHT))


class ToArray:
    """Turn an image into a (C, H, W) array, without scaling. An array passes through as it is."""

    def __init__(self, dtype: DTypeLike = np.float32) -> None:
        self.dtype = dtype

    def __call__(self, image: Image | Array) -> Array:
        if isinstance(image, np.ndarray):
            return image
        _check_image(self, image)
        if image.mode == "P":  # its pixels are indices into a palette, not colours
            image = image.convert("RGBA").convert("RGB")
        elif image.mode in ("PA", "1"):  # NumPy would read 1-bit white as 1, not 255
            image = image.convert("RGBA" if image.mode == "PA" else "L")
        # Channel by channel, because np.asarray(image) wraps around the negative values of LAB.
        values = np.stack([np.asarray(channel) for channel in image.split()])
        dtype: Any = np.dtype(self.dtype)
        if dtype.kind in "iu" and not np.can_cast(values.dtype, dtype):
            limits, low, high = np.iinfo(dtype), values.min(), values.max()
            if not limits.min <= low <= high <= limits.max:
                raise ValueError(
                    f"ToArray cannot hold values from {low} to {high} in {dtype}. Give it a "
                    'wider dtype, or put Convert("L") before it to get 8 bits.'
                )
        return values.astype(dtype, copy=False)


class ToPIL:
    """Turn a (C, H, W) or (H, W) array of whole numbers from 0 to 255 into an image."""

    def __call__(self, array: Array) -> Image:
        check_unmasked(array, "ToPIL's input")
        array = np.asarray(array)
        _check_channels_first(self, array)
        if not np.array_equal(array, array.clip(0, 255).round()):
            raise ValueError(
                f"ToPIL needs whole numbers from 0 to 255, but got values from {array.min()} "
                f"to {array.max()}. Scale and round them first."
            )
        channels = array.astype(np.uint8).reshape(-1, *array.shape[-2:])
        pixels = channels[0] if len(channels) == 1 else channels.transpose(1, 2, 0)
        image: Image = pillow().fromarray(pixels)
        return image


def _check_image(transform: object, image: object) -> None:
    if not isinstance(image, pillow().Image):
        raise TypeError(
            f"{type(transform).__name__} works on Pillow images, but got {type(image).__name__}. "
            "Put it before ToArray(), or after ToPIL()."
        )


def _check_channels_first(transform: object, array: Array) -> None:
    channels_last = array.ndim == 3 and array.shape[0] > 4 and array.shape[2] in (1, 3, 4)
    if array.ndim not in (2, 3) or channels_last:
        raise ValueError(
            f"{type(transform).__name__} needs an array of shape (C, H, W) or (H, W), but got "
            f"{array.shape}. Move the channels to the front, and flatten only afterwards."
        )


def _width_and_height(transform: object, size: Any) -> tuple[int, int]:
    sides = (size, size) if np.ndim(size) == 0 else tuple(size)
    if len(sides) != 2 or not all(isinstance(n, int | np.integer) and n > 0 for n in sides):
        raise ValueError(
            f"{type(transform).__name__} needs a positive int or (width, height), not {size!r}."
        )
    return int(sides[0]), int(sides[1])
