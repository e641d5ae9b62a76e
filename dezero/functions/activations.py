"""Activation functions."""

import math
from typing import Any

import numpy as np

from dezero.backend import Array, as_float, xp
from dezero.backend.hot_spots import hot_spot
from dezero.core import Function, Operand, Variable, lift
from dezero.core.real_only import real_only, require_real
from dezero.functions.elementwise import Expm1, as_floating, tanh
from dezero.functions.fused import Fused
from dezero.functions.selection import Gate, clip, where
from dezero.functions.special import Erfc


class Sigmoid(Function, traceable=True, kind="elementwise"):
    """1 / (1 + exp(-x))."""

    @real_only
    def forward(self, x: Array) -> Any:
        # Where x < 0 this is exp(x) / (1 + exp(x)), so that no exponent is positive and overflows.
        x = as_float(x)
        return xp.exp(xp.minimum(x, 0)) / (1 + xp.exp(-xp.abs(x)))

    def backward(self, gy: Variable) -> Variable:
        y = self.outputs[0]()
        return gy * y * (1 - y)


def sigmoid(x: Operand) -> Variable:
    """1 / (1 + exp(-x)), without overflow."""
    return Sigmoid()(x)


class Softplus(Function, traceable=True, kind="elementwise"):
    @real_only
    def forward(self, x: Array) -> Any:
        x = as_float(x)
        return xp.maximum(x, 0) + xp.log1p(xp.exp(-xp.abs(x)))

    def backward(self, gy: Variable) -> Variable:
        return gy * sigmoid(self.inputs[0])


def softplus(x: Operand) -> Variable:
    """log(1 + exp(x)), without overflow."""
    return Softplus()(x)


class ReLU(Function, traceable=True, kind="elementwise"):
    """max(x, 0)."""

    @real_only
    @hot_spot(passes=1)
    def forward(self, x: Array) -> Any:
        return xp.maximum(x, 0)

    def backward(self, gy: Variable) -> Variable:
        return Gate()(gy, self.inputs[0] > 0)


def relu(x: Operand) -> Variable:
    """max(x, 0). The gradient at 0 is 0."""
    return ReLU()(x)


class LeakyReLU(Function, traceable=True, kind="elementwise"):
    """x where x > 0, and slope * x elsewhere."""

    def __init__(self, slope: float) -> None:
        self.slope = float(slope)

    @real_only
    def forward(self, x: Array) -> Array:
        return xp.where(x > 0, x, self.slope * x)

    def backward(self, gy: Variable) -> Variable:
        return where(self.inputs[0] > 0, gy, self.slope * gy)


def leaky_relu(x: Operand, slope: Operand = 0.2) -> Variable:
    """x where it is positive, and slope * x elsewhere. The gradient at 0 is `slope`.

    To learn the slope, pass a Parameter.
    """
    if not isinstance(slope, int | float | np.integer | np.floating):
        x = lift(x)
        return where(x > 0, x, x * slope)
    return LeakyReLU(float(slope))(x)


def elu(x: Operand, alpha: Operand = 1.0) -> Variable:
    """x where it is positive, and alpha * (exp(x) - 1) elsewhere. The gradient at 0 is `alpha`."""
    x = as_floating(x)
    is_positive = x > 0
    return where(is_positive, x, Expm1()(where(is_positive, 0, x)) * alpha)  # exp cannot overflow


def silu(x: Operand) -> Variable:
    """x * sigmoid(x), which is also known as swish."""
    x = as_floating(x)
    return x * sigmoid(x)


class GELU(Fused, traceable=True):
    """x * cdf, where cdf = (1 + tanh(a * x + b * x**3)) / 2 approximates the normal CDF."""

    _num_saved = 1
    _a = math.sqrt(2 / math.pi)
    _b = 0.044715 * _a
    _limit = 20  # for larger |x|, tanh rounds to ±1, and x**3 could overflow

    def plain(self, x: Variable) -> Variable:
        z = clip(x, -self._limit, self._limit)
        return x * (0.5 + 0.5 * tanh(self._a * z + self._b * z**3))

    @real_only
    def forward(self, x: Array) -> tuple[Any, Any]:
        # Work in place where possible, since these are the widest arrays in a transformer.
        cdf = xp.tanh(self._cubic(x))
        cdf *= 0.5
        cdf += 0.5
        return x * cdf, cdf

    def gradients(self, gy: Array, x: Array, cdf: Array, needs: object) -> Any:
        return (gy * self._slope(x, cdf),)

    @hot_spot(passes=5)
    def _cubic(self, x: Array) -> Any:
        z = xp.clip(x, -self._limit, self._limit)
        y = z * z
        y *= self._b
        y += self._a
        y *= z
        return y

    @hot_spot(passes=9)
    def _slope(self, x: Array, cdf: Array) -> Any:
        # The derivative of cdf is 2 * cdf * (1 - cdf) * (a + 3 * b * x**2).
        z = xp.clip(x, -self._limit, self._limit)
        slope = z * z
        slope *= 6 * self._b
        slope += 2 * self._a
        slope *= z
        slope *= 1 - cdf
        slope += 1
        slope *= cdf
        return slope


def gelu(x: Operand, exact: bool = False) -> Variable:
    """The Gaussian error linear unit, a smooth ReLU: x times the normal CDF of x.

    By default, the CDF is the tanh approximation that GPT-2 uses. `exact` is PyTorch's default,
    and needs SciPy.
    """
    x = as_floating(x)
    if not exact:
        return GELU()(x)
    require_real("GELU", x)
    # 1 + erf(z) would cancel for a negative x. Beyond 40, the CDF rounds to 0 or 1.
    return x * (0.5 * Erfc()(clip(x, -40, 40) * -math.sqrt(0.5)))
