"""The book's helpers for writing a Function of your own. The package itself does not use them."""

from collections.abc import Sequence
from typing import TypeVar

from dezero import core
from dezero.backend import Array, Axis, Pair, shapes
from dezero.core import Variable, extend
from dezero.functions import logsumexp as log_sum_exp, windows
from dezero.tracing.watcher import in_vmap

Gradient = TypeVar("Gradient", Variable, Array)


def _array(y: Variable) -> Array:
    """y's array. Inside vmap it has only one example, so `.data` refuses."""
    return y.data if in_vmap() else extend.array_of(y)


def sum_to(x: Array, shape: int | Sequence[int]) -> Array:
    """An array summed down to `shape`, which undoes broadcasting."""
    return _array(core.sum_to(x, shape))


def logsumexp(x: Array, axis: Axis = 1) -> Array:
    """log(sum(exp(x))) of an array, without overflow. The axis is kept, with length 1."""
    return _array(log_sum_exp(x, axis, keepdims=True))


def reshape_sum_backward(
    gy: Gradient, x_shape: Sequence[int], axis: Axis, keepdims: bool
) -> Gradient:
    """The gradient of a sum with the summed axes put back, so that it broadcasts to `x_shape`."""
    return gy if keepdims else gy.reshape(shapes.kept_shape(tuple(x_shape), axis))


def max_backward_shape(x: Array | Variable, axis: Axis) -> list[int]:
    """x's shape, with 1 on the axes that a reduction over `axis` removes."""
    return list(shapes.kept_shape(x.shape, axis))


def im2col_array(
    img: Array, kernel_size: Pair, stride: Pair, pad: Pair, to_matrix: bool = True
) -> Array:
    """`F.im2col` from an array to an array."""
    return _array(windows.im2col(img, kernel_size, stride, pad, to_matrix))


def col2im_array(
    col: Array,
    img_shape: Sequence[int],
    kernel_size: Pair,
    stride: Pair,
    pad: Pair,
    to_matrix: bool = True,
) -> Array:
    """`F.col2im` from an array to an array."""
    return _array(windows.col2im(col, img_shape, kernel_size, stride, pad, to_matrix))
