"""Copying along axes and summing along axes. Each is the backward of the other."""

import numpy as np

from .function import Function
from .shapes import reshape


class BroadcastTo(Function):
    def __init__(self, shape):
        self.shape = shape

    def forward(self, x):
        return np.broadcast_to(x, self.shape)

    def backward(self, gy):
        return sum_to(gy, self.inputs[0].shape)


class Sum(Function):
    def __init__(self, axis, keepdims):
        self.axis, self.keepdims = axis, keepdims

    def forward(self, x):
        y = x.sum(axis=self.axis, keepdims=True)
        self.kept_shape = y.shape
        return y if self.keepdims else y.squeeze(self.axis)

    def backward(self, gy):
        return broadcast_to(reshape(gy, self.kept_shape), self.inputs[0].shape)


def broadcast_to(x, shape):
    return BroadcastTo(shape)(x)


def sum(x, axis=None, keepdims=False):
    return Sum(axis, keepdims)(x)


def sum_to(x, shape):
    """Sum over the axes along which an array of `shape` is copied to get the shape of x."""
    if x.shape == shape:
        return x
    padded = (1,) * (x.ndim - len(shape)) + shape
    axes = tuple(axis for axis, length in enumerate(padded) if length == 1)
    return reshape(sum(x, axes), shape)
