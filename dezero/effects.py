"""The three ways in which a training step touches the world outside its graph.

Every other Function is pure: its outputs depend on its inputs and fixed settings alone. Because the
exceptions are declared here, the Function calls of a step describe all that the step does.
"""

from typing import Any

import numpy as np

from dezero.backend import Array, xp
from dezero.config import Config
from dezero.core import Flat, Variable


class Source(Flat):
    """A Function that can give another value each time it runs, such as a random draw."""


class Read(Source):
    """The present value of a numeric attribute, such as a rate, as a 0-d array of x's dtype."""

    def __init__(self, owner: object, name: str) -> None:
        self.owner, self.name = owner, name

    def forward(self, x: Array) -> Array:
        return xp.full_like(x, getattr(self.owner, self.name), shape=())


class Count(Source):
    """Add one to an integer attribute, such as a number of steps."""

    def __init__(self, owner: object, name: str) -> None:
        self.owner, self.name = owner, name

    def forward(self) -> Array:
        setattr(self.owner, self.name, getattr(self.owner, self.name) + 1)
        return np.array(getattr(self.owner, self.name))


class Update(Flat):
    """A Function that changes some of its inputs in place, and returns the first of those.

    Weights, moments and running statistics are written in no other way.
    """


class State:
    """An attribute that carries a Variable from one call of a layer to the next, or None."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, layer: Any, owner: type | None = None) -> Variable | None:
        if layer is None:
            return None
        if Config._watcher:
            Config._watcher.state(layer, self.name, writes=False)
        value: Variable | None = vars(layer).get(self.name)
        return value

    def __set__(self, layer: Any, value: Variable | None) -> None:
        if Config._watcher:
            Config._watcher.state(layer, self.name, writes=True)
        vars(layer)[self.name] = value
