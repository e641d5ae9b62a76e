"""A loader that deals each process its part of every batch."""

import copy
import warnings
from typing import Any

from dezero.backend import Array
from dezero.dataloaders import DataLoader
from dezero.distributed.world import World, joined


def shard(loader: DataLoader) -> DataLoader:
    """A loader with the same batches, of which this process gets only its own rows.

    `batch_size` stays the size of the whole batch, and the order is rank 0's. If a batch has no row
    left for this process, it gets the first one, which then counts for nothing.
    """
    if not isinstance(loader, DataLoader):
        raise TypeError(
            f"A {type(loader).__name__} cannot be shared out among processes. Give a DataLoader."
        )
    world = joined()
    if world is None or isinstance(loader, Shard):
        return loader
    settings = world.gather("sharding a loader", loader._settings())
    for other, theirs in enumerate(settings):
        if theirs != settings[0]:
            raise ValueError(
                f"The loader has {settings[0]} on rank 0, but {theirs} on rank {other}. Give "
                "every rank the whole data set, in the same kind of loader."
            )
    # Mixed into the loader's own class, so that a subclass's way of making batches is kept.
    part: Any = copy.copy(loader)
    part.__class__ = type(f"Sharded{type(loader).__name__}", (Shard, type(loader)), {})
    part._world = world
    place = loader.index, loader.iteration, loader._start
    part.index, part.iteration, part._start = world.broadcast("sharding a loader", place)
    return part  # type: ignore[no-any-return]


class Shard(DataLoader):
    """What `shard` adds to a loader."""

    _world: World
    _rows: int | None = None  # this process's, in the latest batch
    _whole: int | None = None  # the size of that batch
    _weighed = True  # whether an update has asked about it
    _mixed = False  # whether batches since the last update were split in different proportions

    def reset(self) -> None:
        super().reset()
        if self.shuffle:
            self.index = self._world.broadcast("shuffling a loader", self.index)

    def _batch_indices(self) -> Array:
        indices, world = super()._batch_indices(), self._world
        each, spare = divmod(len(indices), world.size)
        first = world.rank * each + min(world.rank, spare)
        rows = each + (world.rank < spare)

        if self._weighed or self.iteration == 0:
            self._mixed = False
        elif self._whole and self._whole != len(indices):
            self._mixed |= bool(spare or self._whole % world.size)
        self._rows, self._whole, self._weighed = rows, len(indices), False
        # Layers and losses refuse an empty batch, and the process must still join in the update.
        return indices[first : first + rows] if rows else indices[:1]

    def _weight(self) -> int:
        """How much this process's loss and gradients count in the coming update."""
        if self._rows is None:
            raise RuntimeError(
                "The sharded loader has dealt no batch yet, so this update comes from other data. "
                "Write train = parallelize(model, optimizer, train), and train on that."
            )
        if self._mixed and self._world.rank == 0:
            warnings.warn(
                "This update follows batches that were split among the processes in different "
                "proportions, and is weighted as the last of them alone. Update after each batch, "
                "or make the batch and data sizes multiples of the number of processes.",
                stacklevel=1,
            )
        self._weighed, self._mixed = True, False
        return self._rows
