"""The optimizer hook that averages gradients over the processes.

Process r computes the mean loss over its n_r rows, with gradient g_r. The mean loss over the global
batch therefore has the gradient sum(n_r g_r) / sum(n_r), which every process uses for its update.
"""

import itertools
import math
import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, overload

import numpy as np

from dezero import pytree
from dezero.backend import Array, to_device, to_host
from dezero.core import Variable, extend
from dezero.dataloaders import DataLoader
from dezero.distributed import weights
from dezero.distributed.sharding import ShardedLoader, shard
from dezero.distributed.world import ProcessGroup, process_group
from dezero.layers import BatchNorm, Layer
from dezero.layers.base import members
from dezero.optimizers import Optimizer
from dezero.optimizers.arguments import Target, Trainable, as_target, parameters_of
from dezero.tape import TapeError
from dezero.tracing.effects import Source, Update


@overload
def parallelize(model: Trainable, optimizer: Optimizer, loader: DataLoader) -> DataLoader: ...
@overload
def parallelize(model: Trainable, optimizer: Optimizer, loader: None = None) -> None: ...
def parallelize(
    model: Trainable, optimizer: Optimizer, loader: DataLoader | None = None
) -> DataLoader | None:
    """Set up data-parallel training. Return `shard(loader)`, which you must train on.

    Every process gets rank 0's weights. Before each update, the optimizer averages the gradients,
    weighted by each process's number of rows in the batch. Without a loader, all count equally.
    Standard output is silenced on every rank but 0.
    """
    if not isinstance(optimizer, Optimizer):
        raise TypeError(
            f"parallelize's second argument is {optimizer!r}, not an optimizer. "
            "Write train = parallelize(model, optimizer, train)."
        )
    model = as_target(model)
    sharded: Any = None if loader is None else shard(loader)
    if group := process_group():
        hook = AverageGradients(group, model, optimizer, sharded)
        # It runs first, so that clipping and decay see the gradient of the global batch.
        others = [h for h in optimizer.hooks if not isinstance(h, AverageGradients)]
        optimizer.hooks[:] = [hook, *others]
        if group.rank and getattr(sys.stdout, "name", None) != os.devnull:
            sys.stdout.flush()
            sys.stdout = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    return sharded  # type: ignore[no-any-return]


def averaging_hook(optimizer: Optimizer) -> "AverageGradients | None":
    return next((hook for hook in optimizer.hooks if isinstance(hook, AverageGradients)), None)


def global_means(
    group: ProcessGroup | None, scores: Mapping[str, float], rows: int
) -> tuple[Mapping[str, float], int]:
    """The means over the global batch, and its size, from each process's means over its rows."""
    if group is None:
        return scores, rows
    parts = [part for part in group.all_gather("scoring a batch", (scores, rows)) if part[1]]
    total = sum(n for _, n in parts)
    return {name: sum(means[name] * (n / total) for means, n in parts) for name in scores}, total


class AverageGradients:
    """An optimizer hook. It also averages batch norm's running statistics, to keep them equal."""

    _has_state = False  # so that a single process can load a distributed optimizer's state

    def __init__(
        self, group: ProcessGroup, model: Target, optimizer: Optimizer, loader: Any
    ) -> None:
        self._process_group, self.model, self.optimizer = group, model, optimizer
        self.loader: ShardedLoader | None = loader
        self.started = False
        params = self.params()
        weights.synchronize(group, params)
        self.synced = {param for param in params if extend.has_data(param)}
        if len(self.synced) < len(params):  # until the first update, when all are initialized
            weights.share_random_state(group)
        elif not group.shares_random_state:  # otherwise another model is still uninitialized
            weights.split_random_state(group)

    def __call__(self, params: list[Variable]) -> None:
        all_params, statistics = self.params(), self.statistics()
        trained = {param for param in self.optimizer._params() if param.requires_grad}
        values = [p if p in statistics else p.grad if p in trained else None for p in all_params]
        present = {i: x for i, x in enumerate(values) if x is not None and extend.has_data(x)}
        all_reduce = AllReduce(self, tuple(present))
        _, *means = pytree.leaves(all_reduce(*present.values()))

        for param in params:
            param.grad = None
        for entry, mean in zip(all_reduce.layout or (), means):
            param = all_params[entry.position]
            if param in statistics:
                Assign()(param, mean)
            else:
                param.grad = mean
        # Other ranks may have used other parameters. The optimizer reads this list afterwards.
        params[:] = [param for param in self.optimizer._params() if param.grad is not None]

    def params(self) -> list[Variable]:
        """The model's parameters, and any others that the optimizer trains."""
        trained = () if self.optimizer.target is None else self.optimizer._params()
        return list(dict.fromkeys([*parameters_of(self.model), *trained]))

    def statistics(self) -> set[Variable]:
        layers = [x for root in pytree.leaves(self.model, Layer) for x in (root, *members(root))]
        return {p for x in layers if isinstance(x, BatchNorm) for p in (x.avg_mean, x.avg_var)}

    def rows(self) -> int:
        return 1 if self.loader is None else self.loader._weight()

    def sync_new_weights(self, rows: int) -> list[int]:
        """Synchronize the weights that this step has initialized. Return each rank's row count."""
        group = self._process_group
        new = [param for param in self.params() if param not in self.synced]
        stale = weights.synchronize(group, new, keep=self.statistics())
        self.synced |= {param for param in new if extend.has_data(param)}
        # A gradient that was computed with the overwritten weights is not valid for the new ones.
        rows = 0 if stale else rows
        stale_by_rank, counts = zip(*group.all_gather("sharing weights", (stale, rows)))
        if any(stale_by_rank) and group.rank == 0:
            warnings.warn(
                "The ranks drew different weights during this step. All now have the same, but "
                "this one update leaves out the rows of those that had others. To avoid that, "
                "call the model once before parallelize.",
                stacklevel=1,
            )
        return list(counts)

    def resume(self) -> None:
        """Do now what a first update does, so that the next step is like any other."""
        self.sync_new_weights(rows=1)
        self.check()

    def check(self) -> None:
        """At the first update, and then once per epoch, check that the weights are still equal."""
        if not self.started:
            self.started = True
            weights.split_random_state(self._process_group)
        elif self.loader is None or self.loader.iteration != 1:
            return
        params = self.synced - self.statistics()
        weights.check_still_equal(self._process_group, [p for p in self.params() if p in params])


class Entry(NamedTuple):
    """One array of an all-reduce."""

    position: int  # of its parameter in `AverageGradients.params()`
    shape: tuple[int, ...]
    dtype: str


Layout = tuple[Entry, ...]


class Collective(Source):
    """A Function that communicates between processes. As a Source, it runs in every replay too."""

    def __init__(self, hook: AverageGradients) -> None:
        self.hook = hook

    def _attributes(self) -> list[tuple[object, str]]:
        loader = self.hook.loader
        return [] if loader is None else [(loader, "_rows"), (loader, "iteration")]


class MeanLoss(Collective, traceable=True):
    """The loss of the global batch, on the host."""

    def forward(self, loss: Array) -> Array:
        means, _ = global_means(self.hook._process_group, {"loss": loss.item()}, self.hook.rows())
        return np.array(means["loss"], np.float64)


class AllReduce(Collective, traceable=True):
    """Returns the global batch size, and then the weighted mean of each array that any rank has.

    The ranks first exchange the shapes of their arrays, which determines the `layout`. Then all
    arrays are packed into one buffer, for a single all-reduce.
    """

    def __init__(self, hook: AverageGradients, positions: tuple[int, ...]) -> None:
        super().__init__(hook)
        self.positions = positions  # of the inputs' parameters
        self.layout: Layout | None = None  # on a tape, the layout that was recorded

    def forward(self, *xs: Array) -> list[Array]:
        group, own = self.hook._process_group, dict(zip(self.positions, xs))
        params = self.hook.params()
        counts, layout = self._negotiate(params, own)
        if any(entry.position not in own for entry in layout):
            # A missing gradient is zero, but a statistic may have just come from another rank.
            statistics = self.hook.statistics()
            own = {i: extend.array_of(p) for i, p in enumerate(params) if p in statistics} | own
        weight = counts[group.rank] / sum(counts)

        buffer, pieces = _packed_zeros(layout)
        for entry, piece in zip(layout, pieces):
            if weight and entry.position in own:
                np.multiply(to_host(own[entry.position]), weight, piece, dtype=piece.dtype)
        group.all_reduce(buffer)
        means = [
            to_device(
                piece.astype(entry.dtype, copy=False), extend.is_on_gpu(params[entry.position])
            )
            for entry, piece in zip(layout, pieces)
        ]
        return [np.array(sum(counts)), *means]

    def _negotiate(self, params: list[Variable], xs: dict[int, Array]) -> tuple[list[int], Layout]:
        """Return each rank's number of rows, and the layout that all ranks will use."""
        hook, group = self.hook, self.hook._process_group
        own = [Entry(i, x.shape, x.dtype.char) for i, x in xs.items()]
        has_new = any(extend.has_data(p) and p not in hook.synced for p in params)
        rows, batch = hook.rows(), 0 if hook.loader is None else hook.loader.iteration
        action = f"updating after batch {batch}" if batch else "updating"
        flags = [param.requires_grad for param in params]
        gathered = group.all_gather(action, (rows, flags, has_new, own, self.layout))
        counts, flags_by_rank, has_new_by_rank, entries, recorded = map(list, zip(*gathered))
        weights.check_counts(list(map(len, flags_by_rank)))
        weights.check_frozen(params, flags_by_rank)
        if any(has_new_by_rank):
            counts = hook.sync_new_weights(rows)
        hook.check()

        layout = _union(e for theirs, count in zip(entries, counts) if count for e in theirs)
        if any(theirs not in (None, layout) for theirs in recorded):
            raise TapeError(
                "The processes have used other parameters in this step than when one of them "
                "recorded it, and a replay cannot change which it updates. No update was made. "
                "Use the same parameters in every step, or train without the tape."
            )
        self.layout = layout
        return counts, layout


def _packed_zeros(layout: Layout) -> tuple[Array, list[Array]]:
    """A real buffer, and a view of it for each entry. A complex number takes two elements."""
    # MPI cannot add float16, and one buffer has one dtype.
    real = np.finfo(np.result_type(np.float32, *{e.dtype for e in layout})).dtype
    dtypes = [np.result_type(real, e.dtype) for e in layout]
    sizes = [math.prod(e.shape) * d.itemsize // real.itemsize for e, d in zip(layout, dtypes)]
    ends = list(itertools.accumulate(sizes, initial=0))
    buffer = np.zeros(ends[-1], real)
    return buffer, [
        buffer[a:b].view(d).reshape(e.shape) for e, d, a, b in zip(layout, dtypes, ends, ends[1:])
    ]


def _union(entries: Iterable[Entry]) -> Layout:
    """One entry for each position, with a dtype that can hold the values of all ranks."""
    merged: dict[int, Entry] = {}
    for position, shape, dtype in entries:
        first = merged.get(position, Entry(position, shape, dtype))
        if first.shape != shape:
            raise ValueError(
                f"A gradient has shape {first.shape} on one rank, and {shape} on another. "
                "Build the same model on every rank."
            )
        merged[position] = Entry(position, shape, np.result_type(first.dtype, dtype).char)
    return tuple(sorted(merged.values()))


class Assign(Update, traceable=True):
    def forward(self, x: Array, values: Array) -> Array:
        x[...] = values
        return x
