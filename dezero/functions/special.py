"""Special functions. SciPy computes their values, and is imported when one is first used."""

import math
from typing import Any

from dezero import backend
from dezero.backend import Array, xp
from dezero.core import Broadcasting, Function, Grads, Mask, Variable
from dezero.core.real_only import real_only
from dezero.functions.elementwise import exp, log
from dezero.functions.selection import where

_SQRT_PI, _SQRT_2 = math.sqrt(math.pi), math.sqrt(2)


class Erf(Function, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Any:
        return backend.special("erf", x)

    def backward(self, gy: Variable) -> Variable:
        return gy * (2 / _SQRT_PI) * exp(-(self.inputs[0] ** 2))


class Erfc(Erf, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Any:
        return backend.special("erfc", x)

    def backward(self, gy: Variable) -> Variable:
        return -super().backward(gy)


class Erfinv(Function, traceable=True, kind="elementwise"):
    @real_only
    def forward(self, x: Array) -> Any:
        return backend.special("erfinv", x)

    def backward(self, gy: Variable) -> Variable:
        return gy * (_SQRT_PI / 2) * exp(self.outputs[0]() ** 2)


class LogNdtr(Function, traceable=True, kind="elementwise"):
    """The logarithm of the standard normal distribution function."""

    def forward(self, x: Array) -> Any:
        return backend.special("log_ndtr", x)

    def backward(self, gy: Variable) -> Variable:
        return gy * InverseMillsRatio()(self.inputs[0])


class InverseMillsRatio(Function, traceable=True, kind="elementwise"):
    """The normal density over the distribution function, also where both underflow."""

    def forward(self, x: Array) -> Any:
        return (_SQRT_2 / _SQRT_PI) / backend.special("erfcx", x / -_SQRT_2)

    def backward(self, gy: Variable) -> Variable:
        x, y = self.inputs[0], self.outputs[0]()
        return -gy * y * (x + y)


class Gamma(Function, traceable=True, kind="elementwise"):
    @real_only
    def forward(self, x: Array) -> Any:
        return backend.special("gamma", x)

    def backward(self, gy: Variable) -> Variable:
        return gy * self.outputs[0]() * Polygamma(0)(self.inputs[0])


class LogGamma(Function, traceable=True, kind="elementwise"):
    """log|gamma(x)|."""

    @real_only
    def forward(self, x: Array) -> Any:
        return backend.special("gammaln", x)

    def backward(self, gy: Variable) -> Variable:
        return gy * Polygamma(0)(self.inputs[0])


class Polygamma(Function, traceable=True, kind="elementwise"):
    """Derivative n + 1 of `LogGamma`."""

    def __init__(self, n: int) -> None:
        self.n = n

    @real_only
    def forward(self, x: Array) -> Any:
        if self.n == 0:
            return backend.special("digamma", x)
        zeta = backend.special("zeta", xp.full_like(x, self.n + 1), x)
        return zeta * float((-1) ** (self.n + 1) * math.factorial(self.n))

    def backward(self, gy: Variable) -> Variable:
        return gy * Polygamma(self.n + 1)(self.inputs[0])


class LogBeta(Broadcasting, traceable=True, kind="elementwise"):
    @real_only
    def forward(self, a: Array, b: Array) -> Any:
        return backend.special("betaln", a, b)

    def backward(self, gy: Variable) -> Grads:
        (a, b), digamma = self.inputs, Polygamma(0)
        both = digamma(a + b)
        return gy * (digamma(a) - both), gy * (digamma(b) - both) if self.needs[1] else None


class Logit(Function, traceable=True, kind="elementwise"):
    @real_only
    def forward(self, p: Array) -> Any:
        return backend.special("logit", p)

    def backward(self, gy: Variable) -> Variable:
        p = self.inputs[0]
        return gy / (p * (1 - p))


class XLogY(Broadcasting, traceable=True, kind="elementwise"):
    """x * log(y), and 0 where x is 0."""

    def forward(self, x: Array, y: Array) -> Any:
        return backend.special("xlogy", x, y)

    def backward(self, gy: Variable) -> Grads:
        x, y = self.inputs
        gx = gy * log(y) if self.needs[0] else None
        constant_zero = Mask("equal")(x, 0) & Mask("equal")(y, 0)  # where x / y would be NaN
        return gx, gy * x / where(constant_zero, 1, y) if self.needs[1] else None
