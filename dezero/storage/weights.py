"""Saving and loading parameters. Loading checks everything before it changes anything."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from dezero.backend import Array, Shape, devices
from dezero.core import Variable, extend
from dezero.files import StrPath
from dezero.storage.arrays import ArrayFile, is_safetensors, open_arrays, some, write_arrays
from dezero.storage.keys import LayerBase, PartialShape, Slot, by_position, index

UNSET = ":unset"  # the suffix of the key of an uninitialized Parameter

_BOOK_SKIPS_CONTAINERS = (
    "The missing arrays are those that the model keeps in a list, tuple or dict. If the book's "
    "DeZero wrote the file, that is why: it does not find layers there, so it neither trains nor "
    "saves them. Train the model again with this package. Otherwise, build it as it was when saved."
)

Weights = dict[Variable, Array | None]


def save_params(path: StrPath, params: Iterable[Variable]) -> None:
    """Save Parameters by position: as .safetensors if that is the suffix, otherwise as .npz."""
    save_slots(path, by_position(params))


def load_params(path: StrPath, params: Iterable[Variable]) -> None:
    """Load Parameters from a file that `save_params` wrote. After an error, none has changed."""
    slots = by_position(params)
    with open_arrays(_existing(path)) as file:
        weights = read_weights(file, slots)
        count = sum(len(slot.keys) for slot in slots)
        if len(file.entries) > count:
            raise file.error(
                f"it holds {len(file.entries)} arrays, but {count} parameters were given. "
                "Give the same ones as when saving, in the same order."
            )
    assign(weights)


def save_slots(path: StrPath, slots: list[Slot]) -> None:
    """Write a weights file, adding .npz to a name with neither suffix."""
    write_arrays(_with_suffix(path), for_file(by_key(slots)))


def load_weights(path: StrPath, layer: LayerBase, strict: bool) -> None:
    """Load a weights file. Unless `strict`, ignore the keys that the layer does not have."""
    with open_arrays(_existing(path)) as file:
        slots, _ = index(layer, file.entries)
        weights = read_weights(file, slots)
        known = {key + suffix for slot in slots for key in slot.keys for suffix in ("", UNSET)}
        if strict and (extra := [k.removesuffix(UNSET) for k in file.entries if k not in known]):
            raise file.error(
                f"it holds {some(extra)}, which the model lacks. Build the model as it was when "
                "saved, or load with strict=False to ignore them."
            )
    assign(weights)


def _with_suffix(path: StrPath) -> str:
    name = os.fspath(path)
    return name if name.endswith(".npz") or is_safetensors(name) else f"{name}.npz"


def _existing(path: StrPath) -> StrPath:
    """`path` if it exists, or else `path` with the suffix that saving adds."""
    saved = _with_suffix(path)
    return saved if os.path.isfile(saved) and not os.path.isfile(path) else path


def by_key(slots: list[Slot]) -> dict[str, Any]:
    """The array for each key, or None for an uninitialized Parameter."""
    return {key: slot.param.data for slot in slots for key in slot.keys}


def for_file(weights: Mapping[str, Any], prefix: str = "") -> dict[str, Array]:
    """Prefix the keys, and replace each None with an empty array whose key ends in UNSET."""
    return {
        prefix + key + UNSET * (array is None): np.zeros(0, np.uint8) if array is None else array
        for key, array in weights.items()
    }


def read_weights(file: ArrayFile, slots: list[Slot], prefix: str = "") -> Weights:
    """Read each slot's array. All keys and shapes are checked before any data is read."""
    stored: list[tuple[Slot, list[str]]] = []
    missing = []
    for slot in slots:
        keys = [prefix + key for key in slot.keys]
        present = [key for key in keys if key in file.entries]
        unset = [key for key in keys if key + UNSET in file.entries]
        if present and unset:
            raise _not_tied(file, keys)
        if not (present or unset):
            missing.append(keys[0])
        stored.append((slot, present))
    if missing:
        in_containers = [prefix + slot.keys[0] for slot in slots if slot.in_container]
        raise file.missing(missing, _BOOK_SKIPS_CONTAINERS if missing == in_containers else None)

    seen: dict[tuple[int, PartialShape], Shape] = {}
    for slot, keys in stored:
        for key in keys:
            _check_shape(file, key, slot, seen)
    return {slot.param: _read(file, slot, keys) if keys else None for slot, keys in stored}


def _check_shape(
    file: ArrayFile, key: str, slot: Slot, seen: dict[tuple[int, PartialShape], Shape]
) -> None:
    shape = file.entry(key).shape
    required: list[PartialShape] = [slot.param.shape] if extend.has_data(slot.param) else []
    for owner, partial in slot.expected_shapes:
        # Parameters of one layer with the same partial shape must agree, as in batch norm.
        required += [partial, seen.setdefault((owner, partial), shape)]
    for sizes in required:
        fits = all(size > 0 if want is None else size == want for size, want in zip(shape, sizes))
        if len(shape) != len(sizes) or not fits:
            raise file.error(
                f"{key} has shape {shape} in the file, but the model needs "
                f"{str(sizes).replace('None', 'any')}. It was saved from another architecture: "
                "build the model with the sizes that it had then."
            )


def _read(file: ArrayFile, slot: Slot, keys: list[str]) -> Array:
    expected = extend.has_data(slot.param) or any(None not in s for _, s in slot.expected_shapes)
    array = file.read(keys[0], expected=expected)
    for key in keys[1:]:
        if not np.array_equal(array, file.read(key, expected=expected), equal_nan=True):
            raise _not_tied(file, keys)
    return devices.to_device(array, extend.is_on_gpu(slot.param))


def _not_tied(file: ArrayFile, keys: list[str]) -> ValueError:
    return file.error(
        f"{some(keys)} are one Parameter in the model, but differ in the file. "
        "Load it into a model that does not tie them."
    )


def assign(weights: Weights) -> None:
    """Set the Parameters' arrays, and clear the gradients, which belong to the old values."""
    for param, array in weights.items():
        if array is None:
            extend.set_array(param, None)
        param.data = array
        param.cleargrad()
