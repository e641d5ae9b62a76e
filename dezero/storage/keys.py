"""The keys of parameters in a file: paths of attribute names, joined by `/`."""

import warnings
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dezero import pytree
from dezero.backend import is_array
from dezero.core import Parameter, Variable, extend

PartialShape = tuple[int | None, ...]  # None is a size that is not known yet


class LayerBase:
    """The part of `Layer` that lower-level modules use: storage, `calculus` and `debug`."""

    inputs: Sequence[weakref.ref[Any]] = ()
    outputs: Sequence[weakref.ref[Any]] = ()
    _is_frozen: bool | None = None  # None until `freeze` or `unfreeze` has been called

    def forward(self, *inputs: Any, **options: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a forward method.")

    def params(self) -> Iterator[Parameter]:
        raise NotImplementedError

    def _keyed_attributes(self, is_stored: Callable[[str], bool] | None = None) -> dict[str, Any]:
        """The attributes, under the names that keys use. While a file is being loaded,
        `is_stored(path)` tells whether the file has keys under that path from this layer."""
        return vars(self)

    def _expected_shapes(self) -> dict[str, PartialShape]:
        """The shape that each of the layer's own Parameters will have, by attribute name."""
        return {}

    def _set_dtype(self, dtype: Any) -> None:
        """Choose the dtype of future weights. By convention, the attribute `dtype` holds it."""
        with suppress(KeyError, TypeError, ValueError):  # it has none, or one of another meaning
            if np.dtype(vars(self)["dtype"]).kind == "f":
                vars(self)["dtype"] = dtype

    def _dtypes(self, dtype: Any) -> dict[Variable, Any]:
        """The layer's own Variables that need another dtype when the layer has this one."""
        return {}

    def _architecture(self) -> dict[str, int | float | str]:
        """The settings that do not show in the shapes. A checkpoint saves and compares them."""
        return {}


@dataclass
class Slot:
    """A Parameter and its keys. A tied Parameter has several keys."""

    param: Variable
    keys: list[str]
    # For an uninitialized Parameter: (id(layer), shape) from each layer that owns it.
    expected_shapes: list[tuple[int, PartialShape]] = field(default_factory=list)
    in_container: bool = False  # whether every path to it goes through a list, tuple or dict


class _Reference(NamedTuple):
    value: Any
    owner: Any
    path: tuple[Any, ...]
    direct: bool  # whether the path has only attributes, and no list, tuple or dict


def index(root: Any, stored: Iterable[str] = ()) -> tuple[list[Slot], dict[str, Any]]:
    """Return the slots of the Parameters in `root`, and its Layers by key. `root` has the key "".

    `root` is a Layer, or a tree of Layers and Variables. `stored` are the keys of the file that is
    being loaded.
    """
    if not isinstance(root, LayerBase):
        return _index_tree(root)
    references: dict[int, list[_Reference]] = {}
    for ref in _walk(root, (), True, {id(root)}, list(stored)):
        references.setdefault(id(ref.value), []).append(ref)

    slots, named = [], {"": root}
    for refs in references.values():
        value = refs[0].value
        # The book's DeZero follows only attributes, and loads a tied Parameter from every path.
        keys = [_key(ref.path) for ref in [r for r in refs if r.direct] or refs]
        for key in keys:
            if named.setdefault(key, value) is not value:
                raise ValueError(
                    f"Two members of this {type(root).__name__} would be stored as {key!r}. "
                    "Rename the attribute or the dict key of one."
                )
        if isinstance(value, Parameter):
            in_container = not any(ref.direct for ref in refs)
            slots.append(Slot(value, keys, list(_expected_shapes(refs)), in_container))
    return slots, {key: value for key, value in named.items() if isinstance(value, LayerBase)}


def _index_tree(tree: Any) -> tuple[list[Slot], dict[str, Any]]:
    slots: dict[Variable, Slot] = {}
    layers: dict[str, Any] = {}
    for path, leaf in by_path(tree).items():
        if isinstance(leaf, Variable):
            slots.setdefault(leaf, Slot(leaf, [])).keys.append(path)
        elif isinstance(leaf, LayerBase):
            own_slots, own_layers = index(leaf)
            layers |= {f"{path}/{key}" if key else path: x for key, x in own_layers.items()}
            for own in own_slots:
                slot = slots.setdefault(own.param, Slot(own.param, []))
                slot.keys += [f"{path}/{key}" for key in own.keys]
                slot.expected_shapes += own.expected_shapes
        else:
            raise TypeError(
                f"Item {path} is a {type(leaf).__name__}. Give Layers, Parameters or Variables, "
                "in lists, tuples and dicts."
            )
    _check_distinct(key for slot in slots.values() for key in slot.keys)
    return list(slots.values()), layers


def by_path(tree: Any) -> dict[str, Any]:
    """The leaves of nested dicts, sequences and generators by key. A lone leaf has the key 0."""
    found = _leaves(tree if _is_container(tree) else [tree], ())
    _check_distinct(key for key, _ in found)
    return dict(found)


def _is_container(x: Any) -> bool:
    """A set does not count, because its order differs from run to run."""
    is_leaf = is_array(x) or isinstance(x, Variable | LayerBase | str | bytes | set | frozenset)
    return isinstance(x, Iterable) and not is_leaf


def _leaves(tree: Any, path: tuple[Any, ...]) -> list[tuple[str, Any]]:
    if not _is_container(tree):
        return [(_key(path), tree)]
    children = tree.items() if isinstance(tree, Mapping) else enumerate(tree)
    found = [pair for name, child in children for pair in _leaves(child, (*path, name))]
    if not found and (not path or isinstance(tree, Iterator)):
        where = f"Item {_key(path)} has" if path else "There are"
        raise ValueError(f"{where} no parameters. A generator can be read only once.")
    return found


def _check_distinct(keys: Iterable[str]) -> None:
    for key, count in Counter(keys).items():
        if count > 1:
            raise ValueError(f"Two items would be stored as {key!r}. Rename the dict key of one.")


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
    owner: Any, path: tuple[Any, ...], direct: bool, parents: set[int], stored: list[str]
) -> Iterator[_Reference]:
    """Every path from `owner` to a Layer or a Parameter. `parents` has the ids along `path`."""
    holder, direct = owner, direct and isinstance(owner, LayerBase)
    if isinstance(owner, LayerBase):
        holder = owner._keyed_attributes(
            lambda p: any(k.startswith(_key((*path, p))) for k in stored)
        )
    for name, value in pytree.items(holder):
        if not isinstance(value, (Parameter, LayerBase, *pytree.CONTAINERS)):
            continue
        here = (*path, name)
        if id(value) in parents:  # a cycle; everything behind it is reached by a shorter path
            warnings.warn(
                f"{_key(here)} refers back to what contains it, so no key goes through it. "
                "To avoid this warning, pass that layer to forward instead of storing it.",
                stacklevel=1,
            )
            continue
        if isinstance(value, (Parameter, LayerBase)):
            yield _Reference(value, owner, here, direct)
        if not isinstance(value, Parameter):
            yield from _walk(value, here, direct, parents | {id(value)}, stored)


def _key(path: tuple[Any, ...]) -> str:
    for name in path:
        if not isinstance(name, str) and " at 0x" in str(name):
            raise TypeError(
                f"A layer or parameter is kept under the dict key {name}, which will read "
                "differently in the next run. Use strings or numbers as keys."
            )
    return "/".join(map(str, path))


def _expected_shapes(refs: list[_Reference]) -> Iterator[tuple[int, PartialShape]]:
    for param, owner, path, _ in refs:
        if isinstance(owner, LayerBase) and not extend.has_data(param):
            shape = owner._expected_shapes().get(path[-1])
            if shape is not None:
                yield id(owner), tuple(None if size is None else int(size) for size in shape)
