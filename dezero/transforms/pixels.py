"""Operations on images that respect what pixel values mean, where Pillow's own methods do not."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from dezero import frames

if TYPE_CHECKING:
    from PIL.Image import Image

_LEVELS = "dezero.levels"  # a key in `Image.info`
_BITS_PER_SAMPLE, _PHOTOMETRIC, _WHITE_IS_ZERO = 258, 262, 0  # two TIFF tags, and a value

# Black, in the modes in which it is not all zeros. With an alpha channel, padding is transparent.
_BLACK = {"CMYK": (0, 0, 0, 255), "LAB": (0, 128, 128), "YCbCr": (0, 128, 128)}


def pillow() -> ModuleType:
    return importlib.import_module("PIL.Image")


def is_wide(mode: str) -> bool:
    """Whether a mode has more than 8 bits per channel. All such modes are grey."""
    return mode.startswith(("I", "F"))


def levels(image: Image) -> tuple[int, int] | None:
    """The values of black and white in a wide image, or None if they are unknown."""
    if image.mode.startswith("I") and _LEVELS in image.info:
        known: tuple[int, int] | None = image.info[_LEVELS]
        return known
    if image.mode == "I" and image.format == "PPM":  # Pillow widens a 16-bit PGM to 32 bits
        return 0, 65535
    if not image.mode.startswith("I;16") or image.format == "FITS":  # FITS has signed values
        return None
    tags = getattr(image, "tag_v2", {})
    top = 2 ** tags.get(_BITS_PER_SAMPLE, [16])[0] - 1
    return (top, 0) if tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO else (0, top)


def keep_levels(source: Image, result: Image) -> Image:
    """Give `result` the levels of `source`. They depend on the file, which a new image forgets."""
    if is_wide(source.mode):
        result.info[_LEVELS] = levels(source)
    return result


def convert(image: Image, mode: str) -> Image:
    """`image.convert(mode)`, which by itself would clip the values of a wide image at 255."""
    if not is_wide(image.mode) or mode in ("I", "F"):
        return image.convert(mode)
    if is_wide(mode):
        _warn_of_range(image, mode, 65535)
        return image.convert("I").convert(mode)
    if (known := levels(image)) is None:
        _warn_of_range(image, mode, 255)
        return image.convert(mode)
    values, black, top = np.asarray(image, np.int32), known[0], max(known)
    grey = abs(values.clip(0, top) - black) * 256 // (top + 1)
    if "transparency" in image.info:  # one value is transparent, so compare before scaling
        grey = np.dstack([grey, 255 * (values != image.info["transparency"])])
    narrow: Image = pillow().fromarray(grey.astype(np.uint8))
    return narrow.convert(mode)


def _warn_of_range(image: Image, mode: str, top: int) -> None:
    values = np.asarray(image)
    low, high = values.min(), values.max()
    is_fraction = image.mode == "F" and 0 < high <= 1
    if is_fraction or not 0 <= low <= high <= top:
        frames.warn(
            f"Converting from mode {image.mode} to {mode} keeps only whole numbers from 0 to "
            f"{top}, but the image has another range. Scale it first, as in "
            f"image.point(lambda v: v * {top} / value_of_white)."
        )


def on_white(image: Image) -> Image:
    """An image in RGB, with a white background where it is transparent."""
    if not isinstance(image, pillow().Image):
        raise TypeError(
            f"Preprocessing works on Pillow images, but got {type(image).__name__}. "
            "Open the file with PIL.Image.open, or convert an array with ToPIL()."
        )
    if not image.has_transparency_data:
        return convert(image, "RGB")
    # Dropping the alpha channel would make a black drawing on a transparent background all black.
    white = pillow().new("RGBA", image.size, "white")
    composite: Image = pillow().alpha_composite(white, convert(image, "RGBA"))
    return composite.convert("RGB")


def pad(image: Image, box: tuple[int, int, int, int]) -> Image:
    """`image.crop(box)`, but black outside the image, where Pillow would write zeros."""
    if image.mode == "PA":
        image = image.convert("RGBA")
    result = image.crop(box)
    black: int | tuple[int, ...] = _BLACK.get(image.mode, 0)
    if known := levels(image):
        black = known[0]
    elif result.palette:
        result.apply_transparency()  # so that a transparent black is not chosen
        mode = "RGBA" if result.has_transparency_data else "RGB"
        colours = np.reshape(result.getpalette(mode) or [], (-1, len(mode))).tolist()
        colours.append([0, 0, 0, 255][: len(mode)])
        black = colours.index(colours[-1])  # the palette's own black, if it has one
        if black > 255:
            return pad(image.convert(mode), box)
        result.putpalette(np.ravel(colours[:256]).tolist(), mode)
    result.paste(black, (0, 0, *result.size))
    result.paste(image, (-box[0], -box[1]))
    return result
