"""Parameters into a file of arrays and out of one, with every check made before any change."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from dezero.backend import Array, devices
from dezero.backend.shapes import Shape
from dezero.core import Variable
from dezero.core.extend import has_data, is_on_gpu, set_array
from dezero.files import StrPath
from dezero.storage.arrays import ArrayFile, is_safetensors, open_arrays, some, write_arrays
from dezero.storage.keys import LayerBase, Pattern, Slot, by_position, index

UNSET = ":unset"  # ends the key of a Parameter that had no values yet

Weights = dict[Variable, Array | None]


def save_params(path: StrPath, params: Iterable[Variable]) -> None:
    """Write some Parameters by position: as .safetensors by that suffix, or else as .npz."""
    save_slots(path, by_position(params))


def load_params(path: StrPath, params: Iterable[Variable]) -> None:
    """Fill some Parameters from a file of `save_params`. After an error, none has changed."""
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


def load_weights(path: StrPath, layer: LayerBase) -> None:
    """Load a weights file, and ignore its other keys."""
    with open_arrays(_existing(path)) as file:
        weights = read_weights(file, index(layer, file.entries)[0])
    assign(weights)


def _with_suffix(path: StrPath) -> str:
    name = os.fspath(path)
    return name if name.endswith(".npz") or is_safetensors(name) else f"{name}.npz"


def _existing(path: StrPath) -> StrPath:
    """`path`, or else the file that saving to it has made."""
    saved = _with_suffix(path)
    return saved if os.path.isfile(saved) and not os.path.isfile(path) else path


def by_key(slots: list[Slot]) -> dict[str, Any]:
    """The array of each key, or None for a Parameter that has no values yet."""
    return {key: slot.param.data for slot in slots for key in slot.keys}


def for_file(weights: Mapping[str, Any], prefix: str = "") -> dict[str, Array]:
    """The same as arrays only."""
    return {
        prefix + key + UNSET * (array is None): np.zeros(0, np.uint8) if array is None else array
        for key, array in weights.items()
    }


def read_weights(file: ArrayFile, slots: list[Slot], prefix: str = "") -> Weights:
    """Each slot's stored values. No data is read until every key and shape has passed."""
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
        raise file.missing(missing)

    settled: dict[tuple[int, Pattern], Shape] = {}
    for slot, keys in stored:
        for key in keys:
            _check_shape(file, key, slot, settled)
    return {slot.param: _read(file, slot, keys) if keys else None for slot, keys in stored}


def _check_shape(
    file: ArrayFile, key: str, slot: Slot, settled: dict[tuple[int, Pattern], Shape]
) -> None:
    shape = file.entry(key).shape
    patterns: list[Pattern] = [] if not has_data(slot.param) else [slot.param.shape]
    for owner, pattern in slot.patterns:
        # Parameters of one layer with one pattern, as batch norm's four are, must agree.
        patterns += [pattern, settled.setdefault((owner, pattern), shape)]
    for pattern in patterns:
        fits = all(size > 0 if want is None else size == want for size, want in zip(shape, pattern))
        if len(shape) != len(pattern) or not fits:
            raise file.error(
                f"{key} has shape {shape} in the file, but the model needs "
                f"{str(pattern).replace('None', 'any')}. It was saved from another architecture: "
                "build the model with the sizes that it had then."
            )


def _read(file: ArrayFile, slot: Slot, keys: list[str]) -> Array:
    expected = has_data(slot.param) or any(None not in p for _, p in slot.patterns)
    array = file.read(keys[0], expected=expected)
    for key in keys[1:]:
        if not np.array_equal(array, file.read(key, expected=expected), equal_nan=True):
            raise _not_tied(file, keys)
    return devices.to_device(array, is_on_gpu(slot.param))


def _not_tied(file: ArrayFile, keys: list[str]) -> ValueError:
    return file.error(
        f"{some(keys)} are one Parameter in the model, but differ in the file. "
        "Load it into a model that does not tie them."
    )


def assign(weights: Weights) -> None:
    """Give Parameters their new values. Gradients of the old ones would mislead, and go."""
    for param, array in weights.items():
        if array is None:
            set_array(param, None)
        param.data = array
        param.cleargrad()
