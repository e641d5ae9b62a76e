"""The keys under which a Layer's parameters are stored: attribute names, joined by `/`."""

import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dezero import pytree
from dezero.core import Parameter, Variable
from dezero.core.extend import has_data

Pattern = tuple[int | None, ...]  # a shape, with None for the sizes that are still open


class LayerBase:
    """The part of `Layer` that lower-level modules use: storage, `calculus` and `debug`."""

    inputs: Sequence[weakref.ref[Any]] = ()
    outputs: Sequence[weakref.ref[Any]] = ()

    def forward(self, *inputs: Any, **options: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a forward method.")

    def params(self) -> Iterator[Parameter]:
        raise NotImplementedError

    def _attributes(self, is_stored: Callable[[str], bool] | None = None) -> dict[str, Any]:
        """The attributes, by the names that keys use. While a file is being loaded,
        `is_stored(path)` says whether it has keys below that path from this layer."""
        return vars(self)

    def _expected_shapes(self) -> dict[str, Pattern]:
        """The shapes that its own Parameters will have, by attribute, with None for open sizes."""
        return {}

    def _architecture(self) -> dict[str, int | float | str]:
        """The settings that shapes do not reveal, which a checkpoint stores and compares."""
        return {}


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


def index(root: Any, stored: Iterable[str] = ()) -> tuple[list[Slot], dict[str, Any]]:
    """The slots of the Parameters inside `root`, and its Layers by key. Its own key is "".

    A list of Parameters has no Layers. `stored` are the keys of the file that is being loaded.
    """
    if not isinstance(root, LayerBase):
        return by_position(root), {}
    places: dict[int, list[_Place]] = {}
    for place in _walk(root, (), True, {id(root)}, list(stored)):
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
            slots.append(Slot(value, keys, list(_patterns(found))))
    return slots, {key: value for key, value in named.items() if isinstance(value, LayerBase)}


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
    owner: Any, path: tuple[Any, ...], direct: bool, above: set[int], stored: list[str]
) -> Iterator[_Place]:
    """Every way from `owner` to a Layer or a Parameter. `above` holds the ids on the way here."""
    holder, direct = owner, direct and isinstance(owner, LayerBase)
    if isinstance(owner, LayerBase):
        holder = owner._attributes(lambda p: any(k.startswith(_key((*path, p))) for k in stored))
    for name, value in pytree.items(holder):
        if not isinstance(value, (Parameter, LayerBase, *pytree.CONTAINERS)):
            continue
        here = (*path, name)
        if id(value) in above:  # nothing is lost by stopping: all beyond it has a shorter path
            warnings.warn(
                f"{_key(here)} refers back to what contains it, so no key goes through it. "
                "To be rid of this warning, pass that layer to forward rather than keep it.",
                stacklevel=1,
            )
            continue
        if isinstance(value, (Parameter, LayerBase)):
            yield _Place(value, owner, here, direct)
        if not isinstance(value, Parameter):
            yield from _walk(value, here, direct, above | {id(value)}, stored)


def _key(path: tuple[Any, ...]) -> str:
    for name in path:
        if not isinstance(name, str) and " at 0x" in str(name):
            raise TypeError(
                f"A layer or parameter is kept under the dict key {name}, which will read "
                "differently in the next run. Use strings or numbers as keys."
            )
    return "/".join(map(str, path))


def _patterns(places: list[_Place]) -> Iterator[tuple[int, Pattern]]:
    for param, owner, path, _ in places:
        if isinstance(owner, LayerBase) and not has_data(param):
            pattern = owner._expected_shapes().get(path[-1])
            if pattern is not None:
                yield id(owner), tuple(None if size is None else int(size) for size in pattern)
