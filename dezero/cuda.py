"""The book's names for choosing between NumPy and CuPy. This version computes with NumPy only."""

from types import ModuleType
from typing import Any

from dezero import backend
from dezero.backend import Array
from dezero.core import Variable

__all__ = ["as_cupy", "as_numpy", "get_array_module", "gpu_enable"]

gpu_enable = False  # whether `to_gpu()` can succeed


def get_array_module(x: Any) -> ModuleType:
    """The library that computes on a Variable or an array."""
    return backend.xp


def as_numpy(x: Any) -> Array:
    """A Variable, an array or a number as a NumPy array, copied only if it is not one."""
    return backend.to_host(x.data if isinstance(x, Variable) else x)


def as_cupy(x: Any) -> Array:
    """Raise an error: this version computes on the CPU only."""
    backend.refuse_gpu()
