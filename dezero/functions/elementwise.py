"""Elementary functions, element by element."""

from typing import Any

from dezero import core
from dezero.backend import Array, as_float, xp
from dezero.core import Function, Operand, Variable, lift


def abs(x: Operand) -> Variable:
    """|x|. The gradient at 0 is 0."""
    return core.Abs()(x)


def log(x: Operand) -> Variable:
    """The natural logarithm."""
    return core.Log()(x)


class Exp(Function, traceable=True):
    """The operation behind `F.exp`."""

    def forward(self, x: Array) -> Any:
        return xp.exp(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        y = self.outputs[0]()
        return gy * y


def exp(x: Operand) -> Variable:
    """e to the power x."""
    return Exp()(x)


class Sqrt(Function, traceable=True):
    def forward(self, x: Array) -> Any:
        return xp.sqrt(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        y = self.outputs[0]()
        return gy / (2 * y)


def sqrt(x: Operand) -> Variable:
    """The square root."""
    return Sqrt()(x)


class Sin(Function, traceable=True):
    """The operation behind `F.sin`."""

    def forward(self, x: Array) -> Any:
        return xp.sin(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return gy * cos(self.inputs[0])


def sin(x: Operand) -> Variable:
    """The sine of x, in radians."""
    return Sin()(x)


class Cos(Function, traceable=True):
    """The operation behind `F.cos`."""

    def forward(self, x: Array) -> Any:
        return xp.cos(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return -gy * sin(self.inputs[0])


def cos(x: Operand) -> Variable:
    """The cosine of x, in radians."""
    return Cos()(x)


class Tanh(Function, traceable=True):
    """The operation behind `F.tanh`."""

    def forward(self, x: Array) -> Any:
        return xp.tanh(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return TanhGrad()(gy, self.outputs[0]())


class TanhGrad(Function, traceable=True):
    """gy * (1 - y**2). As one node rather than three, it makes high derivatives a third faster."""

    def forward(self, gy: Array, y: Array) -> Any:
        return (1 - y * y) * gy

    def backward(self, g: Variable) -> core.Grads:
        gy, y = self.inputs
        return (
            TanhGrad()(g, y) if self.needs[0] else None,
            core.ScaledMul(-2)(g, gy) * y if self.needs[1] else None,
        )


def tanh(x: Operand) -> Variable:
    """The hyperbolic tangent."""
    return Tanh()(x)


class AsType(Function, traceable=True):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype

    def forward(self, x: Array) -> Array:
        return x.astype(self.dtype)

    def backward(self, gy: Variable) -> Variable:
        return gy


def widened(x: Operand) -> Variable:
    """x, as int64 if it holds smaller integers, whose sums would wrap around."""
    x = lift(x)
    return AsType(xp.int64)(x) if x.dtype.kind in "biu" and x.dtype.itemsize < 8 else x


def floating(x: Operand, like: Variable | None = None) -> Variable:
    """x in floating point. Integers take the width of `like`, which NumPy would widen instead."""
    x = lift(x, [like])
    if x.dtype.kind in "fc":
        return x
    return AsType(like.dtype if like is not None and like.dtype.kind == "f" else xp.float64)(x)
