"""Memory addresses and raw bytes of arrays, on the host or on the GPU."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from dezero.backend import Array, Shape, devices, on_gpu


def address(array: Any) -> int:
    """The address of the first element."""
    return int(array.data.ptr if on_gpu(array) else array.ctypes.data)


def bounds(array: Array) -> tuple[int, int]:
    """The address of the lowest byte, and the address after the highest."""
    extents = [(size - 1) * stride for size, stride in zip(array.shape, array.strides)]
    low = address(array) + sum(extent for extent in extents if extent < 0)
    return low, low + sum(map(abs, extents)) + array.itemsize


def span(low: int, high: int, owners: Sequence[Any]) -> Any:
    """The bytes between two addresses, in the memory of some arrays that overlap."""
    if on_gpu(owners[0]):
        start = owners[0].data + (low - address(owners[0]))
        return devices.cupy().ndarray((high - low,), np.uint8, start)
    interface = {"data": (low, False), "shape": (high - low,), "typestr": "|u1"}
    # The namespace becomes the array's base, so `owners` keeps the memory alive.
    return np.asarray(SimpleNamespace(__array_interface__=interface, owners=owners))


def view(memory: Any, offset: int, shape: Shape, strides: Shape, dtype: Any) -> Array:
    """A strided view of a uint8 array. The offset and strides are in bytes."""
    if type(memory) is np.ndarray:
        return np.ndarray(shape, dtype, memory, offset, strides)
    return type(memory)(shape, dtype, memory.data + offset, strides)  # type: ignore[no-any-return]


def aligned(nbytes: int, gpu: bool) -> Any:
    """Allocate at least `nbytes`, aligned to a cache line."""
    block = devices.array_module(gpu).empty(nbytes + 64, np.uint8)
    return block[-address(block) % 64 :]
