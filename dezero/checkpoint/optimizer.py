"""An optimizer's section of a checkpoint: its state dict, and how it relates to the model."""

from typing import Any

from dezero.backend import Array
from dezero.layers.state import LayerState, matched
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
    """Let the optimizer read its section, after the model. Return the weights outside the model."""
    optimizer.check_classes(file, section)
    parameters, model_keys = section["parameters"], _model_keys(model)
    for slot, saved in zip(
        matched(file, [p["keys"] for p in parameters], optimizer.slots), parameters
    ):
        # Catch a list in another order, or another part of the model, that has the same shapes.
        own, then = model_keys.get(slot.param), saved["model_keys"]
        if own and then and set(own).isdisjoint(then):
            raise file.error(
                f"the optimizer's parameter {slot.keys[0]} was the model's {then[0]}, and is now "
                f"its {own[0]}. Set it up on the same parameters, in the same order."
            )
        saved["state"] = {name: _key(saved, name) for name in saved["state"]}
    weights = read_weights(file, _outside_model(optimizer, model), _WEIGHTS)
    optimizer.read(file, section, weights | (model.weights if model else {}))
    return weights


def _model_keys(model: LayerState | None) -> dict[Any, list[str]]:
    return {slot.param: slot.keys for slot in model.slots} if model else {}


def _outside_model(optimizer: OptimizerState, model: LayerState | None) -> list[Slot]:
    """What is trained besides the model, such as a loss's temperature, must be stored too."""
    keys = _model_keys(model)
    return [slot for slot in optimizer.slots if model and slot.param not in keys]


def _key(saved: dict[str, Any], name: str) -> str:
    return f"optimizer/state/{saved['keys'][0]}/{name}"
