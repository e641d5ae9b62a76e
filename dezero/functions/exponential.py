"""The exponentials, logarithms and roots that `elementwise.py` does not have."""

import math
from typing import Any

from dezero.backend import Array, as_float, xp
from dezero.core import Broadcasting, Function, Grads, Mask, Variable
from dezero.core.real_only import real_only
from dezero.functions.activations import sigmoid
from dezero.functions.elementwise import MulNoNaN
from dezero.functions.selection import where


class Exp2(Function, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Any:
        return xp.exp2(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return MulNoNaN()(gy * math.log(2), self.outputs[0]())


class Log1p(Function, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Any:
        return xp.log1p(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return gy / (1 + self.inputs[0])


class Log2(Function, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Any:
        return xp.log2(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return gy / self.inputs[0] / math.log(2)


class Log10(Function, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Any:
        return xp.log10(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return gy / self.inputs[0] / math.log(10)


class LogAddExp(Broadcasting, traceable=True, kind="elementwise"):
    """log(exp(x0) + exp(x1))."""

    @real_only
    def forward(self, x0: Array, x1: Array) -> Any:
        return xp.logaddexp(as_float(x0), as_float(x1))

    def backward(self, gy: Variable) -> Grads:
        x0, x1 = self.inputs
        undefined = Mask("isinf")(x0) & Mask("equal")(x0, x1)  # inf - inf; they share the gradient
        d = where(undefined, 0, x0) - where(undefined, 0, x1)
        return gy * sigmoid(d), gy * sigmoid(-d) if self.needs[1] else None


class Cbrt(Function, traceable=True, kind="elementwise"):
    @real_only
    def forward(self, x: Array) -> Any:
        return xp.cbrt(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return gy / (3 * self.outputs[0]() ** 2)
