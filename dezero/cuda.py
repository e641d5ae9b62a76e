"""The book's names for choosing between NumPy and CuPy.

`gpu_enable` says whether `to_gpu()` can succeed, and `cupy` exists if so. Both are computed when
they are read, since importing CuPy takes a second.
"""

from types import ModuleType
from typing import Any

from dezero.backend import Array, devices
from dezero.backend.masked import check_unmasked
from dezero.core import Variable, extend

__all__ = ["as_cupy", "as_numpy", "get_array_module", "gpu_enable"]

gpu_enable: bool


def __getattr__(name: str) -> Any:
    if name in ("gpu_enable", "cupy"):
        try:
            cupy = devices.cupy()
        except RuntimeError as error:
            if name == "cupy":
                raise AttributeError(str(error)) from error
            return False
        return cupy if name == "cupy" else True
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def get_array_module(x: Any) -> ModuleType:
    """The library that computes on a Variable or an array."""
    is_variable = isinstance(x, Variable)
    return devices.array_module(extend.is_on_gpu(x) if is_variable else devices.on_gpu(x))


def as_numpy(x: Any) -> Array:
    """A Variable, an array or a number as a NumPy array, copied only if it is not one."""
    check_unmasked(x, "as_numpy's input")
    return devices.to_device(x.data if isinstance(x, Variable) else x, gpu=False)


def as_cupy(x: Any) -> Array:
    """A Variable, an array or a number as a CuPy array, copied only if it is not one."""
    check_unmasked(x, "as_cupy's input")
    return devices.to_device(x.data if isinstance(x, Variable) else x, gpu=True)
