"""The section of a checkpoint that tells which parts of the model are frozen.

It exists only if `freeze` or `unfreeze` has been called. A program that sets `requires_grad` by
hand is in control of it, and loading leaves it alone.
"""

from collections.abc import Callable
from typing import Any

from dezero.layers.state import LayerState


def frozen_parts(model: LayerState) -> dict[str, list[str]] | None:
    """The keys of the frozen layers and parameters."""
    if all(layer._is_frozen is None for layer in model.layers.values()):
        return None
    return {
        "layers": [key for key, layer in model.layers.items() if layer._is_frozen],
        "parameters": [
            k for slot in model.slots if not slot.param.requires_grad for k in slot.keys
        ],
    }


def read_frozen(model: LayerState, section: Any) -> Callable[[], None]:
    """Check the section, and return a function that applies it."""
    if section is None:
        return lambda: None
    layers, parameters = set(section["layers"]), set(section["parameters"])

    def apply() -> None:
        for key, layer in model.layers.items():
            layer._is_frozen = key in layers
        for slot in model.slots:
            slot.param.requires_grad = parameters.isdisjoint(slot.keys)

    return apply
