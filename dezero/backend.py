"""The array library, `xp`, and the crossings between it and the host.

Code that computes on a Variable's data says `xp`, and keeps to what NumPy and CuPy share
(docs/architecture.md lists the rules). Code that says `np` is meant to stay on the host:
reading files, shuffling, drawing initial weights.
"""

from collections.abc import Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import NDArray

xp = np
Array: TypeAlias = NDArray[Any]
_BLOCK = 1 << 16  # elements

# A training step frees its graph, and the next builds the same one. glibc would hand that memory
# back to the system and fault it in again, page by page, unless it has seen a large block freed:
# then it keeps up to twice that size. The block is never touched, so it costs nothing anywhere.
np.empty(31 << 20, np.uint8)


def to_device(array: Any) -> Array:
    """Put a host array where `xp` computes. Nothing is copied if it is there already."""
    return xp.asarray(array)


def positions(x: Array, count: int) -> Array:
    """0, 1, ..., count - 1, on x's device."""
    return xp.arange(count, like=x)


def to_host(array: Any) -> Array:
    """Return an array as a NumPy array. Nothing is copied if it is one already."""
    return np.asarray(array)


def refuse_gpu() -> NoReturn:
    """Answer a request for a GPU. Falling back to the CPU in silence would mislead."""
    raise RuntimeError(
        "This version of dezero computes with NumPy on the CPU and cannot use CuPy. "
        "Leave out to_gpu() and gpu=True, or guard them with `if dezero.cuda.gpu_enable:`."
    )


def float_dtype(x: Array) -> np.dtype[Any]:
    """The dtype of x if it is a floating one, or else float64."""
    return x.dtype if x.dtype.kind in "fc" else np.dtype(np.float64)


def as_float(x: Array) -> Array:
    """x with integers made float64. NumPy would take the sine of a uint8 in float16."""
    return x if x.dtype.kind in "fc" else x.astype(np.float64)


def total(x: Array, axis: Any, keepdims: bool) -> Any:
    """x.sum(axis), but axis by axis if some remain.

    NumPy would add all the terms in one running sum, in which a float32 loses three digits over a
    batch of images. This is faster too.
    """
    if not (isinstance(axis, tuple) and 1 < len(axis) < x.ndim):
        return x.sum(axis, keepdims=keepdims)
    for one in sorted(normalize_axis_tuple(axis, x.ndim)):
        x = x.sum(one, keepdims=True)
    return x if keepdims else x.squeeze(axis)


def product(x: Array, W: Array) -> Any:
    """x @ W. For an outer product NumPy's `matmul` skips BLAS, and `dot` is five times faster."""
    if x.ndim == W.ndim == 2 and x.shape[1] == 1:
        return xp.dot(x, W)
    return x @ W


def strided(x: Array, shape: tuple[int, ...], strides: tuple[int, ...]) -> Array:
    """A view of x's memory with any strides, in bytes. Nothing checks that it stays inside."""
    own = getattr(x, "_strided", None)  # the tape's stand-ins have their own
    return own(shape, strides) if own else np.lib.stride_tricks.as_strided(x, shape, strides)


def in_blocks(arrays: Sequence[Array]) -> list[Sequence[Array]]:
    """Arrays of one shape, cut into pieces that stay in the cache through several passes."""
    x = arrays[0]
    if x.size <= _BLOCK or not getattr(x, "_in_blocks", isinstance(x, np.ndarray)):
        return [arrays]
    rows = max(1, _BLOCK * len(x) // x.size)
    return [[array[i : i + rows] for array in arrays] for i in range(0, len(x), rows)]


def gate(x: Array, mask: Array) -> Any:
    """`where(mask, x, 0)`, several times faster.

    `x * mask` would turn a masked infinity into NaN. Multiplying the bits as integers does not.
    """
    if x.dtype.kind != "f" or x.itemsize > 8 or not isinstance(x, np.ndarray):
        return xp.where(mask, x, xp.zeros_like(x, shape=()))
    return xp.asarray(x.view(f"i{x.itemsize}") * mask).view(x.dtype)
