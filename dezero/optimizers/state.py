"""Saving and loading the state of an optimizer, including its hooks and its schedule."""

from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any

import numpy as np

from dezero import pytree
from dezero.backend import Array, devices
from dezero.core import Variable, constant, extend
from dezero.core.complex_parts import is_complex
from dezero.layers.state import match_slots
from dezero.storage.arrays import ArrayFile
from dezero.storage.keys import Slot, index
from dezero.storage.values import Decoder, Encoder, check_state_dict, host_copy, restore, store
from dezero.storage.weights import Weights

_SAVED_SEPARATELY = ("target", "hooks", "_state", "_progress")
_PROGRESS = {"updates": int, "rate": float, "full_rate": float}


class OptimizerState:
    """As in `LayerState`, `read` checks a saved state, and only `apply` changes anything."""

    def __init__(self, optimizer: Any, stored: Iterable[str] = ()) -> None:
        if optimizer.target is None:
            raise ValueError("The optimizer has nothing to train. Call its setup(model) first.")
        self.optimizer, progress = optimizer, optimizer._progress
        hooks = [hook for hook in optimizer.hooks if getattr(hook, "_has_state", True)]
        # The objects whose attributes are saved.
        self.owners = [optimizer, *hooks, *([progress.schedule] if progress else [])]
        self.classes = {
            "optimizer": type(optimizer).__name__,
            "hooks": [type(hook).__name__ for hook in hooks],
            "schedule": progress and type(progress.schedule).__name__,
        }
        self.slots, _ = index(optimizer.target, stored)
        self.params = [slot.param for slot in self.slots]
        self.state: dict[Variable, dict[str, Variable]] = {}
        self.attributes: list[tuple[object, dict[str, Any]]] = []

    def state_dict(self) -> dict[str, Any]:
        self.optimizer._forget_others()
        encode, progress = Encoder(self.params), self.optimizer._progress
        position = progress and {k: kind(getattr(progress, k)) for k, kind in _PROGRESS.items()}
        return {
            "classes": self.classes,
            "parameters": [self._entry(slot.param, slot.keys) for slot in self.slots],
            "attributes": [encode.attributes(x, self._attributes(x)) for x in self.owners],
            "progress": position,
        }

    def _entry(self, param: Variable, keys: list[str]) -> dict[str, Any]:
        state = {k: host_copy(v.data) for k, v in self.optimizer._state.get(param, {}).items()}
        shape = param.shape if extend.has_data(param) else None
        return {"keys": keys, "shape": shape, "state": state}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        check_state_dict(state)
        arrays: dict[str, Array] = {}
        section = store(dict(state), arrays)
        file = ArrayFile.in_memory(arrays)
        with file.parsing("content"):
            self.check_classes(file, section)
            self.read(file, section, {})
        self.apply()

    def check_classes(self, file: ArrayFile, section: dict[str, Any]) -> None:
        for what, own in self.classes.items():
            if section["classes"][what] != own:
                raise file.error(
                    f"it was saved with {what} {section['classes'][what]}, not {own}. "
                    "Build the optimizer as it was when saved, or load without it."
                )

    def read(self, file: ArrayFile, section: dict[str, Any], weights: Weights) -> None:
        """`section` is a state dict with file keys for arrays. `weights` are the new weights."""
        slots = match_slots(file, [saved["keys"] for saved in section["parameters"]], self.slots)
        for slot, saved in zip(slots, section["parameters"]):
            self._read_state(file, slot, saved, weights)

        decode = Decoder(file, [slot.param for slot in slots])
        for owner, saved in zip(self.owners, section["attributes"], strict=True):
            data = {name: decode(v) for name, v in saved.items() if self._is_data(owner, name)}
            defaults = owner._optional_state() if owner is self.optimizer else {}
            self.attributes.append((owner, defaults | data))
        if progress := self.optimizer._progress:
            position = {k: kind(section["progress"][k]) for k, kind in _PROGRESS.items()}
            self.attributes.append((progress, position))

    def apply(self) -> None:
        self.optimizer._state = self.state
        for owner, attributes in self.attributes:
            restore(owner, attributes)

    def _read_state(self, file: ArrayFile, slot: Slot, saved: Any, weights: Weights) -> None:
        keys, data = saved["state"], weights.get(slot.param, extend.array_of(slot.param))
        shapes = {file.entry(key).shape for key in keys.values()}
        if saved["shape"] is not None:
            shapes.add(tuple(saved["shape"]))
        if data is not None and (others := shapes - {data.shape}):
            raise file.error(
                f"the optimizer's state for {slot.keys[0]} has shape {others.pop()}, but that "
                f"parameter has shape {data.shape}. Build the model as it was when saved."
            )
        kinds = {file.entry(key).dtype.startswith("complex") for key in keys.values()}
        if data is not None and kinds - {is_complex(data)}:
            raise file.error(
                f"of the parameter {slot.keys[0]} and the optimizer's state for it, only one is "
                "complex. Build the model as it was when saved."
            )
        gpu = extend.is_on_gpu(slot.param)
        self.state[slot.param] = {
            name: constant(devices.to_device(file.read(key, expected=data is not None), gpu))
            for name, key in keys.items()
        }

    def _attributes(self, owner: object) -> dict[str, Any]:
        attributes, optimizer = dict(getattr(owner, "__dict__", {})), self.optimizer
        if owner is self.optimizer:
            for name, default in optimizer._optional_state().items():
                if attributes.get(name) == default:
                    del attributes[name]
        return {name: value for name, value in attributes.items() if self._is_data(owner, name)}

    def _is_data(self, owner: object, name: str) -> bool:
        """Whether an attribute can change in training. The built-in schedules are frozen."""
        frozen = getattr(getattr(owner, "__dataclass_params__", None), "frozen", False)
        if frozen or (owner is self.optimizer and name in _SAVED_SEPARATELY):
            return False
        # Code is not saved: the program supplies it again when it builds the optimizer.
        leaves = pytree.leaves(getattr(owner, name, None))
        return not leaves or not all(
            x is self.optimizer or callable(x) or isinstance(x, ModuleType | np.dtype)
            for x in leaves
        )
