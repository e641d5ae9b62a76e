"""Memory addresses and raw bytes of arrays, on the host or on the GPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dezero.backend import Array, devices, on_gpu
from dezero.backend.shapes import Shape


def address(array: Any) -> int:
    """The address of the first element."""
    return int(array.data.ptr if on_gpu(array) else array.ctypes.data)


def bounds(array: Array) -> tuple[int, int]:
    """The address of the lowest byte, and the address after the highest."""
    extents = [(size - 1) * stride for size, stride in zip(array.shape, array.strides)]
    low = address(array) + sum(extent for extent in extents if extent < 0)
    return low, low + sum(map(abs, extents)) + array.itemsize


class _Span:
    def __init__(self, low: int, high: int, owners: Sequence[Array]) -> None:
        self.owners = owners  # keeps the memory alive
        self.__array_interface__ = {"data": (low, False), "shape": (high - low,), "typestr": "|u1"}


def span(low: int, high: int, owners: Sequence[Any]) -> Any:
    """The bytes between two addresses, in the memory of some arrays that overlap."""
    if on_gpu(owners[0]):
        start = owners[0].data + (low - address(owners[0]))
        return devices.cupy().ndarray((high - low,), np.uint8, start)
    return np.asarray(_Span(low, high, owners))


def view(memory: Any, offset: int, shape: Shape, strides: Shape, dtype: Any) -> Any:
    """A strided view of a uint8 array. The offset and strides are in bytes."""
    if type(memory) is np.ndarray:
        return np.ndarray(shape, dtype, memory, offset, strides)
    return type(memory)(shape, dtype, memory.data + offset, strides)


def aligned(nbytes: int, gpu: bool) -> Any:
    """Allocate at least `nbytes`, aligned to a cache line."""
    block = devices.array_module(gpu).empty(nbytes + 64, np.uint8)
    return block[-address(block) % 64 :]
