"""Callables that prepare one sample at a time, for a dataset's `transform`."""

from dezero.transforms.arrays import AsType, Compose, Flatten, Normalize, ToFloat, ToInt
from dezero.transforms.images import (
    CenterCrop,
    Convert,
    RandomHorizontalFlip,
    Resize,
    ToArray,
    ToPIL,
)

__all__ = [
    "AsType",
    "CenterCrop",
    "Compose",
    "Convert",
    "Flatten",
    "Normalize",
    "RandomHorizontalFlip",
    "Resize",
    "ToArray",
    "ToFloat",
    "ToInt",
    "ToPIL",
]
