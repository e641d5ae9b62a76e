"""Softmax and its logarithms.

Each subtracts the largest score first. The result is the same, and `exp` cannot overflow.
"""

import math
from typing import Any

from dezero import backend
from dezero.backend import Array, Axis, as_float, xp
from dezero.backend.accumulation import in_float32
from dezero.core import Function, Mask, Operand, Reduction, Variable, checks
from dezero.functions.elementwise import AsType, exp
from dezero.functions.selection import where


def largest(x: Array, axis: Axis) -> Any:
    """The largest real part. An imaginary shift could move a logarithm to another branch."""
    return (x.real if x.dtype.kind == "c" else x).max(axis, keepdims=True)


def shifted(x: Array, axis: Axis) -> Any:
    x = as_float(x)
    return x - largest(x, axis)


class Softmax(Function, traceable=True):
    """exp(x) / sum(exp(x)), along an axis."""

    _remedy = checks.AXES

    def __init__(self, axis: Axis = 1) -> None:
        self.axis = axis

    @in_float32
    def forward(self, x: Array) -> Any:
        y = xp.exp(shifted(x, self.axis))
        y /= backend.sum(y, self.axis, keepdims=True)
        return y

    def backward(self, gy: Variable) -> Variable:
        y = self.outputs[0]()
        return y * (gy - (gy * y).sum(self.axis, keepdims=True))


def softmax(x: Operand, axis: Axis = 1) -> Variable:
    """exp(x), scaled to sum to 1 along `axis`. As in the book, the default axis is 1."""
    return Softmax(axis)(x)


class LogSoftmax(Softmax, traceable=True):
    """x - log(sum(exp(x))), along an axis."""

    @in_float32
    def forward(self, x: Array) -> Any:
        z = shifted(x, self.axis)
        return z - xp.log(backend.sum(xp.exp(z), self.axis, keepdims=True))

    def backward(self, gy: Variable) -> Variable:
        y = self.outputs[0]()
        if gy.dtype == y.dtype == xp.float16:  # the sum could overflow
            return AsType(y.dtype)(self.backward(AsType(xp.float32)(gy)))
        return gy - exp(y) * gy.sum(self.axis, keepdims=True)


def log_softmax(x: Operand, axis: Axis = 1) -> Variable:
    """log(softmax(x)), finite even where the softmax rounds to 0."""
    return LogSoftmax(axis)(x)


class LogSumExp(Reduction, traceable=True):
    @in_float32
    def forward(self, x: Array) -> Any:
        x = as_float(x)
        x_max = largest(x, self.axis)
        # Where x_max is infinite it is the result, and x - x_max would be NaN.
        finite = xp.isfinite(x_max)
        z = xp.where(finite, x - xp.where(finite, x_max, 0), 0)
        y = x_max + xp.log(backend.sum(xp.exp(z), self.axis, keepdims=True))
        return y if self.keepdims else y.squeeze(self.axis)

    def backward(self, gy: Variable) -> Variable:
        # Where all of x is -inf, softmax would be NaN, even in a term whose gy is 0.
        x, y = self.inputs[0], self._with_axes(self.outputs[0]())
        x = where(Mask("equal")(y, -math.inf), 0, x)
        return self._with_axes(gy) * softmax(x, self.axis)


def logsumexp(x: Operand, axis: Axis = None, keepdims: bool = False) -> Variable:
    """log(sum(exp(x))) over `axis`, or over all axes, without overflow."""
    return LogSumExp(axis, keepdims)(x)
