"""What linear regression needs."""

from .broadcasting import sum
from .function import Function
from .shapes import transpose
from .variable import Variable


class MatMul(Function):
    def forward(self, x, W):
        if x.ndim != 2 or W.ndim != 2:  # backward would be wrong
            raise ValueError(f"matmul needs two matrices, not shapes {x.shape} and {W.shape}")
        return x @ W

    def backward(self, gy):
        x, W = self.inputs
        return matmul(gy, transpose(W)), matmul(transpose(x), gy)


def matmul(x, W):
    return MatMul()(x, W)


def mean_squared_error(y, t):
    if y.shape != t.shape:  # broadcasting would compare every y with every t
        raise ValueError(f"y has shape {y.shape}, but t has shape {t.shape}")
    error = y - t
    return sum(error**2) / error.data.size


Variable.__matmul__ = matmul
Variable.__rmatmul__ = lambda W, x: matmul(x, W)
