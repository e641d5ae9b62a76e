"""Data loaders, which split a dataset into batches."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np

from dezero.backend import Array, devices, index_bounds
from dezero.backend.masked import check_unmasked
from dezero.storage.values import check_state_dict


class DataLoader:
    """Yield `(x, t)` batches of arrays from any sized, indexable source of pairs.

    `t` is None if the samples have no labels, and the last batch may be short. A `for` loop
    starts from the beginning; `next(loader)` continues, and resets at the end of the data.
    Batches go to the current device, unless `gpu=True`, `to_gpu()` or `to_cpu()` has fixed one.
    """

    _gpu: bool | None = None
    _turns = 0  # incremented whenever another `for` loop starts or resumes

    def __init__(
        self, dataset: Any, batch_size: int, shuffle: bool = True, gpu: bool = False
    ) -> None:
        if gpu:
            self.to_gpu()
        self.dataset, self.batch_size, self.shuffle = dataset, batch_size, shuffle
        self.reset()

    def reset(self) -> None:
        """Go back to the first batch, and draw a new order if shuffling.

        A new `batch_size`, or a dataset of another length, takes effect here.
        """
        rows, size = self.batch_size, len(self.dataset)
        if isinstance(rows, bool) or not isinstance(rows, int | np.integer):
            raise TypeError(f"batch_size must be an int, not {rows!r}.")
        if rows < 1:
            raise ValueError(f"batch_size must be at least 1, not {rows}.")
        if size == 0:
            raise ValueError("The data set is empty. A loader needs at least one sample.")
        self.batch_size = self._size_in_use = int(rows)
        self.data_size, self.max_iter = size, -(-size // self._size_in_use)
        self.iteration = 0
        self._start = 0  # the batch at which a `for` loop may begin without a reset
        self.index = np.random.permutation(size) if self.shuffle else np.arange(size)

    def __len__(self) -> int:
        return -(-len(self.dataset) // self.batch_size)

    def __iter__(self) -> Iterator[tuple[Array, Any]]:
        # An unnecessary reset would draw a permutation, which changes every later random number.
        resized = (self.batch_size, len(self.dataset)) != (self._size_in_use, self.data_size)
        if self.iteration != self._start or resized:
            self.reset()
        return _LoaderIterator(self)

    def __next__(self) -> tuple[Array, Any]:
        if self.iteration >= self.max_iter:
            self.reset()
            raise StopIteration
        x, t = _collate(self.dataset, self._batch_indices())
        batch = _to_device(x, t, self.gpu)
        self.iteration += 1
        return batch

    def next(self) -> tuple[Array, Any]:
        """Return the next batch, as `next(loader)` does."""
        return next(self)

    @property
    def gpu(self) -> bool:
        """Whether the next batch will be on the GPU."""
        return devices.using_gpu() if self._gpu is None else self._gpu

    @gpu.setter
    def gpu(self, gpu: bool) -> None:
        devices.array_module(gpu)  # without a GPU, raise now and not at the first batch
        self._gpu = bool(gpu)

    def to_cpu(self) -> None:
        """Yield batches on the CPU, whatever the current device."""
        self.gpu = False

    def to_gpu(self) -> None:
        """Yield batches on the GPU, whatever the current device."""
        self.gpu = True

    def _batch_indices(self) -> Array:
        first = self.iteration * self._size_in_use
        return self.index[first : first + self._size_in_use]

    def _settings(self) -> dict[str, int]:
        """The settings that must be equal for a saved position to be valid."""
        return {
            "data_size": self.data_size,
            "batch_size": self.batch_size,
            "shuffle": bool(self.shuffle),
            "sequential": isinstance(self, SeqDataLoader),
        }

    def state_dict(self) -> dict[str, Array]:
        """The position in the epoch, the order of the samples and the settings, as int64 arrays."""
        state = {"iteration": self.iteration, "index": self.index, **self._settings()}
        return {key: np.array(value, dtype=np.int64) for key, value in state.items()}

    def _check_state(self, state: Mapping[str, Array]) -> None:
        """Raise ValueError unless `state` came from a loader like this one."""
        for key in ("iteration", "index", *self._settings()):
            value = np.asarray(state.get(key))
            if value.dtype.kind not in "iu" or value.ndim != (1 if key == "index" else 0):
                raise ValueError(f"The loader's saved {key} is missing or damaged.")
        for key, own in self._settings().items():
            if state[key] != own:
                raise ValueError(
                    f"The position was saved by a loader with {key}={type(own)(state[key])}, "
                    f"but this one has {key}={own}. Build the loader as it was when saved."
                )
        if not 0 <= state["iteration"] <= self.max_iter:
            raise ValueError(
                f"The loader's saved iteration is damaged: it is {state['iteration']}, "
                f"but an epoch has {self.max_iter} batches."
            )
        if not np.array_equal(np.sort(state["index"]), np.arange(self.data_size)):
            raise ValueError("The loader's saved index is damaged: it must list each sample once.")

    def load_state_dict(self, state: Mapping[str, Array]) -> None:
        """Go to the position that `state_dict` returned. The next `for` loop continues there."""
        check_state_dict(state)
        self._check_state(state)
        self.index = np.array(state["index"])
        self.iteration = self._start = int(state["iteration"])


class _LoaderIterator:
    """The iterator of one `for` loop. It restores its position after a nested loop has run."""

    def __init__(self, loader: DataLoader) -> None:
        self.loader, self.position = loader, (loader.index, loader.iteration)
        self.turn = loader._turns = loader._turns + 1

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[Array, Any]:
        loader = self.loader
        if loader._turns != self.turn:
            self.turn = loader._turns = loader._turns + 1
            loader.index, loader.iteration = self.position
        try:
            return next(loader)
        finally:  # also at the end, when the loader has been reset
            self.position = loader.index, loader.iteration


class SeqDataLoader(DataLoader):
    """Read one long sequence at `batch_size` evenly spaced offsets, one step for each batch.

    Each row of a batch continues the same row of the last one, as a recurrent layer needs.
    Rows wrap around at the end of the data, so every batch is full.
    """

    def __init__(self, dataset: Any, batch_size: int, gpu: bool = False) -> None:
        super().__init__(dataset, batch_size, shuffle=False, gpu=gpu)
        if self.batch_size > self.data_size:
            raise ValueError(
                f"SeqDataLoader cannot read {self.data_size} samples at {batch_size} different "
                f"places. Use a batch_size of at most {self.data_size}."
            )

    def _batch_indices(self) -> Array:
        spacing = self.data_size // self._size_in_use
        return (np.arange(self._size_in_use) * spacing + self.iteration) % self.data_size


def _collate(dataset: Any, indices: Array) -> tuple[Array, Array | None]:
    """Copy the samples at `indices` into one batch."""
    # Check the class: a wrapper that forwards attributes would return the inner dataset's batches.
    if hasattr(type(dataset), "_slice_batch"):
        batch: tuple[Array, Array | None] | None = dataset._slice_batch(indices)
        if batch is not None:
            return batch
    xs, ts = zip(*[_sample(dataset, i) for i in indices.tolist()])
    unlabelled = all(t is None for t in ts)
    return _stack(xs, indices, "data"), None if unlabelled else _stack(ts, indices, "label")


def _sample(dataset: Any, index: int) -> Any:
    sample = dataset[index]
    is_sequence = isinstance(sample, tuple | list) or getattr(sample, "ndim", 0) > 0
    if not is_sequence or len(sample) != 2:
        raise TypeError(
            f"Sample {index} of the data set is not a pair (x, t). Give (x, None) where there "
            "is no label, or wrap whole arrays in dezero.datasets.ArrayDataset(x, t)."
        )
    return sample


def _stack(values: tuple[Any, ...], indices: Array, part: str) -> Array:
    check_unmasked(values, f"The {part} of a sample")
    arrays = [np.asarray(value) for value in values]
    for index, value, array in zip(indices, values, arrays):
        if value is None:
            raise ValueError(
                f"The {part} of sample {index} is None. Check that the data set has one for "
                "every sample, and that each transform returns its result."
            )
        if array.shape != arrays[0].shape:
            raise ValueError(
                f"Cannot batch the {part} of samples {indices[0]} and {index}, whose shapes are "
                f"{arrays[0].shape} and {array.shape}. Give the data set a transform that makes "
                "them equal, such as Resize for images."
            )
    return np.array(arrays)


def _to_device(x: Array, t: Array | None, gpu: bool) -> tuple[Array, Any]:
    """Move a batch to its device. Index bounds are recorded on the host, where it is cheap."""
    if not gpu:
        return np.asarray(x), None if t is None else np.asarray(t)
    x = index_bounds.upload(x) if x.dtype.kind in "iu" else devices.to_device(x, gpu=True)
    return x, None if t is None else index_bounds.upload(t)
