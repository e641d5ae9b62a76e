"""The choice between the CPU and the GPU, and how arrays get from one to the other.

The current device decides only where new parameters and batches go. Operations follow their
inputs, and never ask for it. CuPy is imported when a GPU is first wanted.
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

_DEVICES = ("cpu", "gpu")
_OR_ELSE = "To run with or without a GPU, ask for one only `if dezero.cuda.gpu_enable:`."

_chosen: weakref.WeakKeyDictionary[threading.Thread, str | None] = weakref.WeakKeyDictionary()
# Whatever keeps state for some Variables, by its id. Its `_follow(x)` is called when x has moved.
followers: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


class use_device:
    """Put new parameters and loader batches on "cpu" or "gpu": for good, or inside a `with` block.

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
    """CuPy, if it can compute. Falling back to the CPU in silence would mislead."""
    try:
        module = importlib.import_module("cupy")
    except ImportError as error:
        raise RuntimeError(
            "The GPU needs CuPy, which is not installed or could not be imported. Install dezero's "
            f"extra cuda12 or cuda13, or run `pip install cupy-cuda13x` (or 12x). {_OR_ELSE}"
        ) from error
    cause = None
    try:
        if module.cuda.is_available():
            return module
    except RuntimeError as error:
        cause = error
    raise RuntimeError(
        "CuPy is installed, but finds no GPU with a working driver. Check that nvidia-smi lists "
        f"one, with a CUDA version no older than that of CuPy's package. {_OR_ELSE}"
    ) from cause


def library(gpu: bool) -> ModuleType:
    """CuPy or NumPy."""
    return cupy() if gpu else np


def on_gpu(array: Any) -> bool:
    """Whether this is a CuPy array. There can be none before CuPy has been imported."""
    array = getattr(array, "_stands_for", array)  # an argument of a step that is being recorded
    return isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ()))


def is_array(x: Any) -> bool:
    """Whether this is an array on either device."""
    return isinstance(x, np.ndarray) or on_gpu(x)


def placed(array: Any, gpu: bool) -> NDArray[Any]:
    """An array on the GPU or on the host. Nothing is copied if it is there already."""
    if on_gpu(array):
        return array if gpu else array.get()  # type: ignore[no-any-return]
    array = np.asarray(array)
    if not gpu:
        return array  # type: ignore[no-any-return]
    if array.ndim == 0:  # one number travels as a kernel's argument, which needs no transfer
        return cupy().full((), array[()], array.dtype)  # type: ignore[no-any-return]
    return cupy().asarray(array)  # type: ignore[no-any-return]


def lives_on_gpu(x: Any) -> bool:
    """Whether a Variable's data is on the GPU, or is to go there once it has some."""
    return x._for_gpu if x._data is None else on_gpu(x._data)


def move(x: Any, gpu: bool) -> None:
    """Move a Variable, its gradient, and what optimizers keep for it."""
    if x._data is None:
        library(gpu)
        x._for_gpu = gpu
    elif on_gpu(x._data) != gpu:
        x.data = placed(x._data, gpu)
        for follower in list(followers.values()):
            follower._follow(x)
    if x.grad is not None and on_gpu(x.grad._data) != gpu:
        move(x.grad, gpu)


def moved(state: Any, gpu: bool) -> Any:
    """An array or a Variable, or a plain container of those, on one device. The rest stays."""
    if is_array(state):
        return placed(state, gpu)
    if hasattr(state, "_for_gpu"):
        move(state, gpu)
    elif isinstance(state, dict):
        state.update({key: moved(value, gpu) for key, value in state.items()})
    elif type(state) in (list, tuple):
        return type(state)(moved(item, gpu) for item in state)
    return state
