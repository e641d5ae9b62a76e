"""Max pooling and average pooling."""

import functools
import math
from typing import Any

import numpy as np

from dezero.backend import Array, Pair, as_float, gate, xp
from dezero.backend.accumulation import cast, in_float32, widened
from dezero.backend.hot_spots import hot_spot
from dezero.core import Grads, NonDifferentiable, Operand, Variable
from dezero.core.real_only import real_only
from dezero.functions.windows import Windowed, Windows


class Pooling(Windowed, traceable=True):
    """The maximum of each window: (N, C, H, W) gives (N, C, OH, OW)."""

    @real_only
    @hot_spot(passes=2)
    def forward(self, x: Array) -> Any:
        kind = x.dtype.kind
        lowest = -math.inf if kind == "f" else False if kind == "b" else np.iinfo(x.dtype).min
        slices = self.windows.slices(x, lowest)
        return functools.reduce(xp.maximum, slices) if len(slices) > 1 else slices[0].copy()

    def backward(self, gy: Variable) -> Variable:
        x, y = self.inputs[0], self.outputs[0]()
        return Unpool(self.windows, x.shape)(gy, PoolArgmax(self.windows)(x, y))


class PoolArgmax(Windowed, NonDifferentiable, traceable=True):
    """For each window of x, the first position in the kernel that holds its maximum, y, or NaN."""

    @hot_spot(passes=2)
    def forward(self, x: Array, y: Array) -> Any:
        slices = self.windows.slices(as_float(x), math.nan)  # padding of NaN never equals y
        differs = (values != y for values in slices)
        # A NaN does not equal itself either. Only a NumPy array can be checked for one beforehand.
        if not isinstance(y, np.ndarray) or np.isnan(y).any():
            is_number = (  # the second form is faster on the tape, but would find the padding
                self.windows.slices(x == x, True)
                if any(self.windows.pad)
                else [values == values for values in slices]
            )
            differs = (a & b for a, b in zip(differs, is_number))
        not_found = next(differs)
        position = not_found.astype(np.min_scalar_type(len(slices)))
        for _ in slices[1:-1]:
            not_found &= next(differs)
            position += not_found
        return position


class Unpool(Windowed, traceable=True, kind="linear"):
    """Max unpooling: images with x at the argmax of each window, and zeros elsewhere."""

    @hot_spot(passes=8)
    def forward(self, x: Array, argmax: Array) -> Array:
        # Copy x to the memory order of argmax. Mixed orders would slow down every pass below.
        copy = xp.empty_like(argmax, x.dtype)
        copy[...] = x
        positions = range(math.prod(self.windows.kernel))
        return self.windows.overlap_add((gate(copy, argmax == i) for i in positions), self.shape)

    def backward(self, gy: Variable) -> Grads:
        return GatherAtArgmax(self.windows)(gy, self.inputs[1]), None


class GatherAtArgmax(Windowed, traceable=True, kind="linear"):
    """The value of images x at the argmax of each window. This and Unpool are adjoints."""

    def forward(self, x: Array, argmax: Array) -> Any:
        picked = (gate(values, argmax == i) for i, values in enumerate(self.windows.slices(x)))
        return functools.reduce(xp.add, picked)

    def backward(self, gy: Variable) -> Grads:
        x, argmax = self.inputs
        return Unpool(self.windows, x.shape)(gy, argmax), None


def pooling(x: Operand, kernel_size: Pair, stride: Pair = 1, pad: Pair = 0) -> Variable:
    """The maximum of each window of images (N, C, H, W). As in the book, the stride defaults to 1.

    The padding is never the maximum. Among equal values, or NaNs, the first gets the gradient.
    """
    return Pooling(max_pool_windows(kernel_size, stride, pad))(x)


def max_pool_windows(kernel_size: Pair, stride: Pair, pad: Pair) -> Windows:
    windows = Windows.of("pooling", kernel_size, stride, pad)
    if any(p >= k for p, k in zip(windows.pad, windows.kernel)):
        raise ValueError(
            f"pooling: with pad={pad} and kernel_size={kernel_size}, some windows would hold only "
            "padding, and have no maximum. Give a pad smaller than the kernel."
        )
    return windows


class AveragePooling(Windowed, traceable=True, kind="linear"):
    """The mean of each window: (N, C, H, W) gives (N, C, OH, OW)."""

    def forward(self, x: Array) -> Any:
        x, size = as_float(x), math.prod(self.windows.kernel)
        slices = self.windows.slices(widened(x, size))
        return cast(functools.reduce(xp.add, slices) / size, x.dtype)

    def backward(self, gy: Variable) -> Variable:
        return AveragePoolingGrad(self.windows, self.inputs[0].shape)(gy)


class AveragePoolingGrad(Windowed, traceable=True, kind="linear"):
    """Distribute each element of x evenly over its window: the adjoint of AveragePooling."""

    @in_float32
    def forward(self, x: Array) -> Array:
        size = math.prod(self.windows.kernel)
        return self.windows.overlap_add([x / size] * size, self.shape)

    def backward(self, gy: Variable) -> Variable:
        return AveragePooling(self.windows)(gy)


def average_pooling(x: Operand, kernel_size: Pair, stride: Pair = 1, pad: Pair = 0) -> Variable:
    """The mean of each window of images (N, C, H, W). The mean includes the zero padding."""
    return AveragePooling(Windows.of("average_pooling", kernel_size, stride, pad))(x)
