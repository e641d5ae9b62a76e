"""The base class of every data set."""

from typing import Any

import numpy as np

from dezero.backend import Array
from dezero.transforms.arrays import Transform, batch_form, identity


class Dataset:
    """Samples by number: `dataset[i]` is `(transform(data[i]), target_transform(label[i]))`.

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
        if self.label is not None and self._indexes_plainly() and len(self.label) != len(self.data):
            raise ValueError(
                f"{name} has {len(self.data)} samples but {len(self.label)} labels. "
                "Give it one label for each sample."
            )
        return len(self.data)

    def _indexes_plainly(self) -> bool:
        return type(self).__getitem__ is Dataset.__getitem__

    def _slice_batch(self, indices: Array) -> tuple[Array, Array | None] | None:
        """Return a whole batch for a loader, or None if that might differ from a loop."""
        on_data, on_labels = batch_form(self.transform), batch_form(self.target_transform)
        if not (self._indexes_plainly() and on_data and _is_plain_array(self.data)):
            return None
        if self.label is None:
            return _take(self.data, indices, on_data), None
        if not (on_labels and _is_plain_array(self.label)):
            return None
        return _take(self.data, indices, on_data), _take(self.label, indices, on_labels)


def _is_plain_array(values: Any) -> bool:
    # Subclasses such as np.matrix index by rules of their own.
    return type(values) in (np.ndarray, np.memmap) and values.dtype.kind in "biufc"


def _take(values: Array, indices: Array, transform: Transform) -> Array:
    # Indexing by an array copies, so the batch shares no memory with the data set.
    batch: Array = transform(np.ascontiguousarray(values[indices]))
    return batch
