"""The three kinds of side effect that a training step can have: Source, Update and State.

Every other built-in Function is pure: its outputs depend on its inputs and fixed settings alone.
Because the exceptions are declared here, the Function calls of a step describe all that it does.
A user's Function is not assumed to be pure.
"""

from typing import Any

import numpy as np

from dezero.backend import Array
from dezero.core import Config, Function, NonDifferentiable, Variable, extend


class Source(NonDifferentiable):
    """A Function that can give a different value each time it runs, such as a random draw."""

    _only_reads = False  # if so, running it twice is the same as running it once

    def _attributes(self) -> list[tuple[object, str]]:
        """The numbers that it reads or changes, each as an object and the name of an attribute."""
        return []


class _OfAttributes(Source):
    def __init__(self, owner: object, *names: str) -> None:
        self.owner, self.names = owner, names

    def _attributes(self) -> list[tuple[object, str]]:
        return [(self.owner, name) for name in self.names]


class Read(_OfAttributes, traceable=True):
    """The present values of some numeric attributes, such as rates, as float64 on the host."""

    _only_reads = True

    def forward(self) -> Array:
        return np.array([getattr(self.owner, name) for name in self.names], np.float64)


class Count(_OfAttributes, traceable=True):
    """Add one to an integer attribute, such as a number of steps."""

    def forward(self) -> Array:
        (name,) = self.names
        setattr(self.owner, name, getattr(self.owner, name) + 1)
        return np.array(getattr(self.owner, name))


class Counter:
    """An attribute for `Count` to change. It tells Watchers when other code reads it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        if self.name not in vars(instance):
            raise AttributeError(f"{type(instance).__name__} has no attribute {self.name!r} yet.")
        if Config._watcher:
            Config._watcher.read_counter(instance, self.name)
        return vars(instance)[self.name]

    def __set__(self, instance: Any, value: int) -> None:
        vars(instance)[self.name] = value


class Update(NonDifferentiable):
    """A Function that changes some of its inputs in place, and returns the first of those.

    Weights, moments and running statistics are changed only in this way.
    """


class State:
    """An attribute that carries a Variable from one call of a layer to the next, or None."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, layer: Any, owner: type | None = None) -> Variable | None:
        if layer is None:
            return None
        if Config._watcher:
            Config._watcher.access_state(layer, self.name, writes=False)
        value: Variable | None = vars(layer).get(self.name)
        return value

    def __set__(self, layer: Any, value: Variable | None) -> None:
        if Config._watcher:
            Config._watcher.access_state(layer, self.name, writes=True)
            Config._watcher.write_state(layer, self.name, value)
        vars(layer)[self.name] = value


def state_names(layer: object) -> list[str]:
    """The State attributes that a layer's class declares."""
    return [k for cls in type(layer).__mro__ for k, v in vars(cls).items() if isinstance(v, State)]


def stored_values(f: Function, before: dict[str, Any], xs: list[Variable]) -> list[str]:
    """The attributes that f's `forward` has set, other than to a shape or a dtype of one of xs.

    These could depend on the values. `before` is `f.__getstate__()` from before the call.
    """
    layouts = [part for x in xs if extend.has_data(x) for part in (x.shape, x.dtype)]
    return [
        name
        for name, value in f.__getstate__().items()
        if not (name in before and before[name] is value)
        and not any(type(value) is type(part) and value == part for part in layouts)
    ]
