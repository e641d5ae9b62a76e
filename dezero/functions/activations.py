"""The nonlinearities between layers."""

from typing import Any

from dezero.backend import Array, as_float, xp
from dezero.core import Function, Operand, Variable
from dezero.functions.selection import Gate, where


class Sigmoid(Function):
    def forward(self, x: Array) -> Any:
        # 1 / (1 + exp(-x)), with both sides scaled where x < 0 so that no exponent is positive.
        x = as_float(x)
        return xp.exp(xp.minimum(x, 0)) / (1 + xp.exp(-xp.abs(x)))

    def backward(self, gy: Variable) -> Variable:
        y = self.outputs[0]()
        return gy * y * (1 - y)


def sigmoid(x: Operand) -> Variable:
    """1 / (1 + exp(-x)), without overflow."""
    return Sigmoid()(x)


class Softplus(Function):
    def forward(self, x: Array) -> Any:
        x = as_float(x)
        return xp.maximum(x, 0) + xp.log1p(xp.exp(-xp.abs(x)))

    def backward(self, gy: Variable) -> Variable:
        return gy * sigmoid(self.inputs[0])


def softplus(x: Operand) -> Variable:
    """log(1 + exp(x)), without overflow."""
    return Softplus()(x)


class ReLU(Function):
    def forward(self, x: Array) -> Any:
        return xp.maximum(x, 0)

    def backward(self, gy: Variable) -> Variable:
        return Gate()(gy, self.inputs[0] > 0)


def relu(x: Operand) -> Variable:
    """max(x, 0). The gradient at 0 is 0."""
    return ReLU()(x)


class LeakyReLU(Function):
    def __init__(self, slope: float) -> None:
        self.slope = float(slope)

    def forward(self, x: Array) -> Array:
        return xp.where(x > 0, x, self.slope * x)

    def backward(self, gy: Variable) -> Variable:
        return where(self.inputs[0] > 0, gy, self.slope * gy)


def leaky_relu(x: Operand, slope: float = 0.2) -> Variable:
    """x where it is positive, and slope * x elsewhere. The gradient at 0 is `slope`."""
    return LeakyReLU(slope)(x)
