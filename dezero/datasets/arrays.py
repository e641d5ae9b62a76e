"""A dataset made of arrays or data frames that are already in memory."""

from typing import Any

import numpy as np

from dezero.backend import Array
from dezero.backend.masked import check_unmasked
from dezero.datasets.dataset import Dataset
from dezero.transforms.arrays import Transform


class ArrayDataset(Dataset):
    """Pair the rows of `data` with those of `label`, by position.

    Each may be an array, which is not copied, a nested list, or a data frame or series.
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        transform: Transform | None = None,
        target_transform: Transform | None = None,
    ) -> None:
        self.data = _as_rows(data, "data")
        self.label = None if label is None else _as_rows(label, "label")
        _check_row_order(data, label)
        super().__init__(True, transform, target_transform)
        len(self)  # raises if the number of labels is wrong


def _as_rows(values: Any, name: str) -> Array:
    # Frames are recognised by their attributes, so that pandas need not be installed.
    if hasattr(values, "columns") and hasattr(values, "items"):
        # Column by column: one bool among floats would make the whole frame an array of objects.
        columns = [_as_rows(column, f"column {key!r}") for key, column in values.items()]
        if not columns:
            raise ValueError(f"ArrayDataset's {name} has no columns. Select at least one.")
        return np.column_stack(columns)
    if hasattr(values, "isna") and (missing := int(values.isna().sum())):
        raise ValueError(
            f"ArrayDataset's {name} has {missing} missing values. Use fillna() or dropna() first."
        )
    rows = np.asanyarray(values) if hasattr(values, "__array__") else values  # this keeps a mask
    check_unmasked(rows, f"ArrayDataset's {name}")
    try:
        array = np.asarray(rows)
        if array.dtype == object:  # the objects may still be numbers
            array = np.array(array.tolist())
    except ValueError as error:
        raise ValueError(
            f"The rows of ArrayDataset's {name} differ in shape. Pad or cut them to one size."
        ) from error
    if array.ndim == 0:
        raise TypeError(f"ArrayDataset's {name} needs one row for each sample, but is {values!r}.")
    if array.dtype.kind not in "biufc":
        raise TypeError(
            f"ArrayDataset's {name} holds {array.dtype} values, not numbers. Leave them out, or "
            "number the categories, for example with np.unique(values, return_inverse=True)."
        )
    return array


def _check_row_order(data: Any, label: Any) -> None:
    """Reject two frames of which only one was sorted or shuffled: the labels would be wrong."""
    if not (hasattr(data, "iloc") and hasattr(label, "iloc")):
        return
    if not data.index.equals(label.index) and set(data.index) == set(label.index):
        raise ValueError(
            "ArrayDataset's data and label have the same index in different orders. Pass "
            "label.loc[data.index] to pair them by index, or label.to_numpy() to go by position."
        )
