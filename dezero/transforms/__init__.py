"""Callables that prepare one sample at a time, for a dataset's `transform`."""

from dezero.transforms.arrays import (
    AsType as AsType,
    Compose as Compose,
    Flatten as Flatten,
    Normalize as Normalize,
    ToFloat as ToFloat,
    ToInt as ToInt,
)
from dezero.transforms.images import (
    CenterCrop as CenterCrop,
    Convert as Convert,
    RandomHorizontalFlip as RandomHorizontalFlip,
    Resize as Resize,
    ToArray as ToArray,
    ToPIL as ToPIL,
)

__all__ = [name for name, x in globals().items() if callable(x)]

# The book's module imports this, so programs can import it from here. It is not in __all__.
from dezero.backend.shapes import pair as pair
