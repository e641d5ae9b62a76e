"""Sums and products that stay accurate in float16 and float32.

A running sum rounds at every term, so its error grows with the number of terms. In float16,
2048 + 1 is 2048. So float16 is added in float32, and long float32 sums are split into blocks.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from dezero.backend import shapes
from dezero.backend.shapes import Axis, Shape

xp = np
Array: TypeAlias = NDArray[Any]
Method = TypeVar("Method", bound=Callable[..., Any])

MAX_TERMS = 1024  # in a running sum of float32, whose relative error then stays near 1e-5 or below
_MAX_COSTLY_TERMS = 4 * MAX_TERMS  # the limit where the remedy would slow down ordinary training
_BLOCK = 128  # terms in each block of a longer sum
_NARROW = "efF"  # the character codes of float16, float32 and complex64
_FLOAT16 = np.dtype(np.float16)


def cast(x: Array, dtype: Any) -> Array:
    """x as `dtype`. Nothing is copied if it has that dtype already."""
    return x if x.dtype == dtype else x.astype(dtype)


def accumulator_dtype(dtype: np.dtype[Any], terms: int = 1) -> np.dtype[Any]:
    """The dtype in which a running sum of so many terms is accurate."""
    if dtype.char not in _NARROW:
        return dtype
    return np.promote_types(dtype, np.float32 if terms <= MAX_TERMS else np.float64)


def scatter_dtype(x: Array, shape: Shape, indices: int) -> np.dtype[Any]:
    """The dtype in which to add x into an array of `shape`. All indices may be the same."""
    is_costly = math.prod(shape) > x.size and indices <= _MAX_COSTLY_TERMS
    return accumulator_dtype(x.dtype, 1 if is_costly else indices)


def widened(x: Array, terms: int = 1) -> Array:
    """x in its `accumulator_dtype`."""
    return cast(x, accumulator_dtype(x.dtype, terms))


def in_float32(method: Method) -> Method:
    """Make a method on arrays compute float16 in float32, and round only its results.

    A sum can overflow float16 even if the result is small, as in a mean or a softmax.
    """

    @functools.wraps(method)
    def wrapper(self: Any, *xs: Array, **options: Any) -> Any:
        for x in xs:
            if x.dtype == _FLOAT16:
                break
        else:
            return method(self, *xs, **options)
        dtype = np.result_type(*[x.dtype for x in xs if x.dtype.kind in "fc"])
        ys = method(self, *map(widened, xs), **options)
        if isinstance(ys, tuple):
            return tuple([None if y is None else cast(y, dtype) for y in ys])
        return cast(ys, dtype)

    return wrapper  # type: ignore[return-value]


def sum(x: Array, axis: Axis, keepdims: bool = False) -> Any:
    """x.sum(axis), accurate along any axis and in any memory layout."""
    if x.dtype == _FLOAT16:
        return sum(widened(x), axis, keepdims).astype(_FLOAT16)
    if x.size <= MAX_TERMS or (x.ndim == 2 and max(x.shape) <= MAX_TERMS):
        return x.sum(axis, keepdims=keepdims)
    axes = shapes.reduced_axes(axis, x.ndim)
    if len(axes) == x.ndim and x.dtype.char in _NARROW:
        y = x.ravel("K").sum()  # in one row, which NumPy sums pairwise
        return y.reshape((1,) * x.ndim) if keepdims else y
    if len(axes) in (0, x.ndim):
        return x.sum(axes, keepdims=keepdims)
    for one in sorted(axes):  # all at once would be one running sum, and slower too
        x = _sum_along(x, one)
    return x if keepdims else x.squeeze(axes)


def _sum_along(x: Array, axis: int) -> Any:
    """The sum along one axis, which is kept."""
    length = x.shape[axis]
    if length <= MAX_TERMS or x.dtype.char not in _NARROW or _is_innermost(x, axis):
        return x.sum(axis, keepdims=True)
    before, end = (slice(None),) * axis, length - length % _BLOCK
    shape = *x.shape[:axis], end // _BLOCK, _BLOCK, *x.shape[axis + 1 :]
    block_sums = x[(*before, slice(end))].reshape(shape).sum(axis + 1)
    y = widened(block_sums, length).sum(axis, keepdims=True).astype(x.dtype)
    return y if end == length else y + x[(*before, slice(end, None))].sum(axis, keepdims=True)


def _is_innermost(x: Array, axis: int) -> bool:
    """Whether the axis has the smallest stride. Only along that one does NumPy sum pairwise."""
    others = [abs(x.strides[i]) for i in range(x.ndim) if i != axis and x.shape[i] > 1]
    return 0 < abs(x.strides[axis]) < min(others, default=math.inf)


def sum_to(x: Array, shape: Shape) -> Any:
    """x summed over the axes along which `shape` would broadcast to it."""
    return sum(x, shapes.stretched_axes(shape, x.shape), True).reshape(shape)


def matmul(x: Array, W: Array) -> Any:
    """x @ W, accurate for any inner size."""
    if x.ndim == W.ndim == 2 and x.shape[1] == 1:
        return xp.dot(x, W)  # for an outer product `matmul` skips BLAS, and is five times slower
    if x.shape[-1:] == W.shape[-2:-1] == (1,) and x.ndim > 1 and type(x) is type(W) is np.ndarray:
        return np.einsum("...ik,...kj->...ij", x, W)  # a stack of them; three times faster
    if not (x.ndim and W.ndim and x.shape[-1] > _MAX_COSTLY_TERMS):
        return x @ W
    dtype, half = np.result_type(x.dtype, W.dtype), x.shape[-1] // 2
    if dtype == _FLOAT16:
        return matmul(widened(x), widened(W)).astype(dtype)
    # BLAS multiplies matrices in blocks, but uses running sums if an operand is a vector.
    has_vector = x.shape[-2:-1] in ((), (1,)) or W.ndim == 1 or W.shape[-1] == 1
    if not (has_vector and dtype.char in _NARROW and x.shape[-1] == W.shape[-min(W.ndim, 2)]):
        return x @ W
    first, second = xp.split(W, [half], max(W.ndim - 2, 0))
    return matmul(x[..., :half], first) + matmul(x[..., half:], second)  # pairwise summation
