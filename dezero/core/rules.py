"""The table of the NumPy functions that work on Variables. `dezero.numpy_rules` fills it."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

# By full name, such as "numpy.linalg.solve". Each takes the arguments of the function.
RULES: dict[str, Callable[..., Any]] = {}


class NoRule(TypeError):
    """A rule does not cover some argument, which the message names, as in "mode='mean'"."""


def full_name(function: Any) -> str:
    """The name of a NumPy function, a ufunc or a ufunc's method, with its module."""
    name: str = function.__name__
    if isinstance(function, np.ufunc):  # which does not know its module
        for module in ("numpy", "scipy.special"):
            if vars(sys.modules.get(module, np)).get(name) is function:
                return f"{module}.{name}"
        return name
    if isinstance(owner := getattr(function, "__self__", None), np.ufunc):
        return f"{full_name(owner)}.{name}"
    return f"{function.__module__}.{name}"
