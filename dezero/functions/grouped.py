"""The sums of a grouped convolution, one kernel position at a time.

The channels form G groups, and each group of outputs sees one group of inputs. With one input and
one output in each group (a depthwise convolution), the products are elementwise.
"""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from dezero import backend
from dezero.backend import Array, xp
from dezero.backend.accumulation import cast, widened
from dezero.functions.patches import to_images, to_rows


def _by_group(images: Array, groups: int) -> Array:
    """(G, N * H * W, C / G)."""
    rows = to_rows(images)
    return rows.reshape(len(rows), groups, rows.shape[1] // groups).swapaxes(0, 1)


def matrices(W: Array, groups: int) -> list[Array]:
    """Kernels (A, B, KH, KW) as one stack of matrices (G, A / G, B) for each position."""
    A, B, KH, KW = W.shape
    return list(W.transpose(2, 3, 0, 1).copy().reshape(KH * KW, groups, A // groups, B))


def mix(x: Array, matrix: Array) -> Any:
    """Multiply each pixel of x (N, C, H, W) by a block-diagonal matrix (G, C / G, OC / G)."""
    (N, _, H, W), (G, inputs, outputs) = x.shape, matrix.shape
    if inputs == outputs == 1:
        return x * matrix
    y = backend.matmul(_by_group(x, G), matrix)
    return to_images(y.swapaxes(0, 1).reshape(N * H * W, G * outputs), N, H, W)


def correlate(slices: Iterable[Array], W: Array, groups: int) -> Any:
    """Slices (N, C, OH, OW) and kernels (OC, C / G, KH, KW) give images (N, OC, OH, OW)."""
    terms = (mix(x, m.swapaxes(1, 2)) for x, m in zip(slices, matrices(widened(W), groups)))
    return functools.reduce(xp.add, terms)


def kernel_gradient(slices: Sequence[Array], gy: Array, groups: int) -> Any:
    """Slices (N, C, OH, OW) and images gy (N, OC, OH, OW) give (OC, C / G, KH * KW)."""
    dtype, gy = xp.result_type(slices[0], gy), widened(gy)
    C, OC = slices[0].shape[1], gy.shape[1]
    if groups == C == OC:
        parts = [backend.sum(x * gy, (0, 2, 3)) for x in slices]
    else:
        columns = _by_group(gy, groups).swapaxes(1, 2)
        parts = [backend.matmul(columns, _by_group(x, groups)) for x in slices]
    return cast(xp.stack(parts, -1), dtype).reshape(OC, C // groups, len(slices))
