"""The optimizer hook that makes many processes take one step together.

Process r has the mean loss over its n_r rows, with gradient g_r. The mean loss over the whole batch
therefore has the gradient sum(n_r g_r) / sum(n_r), and every process updates by that.
"""

import itertools
import math
import os
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, overload

import numpy as np

from dezero.backend import Array, to_host
from dezero.core import Variable
from dezero.core.extend import array_of, has_data
from dezero.dataloaders import DataLoader
from dezero.distributed import weights
from dezero.distributed.sharding import Shard, shard
from dezero.distributed.world import World, joined
from dezero.layers import BatchNorm, Layer
from dezero.layers.base import members
from dezero.optimizers import Optimizer
from dezero.optimizers.arguments import as_parameters
from dezero.tape import TapeError
from dezero.tracing.effects import Source, Update

Trainable = Layer | Iterable[Variable]


@overload
def parallelize(model: Trainable, optimizer: Optimizer, loader: DataLoader) -> DataLoader: ...
@overload
def parallelize(model: Trainable, optimizer: Optimizer, loader: None = None) -> None: ...
def parallelize(
    model: Trainable, optimizer: Optimizer, loader: DataLoader | None = None
) -> DataLoader | None:
    """Make the job's processes train as one. Returns `shard(loader)`, which you must train on.

    Every process gets rank 0's weights, and from now on the optimizer first averages the gradients,
    each weighted by its process's rows of the batch. Without a loader, all count equally.
    Standard output is silenced on every rank but 0.
    """
    if not isinstance(optimizer, Optimizer):
        raise TypeError(
            f"parallelize's second argument is {optimizer!r}, not an optimizer. "
            "Write train = parallelize(model, optimizer, train)."
        )
    model = model if isinstance(model, Layer) else as_parameters(model)
    part: Any = None if loader is None else shard(loader)
    if world := joined():
        hook = AverageGradients(world, model, optimizer, part)
        # First, so that clipping and decay see the gradient of the whole batch.
        optimizer.hooks[:] = [hook, *(h for h in optimizer.hooks if h is not hook_of(optimizer))]
        if world.rank and getattr(sys.stdout, "name", None) != os.devnull:
            sys.stdout.flush()
            sys.stdout = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    return part  # type: ignore[no-any-return]


def hook_of(optimizer: Optimizer) -> "AverageGradients | None":
    return next((hook for hook in optimizer.hooks if isinstance(hook, AverageGradients)), None)


def pooled(world: World, scores: Mapping[str, float], rows: int) -> tuple[dict[str, float], int]:
    """The means over a whole batch, and its size, from each process's means over its own rows."""
    parts = [part for part in world.gather("scoring a batch", (scores, rows)) if part[1]]
    whole = sum(n for _, n in parts)
    return {name: sum(means[name] * (n / whole) for means, n in parts) for name in scores}, whole


class AverageGradients:
    """The hook. It averages batch norm's running statistics too, so that they stay the same."""

    _has_state = False  # so that one process can load the state of an optimizer of several

    def __init__(
        self, world: World, model: Layer | list[Variable], optimizer: Optimizer, loader: Any
    ) -> None:
        self._world, self.model, self.optimizer = world, model, optimizer
        self.loader: Shard | None = loader
        self.started = False
        params = self.params()
        weights.equalize(world, params)
        self.shared = {param for param in params if has_data(param)}
        if len(self.shared) < len(params):  # until the first update, when the rest will exist
            weights.join_random_streams(world)
        elif not world.in_unison:  # or else another model is waiting for its weights
            weights.part_random_streams(world)

    def __call__(self, params: list[Variable]) -> None:
        everything, statistics = self.params(), self.statistics()
        trained = set(self.optimizer._params())
        given = [p if p in statistics else p.grad if p in trained else None for p in everything]
        present = [i for i, x in enumerate(given) if x is not None and has_data(x)]
        exchange = AllReduce(self, present)
        _, *means = exchange.as_list(*[given[i] for i in present])

        for param in params:
            param.grad = None
        for entry, mean in zip(exchange.layout or (), means):
            param = everything[entry.position]
            if param in statistics:
                Assign()(param, mean)
            else:
                param.grad = mean
        # In place, for the optimizer to see: other processes may have used other parameters.
        params[:] = [param for param in self.optimizer._params() if param.grad is not None]

    def params(self) -> list[Variable]:
        """The model's parameters, and any others that the optimizer trains."""
        own = self.model.params() if isinstance(self.model, Layer) else self.model
        trained = () if self.optimizer.target is None else self.optimizer._params()
        return list(dict.fromkeys([*own, *trained]))

    def statistics(self) -> set[Variable]:
        layers = [self.model, *members(self.model)] if isinstance(self.model, Layer) else []
        return {p for x in layers if isinstance(x, BatchNorm) for p in (x.avg_mean, x.avg_var)}

    def rows(self) -> int:
        return 1 if self.loader is None else self.loader._weight()

    def share_new_weights(self, rows: int) -> list[int]:
        """Make the weights that this step has created the same. Returns each process's rows."""
        new = [param for param in self.params() if param not in self.shared]
        stale = weights.equalize(self._world, new, keep=self.statistics())
        self.shared |= {param for param in new if has_data(param)}
        # A gradient that was taken at other weights says nothing about these.
        stales, counts = zip(*self._world.gather("sharing weights", (stale, 0 if stale else rows)))
        if any(stales) and self._world.rank == 0:
            warnings.warn(
                "The ranks drew different weights during this step. All now have the same, but "
                "this one update leaves out the rows of those that had others. To avoid that, "
                "call the model once before parallelize.",
                stacklevel=1,
            )
        return list(counts)

    def check(self) -> None:
        """Now and then, make sure that the processes are still training one model."""
        if not self.started:
            self.started = True
            weights.part_random_streams(self._world)
        elif self.loader is None or self.loader.iteration != 1:
            return
        params = self.shared - self.statistics()
        weights.check_still_equal(self._world, [p for p in self.params() if p in params])


class Entry(NamedTuple):
    """One array of an all-reduce."""

    position: int  # of its parameter, among the hook's
    shape: tuple[int, ...]
    dtype: str


class Exchange(Source):
    """A Function that talks to the other processes. As a Source, it does so on each replay too."""

    def __init__(self, hook: AverageGradients) -> None:
        self.hook = hook

    def _attributes(self) -> list[tuple[object, str]]:
        loader = self.hook.loader
        return [] if loader is None else [(loader, "_rows"), (loader, "iteration")]


class MeanLoss(Exchange, traceable=True):
    """The loss of the whole batch, on the host."""

    def forward(self, loss: Array) -> Array:
        means, _ = pooled(self.hook._world, {"loss": loss.item()}, self.hook.rows())
        return np.array(means["loss"], np.float64)


class AllReduce(Exchange, traceable=True):
    """The size of the batch, and then the weighted mean of each array that any process has.

    The processes first tell each other what they have, which decides the `layout`. Then one buffer
    carries all of it.
    """

    def __init__(self, hook: AverageGradients, positions: Sequence[int]) -> None:
        super().__init__(hook)
        self.positions = tuple(positions)  # of the inputs' parameters
        self.layout: tuple[Entry, ...] | None = None  # a tape keeps the one that it recorded

    def as_list(self, *xs: Any) -> list[Variable]:
        ys: Any = self(*xs)
        return ys if isinstance(ys, list) else [ys]

    def forward(self, *xs: Array) -> list[Array]:
        world, own = self.hook._world, dict(zip(self.positions, xs))
        params = self.hook.params()
        counts, layout = self._agree(params, [(i, x.shape, x.dtype.char) for i, x in own.items()])
        if any(entry.position not in own for entry in layout):
            # A missing gradient is zero, but a statistic may just have come from another process.
            statistics = self.hook.statistics()
            own = {i: array_of(p) for i, p in enumerate(params) if p in statistics} | own
        share = counts[world.rank] / sum(counts)

        ends = list(itertools.accumulate((math.prod(entry.shape) for entry in layout), initial=0))
        # MPI cannot add float16, and one buffer has one dtype.
        buffer = np.zeros(ends[-1], np.result_type(np.float32, *{e.dtype for e in layout}))
        pieces = [buffer[a:b].reshape(e.shape) for e, a, b in zip(layout, ends, ends[1:])]
        for entry, piece in zip(layout, pieces):
            if share and entry.position in own:
                np.multiply(to_host(own[entry.position]), share, piece, dtype=buffer.dtype)
        world.add_up(buffer)
        means = [
            weights.to_device_of(params[entry.position], piece.astype(entry.dtype, copy=False))
            for entry, piece in zip(layout, pieces)
        ]
        return [np.array(sum(counts)), *means]

    def _agree(self, params: list[Variable], own: list[Any]) -> tuple[list[int], tuple[Entry, ...]]:
        """Each process's number of rows, and the arrays to add up."""
        hook = self.hook
        has_new = any(has_data(p) and p not in hook.shared for p in params)
        rows, batch = hook.rows(), 0 if hook.loader is None else hook.loader.iteration
        doing = f"updating after batch {batch}" if batch else "updating"
        everyone = hook._world.gather(doing, (rows, len(params), has_new, own, self.layout))
        counts, sizes, news, offers, recorded = map(list, zip(*everyone))
        weights.check_counts(sizes)
        if any(news):
            counts = hook.share_new_weights(rows)
        hook.check()

        layout = _union(offer for offer, count in zip(offers, counts) if count)
        if any(theirs not in (None, layout) for theirs in recorded):
            raise TapeError(
                "The processes have used other parameters in this step than when one of them "
                "recorded it, and a replay cannot change which it updates. No update was made. "
                "Use the same parameters in every step, or train without the tape."
            )
        self.layout = layout
        return counts, layout


def _union(offers: Iterable[list[Any]]) -> tuple[Entry, ...]:
    entries: dict[int, Entry] = {}
    for position, shape, dtype in itertools.chain.from_iterable(offers):
        first = entries.setdefault(position, Entry(position, shape, dtype))
        if first.shape != shape:
            raise ValueError(
                f"A gradient has shape {first.shape} on one rank, and {shape} on another. "
                "Build the same model on every rank."
            )
        if first.dtype != dtype:
            entries[position] = Entry(position, shape, np.result_type(first.dtype, dtype).char)
    return tuple(sorted(entries.values()))


class Assign(Update, traceable=True):
    def forward(self, x: Array, values: Array) -> Array:
        x[...] = values
        return x
