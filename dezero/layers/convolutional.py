"""Convolution layers, for images of shape (N, C, H, W) and sequences of shape (N, C, length)."""

import math
from typing import Any

import numpy as np

from dezero.backend.shapes import Pair
from dezero.core import Operand, Parameter, Variable, extend, lift
from dezero.functions import conv1d, conv2d, deconv2d
from dezero.functions.convolution import check_groups, conv1d_windows, conv_windows
from dezero.functions.windows import Windows
from dezero.layers.base import Layer, follow_first_input
from dezero.layers.init import check_nobias, check_sizes, initialize, random_weights


class _ConvBase(Layer):
    """The base of the convolution layers, which differ in the operation and in the axes of W."""

    _in_axis = 1  # the axis of W that holds the input channels
    _axes: tuple[str, ...] = ("H", "W")  # of the input, after N and C
    # Private, because a user's subclass may have these names. The defaults serve older pickles.
    _dilation: Any = 1
    _groups = 1

    def __init__(
        self,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        pad: Pair | str = 0,
        nobias: bool = False,
        dtype: Any = np.float32,
        in_channels: int | None = None,
        *,
        dilation: Pair = 1,
        groups: int = 1,
    ) -> None:
        check_sizes(self, out_channels=out_channels)
        check_nobias(self, nobias)
        check_groups(type(self).__name__, groups, out_channels=out_channels)
        self._in_channels, self.out_channels, self.dtype = in_channels, out_channels, dtype
        self.kernel_size: Any = kernel_size
        self.stride: Any = stride
        self.pad: Any = pad
        self._dilation, self._groups = dilation, groups
        self._windows()  # only to check the arguments
        self.W = Parameter(None, name="W")
        self.b = None if nobias else Parameter(np.zeros(out_channels, dtype), name="b")
        if in_channels is not None:
            self._allocate_weight(in_channels)

    @property
    def in_channels(self) -> int | None:
        """The number of input channels, or None if it is not known yet. Loading weights sets it."""
        if not extend.has_data(self.W):
            return self._in_channels
        return (len(self.W), self.W.shape[1] * self._groups)[self._in_axis]

    @in_channels.setter
    def in_channels(self, channels: int | None) -> None:
        self._in_channels = channels

    def _windows(self) -> Windows:
        name = type(self).__name__
        return conv_windows(name, self.kernel_size, self.stride, self.pad, self._dilation)

    def _weight_shape(self, in_channels: int | None) -> tuple[Any, ...]:
        channels: list[Any] = [self.out_channels]
        channels.insert(self._in_axis, in_channels)
        per_group = None if channels[1] is None else channels[1] // self._groups
        return channels[0], per_group, *self._windows().kernel[-len(self._axes) :]

    def _allocate_weight(self, in_channels: int) -> None:
        check_sizes(self, in_channels=in_channels)
        check_groups(type(self).__name__, self._groups, in_channels=in_channels)
        fan_in = in_channels // self._groups * math.prod(self._windows().kernel)
        initialize(self.W, random_weights(self._weight_shape(in_channels), fan_in, self.dtype))

    def _checked_input(self, x: Operand) -> Variable:
        """Check x and return it as a Variable. Initialize W for it, if W has no values yet."""
        x = lift(x)
        if x.ndim != 2 + len(self._axes):
            kind = "images" if len(self._axes) == 2 else "sequences"
            raise ValueError(
                f"{type(self).__name__} takes {kind} of shape (N, C, {', '.join(self._axes)}), not "
                f"{x.shape}. Reshape them, keeping a batch axis and a channel axis even for one."
            )
        if not extend.has_data(self.W):
            follow_first_input(self, self.W, x)
            self._allocate_weight(x.shape[1])
        return x

    def _expected_shapes(self) -> dict[str, tuple[int | None, ...]]:
        return {"W": self._weight_shape(self.in_channels)}

    def _architecture(self) -> dict[str, int | float | str]:
        w = self._windows()
        pad = self.pad if isinstance(self.pad, str) else w.pad
        settings: dict[str, Any] = {"stride": w.stride, "pad": pad}
        if w.dilation != (1, 1):  # a file that lacks one of these two means its default
            settings["dilation"] = w.dilation
        if self._groups != 1:
            settings["groups"] = self._groups
        return {name: str(value) for name, value in settings.items()}


class Conv1d(_ConvBase):
    """`F.conv1d` with its own W and b. Without `in_channels`, the first call initializes W."""

    _axes = ("length",)

    def _windows(self) -> Windows:
        sizes = {"kernel_size": self.kernel_size, "stride": self.stride, "pad": self.pad}
        return conv1d_windows(type(self).__name__, **sizes, dilation=self._dilation)

    def forward(self, x: Operand) -> Variable:
        x = self._checked_input(x)
        return conv1d(x, self.W, self.b, self.stride, self.pad, self._dilation, self._groups)


class Conv2d(_ConvBase):
    """`F.conv2d` with its own W and b. Without `in_channels`, the first call initializes W."""

    def forward(self, x: Operand) -> Variable:
        x = self._checked_input(x)
        return conv2d(x, self.W, self.b, self.stride, self.pad, self._dilation, self._groups)


class Deconv2d(_ConvBase):
    """`F.deconv2d` with its own W and b. Without `in_channels`, the first call initializes W."""

    _in_axis = 0

    def _windows(self) -> Windows:
        name = type(self).__name__
        return Windows.of(name, self.kernel_size, self.stride, self.pad, self._dilation)

    def forward(self, x: Operand) -> Variable:
        x, options = self._checked_input(x), {"dilation": self._dilation, "groups": self._groups}
        return deconv2d(x, self.W, self.b, self.stride, self.pad, **options)
