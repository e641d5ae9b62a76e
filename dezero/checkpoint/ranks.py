"""What a checkpoint needs to know of a job with several processes.

Rank 0 writes the one file. Beside the usual sections, which are its own, the manifest lists the
sections in which each other rank may differ: random state, recurrent state and `extra`.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeVar

from dezero.backend import Array, to_host
from dezero.core import Variable
from dezero.storage.values import Encoder

T = TypeVar("T")


class Team(Protocol):
    """The processes, as `dezero.distributed` offers them. Every one must make each call."""

    rank: int
    size: int
    in_unison: bool

    def gather(self, doing: str, value: T) -> list[T]: ...

    def collect(self, doing: str, value: T) -> list[T]: ...


def team_of(*parts: Any) -> Team | None:
    """The processes that some hooks and loaders are shared among, if any are."""
    teams: Iterable[Team | None] = (getattr(part, "_world", None) for part in parts)
    return next(filter(None, teams), None)


class RankEncoder(Encoder):
    """An Encoder whose arrays are on the host, under keys that no other rank uses."""

    def __init__(self, rank: int, arrays: dict[str, Array], params: Sequence[Variable]) -> None:
        super().__init__(arrays, params)
        self.prefix = f"ranks/{rank}/"

    def __call__(self, value: Any, where: str) -> Any:
        encoded = super().__call__(value, where)
        if isinstance(encoded, dict) and encoded.keys() & {"array", "scalar"}:
            ((kind, key),) = encoded.items()
            self.arrays[self.prefix + key] = to_host(self.arrays.pop(key))
            return {kind: self.prefix + key}
        return encoded
