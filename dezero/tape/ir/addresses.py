"""Arrays as stretches of bytes, on either device."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dezero.backend import Array, devices, on_gpu
from dezero.backend.shapes import Shape


def address(array: Any) -> int:
    """Where the first element is."""
    return int(array.data.ptr if on_gpu(array) else array.ctypes.data)


def bounds(array: Array) -> tuple[int, int]:
    """The address of the lowest byte, and that after the highest."""
    reaches = [(size - 1) * stride for size, stride in zip(array.shape, array.strides)]
    low = address(array) + sum(reach for reach in reaches if reach < 0)
    return low, low + sum(map(abs, reaches)) + array.itemsize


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
    """An array on some bytes."""
    if type(memory) is np.ndarray:
        return np.ndarray(shape, dtype, memory, offset, strides)
    return type(memory)(shape, dtype, memory.data + offset, strides)


def aligned(nbytes: int, gpu: bool) -> Any:
    """New bytes that begin at a cache line."""
    block = devices.array_module(gpu).empty(nbytes + 64, np.uint8)
    return block[-address(block) % 64 :]
