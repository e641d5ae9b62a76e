"""The affine map of a linear layer."""

import math
from typing import Any

from dezero import backend
from dezero.backend import Array, xp
from dezero.backend.hot_spots import hot_spot
from dezero.core import Broadcasting, Grads, Operand, Variable, lift


@hot_spot(passes=1, array=0)
def add_bias(y: Array, b: Array | None) -> Any:
    """y + b. It overwrites y if the dtypes are the same."""
    if b is None:
        return y
    return xp.add(y, b, out=y) if b.dtype == y.dtype else y + b


class Linear(Broadcasting, traceable=True):
    """x @ W + b for matrices x and W, without storing x @ W."""

    _remedy = "x must be (..., in), W (in, out) and b (out,): change the layer's sizes, or x."

    def forward(self, x: Array, W: Array, b: Array | None) -> Any:
        return add_bias(backend.matmul(x, W), b)

    def backward(self, gy: Variable) -> Grads:
        x, W, _ = self.inputs
        gx = gy @ W.T if self.needs[0] else None
        gW = x.T @ gy if self.needs[1] else None
        return gx, gW, gy


def linear(x: Operand, W: Operand, b: Operand | None = None) -> Variable:
    """x @ W + b, for x of shape (..., in), W of shape (in, out) and b of shape (out,)."""
    x, W = lift(x), lift(W)
    bias = None if b is None else lift(b, [x, W])
    if W.ndim != 2 or (bias is not None and bias.shape != W.shape[1:]):
        return x @ W if bias is None else x @ W + bias
    if x.ndim == 2 or x.shape[-1:] != W.shape[:1]:  # so that an error shows x's original shape
        return Linear()(x, W, bias)
    rows = x.reshape(math.prod(x.shape[:-1]), len(W))
    return Linear()(rows, W, bias).reshape(*x.shape[:-1], W.shape[1])
