"""Synchronizing the processes: they need the same weights, but different random numbers."""

import pickle
from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from dezero.backend import Array, to_device, to_host
from dezero.core import Variable, extend
from dezero.distributed.world import ProcessGroup


def synchronize(
    group: ProcessGroup, params: Sequence[Variable], keep: Container[Variable] = ()
) -> bool:
    """Broadcast each parameter from the first rank on which it is initialized.

    Those in `keep` are set only if uninitialized. Return whether any local value was overwritten.
    """
    layouts = [(p.shape, p.dtype.name) if extend.has_data(p) else None for p in params]
    gathered = group.all_gather("sharing weights", layouts)
    check_counts([len(theirs) for theirs in gathered])
    changed = False
    for param, by_rank in zip(params, zip(*gathered)):
        owners = [rank for rank, layout in enumerate(by_rank) if layout]
        if len({by_rank[rank] for rank in owners}) > 1:
            raise ValueError(
                f"The parameter {param.name} has these shapes and dtypes on the ranks: {by_rank}. "
                "Build the same model on every rank."
            )
        if owners:
            own = to_host(extend.array_of(param)) if extend.has_data(param) else None
            values: Any = group.broadcast("sharing weights", own, owners[0])
            if own is None:
                extend.set_array(param, to_device(values, extend.is_on_gpu(param)))
            elif not (param in keep or np.array_equal(own, values, equal_nan=True)):
                extend.array_of(param)[...], changed = (
                    to_device(values, extend.is_on_gpu(param)),
                    True,
                )
    return changed


def check_counts(counts: list[int]) -> None:
    if len(set(counts)) > 1:
        raise ValueError(
            f"The ranks have {counts} parameters. Build the same model on every rank, and set up "
            "the optimizer on the same parameters."
        )


def check_frozen(params: Sequence[Variable], flags_by_rank: list[list[bool]]) -> None:
    """Raise an error unless each parameter has the same `requires_grad` on all ranks."""
    for param, flags in zip(params, zip(*flags_by_rank)):
        if any(flags) and not all(flags):
            raise ValueError(
                f"The parameter {param.name} is frozen on some ranks only: its requires_grad is "
                f"{list(flags)}. No update was made. Freeze the same parameters on every rank."
            )


def check_still_equal(group: ProcessGroup, params: Sequence[Variable]) -> None:
    """Compare a few values of each parameter, with a tolerance for differences in rounding."""
    own: list[Array] = [to_host(extend.array_of(p).ravel()[:: p.size // 8 + 1]) for p in params]
    gathered = group.all_gather("comparing weights", own)
    for other, theirs in enumerate(gathered):
        for param, a, b in zip(params, gathered[0], theirs):
            if not np.allclose(a, b, rtol=1e-2, atol=1e-4, equal_nan=True):
                raise RuntimeError(
                    f"The parameter {param.name} differs between ranks 0 and {other}. "
                    "Load or change weights before parallelize, or equally on every rank, and give "
                    "a hook that draws random numbers a generator with one seed for all."
                )


def share_random_state(group: ProcessGroup) -> None:
    """Give all ranks rank 0's random state, so that lazily initialized weights are equal."""
    np.random.set_state(group.broadcast("sharing a seed", np.random.get_state(legacy=False)))
    group.shares_random_state = True


def split_random_state(group: ProcessGroup) -> None:
    """Reseed each rank that repeats another rank's random numbers. Rank 0 is never reseeded."""
    states = group.all_gather("comparing seeds", pickle.dumps(np.random.get_state(legacy=False)))
    if group.rank and (group.shares_random_state or states[group.rank] in states[: group.rank]):
        entropy = [group.rank, *np.random.randint(1 << 31, size=4).tolist()]
        np.random.seed(np.random.SeedSequence(entropy).generate_state(4))
    group.shares_random_state = False
