"""The choice between the CPU and the GPU, and transfers between them.

The current device decides only where new parameters and batches go. An operation runs on the
device of its inputs. CuPy is imported when a GPU is first requested.
"""

import importlib
import os
import sys
import threading
import weakref
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dezero.backend.proxies import ArrayProxy

_DEVICES = ("cpu", "gpu")
_REMEDY = "To run with or without a GPU, ask for one only `if dezero.cuda.gpu_enable:`."

_chosen: weakref.WeakKeyDictionary[threading.Thread, str | None] = weakref.WeakKeyDictionary()


class use_device:
    """Put new parameters and loader batches on "cpu" or "gpu", from now on or in a `with` block.

    A thread that has not chosen follows the main thread. Until that has chosen, the device is the
    one in the environment variable DEZERO_DEVICE, or else "cpu".
    """

    def __init__(self, device: str) -> None:
        if _checked(device, "use_device: the device") == "gpu":
            cupy()
        self._previous = _chosen.get(threading.current_thread())
        _chosen[threading.current_thread()] = device

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        _chosen[threading.current_thread()] = self._previous


def using_gpu() -> bool:
    """Whether the current device is the GPU."""
    device = _chosen.get(threading.current_thread()) or _chosen.get(threading.main_thread())
    return (device or _checked(os.environ.get("DEZERO_DEVICE") or "cpu", "DEZERO_DEVICE")) == "gpu"


def _checked(device: Any, what: str) -> str:
    if not (isinstance(device, str) and device in _DEVICES):
        raise ValueError(
            f'{what} is {device!r}. Give "cpu" or "gpu". '
            "To choose among several GPUs, set CUDA_VISIBLE_DEVICES."
        )
    return device


def cupy() -> Any:
    """CuPy, or an error if it has no GPU. A silent fallback to the CPU would mislead."""
    try:
        module = importlib.import_module("cupy")
    except ImportError as error:
        raise RuntimeError(
            "The GPU needs CuPy, which is not installed or could not be imported. Install dezero's "
            f'extra cuda12 or cuda13, or run `pip install "cupy-cuda13x[ctk]"` (or 12x). {_REMEDY}'
        ) from error
    cause = None
    try:
        if module.cuda.is_available():
            return module
    except RuntimeError as error:
        cause = error
    raise RuntimeError(
        "CuPy is installed, but finds no GPU with a working driver. Check that nvidia-smi lists "
        f"one, with a CUDA version no older than that of CuPy's package. {_REMEDY}"
    ) from cause


def array_module(gpu: bool) -> ModuleType:
    """CuPy or NumPy."""
    return cupy() if gpu else np


def on_gpu(array: Any) -> bool:
    """Whether this is a CuPy array. There can be none before CuPy has been imported."""
    array = array.concrete if isinstance(array, ArrayProxy) else array
    return isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ()))


def is_array(x: Any) -> bool:
    """Whether this is an array on either device."""
    return isinstance(x, np.ndarray) or on_gpu(x)


def to_device(array: Any, gpu: bool | None = None) -> NDArray[Any]:
    """An array on the GPU, the host, or (by default) the current device. Copied only if needed."""
    gpu = using_gpu() if gpu is None else gpu
    if on_gpu(array):
        return array if gpu else array.get()  # type: ignore[no-any-return]
    array = np.asarray(array)
    if not gpu:
        return array  # type: ignore[no-any-return]
    if array.ndim == 0:  # one number is passed as a kernel argument, which needs no transfer
        return cupy().full((), array[()], array.dtype)  # type: ignore[no-any-return]
    return cupy().asarray(array)  # type: ignore[no-any-return]
