"""The sums of a convolution, as matrix products. A patch is one window, flattened to a row.

Copying all patches stores each pixel KH * KW times. With NumPy, strips cost less: the KH image rows
of one output row are copied once, column by column. Neighboring patches then overlap in memory, and
each output column is one product. This is known as memory-efficient convolution.
"""

import functools
import math
from typing import Any

import numpy as np

from dezero.backend import Array, in_blocks, matmul, strided, xp
from dezero.backend.accumulation import cast, widened
from dezero.functions.linear import add_bias

BLOCK = 1 << 22  # elements that are copied at a time, which bounds the memory


def to_rows(images: Array) -> Array:
    """One row for each pixel: (N * H * W, C)."""
    N, C, H, W = images.shape
    return images.transpose(0, 2, 3, 1).reshape(N * H * W, C)


def to_images(rows: Array, N: int, H: int, W: int) -> Array:
    return rows.reshape(N, H, W, rows.shape[1]).transpose(0, 3, 1, 2)


def _patches(windows: Array) -> Array:
    """Windows (N, C, KH, KW, OH, OW), with one in each row: (N * OH * OW, KH * KW * C)."""
    N, C, KH, KW, OH, OW = windows.shape
    if KW * C < OW:  # with few channels, the transposed layout copies longer contiguous runs
        return windows.transpose(2, 3, 1, 0, 4, 5).reshape(KH * KW * C, N * OH * OW).T
    return windows.transpose(0, 4, 5, 2, 3, 1).reshape(N * OH * OW, KH * KW * C)


def _prefers_strips(windows: Array, OC: int) -> bool:
    """Whether windows overlap along a row, and the products stay large enough for BLAS."""
    (N, C, _, KW, OH, OW), (_, _, _, pixel, _, step) = windows.shape, windows.strides
    overlap = OW > 1 and 0 < pixel <= step < KW * pixel and step % pixel == 0
    is_large = C >= 16 and max(256, 2 * OC) <= N * OH
    return type(windows) is np.ndarray and overlap and is_large


def _strips(windows: Array) -> Array:
    """For each output column, its patches: (OW, N * OH, KW * KH * C)."""
    (N, C, KH, KW, OH, OW), (image, channel, row, pixel, down, step) = (
        windows.shape,
        windows.strides,
    )
    stride = step // pixel
    width = (OW - 1) * stride + KW
    copy = strided(windows, (N, OH, width, KH, C), (image, down, pixel, row, channel)).copy()
    column = KH * C * copy.itemsize
    return strided(
        copy, (OW, N * OH, KW * KH * C), (stride * column, width * column, copy.itemsize)
    )


def correlate(windows: Array, kernels: Array, b: Array | None = None) -> Array:
    """Windows (N, C, KH, KW, OH, OW) and kernels (KH, KW, C, OC) give images (N, OC, OH, OW)."""
    (N, C, KH, KW, OH, OW), OC = windows.shape, kernels.shape[3]
    y = xp.empty_like(windows, xp.result_type(windows, kernels), shape=(N, OH, OW, OC), order="C")
    if _prefers_strips(windows, OC):
        matrix = kernels.swapaxes(0, 1).reshape(KW * KH * C, OC)
        for part, out in in_blocks([windows, y], KW * BLOCK):
            xp.matmul(_strips(part), matrix, out=out.reshape(len(out) * OH, OW, OC).swapaxes(0, 1))
    else:
        matrix = kernels.reshape(KH * KW * C, OC)
        for part, out in in_blocks([windows, y], max(BLOCK, 4 * matrix.size)):
            xp.matmul(_patches(part), matrix, out=out.reshape(len(out) * OH * OW, OC))
    return to_images(add_bias(y.reshape(N * OH * OW, OC), b), N, OH, OW)


def kernel_gradient(windows: Array, gy: Array) -> Any:
    """Windows (N, C, KH, KW, OH, OW) and images gy (N, OC, OH, OW) give (OC, C, KH, KW)."""
    (_, C, KH, KW, OH, OW), OC = windows.shape, gy.shape[1]
    dtype, gy = xp.result_type(windows, gy), widened(gy)
    if _prefers_strips(windows, OC):
        blocks = in_blocks([windows, gy], KW * BLOCK)
        columns = ((x, g.transpose(3, 0, 2, 1).reshape(OW, len(g) * OH, OC)) for x, g in blocks)
        total: Any = sum(matmul(_strips(x).swapaxes(1, 2), g).sum(0) for x, g in columns)
        return cast(total, dtype).reshape(KW, KH, C, OC).transpose(3, 2, 1, 0)
    blocks = in_blocks([windows, gy], max(BLOCK, 4 * math.prod((OC, KH, KW, C))))
    total = functools.reduce(xp.add, (matmul(to_rows(g).T, _patches(x)) for x, g in blocks))
    return cast(total, dtype).reshape(OC, KH, KW, C).transpose(0, 3, 1, 2)
