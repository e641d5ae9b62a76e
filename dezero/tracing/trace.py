"""A trace: the list of the Function calls that a program has made, with numbers for the values."""

import copy
import itertools
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dezero.core import Config, Function, Variable, using_config
from dezero.tracing.watcher import Watcher


class Call(NamedTuple):
    """One Function call. It refers to values by number, and so keeps none of them alive."""

    function: Function  # a copy that is not part of any graph
    inputs: tuple[Any, ...]
    outputs: tuple[int, ...]
    train: bool  # Config.train, which a user's `forward` may read
    random_state: Any  # of np.random before the call, or None if it does not matter

    @property
    def name(self) -> str:
        return str(getattr(self.function, "_operation", type(self.function).__name__))

    def repeat(self, xs: Sequence[Variable]) -> tuple[Function, list[Variable]]:
        """Make the same call on other inputs. Return the new node and its outputs."""
        f = copy.copy(self.function)
        if self.random_state is None:
            ys = f(*xs)
        else:
            present = np.random.get_state(legacy=False)
            np.random.set_state(self.random_state)
            try:
                with using_config("train", self.train):
                    ys = f(*xs)
            finally:
                np.random.set_state(present)
        return f, ys if isinstance(ys, list) else [ys]


class Trace(Watcher):
    """Records `calls`. Objects are numbered by identity, and are not kept alive.

    A value that no recorded call has produced is external. Subclasses override `external` to keep
    what they need of it, and `apply` to leave calls out or to record more.
    """

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self._numbers: dict[int, tuple[int, weakref.ref[Any]]] = {}
        self._counter = itertools.count()

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        before = copy.copy(f)
        random_state = np.random.get_state(legacy=False) if self.may_be_random(f) else None
        outputs = self.run(f, inputs)
        self.record(before, inputs, outputs, random_state)
        return outputs

    def run(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        """Make a call without recording it."""
        return super().apply(f, inputs)

    def record(
        self, f: Function, xs: Sequence[Any], ys: Sequence[Any], random_state: Any = None
    ) -> None:
        inputs, outputs = tuple(map(self.number, xs)), tuple(map(self.define, ys))
        self.calls.append(Call(f, inputs, outputs, Config.train, random_state))

    def may_be_random(self, f: Function) -> bool:
        """Whether repeating this call needs the state of np.random."""
        return True

    def number(self, x: Any) -> int:
        """The number of a value that is being used."""
        number = self.find(x)
        return self.external(x) if number is None else number

    def external(self, x: Any) -> int:
        """Number an external value, at its first use."""
        return self.define(x)

    def find(self, x: Any) -> int | None:
        number, reference = self._numbers.get(id(x), (None, None))
        return number if reference is not None and reference() is x else None  # ids are reused

    def define(self, x: Any, number: int | None = None) -> int:
        """Give x a new number, or make it another name for an existing one."""
        number = next(self._counter) if number is None else number
        self._numbers[id(x)] = number, weakref.ref(x)
        return number
