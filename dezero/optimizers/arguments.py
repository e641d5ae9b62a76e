"""Checks on the arguments of optimizers, hooks and schedules."""

import math
from numbers import Real
from typing import Any

from dezero.core import Parameter, Variable
from dezero.layers import Layer


def check_range(owner: object, below: float = math.inf, **settings: Any) -> None:
    """Raise an error unless each setting is a number with 0 <= value < `below`."""
    for name, value in settings.items():
        if not (isinstance(value, Real) and 0 <= float(value) < below):
            limit = "upwards" if below == math.inf else f"to below {below}"
            hint = "" if isinstance(value, Real) else " What to train goes to setup(...)."
            raise ValueError(
                f"{type(owner).__name__}: {name} is {value!r}. Give a number from 0 {limit}.{hint}"
            )


def as_parameters(params: Any) -> list[Variable]:
    """One trainable Variable or several, as a list without duplicates. Some may be frozen."""
    params = [params] if isinstance(params, Variable) else list(params)
    if not params:
        raise ValueError("setup was given no parameters. A generator can be read only once.")
    for i, param in enumerate(params):
        is_leaf = isinstance(param, Variable) and param.creator is None
        if not (is_leaf and (param.requires_grad or isinstance(param, Parameter))):
            raise TypeError(
                f"setup: item {i} ({type(param).__name__}) cannot be trained. Give one Layer, or "
                "Parameters: not arrays, constants or the results of operations."
            )
    return list(dict.fromkeys(params))


class Selection:
    """A predicate that selects some Parameters, and the current parameters of some Layers."""

    def __init__(self, owner: object, items: Any) -> None:
        items = [items] if isinstance(items, Variable | Layer) else list(items)
        for item in items:
            if not isinstance(item, Variable | Layer):
                raise TypeError(
                    f"{type(owner).__name__} takes Layers and Parameters, and was given a "
                    f"{type(item).__name__}. Pass a list's items one by one, with *."
                )
        self.params = {item for item in items if isinstance(item, Variable)}
        self.layers = [item for item in items if isinstance(item, Layer)]

    def all(self) -> set[Variable]:
        return self.params.union(*(layer.params() for layer in self.layers))

    def __call__(self, param: Variable) -> bool:
        return param in self.all()
