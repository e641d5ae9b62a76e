"""Pooling: the largest value, or the mean, of each window."""

import functools
import math
from typing import Any

import numpy as np

from dezero.backend import Array, as_float, gate, xp
from dezero.backend.shapes import Pair
from dezero.core import Grads, NonDifferentiable, Operand, Variable
from dezero.functions.windows import Windowed, Windows


class Pooling(Windowed, traceable=True):
    """The operation behind `F.pooling`."""

    def forward(self, x: Array) -> Any:
        kind = x.dtype.kind
        lowest = -math.inf if kind == "f" else False if kind == "b" else np.iinfo(x.dtype).min
        taps = self.windows.taps(x, lowest)
        return functools.reduce(xp.maximum, taps) if len(taps) > 1 else taps[0].copy()

    def backward(self, gy: Variable) -> Variable:
        x, y = self.inputs[0], self.outputs[0]()
        return Unpool(self.windows, x.shape)(gy, PoolArgmax(self.windows)(x, y))


class PoolArgmax(Windowed, NonDifferentiable, traceable=True):
    """For each window of x, the first position in the kernel that holds its maximum, y."""

    def forward(self, x: Array, y: Array) -> Any:
        taps = self.windows.taps(as_float(x), math.nan)  # NaN equals nothing, so padding loses
        missed = taps[0] != y
        position = missed.astype(np.min_scalar_type(len(taps)))
        for tap in taps[1:-1]:
            missed &= tap != y
            position += missed
        return position


class Unpool(Windowed, traceable=True):
    """Images that have x at each window's winner, and zeros elsewhere."""

    def forward(self, x: Array, winners: Array) -> Array:
        x = _laid_out_like(winners, x)
        positions = range(math.prod(self.windows.kernel))
        return self.windows.overlay((gate(x, winners == i) for i in positions), self.shape)

    def backward(self, gy: Variable) -> Grads:
        return Pick(self.windows)(gy, self.inputs[1]), None


def _laid_out_like(model: Array, x: Array) -> Array:
    """x in the memory order of `model`. Mixed orders would slow each of the passes that follow."""
    copy = xp.empty_like(model, x.dtype)
    copy[...] = x
    return copy


class Pick(Windowed, traceable=True):
    """What images x have at each window's winner: the adjoint of Unpool, as that is of this."""

    def forward(self, x: Array, winners: Array) -> Any:
        picked = (gate(tap, winners == i) for i, tap in enumerate(self.windows.taps(x)))
        return functools.reduce(xp.add, picked)

    def backward(self, gy: Variable) -> Grads:
        x, winners = self.inputs
        return Unpool(self.windows, x.shape)(gy, winners), None


def pooling(x: Operand, kernel_size: Pair, stride: Pair = 1, pad: Pair = 0) -> Variable:
    """The maximum of each window of images (N, C, H, W). As in the book, the stride defaults to 1.

    The padding never wins. Among equal values, the first gets the gradient.
    """
    return Pooling(max_windows(kernel_size, stride, pad))(x)


def max_windows(kernel_size: Pair, stride: Pair, pad: Pair) -> Windows:
    windows = Windows.of("pooling", kernel_size, stride, pad)
    if any(p >= k for p, k in zip(windows.pad, windows.kernel)):
        raise ValueError(
            f"pooling: with pad={pad} and kernel_size={kernel_size}, some windows would hold only "
            "padding, and have no maximum. Give a pad smaller than the kernel."
        )
    return windows


class AveragePooling(Windowed, traceable=True):
    """The operation behind `F.average_pooling`."""

    def forward(self, x: Array) -> Any:
        taps = self.windows.taps(as_float(x))
        return functools.reduce(xp.add, taps) / len(taps)

    def backward(self, gy: Variable) -> Variable:
        return Spread(self.windows, self.inputs[0].shape)(gy)


class Spread(Windowed, traceable=True):
    """Each element of x shared out evenly over its window: the adjoint of AveragePooling."""

    def forward(self, x: Array) -> Array:
        size = math.prod(self.windows.kernel)
        return self.windows.overlay([x / size] * size, self.shape)

    def backward(self, gy: Variable) -> Variable:
        return AveragePooling(self.windows)(gy)


def average_pooling(x: Operand, kernel_size: Pair, stride: Pair = 1, pad: Pair = 0) -> Variable:
    """The mean of each window of images (N, C, H, W). The padding counts, as zeros."""
    return AveragePooling(Windows.of("average_pooling", kernel_size, stride, pad))(x)
