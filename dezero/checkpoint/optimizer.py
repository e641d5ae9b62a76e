"""An optimizer in a checkpoint: its settings and state, and those of its hooks and schedule."""

from types import ModuleType
from typing import Any

import numpy as np

from dezero import devices
from dezero.backend import Array
from dezero.checkpoint.model import ModelPart, contents, matched
from dezero.checkpoint.ranks import team_of
from dezero.core import Variable, constant
from dezero.optimizers import Optimizer
from dezero.storage.arrays import ArrayFile
from dezero.storage.keys import Slot
from dezero.storage.values import Decoder, Encoder, plain, restore
from dezero.storage.weights import Weights, as_arrays, assign, read_weights

_BASE = ("target", "hooks", "_state", "_progress")  # stored in ways of their own


class OptimizerPart:
    """Writes an optimizer's section, or reads one, after the model's, and then applies it."""

    def __init__(self, optimizer: Optimizer, model: ModelPart | None) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(f"The optimizer is a {type(optimizer).__name__}. Give an Optimizer.")
        if optimizer.target is None:
            raise ValueError("The optimizer has nothing to train. Call its setup(model) first.")
        self.optimizer, self.model = optimizer, model
        # The hook that joins processes has no state, and a single process does without it.
        self.hooks = [hook for hook in optimizer.hooks if not team_of(hook)]
        self.slots, _ = contents(optimizer.target)
        self.params = [slot.param for slot in self.slots]
        self.model_keys = {slot.param: slot.keys for slot in model.slots} if model else {}
        # What is trained beside the model, such as a loss's temperature, would be lost otherwise.
        self.beside = [slot for slot in self.slots if model and slot.param not in self.model_keys]
        self.weights: Weights = {}
        self.state: dict[Variable, dict[str, Variable]] = {}
        self.attributes: list[tuple[object, dict[str, Any]]] = []

    def write(self, arrays: dict[str, Array]) -> dict[str, Any]:
        optimizer, progress = self.optimizer, self.optimizer._progress
        arrays.update(as_arrays(self.beside, "optimizer/weights/"))
        encode = Encoder(arrays, self.params)
        parameters = []
        for slot in self.slots:
            state = optimizer._state.get(slot.param, {})
            arrays.update({_key(slot.keys, name): v.data for name, v in state.items()})
            parameters.append(
                {
                    "keys": slot.keys,
                    "model_keys": self.model_keys.get(slot.param),
                    "shape": None if slot.param._data is None else slot.param.shape,
                    "state": list(state),
                }
            )
        return {
            "classes": self._classes(),
            "parameters": parameters,
            "attributes": [self._write(owner, encode) for owner in self._owners()],
            "progress": progress
            and {
                "updates": progress.updates,
                "rate": progress.rate,
                "full_rate": float(progress.full_rate),
            },
        }

    def read(self, file: ArrayFile, section: dict[str, Any]) -> None:
        for what, own in self._classes().items():
            if section["classes"][what] != own:
                raise file.error(
                    f"it was saved with {what} {section['classes'][what]}, not {own}. "
                    "Build the optimizer as it was when saved, or load without it."
                )

        slots = matched(file, [saved["keys"] for saved in section["parameters"]], self.slots)
        for slot, saved in zip(slots, section["parameters"]):
            self._check_identity(file, slot, saved["model_keys"])
        self.weights = read_weights(file, self.beside, "optimizer/weights/")
        loaded = self.weights | (self.model.weights if self.model else {})
        for slot, saved in zip(slots, section["parameters"]):
            self._read_state(file, slot, saved, loaded.get(slot.param, slot.param._data))

        decode = Decoder(file, [slot.param for slot in slots])
        for owner, saved in zip(self._owners(), section["attributes"], strict=True):
            names = [name for name in saved if self._is_data(owner, name)]
            if names:
                self.attributes.append((owner, {name: decode(saved[name]) for name in names}))
        if progress := self.optimizer._progress:
            saved = section["progress"]
            rates = {name: float(saved[name]) for name in ("rate", "full_rate")}
            self.attributes.append((progress, {"updates": int(saved["updates"]), **rates}))

    def apply(self) -> None:
        assign(self.weights)
        self.optimizer._state = self.state
        for owner, attributes in self.attributes:
            restore(owner, attributes)

    def _check_identity(self, file: ArrayFile, slot: Slot, saved: list[str] | None) -> None:
        """Catch a list in another order, or another part of the model, that has the same shapes."""
        own = self.model_keys.get(slot.param)
        if own and saved and set(own).isdisjoint(saved):
            raise file.error(
                f"the optimizer's parameter {slot.keys[0]} was the model's {saved[0]}, and is now "
                f"its {own[0]}. Set it up on the same parameters, in the same order."
            )

    def _read_state(
        self, file: ArrayFile, slot: Slot, saved: dict[str, Any], data: Array | None
    ) -> None:
        keys = {name: _key(saved["keys"], name) for name in saved["state"]}
        shapes = {file.entry(key).shape for key in keys.values()}
        if saved["shape"] is not None:
            shapes.add(tuple(saved["shape"]))
        if data is not None and (others := shapes - {data.shape}):
            raise file.error(
                f"the optimizer's state for {slot.keys[0]} has shape {others.pop()}, but that "
                f"parameter has shape {data.shape}. Build the model as it was when saved."
            )
        gpu = devices.lives_on_gpu(slot.param)
        self.state[slot.param] = {
            name: constant(devices.placed(file.read(key, expected=data is not None), gpu))
            for name, key in keys.items()
        }

    def _classes(self) -> dict[str, Any]:
        progress = self.optimizer._progress
        return {
            "optimizer": type(self.optimizer).__name__,
            "hooks": [type(hook).__name__ for hook in self.hooks],
            "schedule": progress and type(progress.schedule).__name__,
        }

    def _owners(self) -> list[object]:
        """The objects whose attributes are stored: the optimizer, its hooks and its schedule."""
        progress = self.optimizer._progress
        return [self.optimizer, *self.hooks, *([progress.schedule] if progress else [])]

    def _write(self, owner: object, encode: Encoder) -> dict[str, Any]:
        return {
            name: encode(plain(value), f"{type(owner).__name__}.{name}")
            for name, value in getattr(owner, "__dict__", {}).items()
            if self._is_data(owner, name)
        }

    def _is_data(self, owner: object, name: str) -> bool:
        """Whether an attribute can change in training. Those of the built-in schedules cannot."""
        frozen = getattr(getattr(owner, "__dataclass_params__", None), "frozen", False)
        if frozen or (owner is self.optimizer and name in _BASE):
            return False
        return not self._is_code(getattr(owner, name, None))

    def _is_code(self, value: Any) -> bool:
        """Whether the program supplies this again when it builds the optimizer."""
        if isinstance(value, list | tuple | dict):
            items = value.values() if isinstance(value, dict) else value
            return bool(value) and all(map(self._is_code, items))
        return (
            value is self.optimizer or callable(value) or isinstance(value, ModuleType | np.dtype)
        )


def _key(keys: list[str], name: str) -> str:
    return f"optimizer/state/{keys[0]}/{name}"
