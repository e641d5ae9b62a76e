"""Sliding windows over images, with `im2col`, which copies them out, and its adjoint `col2im`.

Images have shape (N, C, H, W), but the arrays made here have a channels-last memory layout. A row
of a window is then contiguous, and a convolution is one matrix product.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from dezero.backend import Array, Pair, Shape, shapes, strided, xp
from dezero.backend.accumulation import accumulator_dtype, cast
from dezero.core import Function, Operand, Variable
from dezero.functions.elementwise import promote_integers

_LARGE = 1 << 19  # elements; in smaller images, one pass over all is faster than four over margins
Margins = Sequence[tuple[int, int]]  # (above, below) and (left, right)


def _with_margins(like: Array, shape: Shape, dtype: Any, margins: Margins) -> tuple[Array, Array]:
    """New images of `shape` plus margins, and a view of them without the margins."""
    (N, C, H, W), ((top, bottom), (left, right)) = shape, margins
    size = top + H + bottom, left + W + right
    whole = xp.empty_like(like, dtype, shape=(N, *size, C), order="C").transpose(0, 3, 1, 2)
    return whole, whole[:, :, top : top + H, left : left + W]


def padded(x: Array, margins: Margins, fill: Any) -> Array:
    """Images with margins of `fill`."""
    if not any(map(any, margins)):
        return x
    whole, interior = _with_margins(x, x.shape, x.dtype, margins)
    ((top, bottom), (left, right)), (H, W) = margins, x.shape[2:]
    if top and bottom and left and right and whole.size > _LARGE:
        whole[:, :, :top] = whole[:, :, top + H :] = fill
        whole[:, :, :, :left] = whole[:, :, :, left + W :] = fill
    else:
        whole[...] = fill
    interior[...] = x
    return whole


@dataclass(frozen=True)
class Windows:
    """The geometry of the sliding windows. Each field is a (height, width) pair."""

    kernel: tuple[int, int]
    stride: tuple[int, int]
    pad: tuple[int, int]
    dilation: tuple[int, int] = (1, 1)  # the distance between neighboring pixels of a window

    @classmethod
    def of(
        cls, operation: str, kernel_size: Pair, stride: Pair, pad: Pair, dilation: Pair = 1
    ) -> "Windows":
        """Windows from a user's arguments, after checking them."""
        return cls(
            shapes.checked_pair(operation, "kernel_size", kernel_size, least=1),
            shapes.checked_pair(operation, "stride", stride, least=1),
            shapes.checked_pair(operation, "pad", pad, least=0),
            shapes.checked_pair(operation, "dilation", dilation, least=1),
        )

    @property
    def span(self) -> tuple[int, int]:
        """The height and width that a window covers."""
        (KH, KW), (down, across) = self.kernel, self.dilation
        return (KH - 1) * down + 1, (KW - 1) * across + 1

    def count(self, shape: Shape) -> tuple[int, int]:
        """(OH, OW): how many windows fit vertically and horizontally in images of this shape."""
        if len(shape) != 4:
            raise ValueError("images must have the four axes (N, C, H, W)")
        OH, OW = map(shapes.get_conv_outsize, shape[2:], self.span, self.stride, self.pad)
        if OH < 1 or OW < 1:
            kernel = f"{self.span} {'kernel' if self.span == self.kernel else 'dilated kernel'}"
            raise ValueError(f"a {kernel} does not fit, with a padding of {self.pad}")
        return OH, OW

    def view(self, x: Array, fill: Any = 0) -> Array:
        """Every window of x, which is padded with `fill`: (N, C, KH, KW, OH, OW)."""
        count = self.count(x.shape)
        return self._strided_view(padded(x, [(p, p) for p in self.pad], fill), count)

    def slices(self, x: Array, fill: Any = 0) -> list[Array]:
        """For each position in the kernel, the values of all the windows there: (N, C, OH, OW)."""
        return self.by_position(self.view(x, fill))

    def overlap_add(self, slices: Iterable[Array], shape: Shape) -> Array:
        """The adjoint of `slices`: images of `shape`, in which overlapping windows are summed."""
        targets: list[Array] = []
        sizes = zip(self.kernel, self.span, self.stride, self.pad, shape[2:])
        tiled = all(k == span == s and (size + 2 * p) % k == 0 for k, span, s, p, size in sizes)
        overlaps = math.prod(math.ceil(span / s) for span, s in zip(self.span, self.stride))
        for i, values in enumerate(slices):  # a generator then keeps only one in memory
            if not targets:
                dtype = accumulator_dtype(values.dtype, overlaps)
                whole, interior = _with_margins(values, shape, dtype, [(p, p) for p in self.pad])
                if not tiled:
                    whole[...] = 0
                targets = self.by_position(self._strided_view(whole, self.count(shape)))
            if overlaps == 1:
                targets[i][...] = values
            else:
                targets[i] += values
        return cast(interior, values.dtype)

    def by_position(self, windows: Array) -> list[Array]:
        return [windows[:, :, i, j] for i in range(self.kernel[0]) for j in range(self.kernel[1])]

    def _strided_view(self, x: Array, count: tuple[int, int]) -> Array:
        down, across = x.strides[2:]
        taps = down * self.dilation[0], across * self.dilation[1]
        steps = down * self.stride[0], across * self.stride[1]
        return strided(x, (*x.shape[:2], *self.kernel, *count), (*x.strides[:2], *taps, *steps))


class Windowed(Function):
    """An operation on the windows of images."""

    _remedy = "Give images of shape (N, C, H, W), as large as a window once they are padded."

    def __init__(self, windows: Windows, shape: Shape = ()) -> None:
        self.windows = windows
        self.shape = shape  # of the result, for an operation that goes from windows to images


class Im2col(Windowed, traceable=True, kind="linear"):
    """Images (N, C, H, W) give their windows (N, C, KH, KW, OH, OW)."""

    def forward(self, x: Array) -> Array:
        return self.windows.view(x).copy()

    def backward(self, gy: Variable) -> Variable:
        return Col2im(self.windows, self.inputs[0].shape)(gy)


class Col2im(Windowed, traceable=True, kind="linear"):
    """Windows (N, C, KH, KW, OH, OW) are summed into images (N, C, H, W)."""

    def forward(self, x: Array) -> Array:
        return self.windows.overlap_add(self.windows.by_position(x), self.shape)

    def backward(self, gy: Variable) -> Variable:
        return Im2col(self.windows)(gy)


def im2col(
    x: Operand, kernel_size: Pair, stride: Pair = 1, pad: Pair = 0, to_matrix: bool = True
) -> Variable:
    """The windows of images (N, C, H, W), one in each row: (N * OH * OW, C * KH * KW).

    With `to_matrix=False`, the shape is (N, C, KH, KW, OH, OW).
    """
    y = Im2col(Windows.of("im2col", kernel_size, stride, pad))(x)
    N, C, KH, KW, OH, OW = y.shape
    return y.transpose(0, 4, 5, 1, 2, 3).reshape(N * OH * OW, C * KH * KW) if to_matrix else y


def col2im(
    x: Operand,
    input_shape: Sequence[int],
    kernel_size: Pair,
    stride: Pair = 1,
    pad: Pair = 0,
    to_matrix: bool = True,
) -> Variable:
    """Images of `input_shape` from their windows, added where they overlap: `im2col`'s adjoint."""
    x, shape = promote_integers(x), shapes.as_shape(input_shape)
    windows = Windows.of("col2im", kernel_size, stride, pad)
    try:
        (OH, OW), (N, C), (KH, KW) = windows.count(shape), shape[:2], windows.kernel
    except ValueError as error:
        raise ValueError(f"col2im: input_shape is {shape}: {error}. {Windowed._remedy}") from None
    expected = (N * OH * OW, C * KH * KW) if to_matrix else (N, C, KH, KW, OH, OW)
    if x.shape != expected:
        raise ValueError(
            f"col2im: the windows of images of shape {shape} have shape {expected}, not {x.shape}. "
            "Give the same kernel_size, stride, pad and to_matrix as to im2col."
        )
    if to_matrix:
        x = x.reshape(N, OH, OW, C, KH, KW).transpose(0, 3, 4, 5, 1, 2)
    return Col2im(windows, shape)(x)
