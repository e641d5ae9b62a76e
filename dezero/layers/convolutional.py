"""Convolution layers, for images of shape (N, C, H, W)."""

import math
from typing import Any

import numpy as np

from dezero.backend.shapes import Pair, pair
from dezero.core import Operand, Parameter, Variable, extend, lift
from dezero.functions import conv2d, deconv2d
from dezero.functions.windows import Windows
from dezero.layers.base import Layer, follow_first_input
from dezero.layers.init import check_nobias, check_sizes, initialize, random_weights


class _ConvBase(Layer):
    """The base of Conv2d and Deconv2d, which differ only in the operation and in W's axis order."""

    _in_axis: int  # the axis of W that holds the input channels

    def __init__(
        self,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        pad: Pair = 0,
        nobias: bool = False,
        dtype: Any = np.float32,
        in_channels: int | None = None,
    ) -> None:
        check_sizes(self, out_channels=out_channels)
        check_nobias(self, nobias)
        Windows.of(type(self).__name__, kernel_size, stride, pad)  # only to check the arguments
        self._in_channels, self.out_channels, self.dtype = in_channels, out_channels, dtype
        self.kernel_size, self.stride, self.pad = kernel_size, stride, pad
        self.W = Parameter(None, name="W")
        self.b = None if nobias else Parameter(np.zeros(out_channels, dtype), name="b")
        if in_channels is not None:
            self._allocate_weight(in_channels)

    @property
    def in_channels(self) -> int | None:
        """The number of input channels, or None if it is not known yet. Loading weights sets it."""
        return self._in_channels if not extend.has_data(self.W) else self.W.shape[self._in_axis]

    @in_channels.setter
    def in_channels(self, channels: int | None) -> None:
        self._in_channels = channels

    def _weight_shape(self, in_channels: int | None) -> tuple[Any, ...]:
        channels: list[int | None] = [self.out_channels]
        channels.insert(self._in_axis, in_channels)
        return (*channels, *pair(self.kernel_size))

    def _allocate_weight(self, in_channels: int) -> None:
        check_sizes(self, in_channels=in_channels)
        fan_in = in_channels * math.prod(pair(self.kernel_size))
        initialize(self.W, random_weights(self._weight_shape(in_channels), fan_in, self.dtype))

    def _checked_input(self, x: Operand) -> Variable:
        """Check x and return it as a Variable. Initialize W for it, if W has no values yet."""
        x = lift(x)
        if x.ndim != 4:
            raise ValueError(
                f"{type(self).__name__} takes images of shape (N, C, H, W), not {x.shape}. "
                "Reshape them, keeping a batch axis and a channel axis even for one."
            )
        if not extend.has_data(self.W):
            follow_first_input(self, self.W, x)
            self._allocate_weight(x.shape[1])
        return x

    def _expected_shapes(self) -> dict[str, tuple[int | None, ...]]:
        return {"W": self._weight_shape(self.in_channels)}

    def _architecture(self) -> dict[str, int | float | str]:
        return {"stride": str(pair(self.stride)), "pad": str(pair(self.pad))}


class Conv2d(_ConvBase):
    """`F.conv2d` with its own W and b. Without `in_channels`, the first call initializes W."""

    _in_axis = 1

    def forward(self, x: Operand) -> Variable:
        return conv2d(self._checked_input(x), self.W, self.b, self.stride, self.pad)


class Deconv2d(_ConvBase):
    """`F.deconv2d` with its own W and b. Without `in_channels`, the first call initializes W."""

    _in_axis = 0

    def forward(self, x: Operand) -> Variable:
        return deconv2d(self._checked_input(x), self.W, self.b, self.stride, self.pad)
