"""Convolution and its two adjoints. In shapes, K stands for "kernel" and O for "output".

The sum of conv2d(x, W) * gy is linear in each of x, W and gy. Its gradients with respect to the
three are Deconv2d, Conv2dGradW and Conv2d, so the backward of each uses the other two.
"""

from typing import Any

from dezero.backend import Array, Pair, in_blocks, matmul, shapes, xp
from dezero.core import Grads, Operand, Variable, lift
from dezero.functions.elementwise import promote_integers
from dezero.functions.linear import add_bias
from dezero.functions.windows import Windowed, Windows


def _patches(x: Array, windows: Windows) -> Array:
    """One row for each window: (N * OH * OW, KH * KW * C)."""
    view = windows.view(x)
    N, C, KH, KW, OH, OW = view.shape
    if KW * C < OW:  # with few channels, the transposed layout copies longer contiguous runs
        return view.transpose(2, 3, 1, 0, 4, 5).reshape(KH * KW * C, N * OH * OW).T
    return view.transpose(0, 4, 5, 2, 3, 1).reshape(N * OH * OW, KH * KW * C)


def _to_rows(images: Array) -> Array:
    """One row for each pixel: (N * H * W, C)."""
    N, C, H, W = images.shape
    return images.transpose(0, 2, 3, 1).reshape(N * H * W, C)


def _to_images(rows: Array, N: int, H: int, W: int) -> Array:
    return rows.reshape(N, H, W, rows.shape[1]).transpose(0, 3, 1, 2)


class Conv2d(Windowed, traceable=True):
    """x (N, C, H, W) and W (OC, C, KH, KW) give y (N, OC, OH, OW)."""

    _num_saved = 1
    _MAX_SAVED_SIZE = 1 << 23  # recompute larger patches, which are KH * KW times as large as x

    def forward(self, x: Array, W: Array, b: Array | None = None) -> tuple[Array, Array]:
        patches, kernels = _patches(x, self.windows), W.transpose(0, 2, 3, 1).reshape(len(W), -1)
        y = _to_images(add_bias(patches @ kernels.T, b), len(x), *self.windows.count(x.shape))
        return y, patches if patches.size <= self._MAX_SAVED_SIZE else x

    def backward(self, gy: Variable) -> Grads:
        x, W = self.inputs[:2]
        patches = [saved for saved in self._saved if saved.ndim == 2]
        gb = [gy.sum((0, 2, 3)) if needed else None for needed in self.needs[2:]]
        gx = Deconv2d(self.windows, x.shape)(gy, W) if self.needs[0] else None
        gW = Conv2dGradW(self.windows)(x, gy, *patches) if self.needs[1] else None
        return gx, gW, *gb


class Deconv2d(Windowed, traceable=True):
    """x (N, C, H, W) and W (C, OC, KH, KW) give y (N, OC, OH, OW)."""

    def forward(self, x: Array, W: Array, b: Array | None = None) -> Any:
        kernels = W.transpose(2, 3, 0, 1).copy().reshape(-1, *W.shape[:2])
        # Take a few images at a time, so that their sum stays in the cache for the whole kernel.
        parts = [self._deconvolve(part, kernels) for (part,) in in_blocks([x], 1 << 19)]
        y = parts[0] if len(parts) == 1 else xp.concatenate(parts)
        return y if b is None else y + b[:, None, None]

    def _deconvolve(self, x: Array, kernels: Array) -> Array:
        rows, (N, _, H, W) = _to_rows(x), x.shape
        slices = (_to_images(rows @ kernel, N, H, W) for kernel in kernels)
        return self.windows.overlap_add(slices, (N, *self.shape[1:]))

    def backward(self, gy: Variable) -> Grads:
        x, W = self.inputs[:2]
        gb = [gy.sum((0, 2, 3)) if needed else None for needed in self.needs[2:]]
        gx = Conv2d(self.windows)(gy, W) if self.needs[0] else None
        gW = Conv2dGradW(self.windows)(gy, x) if self.needs[1] else None
        return gx, gW, *gb


class Conv2dGradW(Windowed, traceable=True, kind="bilinear"):
    """The gradient of W. Passing x's patches saves time; derivatives still go through x."""

    def forward(self, x: Array, gy: Array, patches: Array | None = None) -> Any:
        gW = matmul((_patches(x, self.windows) if patches is None else patches).T, _to_rows(gy))
        return gW.reshape(*self.windows.kernel, x.shape[1], gy.shape[1]).transpose(3, 2, 0, 1)

    def backward(self, g: Variable) -> Grads:
        x, gy, *patches = self.inputs
        gx = Deconv2d(self.windows, x.shape)(gy, g) if self.needs[0] else None
        ggy = Conv2d(self.windows)(x, g) if self.needs[1] else None
        return gx, ggy, *(None for _ in patches)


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
