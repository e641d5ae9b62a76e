"""A loader that gives each process its shard of every batch."""

import copy
import warnings
from typing import Any

from dezero.backend import Array
from dezero.dataloaders import DataLoader
from dezero.distributed.world import ProcessGroup, process_group


def shard(loader: DataLoader) -> DataLoader:
    """A loader with the same batches, of which this process gets only its own rows.

    `batch_size` is still the global batch size, and the order is rank 0's. If a batch has too few
    rows to give this process one, it gets the first row, with a weight of zero.
    """
    if not isinstance(loader, DataLoader):
        raise TypeError(
            f"A {type(loader).__name__} cannot be sharded among processes. Give a DataLoader."
        )
    group = process_group()
    if group is None or isinstance(loader, ShardedLoader):
        return loader
    settings = group.all_gather("sharding a loader", loader._settings())
    for other, theirs in enumerate(settings):
        if theirs != settings[0]:
            raise ValueError(
                f"The loader has {settings[0]} on rank 0, but {theirs} on rank {other}. Give "
                "every rank the whole data set, in the same kind of loader."
            )
    # A mixin, so that a subclass of DataLoader keeps its own way of making batches.
    sharded: Any = copy.copy(loader)
    sharded.__class__ = type(f"Sharded{type(loader).__name__}", (ShardedLoader, type(loader)), {})
    sharded._process_group = group
    position = loader.index, loader.iteration, loader._start
    sharded.index, sharded.iteration, sharded._start = group.broadcast(
        "sharding a loader", position
    )
    return sharded  # type: ignore[no-any-return]


class ShardedLoader(DataLoader):
    """The mixin that `shard` adds to the class of a loader."""

    _process_group: ProcessGroup
    _rows: int | None = None  # the number of rows that this process has in the latest batch
    _global_rows: int | None = None  # the size of that batch over all processes
    _consumed = True  # whether an update has used that batch
    _uneven = False  # whether the batches since the last update were split in different proportions

    def reset(self) -> None:
        super().reset()
        if self.shuffle:
            self.index = self._process_group.broadcast("shuffling a loader", self.index)

    def _batch_indices(self) -> Array:
        indices, group = super()._batch_indices(), self._process_group
        each, remainder = divmod(len(indices), group.size)
        first = group.rank * each + min(group.rank, remainder)
        rows = each + (group.rank < remainder)

        if self._consumed or self.iteration == 0:
            self._uneven = False
        elif self._global_rows and self._global_rows != len(indices):
            self._uneven |= bool(remainder or self._global_rows % group.size)
        self._rows, self._global_rows, self._consumed = rows, len(indices), False
        # Layers and losses reject an empty batch, but every process must take part in the update.
        return indices[first : first + rows] if rows else indices[:1]

    def _weight(self) -> int:
        """The weight of this process's loss and gradients in the next update."""
        if self._rows is None:
            raise RuntimeError(
                "The sharded loader has dealt no batch yet, so this update comes from other data. "
                "Write train = parallelize(model, optimizer, train), and train on that."
            )
        if self._uneven and self._process_group.rank == 0:
            warnings.warn(
                "This update follows batches that were split among the processes in different "
                "proportions, and is weighted as the last of them alone. Update after each batch, "
                "or make the batch and data sizes multiples of the number of processes.",
                stacklevel=1,
            )
        self._consumed, self._uneven = True, False
        return self._rows
