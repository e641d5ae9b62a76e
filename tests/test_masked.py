"""A masked value is never read as data, wherever an array enters the package."""

from collections import deque

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dezero
import dezero.layers as L
from dezero import DataLoader, Dataset, SeqDataLoader, cuda, optimizers, transforms as T
from dezero.datasets import ArrayDataset, CharDataset
from dezero.models.sampling import checked_prompt

VALUES = np.array([[1, 2], [3, 4]])
MASKED = np.ma.masked_equal(VALUES, 4)
COMPLETE = np.ma.masked_equal(VALUES, -999)


class Rows(Dataset):
    def __init__(self, data, label=None, **options):
        self.data, self.label = data, label
        super().__init__(**options)


class FileVariable:
    """Like a variable of a netCDF file, it converts itself to a masked array."""

    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


def objects(x):
    rows = np.empty(len(x), object)
    rows[0], rows[1] = x
    return rows


def loaded_weight(x):
    layer = L.Linear(2, nobias=True)
    layer.load_state_dict({"W": x})
    return layer.W.data


ENTRANCES = {
    "data": lambda x: ArrayDataset(x).data,
    "label": lambda x: ArrayDataset(VALUES, x).label,
    "loader data": lambda x: next(DataLoader(Rows(x), 2, shuffle=False))[0],
    "loader label": lambda x: next(SeqDataLoader(Rows(VALUES, x), 2))[1],
    "pairs": lambda x: next(DataLoader([(row, 0) for row in x], 2, shuffle=False))[0],
    "transform": lambda x: next(DataLoader(Rows(x, transform=T.ToFloat()), 2, shuffle=False))[0],
    "Flatten": lambda x: T.Flatten()(x).reshape(2, 2),
    "Normalize": T.Normalize(),
    "mean": lambda x: T.Normalize(mean=x)(2 * VALUES),
    "ToPIL": lambda x: np.asarray(T.ToPIL()(x)),
    "as_numpy": cuda.as_numpy,
    "prompt": lambda x: checked_prompt(x, 5),
    "state dict": loaded_weight,
}
FORMS = {
    "array": lambda x: x,
    "rows": list,
    "numbers": lambda x: [list(r) for r in x],
    "deque": deque,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("entrance", ENTRANCES)
def test_masked_values_are_refused_and_complete_data_is_accepted(entrance, form):
    enter, make = ENTRANCES[entrance], FORMS[form]
    with pytest.raises(ValueError, match=r"masked values.*filled"):
        enter(make(MASKED))
    result = enter(make(COMPLETE))
    assert type(result) is np.ndarray
    assert_array_equal(result, VALUES)


@pytest.mark.parametrize("make", [objects, FileVariable])
def test_a_mask_inside_another_object(make):
    with pytest.raises(ValueError, match="ArrayDataset's data has masked"):
        ArrayDataset(make(MASKED))
    assert_array_equal(ArrayDataset(make(COMPLETE)).data, VALUES)


def test_a_transform_can_fill_the_masked_values():
    dataset = Rows(MASKED, transform=lambda x: x.filled(0))
    assert_array_equal(next(DataLoader(dataset, 2, shuffle=False))[0], [[1, 2], [3, 0]])


def test_masked_ids_are_not_decoded(tmp_path):
    (tmp_path / "text").write_text("abcde")
    with pytest.raises(ValueError, match="masked"):
        CharDataset(tmp_path / "text", held_out=0).decode(MASKED[1])


def test_an_optimizers_state_is_checked():
    layer = L.Linear(2, nobias=True, in_size=2)
    adam = optimizers.Adam().setup(layer)
    layer(VALUES).backward()
    adam.update()
    state = adam.state_dict()
    state["parameters"][0]["state"]["m"] = MASKED
    with pytest.raises(ValueError, match="masked"):
        adam.load_state_dict(state)


def test_a_checkpoint_does_not_lose_a_mask(tmp_path):
    layer = L.Linear(2, in_size=2)
    with pytest.raises(ValueError, match="masked"):
        dezero.save_checkpoint(tmp_path / "run", model=layer, extra={"scores": MASKED})
    layer.table = MASKED
    with pytest.raises(ValueError, match=r"Linear\.table has masked"):
        layer.state_dict()
    assert not list(tmp_path.iterdir())
