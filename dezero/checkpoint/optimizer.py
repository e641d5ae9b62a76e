"""The optimizer's section of a checkpoint: its state dict, and its relation to the model."""

from typing import Any

from dezero.backend import Array
from dezero.layers.state import LayerState, match_slots
from dezero.optimizers.state import OptimizerState
from dezero.storage.arrays import ArrayFile
from dezero.storage.keys import Slot
from dezero.storage.values import store
from dezero.storage.weights import Weights, by_key, for_file, read_weights

_WEIGHTS = "optimizer/weights/"


def write_optimizer(
    optimizer: OptimizerState, model: LayerState | None, arrays: dict[str, Array]
) -> Any:
    """Add the optimizer's arrays to `arrays`, and return its section."""
    arrays.update(for_file(by_key(_outside_model(optimizer, model)), _WEIGHTS))
    section, model_keys = optimizer.state_dict(), _model_keys(model)
    for param, saved in zip(optimizer.params, section["parameters"]):
        arrays.update({_key(saved, name): array for name, array in saved["state"].items()})
        saved |= {"model_keys": model_keys.get(param), "state": list(saved["state"])}
    return store(section, arrays)


def read_optimizer(
    optimizer: OptimizerState, model: LayerState | None, file: ArrayFile, section: Any
) -> Weights:
    """Read the section, after the model's. Return the trained weights outside the model."""
    optimizer.check_classes(file, section)
    parameters, model_keys = section["parameters"], _model_keys(model)
    slots = match_slots(file, [saved["keys"] for saved in parameters], optimizer.slots)
    for slot, saved in zip(slots, parameters):
        # Equal shapes could hide a list in another order, or another part of the model.
        new, old = model_keys.get(slot.param), saved["model_keys"]
        if new and old and set(new).isdisjoint(old):
            raise file.error(
                f"the optimizer's parameter {slot.keys[0]} was the model's {old[0]}, and is now "
                f"its {new[0]}. Set it up on the same parameters, in the same order."
            )
        saved["state"] = {name: _key(saved, name) for name in saved["state"]}
    weights = read_weights(file, _outside_model(optimizer, model), _WEIGHTS)
    optimizer.read(file, section, weights | (model.weights if model else {}))
    return weights


def _model_keys(model: LayerState | None) -> dict[Any, list[str]]:
    return {slot.param: slot.keys for slot in model.slots} if model else {}


def _outside_model(optimizer: OptimizerState, model: LayerState | None) -> list[Slot]:
    """The trained parameters that are not in the model, such as the temperature of a loss."""
    keys = _model_keys(model)
    return [slot for slot in optimizer.slots if model and slot.param not in keys]


def _key(saved: dict[str, Any], name: str) -> str:
    return f"optimizer/state/{saved['keys'][0]}/{name}"
