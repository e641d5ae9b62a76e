"""What a checkpoint needs to know of a job with several processes.

Rank 0 writes the one file. Beside the usual sections, which are its own, the manifest lists the
sections in which each other rank may differ: random state, recurrent state and `extra`.
"""

from collections.abc import Iterable
from typing import Any, Protocol, TypeVar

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
