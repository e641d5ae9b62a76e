"""Module paths of earlier releases, which pickles refer to. Each is an alias of today's module."""

import importlib
import sys

MOVED = {
    "config": "core.config",
    "devices": "backend.devices",
    "shapes": "backend.shapes",
    "history": "trainer.history",
    "functions.arranging": "functions.shape",
    "functions.attending": "functions.attention",
    "functions.binary": "functions.losses",
    "functions.classification": "functions.losses",
    "functions.contraction": "functions.einsum",
    "functions.noise": "functions.dropout",
    "functions.pools": "functions.pooling",
    "functions.probabilities": "functions.softmax",
    "functions.products": "functions.linear",
    "functions.regression": "functions.losses",
    "layers.regularizing": "layers",
    "tape.refusals": "tape.errors",
}

for old, new in MOVED.items():
    module = sys.modules[f"dezero.{old}"] = importlib.import_module(f"dezero.{new}")
    package, _, name = f"dezero.{old}".rpartition(".")
    setattr(sys.modules[package], name, module)  # as importing it would
