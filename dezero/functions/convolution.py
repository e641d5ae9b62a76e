"""Convolution and its two adjoints. In shapes, K stands for "kernel" and O for "output".

The sum of conv2d(x, W) * gy is linear in each of x, W and gy. Its gradients with respect to the
three are Deconv2d, Conv2dGradW and Conv2d, so the backward of each uses the other two.
"""

import itertools
from typing import Any

import numpy as np

from dezero.backend import Array, Pair, Shape, in_blocks, shapes, xp
from dezero.backend.accumulation import cast
from dezero.core import Grads, Operand, Variable, lift
from dezero.functions import grouped
from dezero.functions.elementwise import promote_integers
from dezero.functions.patches import BLOCK, correlate, kernel_gradient, to_images, to_rows
from dezero.functions.windows import Windowed, Windows, padded


class Convolution(Windowed):
    """A member of the family. With G `groups`, the second axis of W is G times shorter."""

    _groups = 1  # for older pickles; private, because a user's subclass may have the name

    def __init__(self, windows: Windows, shape: Shape = (), groups: int = 1) -> None:
        super().__init__(windows, shape)
        self._groups = groups

    def _adjoint(self, kind: type["Convolution"], shape: Shape = ()) -> "Convolution":
        return kind(self.windows, shape, self._groups)


def _plus(y: Array, b: Array | None) -> Any:
    return y if b is None else y + b[:, None, None]


class Conv2d(Convolution, traceable=True):
    """x (N, C, H, W) and W (OC, C, KH, KW) give y (N, OC, OH, OW)."""

    def forward(self, x: Array, W: Array, b: Array | None = None) -> Any:
        if self._groups > 1:
            y = grouped.correlate(self.windows.slices(x), W, self._groups)
            return _plus(cast(y, xp.result_type(x, W)), b)
        kernels = W.transpose(0, 2, 3, 1).copy()  # with OC first, this copy stays in the cache
        return correlate(self.windows.view(x), kernels.transpose(1, 2, 3, 0), b)

    def backward(self, gy: Variable) -> Grads:
        x, W = self.inputs[:2]
        gb = [gy.sum((0, 2, 3)) if needed else None for needed in self.needs[2:]]
        gx = self._adjoint(Deconv2d, x.shape)(gy, W) if self.needs[0] else None
        gW = self._adjoint(Conv2dGradW)(x, gy) if self.needs[1] else None
        return gx, gW, *gb


class Deconv2d(Convolution, traceable=True):
    """x (N, C, H, W) and W (C, OC, KH, KW) give y (N, OC, OH, OW)."""

    def forward(self, x: Array, W: Array, b: Array | None = None) -> Any:
        w = self.windows
        if self._groups > 1:
            slices = (grouped.mix(x, matrix) for matrix in grouped.matrices(W, self._groups))
            return _plus(w.overlap_add(slices, self.shape), b)
        kernels = W.transpose(0, 2, 3, 1).copy().transpose(1, 2, 0, 3)
        # Each way copies one of the two images KH * KW times, so choose that with fewer channels.
        has_gaps = w.span != w.kernel or any(k < s for k, s in zip(w.kernel, w.stride))
        scatters = has_gaps or 4 * W.shape[1] <= len(W)
        return _plus(self._scatter(x, kernels) if scatters else self._gather(x, kernels), b)

    def _scatter(self, x: Array, kernels: Array) -> Array:
        """The definition: each pixel of x adds its multiple of the kernels to a window of y."""
        parts = []
        for (part,) in in_blocks([x], BLOCK):
            rows, (N, _, H, W) = to_rows(part), part.shape
            slices = (to_images(rows @ kernel, N, H, W) for row in kernels for kernel in row)
            parts.append(self.windows.overlap_add(slices, (N, *self.shape[1:])))
        return parts[0] if len(parts) == 1 else xp.concatenate(parts)

    def _gather(self, x: Array, kernels: Array) -> Array:
        """y as a convolution of x with flipped kernels.

        With a stride s, the rows r, r + s, ... of y use the same kernel rows. So each such phase of
        the rows and the columns is one convolution, with a smaller kernel.
        """
        w, (N, _, *size), OC = self.windows, self.shape, kernels.shape[3]
        margins = [
            (max(0, (k - 1) // s - p // s), max(0, (n - 1 + p) // s - (m - 1)))
            for k, s, p, n, m in zip(w.kernel, w.stride, w.pad, size, x.shape[2:])
        ]
        x = padded(x, margins, 0)
        phases = {}
        for phase in itertools.product(*map(range, map(min, w.stride, size))):
            taps = kernels[
                tuple(slice((r + p) % s, None, s) for r, p, s in zip(phase, w.pad, w.stride))
            ]
            region: list[Any] = [...]
            for r, s, p, n, (before, _), k in zip(
                phase, w.stride, w.pad, size, margins, taps.shape
            ):
                last = before + (r + p) // s  # the pixel of x that the first output gets from tap 0
                region.append(slice(last - k + 1, last + len(range(r, n, s))))
            windows = Windows(taps.shape[:2], (1, 1), (0, 0)).view(x[tuple(region)])
            phases[phase] = correlate(windows, taps[::-1, ::-1])
        if w.stride == (1, 1):
            return phases[0, 0]
        pixels = xp.empty_like(x, phases[0, 0].dtype, shape=(N, *size, OC), order="C")
        y = pixels.transpose(0, 3, 1, 2)
        for (i, j), values in phases.items():
            y[:, :, i :: w.stride[0], j :: w.stride[1]] = values
        return y

    def backward(self, gy: Variable) -> Grads:
        x, W = self.inputs[:2]
        gb = [gy.sum((0, 2, 3)) if needed else None for needed in self.needs[2:]]
        gx = self._adjoint(Conv2d)(gy, W) if self.needs[0] else None
        gW = self._adjoint(Conv2dGradW)(gy, x) if self.needs[1] else None
        return gx, gW, *gb


class Conv2dGradW(Convolution, traceable=True, kind="bilinear"):
    """The gradient of W: x (N, C, H, W) and gy (N, OC, OH, OW) give (OC, C, KH, KW)."""

    def forward(self, x: Array, gy: Array) -> Any:
        if self._groups > 1:
            gW = grouped.kernel_gradient(self.windows.slices(x), gy, self._groups)
            return gW.reshape(*gW.shape[:2], *self.windows.kernel)
        return kernel_gradient(self.windows.view(x), gy)

    def backward(self, g: Variable) -> Grads:
        x, gy = self.inputs
        gx = self._adjoint(Deconv2d, x.shape)(gy, g) if self.needs[0] else None
        return gx, self._adjoint(Conv2d)(x, g) if self.needs[1] else None


def check_groups(operation: str, groups: Any, **channels: int) -> None:
    """Raise an error unless `groups` divides each number of channels."""
    if isinstance(groups, bool) or not isinstance(groups, int | np.integer) or groups < 1:
        raise ValueError(f"{operation}: groups is {groups!r}. Give a positive whole number.")
    for name, count in channels.items():
        if count % groups:
            raise ValueError(
                f"{operation}: {name} is {count}, which cannot be divided into {groups} groups. "
                "Give a number of groups that divides it."
            )


def checked_operands(
    operation: str, x: Operand, W: Operand, b: Operand | None, groups: int = 1
) -> list[Variable]:
    """Check the shapes of x, W and the optional b, and return them as Variables."""
    check_groups(operation, groups)
    pixels, kernel, ndim = ("length", "K", 3) if operation == "conv1d" else ("H, W", "KH, KW", 4)
    x, W, *bias = operands = [lift(a) for a in ((x, W) if b is None else (x, W, b))]
    order = -1 if operation == "deconv2d" else 1  # of W's two axes of channels
    fits = x.ndim == W.ndim == ndim and len(W) % groups == 0
    if fits:
        OC, C = (len(W), W.shape[1] * groups)[::order]
        fits = x.shape[1] == C and all(b.shape == (OC,) for b in bias)
    if not fits:
        given = ", ".join(f"{name} is {a.shape}" for name, a in zip("xWb", operands))
        layout = ", ".join(("OC", "C")[::order]) + (f" / {groups}" if groups > 1 else "")
        raise ValueError(
            f"{operation}: the shapes do not fit: {given}. Give x of shape (N, C, {pixels}), with "
            f"the channels before the pixels, W of shape ({layout}, {kernel}) and b of shape (OC,)."
            + (f" The {groups} groups must divide both C and OC." if groups > 1 else "")
        )
    has_float = "f" in (x.dtype.kind, W.dtype.kind)
    return operands if has_float else [promote_integers(a) for a in operands]


def conv_windows(
    operation: str, kernel_size: Pair, stride: Pair, pad: Pair | str, dilation: Pair
) -> Windows:
    """The windows of a convolution. With pad="same", an even span gives one output too many."""
    if not isinstance(pad, str):
        return Windows.of(operation, kernel_size, stride, pad, dilation)
    w = Windows.of(operation, kernel_size, stride, 0, dilation)
    if pad != "same" or w.stride != (1, 1):
        raise ValueError(
            f"{operation}: pad is {pad!r} and stride is {stride}. Give pad='same' with a stride of "
            "1, or give the padding as a number, such as kernel_size // 2."
        )
    return Windows(w.kernel, w.stride, (w.span[0] // 2, w.span[1] // 2), w.dilation)


def conv1d_windows(operation: str, **sizes: Any) -> Windows:
    """`conv_windows` for sequences, which are images of height 1."""
    for name, size in sizes.items():
        n = size[0] if isinstance(size, tuple | list) and len(size) == 1 else size
        least = 0 if name == "pad" else 1
        if name == "pad" and isinstance(size, str):
            continue
        if not (isinstance(n, int | np.integer) and n >= least):
            raise ValueError(
                f"{operation}: {name} is {size!r}. Give one whole number, from {least} upwards."
            )
        sizes[name] = least, n
    return conv_windows(operation, **sizes)


def _convolve(w: Windows, pad: Pair | str, groups: int, operands: list[Variable]) -> Variable:
    y = Conv2d(w, groups=int(groups))(*operands)
    # For "same", an even span needs one more zero after the image than before it, as in PyTorch.
    top, left = (isinstance(pad, str) and span % 2 == 0 for span in w.span)
    return y[:, :, int(top) :, int(left) :] if top or left else y


def conv2d(
    x: Operand,
    W: Operand,
    b: Operand | None = None,
    stride: Pair = 1,
    pad: Pair | str = 0,
    dilation: Pair = 1,
    groups: int = 1,
) -> Variable:
    """Cross-correlate images x (N, C, H, W) with kernels W (OC, C / groups, KH, KW). Add b (OC,).

    The result has shape (N, OC, OH, OW), where OH = (H + 2 * pad - span) // stride + 1, and
    span = dilation * (KH - 1) + 1. With pad="same", OH is H. With `groups`, the channels are
    divided into that many parts, and each part of the result sees one part of x.
    """
    operands = checked_operands("conv2d", x, W, b, groups)
    w = conv_windows("conv2d", operands[1].shape[2:], stride, pad, dilation)
    return _convolve(w, pad, groups, operands)


def conv1d(
    x: Operand,
    W: Operand,
    b: Operand | None = None,
    stride: int = 1,
    pad: int | str = 0,
    dilation: int = 1,
    groups: int = 1,
) -> Variable:
    """`conv2d` for sequences x (N, C, length) and kernels W (OC, C / groups, K)."""
    x, W, *bias = checked_operands("conv1d", x, W, b, groups)
    w = conv1d_windows("conv1d", kernel_size=W.shape[2], stride=stride, pad=pad, dilation=dilation)
    if x.shape[2] + 2 * w.pad[1] < w.span[1]:
        raise ValueError(
            f"conv1d: x has shape {x.shape}, which is too short for a kernel that spans "
            f"{w.span[1]} elements. Give longer sequences (N, C, length), or more padding."
        )
    images, kernels = (a.reshape(*a.shape[:2], 1, a.shape[2]) for a in (x, W))
    y = _convolve(w, pad, groups, [images, kernels, *bias])
    return y.reshape(*y.shape[:2], y.shape[3])


def deconv2d(
    x: Operand,
    W: Operand,
    b: Operand | None = None,
    stride: Pair = 1,
    pad: Pair = 0,
    outsize: Pair | None = None,
    *,
    dilation: Pair = 1,
    groups: int = 1,
) -> Variable:
    """Transposed convolution, the adjoint of `conv2d`, with W of shape (C, OC / groups, KH, KW).

    The result has height stride * (H - 1) + span - 2 * pad. `outsize` can add up to stride - 1.
    """
    x, W, *bias = checked_operands("deconv2d", x, W, b, groups)
    w = Windows.of("deconv2d", W.shape[2:], stride, pad, dilation)
    min_size = tuple(map(shapes.get_deconv_outsize, x.shape[2:], w.span, w.stride, w.pad))
    size = min_size if outsize is None else shapes.checked_pair("deconv2d", "outsize", outsize, 1)
    if min(size) < 1 or any(not 0 <= n - m < s for n, m, s in zip(size, min_size, w.stride)):
        raise ValueError(
            f"deconv2d cannot make images of size {size} from x of shape {x.shape} and W of shape "
            f"{W.shape}. Give a pad that leaves a positive size, and an outsize that exceeds "
            f"{min_size} by less than the stride {w.stride}."
        )
    return Deconv2d(w, (len(x), W.shape[1] * groups, *size), int(groups))(x, W, *bias)
