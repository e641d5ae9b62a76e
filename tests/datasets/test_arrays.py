import numpy as np
import pytest
from numpy.testing import assert_array_equal

from dezero.datasets import ArrayDataset


@pytest.fixture
def frame():
    pd = pytest.importorskip("pandas", reason="pandas is not installed")
    columns = {"size": [0.5, 1.5, 2.5], "ripe": [True, False, True], "kind": [2, 0, 1]}
    return pd.DataFrame(columns, index=[2, 1, 0]).astype({"kind": "Int64"})


def test_arrays_are_kept_as_they_are():
    x = np.ones((2, 3), np.float32)
    dataset = ArrayDataset(x, [4, 5])
    assert dataset.data is x and len(dataset) == 2 and dataset[1][1] == 5


@pytest.mark.parametrize(
    ("data", "label", "message"),
    [
        ([1, 2], [1], "2 samples but 1 labels"),
        ([[1], [1, 2]], None, "data differ in shape"),
        ([1, 2], ["cat", "dog"], "label holds <U3"),
        ([1, None], None, "not numbers"),
        ([1, 2], "kind", "one row for each sample"),
    ],
)
def test_bad_arrays_are_explained(data, label, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ArrayDataset(data, label)


def test_a_frame_of_mixed_columns_becomes_numbers_by_position(frame):
    dataset = ArrayDataset(frame[["size", "ripe"]], frame["kind"])
    assert_array_equal(dataset.data, np.array([[0.5, 1], [1.5, 0], [2.5, 1]]), strict=True)
    assert_array_equal(dataset.label, np.array([2, 0, 1]), strict=True)
    assert ArrayDataset(frame.astype(np.float32)).data.dtype == np.float32


def test_a_bad_column_is_named(frame):
    with pytest.raises(TypeError, match="column 'name' holds"):
        ArrayDataset(frame.assign(name=["a", "b", "c"]))
    with pytest.raises(ValueError, match="column 'age' has 1 missing"):
        ArrayDataset(frame.assign(age=[1, None, 3]))
    with pytest.raises(ValueError, match="no columns"):
        ArrayDataset(frame[[]])


def test_labels_in_another_order_are_refused(frame):
    with pytest.raises(ValueError, match="different orders"):
        ArrayDataset(frame, frame["kind"].sort_index())
