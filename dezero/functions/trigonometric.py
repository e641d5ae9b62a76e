"""The trigonometric and hyperbolic functions that `elementwise.py` does not have."""

import math
from typing import Any

from dezero.backend import Array, as_float, xp
from dezero.backend.accumulation import in_float32
from dezero.core import Broadcasting, Function, Grads, Variable
from dezero.core.complex_parts import is_complex
from dezero.core.real_only import real_only
from dezero.functions.elementwise import sqrt
from dezero.functions.selection import divide_no_nan


class Tan(Function, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Any:
        return xp.tan(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return gy * (1 + self.outputs[0]() ** 2)


class Arcsin(Function, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Any:
        return xp.arcsin(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        x = self.inputs[0]
        return gy / sqrt((1 - x) * (1 + x))  # 1 - x**2 would lose digits near 1


class Arccos(Arcsin, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Any:
        return xp.arccos(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return -super().backward(gy)


class Arctan(Function, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Any:
        return xp.arctan(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return gy / (1 + self.inputs[0] ** 2)


class Sinh(Function, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Any:
        return xp.sinh(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return gy * Cosh()(self.inputs[0])


class Cosh(Function, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Any:
        return xp.cosh(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return gy * Sinh()(self.inputs[0])


class Arcsinh(Function, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Any:
        return xp.arcsinh(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        x = self.inputs[0]
        return gy / (sqrt(1 + x**2) if is_complex(x) else Hypot()(1, x))  # which cannot overflow


class Arccosh(Function, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Any:
        return xp.arccosh(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        x = self.inputs[0]
        return gy / sqrt(x - 1) / sqrt(x + 1)  # one root would be on another complex branch


class Arctanh(Function, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Any:
        return xp.arctanh(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        x = self.inputs[0]
        return gy / ((1 - x) * (1 + x))


class Hypot(Broadcasting, traceable=True, kind="elementwise"):
    """sqrt(x0**2 + x1**2). Like a norm, it has zero derivatives at the origin."""

    @real_only
    def forward(self, x0: Array, x1: Array) -> Any:
        return xp.hypot(as_float(x0), as_float(x1))

    def backward(self, gy: Variable) -> Grads:
        y = self.outputs[0]()
        return tuple(
            gy * divide_no_nan(x, y) if need else None for x, need in zip(self.inputs, self.needs)
        )


class Arctan2(Broadcasting, traceable=True, kind="elementwise"):
    """The angle of the point (x1, x0). Its derivatives at the origin are 0."""

    @real_only
    def forward(self, x0: Array, x1: Array) -> Any:
        return xp.arctan2(as_float(x0), as_float(x1))

    def backward(self, gy: Variable) -> Grads:
        x0, x1 = self.inputs
        r = Hypot()(x0, x1)  # r**2 could overflow
        g = divide_no_nan(gy, r)
        return g * divide_no_nan(x1, r), -g * divide_no_nan(x0, r) if self.needs[1] else None


class Sinc(Function, traceable=True, kind="elementwise"):
    """The n-th derivative of sin(t) / t. Differentiating that formula would give 0 / 0 at 0."""

    def __init__(self, n: int) -> None:
        self.n = n

    @in_float32
    def forward(self, t: Array) -> Any:
        n, is_small = self.n, xp.abs(t) < max(1, self.n / 2)
        # Near 0, the Taylor series: the sum of (-1)**k * t**(2k - n) / ((2k + 1) * (2k - n)!).
        small = xp.where(is_small, t, 0)
        series: Any = 0
        for k in reversed(range((n + 1) // 2, 10 + 2 * n)):
            series = series * small * small + (-1) ** k / ((2 * k + 1) * math.factorial(2 * k - n))
        # Elsewhere, t * y = sin(t), differentiated n times by Leibniz's rule.
        large = xp.where(is_small, 1, t)
        sin, cos = xp.sin(large), xp.cos(large)
        y = sin / large
        for k in range(1, n + 1):
            y = ([sin, cos, -sin, -cos][k % 4] - k * y) / large
        return xp.where(is_small, series * small if n % 2 else series, y)

    def backward(self, gy: Variable) -> Variable:
        return gy * Sinc(self.n + 1)(self.inputs[0])
