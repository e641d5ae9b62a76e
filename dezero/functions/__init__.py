"""Operations on Variables, imported by custom as `F`.

Each takes Variables, arrays or numbers, returns a Variable, and can be differentiated to any order.
"""

from dezero.core import broadcast_to, get_item, matmul, pow, reshape, sum_to, transpose
from dezero.functions.activations import leaky_relu, relu, sigmoid, softplus
from dezero.functions.arranging import concat, expand_dims, flatten, split, stack, swapaxes
from dezero.functions.classification import accuracy, softmax_cross_entropy
from dezero.functions.elementwise import (
    abs,
    add,
    cos,
    div,
    exp,
    log,
    mul,
    neg,
    sin,
    sqrt,
    sub,
    tanh,
)
from dezero.functions.noise import dropout
from dezero.functions.probabilities import log_softmax, logsumexp, softmax
from dezero.functions.products import linear
from dezero.functions.reductions import max, mean, min, sum, var
from dezero.functions.regression import mean_squared_error
from dezero.functions.selection import clip, maximum, minimum, where

__all__ = [
    "abs",
    "accuracy",
    "add",
    "broadcast_to",
    "clip",
    "concat",
    "cos",
    "div",
    "dropout",
    "exp",
    "expand_dims",
    "flatten",
    "get_item",
    "leaky_relu",
    "linear",
    "log",
    "log_softmax",
    "logsumexp",
    "matmul",
    "max",
    "maximum",
    "mean",
    "mean_squared_error",
    "min",
    "minimum",
    "mul",
    "neg",
    "pow",
    "relu",
    "reshape",
    "sigmoid",
    "sin",
    "softmax",
    "softmax_cross_entropy",
    "softplus",
    "split",
    "sqrt",
    "stack",
    "sub",
    "sum",
    "sum_to",
    "swapaxes",
    "tanh",
    "transpose",
    "var",
    "where",
]
