"""What must be the same on every process, the weights, and what must not, the random numbers."""

import pickle
from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from dezero.backend import Array, devices, to_host
from dezero.core import Variable
from dezero.core.extend import array_of, has_data, is_on_gpu, set_array
from dezero.distributed.world import World


def equalize(world: World, params: Sequence[Variable], keep: Container[Variable] = ()) -> bool:
    """Give each parameter the values of the first process that has any.

    Those in `keep` are only filled if they are empty. Returns whether this process has had to give
    up values of its own.
    """
    layouts = [(p.shape, p.dtype.name) if has_data(p) else None for p in params]
    everyone = world.gather("sharing weights", layouts)
    check_counts([len(theirs) for theirs in everyone])
    changed = False
    for param, by_rank in zip(params, zip(*everyone)):
        owners = [rank for rank, layout in enumerate(by_rank) if layout]
        if len({by_rank[rank] for rank in owners}) > 1:
            raise ValueError(
                f"The parameter {param.name} has these shapes and dtypes on the ranks: {by_rank}. "
                "Build the same model on every rank."
            )
        if owners:
            own = to_host(array_of(param)) if has_data(param) else None
            values: Any = world.broadcast("sharing weights", own, owners[0])
            if own is None:
                set_array(param, to_device_of(param, values))
            elif not (param in keep or np.array_equal(own, values, equal_nan=True)):
                array_of(param)[...], changed = to_device_of(param, values), True
    return changed


def to_device_of(param: Variable, array: Array) -> Array:
    """A host array on a parameter's device."""
    return devices.to_device(array, is_on_gpu(param))


def check_counts(counts: list[int]) -> None:
    if len(set(counts)) > 1:
        raise ValueError(
            f"The ranks have {counts} parameters. Build the same model on every rank, and set up "
            "the optimizer on the same parameters."
        )


def check_still_equal(world: World, params: Sequence[Variable]) -> None:
    """Compare a few values of each parameter, roughly, since machines may round differently."""
    own: list[Array] = [to_host(array_of(p).ravel()[:: p.size // 8 + 1]) for p in params]
    everyone = world.gather("comparing weights", own)
    for other, theirs in enumerate(everyone):
        for param, a, b in zip(params, everyone[0], theirs):
            if not np.allclose(a, b, rtol=1e-2, atol=1e-4, equal_nan=True):
                raise RuntimeError(
                    f"The parameter {param.name} differs between ranks 0 and {other}. "
                    "Load or change weights before parallelize, or alike on every rank, and give "
                    "a hook that draws random numbers a generator with one seed for all."
                )


def join_random_streams(world: World) -> None:
    """Have every process draw what rank 0 draws, so that lazy weights come out the same."""
    np.random.set_state(world.broadcast("sharing a seed", np.random.get_state(legacy=False)))
    world.in_unison = True


def part_random_streams(world: World) -> None:
    """Give a new seed to each process that follows another. Rank 0 goes on as it would alone."""
    states = world.gather("comparing seeds", pickle.dumps(np.random.get_state(legacy=False)))
    if world.rank and (world.in_unison or states[world.rank] in states[: world.rank]):
        entropy = [world.rank, *np.random.randint(1 << 31, size=4).tolist()]
        np.random.seed(np.random.SeedSequence(entropy).generate_state(4))
    world.in_unison = False
