"""The public names, which the API reference describes."""

import importlib
import inspect
from typing import Any

MODULES = [
    "dezero",
    "dezero.functions",
    "dezero.layers",
    "dezero.models",
    "dezero.optimizers",
    "dezero.datasets",
    "dezero.transforms",
    "dezero.checkpoint",
    "dezero.distributed",
    "dezero.cuda",
    "dezero.utils",
    "dezero.functions_conv",
]


def public_names(module_name: str) -> dict[str, Any]:
    """The functions and classes in a module's `__all__`."""
    module = importlib.import_module(module_name)
    found = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    return {name: x for name, x in found.items() if inspect.isclass(x) or inspect.isroutine(x)}
