"""Checks on the arguments of optimizers, hooks and schedules."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any, TypeAlias

from dezero.core import Parameter, Variable
from dezero.core.complex_parts import is_complex
from dezero.layers import Layer
from dezero.storage.keys import by_path

Trainable: TypeAlias = Layer | Variable | Iterable[Any]  # containers may be nested
# A flat sequence of Variables is kept as a list, and any other tree as its leaves by path.
Target: TypeAlias = Layer | list[Variable] | dict[str, Layer | Variable]


def check_range(owner: object, below: float = math.inf, **settings: Any) -> None:
    """Raise an error unless each setting is a number with 0 <= value < `below`."""
    for name, value in settings.items():
        if not (isinstance(value, Real) and 0 <= float(value) < below):
            limit = "upwards" if below == math.inf else f"to below {below}"
            hint = "" if isinstance(value, Real) else " What to train goes to setup(...)."
            raise ValueError(
                f"{type(owner).__name__}: {name} is {value!r}. Give a number from 0 {limit}.{hint}"
            )


def check_loss(source: str, loss: Any) -> None:
    """Raise an error unless `loss` is one real number. `source` starts the message."""
    if not (isinstance(loss, Variable) and loss.size == 1):
        raise ValueError(
            f"{source} a {type(loss).__name__} of shape {getattr(loss, 'shape', ())}. "
            "Give a Variable that holds one number: reduce it with F.sum or F.mean."
        )
    if is_complex(loss):
        raise TypeError(
            f"The loss is {loss.dtype}, and complex numbers have no minimum. Give a real loss, "
            "such as F.mean(F.abs(y - t) ** 2)."
        )


def as_target(tree: Any) -> Target:
    """Check what is to be trained, and copy it out of its containers. Some of it may be frozen."""
    if isinstance(tree, Layer):
        return tree
    if isinstance(tree, set | frozenset | dict) and all(isinstance(x, Variable) for x in tree):
        tree = list(tree)  # a dict whose keys are the parameters is a collection of them too
    leaves = by_path(tree)
    for path, x in leaves.items():
        if not _is_trainable(x):
            raise TypeError(
                f"setup: item {path} ({type(x).__name__}) cannot be trained. Give Layers and "
                "Parameters: not arrays, numbers, constants or the results of operations."
            )
    is_flat = all(
        k == str(i) and isinstance(x, Variable) for i, (k, x) in enumerate(leaves.items())
    )
    return list(dict.fromkeys(leaves.values())) if is_flat else leaves


def parameters_of(target: Target) -> Iterable[Variable]:
    """Each parameter once. A Layer is searched every time, because it may gain parameters."""
    if isinstance(target, list):
        return target
    if isinstance(target, Layer):
        return target.params()
    groups = (x.params() if isinstance(x, Layer) else [x] for x in target.values())
    return dict.fromkeys(param for group in groups for param in group)


def _is_trainable(x: Any) -> bool:
    if not isinstance(x, Variable):
        return isinstance(x, Layer)
    return x.creator is None and (x.requires_grad or isinstance(x, Parameter))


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
