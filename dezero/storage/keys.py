"""The keys under which a Layer's parameters are stored: attribute names, joined by `/`."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dezero.core import Parameter, Variable

Pattern = tuple[int | None, ...]  # a shape, with None for the sizes that are still open


@dataclass
class Slot:
    """A Parameter and its keys. Before it has values, the layers that own it may know its shape."""

    param: Variable
    keys: list[str]
    patterns: list[tuple[int, Pattern]] = field(default_factory=list)  # each with its layer's id


class _Place(NamedTuple):
    value: Any
    owner: Any
    path: tuple[Any, ...]
    direct: bool  # whether the path is attributes alone, with no list, tuple or dict on the way


def index(root: Any, layer_type: type) -> tuple[list[Slot], dict[str, Any]]:
    """The slots of the Parameters inside `root`, and its Layers by key. Its own key is ""."""
    places: dict[int, list[_Place]] = {}
    for place in _walk(root, (), True, {id(root)}, layer_type):
        places.setdefault(id(place.value), []).append(place)

    slots, named = [], {"": root}
    for found in places.values():
        value = found[0].value
        # The book sees attributes only, and looks for a tied Parameter under each of its paths.
        keys = [_key(place.path) for place in [p for p in found if p.direct] or found]
        for key in keys:
            if named.setdefault(key, value) is not value:
                raise ValueError(
                    f"Two members of this {type(root).__name__} would be stored as {key!r}. "
                    "Rename the attribute or the dict key of one."
                )
        if isinstance(value, Parameter):
            slots.append(Slot(value, keys, list(_patterns(found, layer_type))))
    return slots, {key: value for key, value in named.items() if isinstance(value, layer_type)}


def by_position(params: Variable | Iterable[Variable]) -> list[Slot]:
    """Slots with the keys 0, 1, ..."""
    if isinstance(params, dict | set | frozenset) or not isinstance(params, Iterable):
        raise TypeError(
            f"Give the parameters in a list, not as a {type(params).__name__}: they are stored by "
            "position. A Layer has save_weights and load_weights of its own."
        )
    slots: dict[Variable, Slot] = {}
    for i, param in enumerate([params] if isinstance(params, Variable) else params):
        if not isinstance(param, Variable):
            raise TypeError(f"Item {i} is a {type(param).__name__}. Give Parameters or Variables.")
        slots.setdefault(param, Slot(param, [])).keys.append(str(i))
    if not slots:
        raise ValueError("No parameters were given. A generator can be read only once.")
    return list(slots.values())


def _walk(
    owner: Any, path: tuple[Any, ...], direct: bool, above: set[int], layer_type: type
) -> Iterator[_Place]:
    """Every way from `owner` to a Layer or a Parameter. `above` holds the ids on the way here."""
    items: Iterable[tuple[Any, Any]]
    if isinstance(owner, layer_type):
        items = vars(owner).items()
    else:
        items, direct = owner.items() if isinstance(owner, dict) else enumerate(owner), False
    for name, value in items:
        if not isinstance(value, (Parameter, layer_type, list, tuple, dict)):
            continue
        here = (*path, name)
        if id(value) in above:  # nothing is lost by stopping: all beyond it has a shorter path
            warnings.warn(
                f"{_key(here)} refers back to what contains it, so no key goes through it. "
                "To be rid of this warning, pass that layer to forward rather than keep it.",
                stacklevel=1,
            )
            continue
        if isinstance(value, (Parameter, layer_type)):
            yield _Place(value, owner, here, direct)
        if not isinstance(value, Parameter):
            yield from _walk(value, here, direct, above | {id(value)}, layer_type)


def _key(path: tuple[Any, ...]) -> str:
    for name in path:
        if not isinstance(name, str) and " at 0x" in str(name):
            raise TypeError(
                f"A layer or parameter is kept under the dict key {name}, which will read "
                "differently in the next run. Use strings or numbers as keys."
            )
    return "/".join(map(str, path))


def _patterns(places: list[_Place], layer_type: type[Any]) -> Iterator[tuple[int, Pattern]]:
    for param, owner, path, _ in places:
        if isinstance(owner, layer_type) and param._data is None:
            pattern = owner._expected_shapes().get(path[-1])
            if pattern is not None:
                yield id(owner), tuple(None if size is None else int(size) for size in pattern)
