"""Convolution and its two adjoints. In shapes, K stands for "kernel" and O for "output".

The sum of conv2d(x, W) * gy is linear in each of x, W and gy. Its gradients with respect to the
three are Deconv2d, Conv2dGradW and Conv2d, so the backward of each uses the other two.
"""

import itertools
from typing import Any

from dezero.backend import Array, Pair, in_blocks, shapes, xp
from dezero.core import Grads, Operand, Variable, lift
from dezero.functions.elementwise import promote_integers
from dezero.functions.patches import BLOCK, correlate, kernel_gradient, to_images, to_rows
from dezero.functions.windows import Windowed, Windows, padded


class Conv2d(Windowed, traceable=True):
    """x (N, C, H, W) and W (OC, C, KH, KW) give y (N, OC, OH, OW)."""

    def forward(self, x: Array, W: Array, b: Array | None = None) -> Array:
        kernels = W.transpose(0, 2, 3, 1).copy()  # with OC first, this copy stays in the cache
        return correlate(self.windows.view(x), kernels.transpose(1, 2, 3, 0), b)

    def backward(self, gy: Variable) -> Grads:
        x, W = self.inputs[:2]
        gb = [gy.sum((0, 2, 3)) if needed else None for needed in self.needs[2:]]
        gx = Deconv2d(self.windows, x.shape)(gy, W) if self.needs[0] else None
        gW = Conv2dGradW(self.windows)(x, gy) if self.needs[1] else None
        return gx, gW, *gb


class Deconv2d(Windowed, traceable=True):
    """x (N, C, H, W) and W (C, OC, KH, KW) give y (N, OC, OH, OW)."""

    def forward(self, x: Array, W: Array, b: Array | None = None) -> Any:
        kernels = W.transpose(0, 2, 3, 1).copy().transpose(1, 2, 0, 3)
        # Each way copies one of the two images KH * KW times, so choose that with fewer channels.
        has_gaps = any(k < s for k, s in zip(self.windows.kernel, self.windows.stride))
        scatters = has_gaps or 4 * W.shape[1] <= len(W)
        y = self._scatter(x, kernels) if scatters else self._gather(x, kernels)
        return y if b is None else y + b[:, None, None]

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
        gx = Conv2d(self.windows)(gy, W) if self.needs[0] else None
        gW = Conv2dGradW(self.windows)(gy, x) if self.needs[1] else None
        return gx, gW, *gb


class Conv2dGradW(Windowed, traceable=True, kind="bilinear"):
    """The gradient of W: x (N, C, H, W) and gy (N, OC, OH, OW) give (OC, C, KH, KW)."""

    def forward(self, x: Array, gy: Array) -> Any:
        return kernel_gradient(self.windows.view(x), gy)

    def backward(self, g: Variable) -> Grads:
        x, gy = self.inputs
        gx = Deconv2d(self.windows, x.shape)(gy, g) if self.needs[0] else None
        return gx, Conv2d(self.windows)(x, g) if self.needs[1] else None


def checked_operands(operation: str, x: Operand, W: Operand, b: Operand | None) -> list[Variable]:
    """Check the shapes of x, W and the optional b, and return them as Variables."""
    layout, C, OC = ("OC, C", 1, 0) if operation == "conv2d" else ("C, OC", 0, 1)
    x, W, *bias = operands = [lift(a) for a in ((x, W) if b is None else (x, W, b))]
    fits = x.ndim == W.ndim == 4 and x.shape[1] == W.shape[C]
    if not (fits and all(b.shape == (W.shape[OC],) for b in bias)):
        given = ", ".join(f"{name} is {a.shape}" for name, a in zip("xWb", operands))
        raise ValueError(
            f"{operation}: the shapes do not fit: {given}. Give x of shape (N, C, H, W), with the "
            f"channels before the pixels, W of shape ({layout}, KH, KW) and b of shape (OC,)."
        )
    has_float = "f" in (x.dtype.kind, W.dtype.kind)
    return operands if has_float else [promote_integers(a) for a in operands]


def conv2d(
    x: Operand, W: Operand, b: Operand | None = None, stride: Pair = 1, pad: Pair = 0
) -> Variable:
    """Cross-correlate images x (N, C, H, W) with kernels W (OC, C, KH, KW), and add b (OC,).

    The result has shape (N, OC, OH, OW), where OH = (H + 2 * pad - KH) // stride + 1.
    """
    operands = checked_operands("conv2d", x, W, b)
    return Conv2d(Windows.of("conv2d", operands[1].shape[2:], stride, pad))(*operands)


def deconv2d(
    x: Operand,
    W: Operand,
    b: Operand | None = None,
    stride: Pair = 1,
    pad: Pair = 0,
    outsize: Pair | None = None,
) -> Variable:
    """Transposed convolution, the adjoint of `conv2d`, with W of shape (C, OC, KH, KW).

    The result has height stride * (H - 1) + KH - 2 * pad. `outsize` can add up to stride - 1.
    """
    x, W, *bias = checked_operands("deconv2d", x, W, b)
    w = Windows.of("deconv2d", W.shape[2:], stride, pad)
    min_size = tuple(map(shapes.get_deconv_outsize, x.shape[2:], w.kernel, w.stride, w.pad))
    size = min_size if outsize is None else shapes.checked_pair("deconv2d", "outsize", outsize, 1)
    if min(size) < 1 or any(not 0 <= n - m < s for n, m, s in zip(size, min_size, w.stride)):
        raise ValueError(
            f"deconv2d cannot make images of size {size} from x of shape {x.shape} and W of shape "
            f"{W.shape}. Give a pad that leaves a positive size, and an outsize that exceeds "
            f"{min_size} by less than the stride {w.stride}."
        )
    return Deconv2d(w, (len(x), W.shape[1], *size))(x, W, *bias)
