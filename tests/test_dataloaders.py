import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from dezero import dataloaders, transforms as T
from dezero.dataloaders import DataLoader, SeqDataLoader
from dezero.datasets import ArrayDataset


def numbers(size=10):
    return ArrayDataset(np.arange(size)[:, None] / 2, np.arange(size))


def labels(batches):
    return [t.tolist() for _, t in batches]


def test_batches_keep_pairs_together_and_the_short_one():
    loader = DataLoader(numbers(), 4, shuffle=False)
    assert len(loader) == loader.max_iter == 3
    assert labels(loader) == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]
    for x, t in DataLoader(numbers(), np.int64(4)):
        assert_array_equal(x[:, 0] * 2, t)


def test_one_permutation_is_drawn_on_construction_and_one_at_each_rewind():
    reference = np.random.RandomState(0)
    loader = DataLoader(numbers(), 10)
    for _ in range(3):
        assert labels(loader) == [reference.permutation(10).tolist()]
    reference.permutation(10)
    assert np.random.rand() == reference.rand()


def test_next_carries_on_but_a_loop_restarts():
    loader = DataLoader(numbers(4), 2, shuffle=False)
    assert labels([next(loader), loader.next()]) == [[0, 1], [2, 3]]
    with pytest.raises(StopIteration):
        next(loader)
    for taken in (1, 2):
        assert labels(next(loader) for _ in range(taken))[0] == [0, 1]
        assert labels(loader) == [[0, 1], [2, 3]]


@pytest.mark.parametrize("source", [ArrayDataset([1, 2]), [(1, None), (2, None)]])
def test_without_labels_t_is_none(source):
    x, t = next(DataLoader(source, 2, shuffle=False))
    assert x.tolist() == [1, 2] and t is None


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, bool])
@pytest.mark.parametrize("shape", [(7,), (7, 3), (7, 3, 4, 5)])
@pytest.mark.parametrize(
    "transform",
    [None, T.Flatten(), T.ToInt(), T.Compose([T.Flatten(), T.ToFloat(), T.Normalize(1, 255)])],
)
def test_slicing_equals_looping(monkeypatch, dtype, shape, transform):
    data = np.asfortranarray(np.random.randint(256, size=shape).astype(dtype))
    dataset = ArrayDataset(data, np.arange(7, dtype=np.uint8), transform, T.Normalize(3, 2))
    looped = list(DataLoader(list(dataset), 3, shuffle=False))
    monkeypatch.delattr(dataloaders, "_sample")
    for fast, slow in zip(DataLoader(dataset, 3, shuffle=False), looped, strict=True):
        for a, b in zip(fast, slow):
            assert_array_equal(a, b, strict=True)
            assert a.flags.c_contiguous and not np.shares_memory(a, data)


def test_code_of_the_users_own_sees_single_samples():
    def centre(x):
        return x - x.mean()

    class Centred(ArrayDataset):
        def __getitem__(self, index):
            x, t = super().__getitem__(index)
            return centre(x), t

    class Centre(T.Flatten):
        def __call__(self, x):
            return centre(x)

    class Wrapper:
        def __getattr__(self, name):
            return getattr(ArrayDataset(data), name)

        def __len__(self):
            return 2

        def __getitem__(self, index):
            return centre(self.data[index]), None

    data = np.array([[0.0, 2.0], [10.0, 12.0]])
    transformed = [ArrayDataset(data, transform=f) for f in (centre, Centre(), T.Compose([centre]))]
    for dataset in [Centred(data), Wrapper(), *transformed]:
        assert next(DataLoader(dataset, 2))[0].tolist() == [[-1, 1], [-1, 1]]
    assert labels(DataLoader(ArrayDataset(data, data, None, centre), 2)) == [[[-1, 1], [-1, 1]]]


@pytest.mark.parametrize("transform", [None, lambda x: x])
def test_writing_to_a_batch_leaves_the_data_alone(transform):
    dataset = ArrayDataset(np.ones((3, 2)), np.ones(3), transform)
    for x, t in DataLoader(dataset, 1, shuffle=False):
        x[...] = t[...] = 0
    assert dataset.data.all() and dataset.label.all()


def test_a_gpu_is_refused_without_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    for request in (
        lambda: DataLoader(numbers(), 2, gpu=True),
        lambda: SeqDataLoader(numbers(), 2, True),
        DataLoader(numbers(), 2).to_gpu,
    ):
        with pytest.raises(RuntimeError, match="CuPy"):
            request()


@pytest.mark.parametrize("size", [0, -1, 2.0, None, True])
def test_a_bad_batch_size_is_refused(size):
    with pytest.raises((TypeError, ValueError), match=f"batch_size must .* not {size}"):
        DataLoader(numbers(), size)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "empty"),
        ([([1], 0), ([1, 2], 0)], r"data of samples 0 and 1.*\(1,\) and \(2,\)"),
        ([(1, 0), (2, None)], "label of sample 1 is None"),
        (ArrayDataset([1], transform=lambda x: None), "each transform returns"),
        ([1.0, 2.0], "not a pair"),
        ([{"x": 1, "t": 2}], "not a pair"),
        ((np.ones((5, 2)), np.ones(5)), "ArrayDataset"),
    ],
)
def test_bad_data_is_explained(source, message):
    with pytest.raises((TypeError, ValueError), match=message):
        next(DataLoader(source, 2, shuffle=False))


def test_each_row_of_a_sequential_batch_continues_the_last():
    assert labels(SeqDataLoader(numbers(7), 3)) == [[0, 2, 4], [1, 3, 5], [2, 4, 6]]
    with pytest.raises(ValueError, match="at most 7"):
        SeqDataLoader(numbers(7), 8)


@pytest.mark.parametrize("kind", [DataLoader, SeqDataLoader])
@pytest.mark.parametrize("taken", [0, 1, 2, 3])
def test_a_restored_loader_continues_as_if_never_stopped(kind, taken):
    def epochs(loader):
        return [[(t.tolist(), np.random.rand()) for _, t in loader] for _ in range(3)]

    unbroken = epochs(kind(numbers(), 4))
    np.random.seed(0)
    stopped = kind(numbers(), 4)
    for _ in range(taken):
        next(stopped)
        np.random.rand()
    position, state = stopped.state_dict(), np.random.get_state()

    resumed = kind(numbers(), 4)
    resumed.load_state_dict(position)
    np.random.set_state(state)
    assert epochs(iter(resumed)) == [unbroken[0][taken:], *unbroken[1:]]


def test_only_the_first_loop_continues_from_a_restored_position():
    loader = DataLoader(numbers(), 4)
    next(loader)
    loader.load_state_dict(loader.state_dict())
    for _ in loader:
        break
    assert len(labels(loader)) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data_size": 9}, "data_size=9, but this one has data_size=10"),
        ({"batch_size": 5}, "batch_size=5"),
        ({"shuffle": 0}, "shuffle=False"),
        ({"sequential": 1}, "sequential=True"),
        ({"iteration": 4}, "3 batches"),
        ({"iteration": -1}, "3 batches"),
        ({"iteration": 1.5}, "iteration is missing or damaged"),
        ({"iteration": [1]}, "iteration is missing or damaged"),
        ({"index": None}, "index is missing"),
        ({"index": [0] * 10}, "each sample once"),
    ],
)
def test_a_position_that_does_not_fit_changes_nothing(change, message):
    loader = DataLoader(numbers(), 4)
    before = loader.state_dict()
    position = DataLoader(numbers(), 4).state_dict() | change
    position = {key: np.array(value) for key, value in position.items() if value is not None}
    for method in (loader._check_state, loader.load_state_dict):
        with pytest.raises(ValueError, match=message):
            method(position)
    np.testing.assert_equal(loader.state_dict(), before)


def test_a_loop_inside_a_loop_leaves_the_outer_one_where_it_was():
    loader, seen = DataLoader([(i, i) for i in range(7)], 2), []
    for _, t in loader:
        next(iter(loader))
        assert sorted(i for _, inner in loader for i in inner) == list(range(7))
        seen += t.tolist()
    assert sorted(seen) == list(range(7))
    assert sum(len(a[0]) + len(b[0]) for a, b in zip(loader, loader)) == 14


def test_a_new_batch_size_or_more_data_takes_effect_at_the_next_epoch():
    loader, sizes = DataLoader([(i, i) for i in range(10)], 4), []
    for x, _ in loader:
        loader.batch_size = 6
        sizes.append(len(x))
    loader.dataset.extend([(10, 10)] * 3)
    assert len(loader) == 3
    assert sizes + [len(x) for x, _ in loader] == [4, 4, 2, 6, 6, 1]
