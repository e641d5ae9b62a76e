"""The state of a layer: its weights, its architecture, and what it carries between calls."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from dezero import pytree
from dezero.backend import devices
from dezero.core import Parameter, Variable
from dezero.storage.arrays import ArrayFile, LoadError, some
from dezero.storage.keys import LayerBase, Slot, index
from dezero.storage.values import Decoder, Encoder, host_copy, plain, restore, store
from dezero.storage.weights import Weights, assign, by_key, for_file, read_weights
from dezero.tracing.effects import State

_STATE = (Variable, np.random.Generator, np.random.RandomState)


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

    @classmethod
    def load_state_dict(cls, model: LayerBase, state: Mapping[str, Any]) -> None:
        if not isinstance(state, Mapping):
            raise TypeError(
                f"load_state_dict got a {type(state).__name__}. Give the dict that state_dict() "
                "returned. To load a file, use load_weights."
            )
        self = cls(model, map(str, state))
        arrays = for_file({str(key): array for key, array in state.items()}, "model/")
        section = store(getattr(state, "metadata", None), arrays)
        file = ArrayFile.in_memory(arrays)
        own = dict.fromkeys(key for slot in self.slots for key in slot.keys)
        if section:
            self.read(file, section)
            own |= dict.fromkeys(key for keys in section["parameters"] for key in keys)
        else:
            self.weights = read_weights(file, self.slots, "model/")
        if unknown := [str(key) for key in state if str(key) not in own]:
            raise file.error(f"the model has no {some(unknown)}. Its keys are {some(own)}.")
        self.apply()

    def metadata(self) -> dict[str, Any]:
        """All but the weights."""
        encode = Encoder([slot.param for slot in self.slots])
        tied = {id(slot.param) for slot in self.slots if len(slot.keys) > 1}
        layers = {}
        for key, layer in self.layers.items():
            state = {
                name: encode(plain(value), f"{type(layer).__name__}.{name}")
                for name, value in (dict.fromkeys(_cells(layer)) | layer._attributes()).items()
                # A tied Parameter may be state too: `self.h = self.h0` starts from a learned one.
                if _is_state(value) or _is_blank(value) or id(value) in tied
            }
            layers[key] = {"architecture": _architecture(layer), "state": state}
        return {"parameters": [slot.keys for slot in self.slots], "layers": layers}

    def read(self, file: ArrayFile, section: dict[str, Any]) -> None:
        _require_same(file, section["layers"], self.layers)
        for key, layer in self.layers.items():
            own = _architecture(layer)
            for name, value in section["layers"][key]["architecture"].items():
                if own.get(name) != value:
                    where = f"{key or 'the model'} ({type(layer).__name__})"
                    cause = f"{where} has {name}={own.get(name)!r}, but was saved with {value!r}"
                    raise _other_architecture(file, cause)

        slots = matched(file, section["parameters"], self.slots)
        self.weights = read_weights(file, self.slots, "model/")
        decode = Decoder(file, [slot.param for slot in slots])
        for key, layer in self.layers.items():
            state = {name: decode(v) for name, v in section["layers"][key]["state"].items()}
            self.state[key] = {name: v for name, v in state.items() if _replaces(layer, name, v)}

    def apply(self, keep: Collection[Variable] = ()) -> None:
        """Change the model. The Variables in `keep` are an optimizer's, and must stay in place."""
        assign(self.weights)
        kept = set(map(id, keep)) - set(map(id, self.weights))
        for key, state in self.state.items():
            layer = self.layers[key]
            restore(layer, {k: v for k, v in state.items() if not _holds(vars(layer).get(k), kept)})


def matched(file: ArrayFile, saved: Sequence[Sequence[str]], slots: list[Slot]) -> list[Slot]:
    """The slots in the order of `saved`, which lists each saved Parameter's keys."""
    own = {key: slot for slot in slots for key in slot.keys}
    # Go by a key that both sides have, since a Parameter that serves as state gains and loses some.
    keys = [next((key for key in keys if key in own), keys[0]) for keys in saved]
    known = {key for keys in saved for key in keys}
    unknown = [slot.keys[0] for slot in slots if known.isdisjoint(slot.keys)]
    _require_same(file, keys, [key for key in keys if key in own] + unknown)
    return [own[key] for key in keys]


def _require_same(file: ArrayFile, saved: Collection[str], own: Collection[str]) -> None:
    for keys, others, cause in (
        (own, set(saved), "the file lacks {}"),
        (saved, set(own), "the file has {}, and this model has not"),
    ):
        if only := [key or "a Layer" for key in keys if key not in others]:
            raise _other_architecture(file, cause.format(some(only)))


def _other_architecture(file: ArrayFile, cause: str) -> LoadError:
    return file.error(
        f"it is a checkpoint of another architecture: {cause}. Build the model, and set up the "
        "optimizer, as they were when saved."
    )


def _architecture(layer: LayerBase) -> dict[str, Any]:
    settings = layer._architecture().items()
    return {name: v.item() if isinstance(v, np.generic) else v for name, v in settings}


def _cells(layer: LayerBase) -> list[str]:
    classes = type(layer).__mro__
    return [name for cls in classes for name, v in vars(cls).items() if isinstance(v, State)]


def _leaves(value: Any) -> Iterable[Any]:
    """The leaves of a tree. A checkpoint can also hold deques."""
    for leaf in pytree.leaves(value):
        yield from _leaves(list(leaf)) if isinstance(leaf, deque) else [leaf]


def _is_state(value: Any) -> bool:
    """Whether an attribute holds numbers beyond the Parameters, such as a recurrent state."""
    return any(
        (isinstance(leaf, _STATE) and not isinstance(leaf, Parameter))
        or (devices.is_array(leaf) and leaf.dtype.kind in "biufc")
        for leaf in _leaves(value)
    )


def _is_blank(value: Any) -> bool:
    """Whether an attribute looks like state that has been reset."""
    if type(value) in (*pytree.CONTAINERS, deque):
        return all(leaf is None for leaf in _leaves(value))
    return value is None


def _holds(value: Any, ids: set[int]) -> bool:
    return any(id(leaf) in ids for leaf in _leaves(value))


def _replaces(layer: LayerBase, name: str, saved: Any) -> bool:
    """Whether a saved attribute is state, rather than a setting or a part of the structure."""
    present = vars(layer).get(name)
    if name in _cells(layer) or _is_state(present):
        return True
    if isinstance(saved, Parameter):
        return name in vars(layer) and present is None
    return _is_state(saved) and not callable(getattr(layer, name, None))
