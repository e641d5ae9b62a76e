"""The base class of every dataset."""

from typing import Any

import numpy as np

from dezero.backend import Array
from dezero.transforms.arrays import Transform, batched, identity


class Dataset:
    """Indexable samples: `dataset[i]` is `(transform(data[i]), target_transform(label[i]))`.

    A subclass sets `data`, and `label` if it has labels, in `prepare`.
    """

    data: Any = None
    label: Any = None

    def __init__(
        self,
        train: bool = True,
        transform: Transform | None = None,
        target_transform: Transform | None = None,
    ) -> None:
        self.train = train
        self.transform = identity if transform is None else transform
        self.target_transform = identity if target_transform is None else target_transform
        self.prepare()

    def prepare(self) -> None:
        """Set `data` and `label`. The constructor calls this last."""

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        if not isinstance(index, int | np.integer):
            raise TypeError(
                f"A data set takes one integer as its index, not {type(index).__name__}. "
                "Use a DataLoader for batches, or slice .data and .label."
            )
        x = self.transform(self.data[index])
        return x, None if self.label is None else self.target_transform(self.label[index])

    def __len__(self) -> int:
        name = type(self).__name__
        if self.data is None:
            raise ValueError(f"{name} has no data. Set self.data in prepare().")
        has_labels = self.label is not None and self._uses_base_getitem()
        if has_labels and len(self.label) != len(self.data):
            raise ValueError(
                f"{name} has {len(self.data)} samples but {len(self.label)} labels. "
                "Give it one label for each sample."
            )
        return len(self.data)

    def _uses_base_getitem(self) -> bool:
        return type(self).__getitem__ is Dataset.__getitem__

    def _slice_batch(self, indices: Array) -> tuple[Array, Array | None] | None:
        """Return a whole batch at once, or None if it might differ from indexing each sample."""
        on_data, on_labels = batched(self.transform), batched(self.target_transform)
        if not (self._uses_base_getitem() and on_data and _is_plain_array(self.data)):
            return None
        # Indexing by an array copies, so the batch shares no memory with the dataset.
        if self.label is None:
            return on_data(np.ascontiguousarray(self.data[indices])), None
        if not (on_labels and _is_plain_array(self.label)):
            return None
        x, t = np.ascontiguousarray(self.data[indices]), np.ascontiguousarray(self.label[indices])
        return on_data(x), on_labels(t)


def _is_plain_array(values: Any) -> bool:
    # Subclasses such as np.matrix have their own indexing rules.
    return type(values) in (np.ndarray, np.memmap) and values.dtype.kind in "biufc"
