"""Saving and loading the state of a layer: weights, architecture and recurrent state."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from dezero import pytree
from dezero.backend import devices
from dezero.core import Parameter, Variable
from dezero.storage.arrays import ArrayFile, LoadError, some
from dezero.storage.keys import LayerBase, Slot, index
from dezero.storage.values import Decoder, Encoder, host_copy, restore, store
from dezero.storage.weights import Weights, assign, by_key, for_file, read_weights
from dezero.tracing.effects import state_names

_STATE_TYPES = (Variable, np.random.Generator, np.random.RandomState)


class StateDict(dict[str, Any]):
    """Arrays by key. `metadata` is the model's section of a checkpoint, with its arrays inside."""

    metadata: dict[str, Any]


class LayerState:
    """The state of a Layer or of a list of Parameters.

    Loading has two phases, so that an error changes nothing: `read` checks, and `apply` assigns.
    """

    def __init__(self, model: LayerBase | Iterable[Variable], stored: Iterable[str] = ()) -> None:
        self.slots, self.layers = index(model, stored)
        self.weights: Weights = {}
        self.state: dict[str, dict[str, Any]] = {}

    def state_dict(self) -> StateDict:
        state = StateDict((key, host_copy(array)) for key, array in by_key(self.slots).items())
        state.metadata = self.metadata()
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        arrays = for_file(state)
        section = store(getattr(state, "metadata", None), arrays, ":")
        file = ArrayFile.in_memory(arrays)
        own = [key for slot in self.slots for key in slot.keys]
        known = {
            *own,
            *(key for keys in (section["parameters"] if section else ()) for key in keys),
        }
        if unknown := [key for key in state if key not in known]:
            raise file.error(f"the model has no {some(unknown)}. Its keys are {some(own)}.")
        if section:
            self.read(file, section, prefix="")
        else:
            self.weights = read_weights(file, self.slots)
        self.apply()

    def metadata(self) -> dict[str, Any]:
        """Everything except the weights."""
        encode = Encoder([slot.param for slot in self.slots])
        tied = {id(slot.param) for slot in self.slots if len(slot.keys) > 1}
        layers = {}
        for key, layer in self.layers.items():
            attributes = dict.fromkeys(state_names(layer)) | layer._keyed_attributes()
            # A tied Parameter can be state too, as after `self.h = self.h0` with a learned h0.
            state = {k: v for k, v in attributes.items() if _may_be_state(v) or id(v) in tied}
            layers[key] = {
                "architecture": _architecture(layer),
                "state": encode.attributes(layer, state),
            }
        return {"parameters": [slot.keys for slot in self.slots], "layers": layers}

    def read(self, file: ArrayFile, section: dict[str, Any], prefix: str = "model/") -> None:
        _check_keys(file, section["layers"], self.layers)
        for key, layer in self.layers.items():
            own, saved = _architecture(layer), section["layers"][key]["architecture"]
            for name in saved | own:
                if own.get(name) != saved.get(name):
                    where = f"{key or 'the model'} ({type(layer).__name__})"
                    now, then = (
                        repr(x[name]) if name in x else "its default" for x in (own, saved)
                    )
                    cause = f"{where} has {name}={now}, but was saved with {then}"
                    raise _architecture_error(file, cause)

        slots = match_slots(file, section["parameters"], self.slots)
        self.weights = read_weights(file, self.slots, prefix)
        decode = Decoder(file, [slot.param for slot in slots])
        for key, layer in self.layers.items():
            state = {name: decode(v) for name, v in section["layers"][key]["state"].items()}
            self.state[key] = {k: v for k, v in state.items() if _should_restore(layer, k, v)}

    def apply(self, keep: Collection[Variable] = ()) -> None:
        """Change the model. Attributes that hold an optimizer's Variables, `keep`, are skipped."""
        assign(self.weights)
        kept = set(map(id, keep)) - set(map(id, self.weights))
        for key, state in self.state.items():
            layer = self.layers[key]
            held = {k for k in state if kept.intersection(map(id, _leaves(vars(layer).get(k))))}
            restore(layer, {k: v for k, v in state.items() if k not in held})


def match_slots(file: ArrayFile, saved: Sequence[Sequence[str]], slots: list[Slot]) -> list[Slot]:
    """The slots in the order of `saved`, which lists each saved Parameter's keys."""
    own = {key: slot for slot in slots for key in slot.keys}
    # Match by any common key, because a Parameter that is used as state gains and loses keys.
    keys = [next((key for key in keys if key in own), keys[0]) for keys in saved]
    known = {key for keys in saved for key in keys}
    unknown = [slot.keys[0] for slot in slots if known.isdisjoint(slot.keys)]
    common = [key for key in keys if key in own]
    _check_keys(file, dict.fromkeys(keys), dict.fromkeys(common + unknown))
    return [own[key] for key in keys]


def _check_keys(file: ArrayFile, saved: Mapping[str, Any], own: Mapping[str, Any]) -> None:
    if missing := [key or "a Layer" for key in own if key not in saved]:
        raise _architecture_error(file, f"the file lacks {some(missing)}")
    if extra := [key or "a Layer" for key in saved if key not in own]:
        raise _architecture_error(file, f"the file has {some(extra)}, and this model has not")


def _architecture_error(file: ArrayFile, cause: str) -> LoadError:
    return file.error(
        f"it is a checkpoint of another architecture: {cause}. Build the model, and set up the "
        "optimizer, as they were when saved."
    )


def _architecture(layer: LayerBase) -> dict[str, Any]:
    settings = layer._architecture().items()
    return {name: v.item() if isinstance(v, np.generic) else v for name, v in settings}


def _leaves(value: Any) -> Iterable[Any]:
    """Like `pytree.leaves`, but it also enters deques, which a checkpoint can hold."""
    for leaf in pytree.leaves(value):
        yield from _leaves(list(leaf)) if isinstance(leaf, deque) else [leaf]


def _is_state(value: Any) -> bool:
    """Whether an attribute holds numeric data other than Parameters, such as recurrent state."""
    return any(
        (isinstance(leaf, _STATE_TYPES) and not isinstance(leaf, Parameter))
        or (devices.is_array(leaf) and leaf.dtype.kind in "biufc")
        for leaf in _leaves(value)
    )


def _may_be_state(value: Any) -> bool:
    """Whether an attribute is state, or looks like state that has been reset to None."""
    is_plain = value is None or type(value) in (*pytree.CONTAINERS, deque)
    return _is_state(value) or (is_plain and all(leaf is None for leaf in _leaves(value)))


def _should_restore(layer: LayerBase, name: str, saved: Any) -> bool:
    """Whether a saved attribute is state, rather than a setting or a part of the structure."""
    current = vars(layer).get(name)
    if name in state_names(layer) or _is_state(current):
        return True
    if isinstance(saved, Parameter):
        return name in vars(layer) and current is None
    return _is_state(saved) and not callable(getattr(layer, name, None))
