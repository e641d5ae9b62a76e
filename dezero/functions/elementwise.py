"""Elementwise mathematical functions, and dtype conversions."""

from typing import Any

from dezero import core
from dezero.backend import Array, as_float, gate, xp
from dezero.core import Function, Operand, Variable, lift
from dezero.core.real_only import require_real


def abs(x: Operand) -> Variable:
    """|x|. The gradient at 0 is 0."""
    return core.Abs()(x)


def log(x: Operand) -> Variable:
    """The natural logarithm."""
    return core.Log()(x)


class Exp(Function, traceable=True, kind="elementwise"):
    """y = exp(x), with dy/dx = y."""

    def forward(self, x: Array) -> Any:
        return xp.exp(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        y = self.outputs[0]()
        return MulNoNaN()(gy, y)  # y may have overflowed where it has no effect, as in 1 / (1 + y)


class MulNoNaN(core.Broadcasting, traceable=True, kind="elementwise bilinear"):
    """x0 * x1, but 0 where x0 is 0, even if x1 is infinite."""

    def forward(self, x0: Array, x1: Array) -> Any:
        return x0 * gate(x1, x0 != 0)

    def backward(self, gy: Variable) -> core.Grads:
        x0, x1 = self.inputs
        gx0 = MulNoNaN()(gy, x1) if self.needs[0] else None
        return gx0, MulNoNaN()(x0, gy) if self.needs[1] else None


def exp(x: Operand) -> Variable:
    """e to the power x."""
    return Exp()(x)


class Expm1(Function, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Any:
        return xp.expm1(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return MulNoNaN()(gy, exp(self.inputs[0]))  # y + 1 would round to 0 for x below -37


class Sqrt(Function, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Any:
        return xp.sqrt(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        y = self.outputs[0]()
        return gy / (2 * y)


def sqrt(x: Operand) -> Variable:
    """The square root."""
    return Sqrt()(x)


class Sin(Function, traceable=True, kind="elementwise"):
    """y = sin(x), with dy/dx = cos(x)."""

    def forward(self, x: Array) -> Any:
        return xp.sin(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return gy * cos(self.inputs[0])


def sin(x: Operand) -> Variable:
    """The sine of x, in radians."""
    return Sin()(x)


class Cos(Function, traceable=True, kind="elementwise"):
    """y = cos(x), with dy/dx = -sin(x)."""

    def forward(self, x: Array) -> Any:
        return xp.cos(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return -gy * sin(self.inputs[0])


def cos(x: Operand) -> Variable:
    """The cosine of x, in radians."""
    return Cos()(x)


class Tanh(Function, traceable=True, kind="elementwise"):
    """y = tanh(x), with dy/dx = 1 - y**2."""

    def forward(self, x: Array) -> Any:
        return xp.tanh(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return TanhGrad()(gy, self.outputs[0]())


class TanhGrad(core.Broadcasting, traceable=True, kind="elementwise"):
    """gy * (1 - y**2). One node instead of three makes higher derivatives a third faster."""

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


class AsType(Function, traceable=True, kind="elementwise linear"):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype

    def forward(self, x: Array) -> Array:
        if xp.dtype(self.dtype).kind != "c":
            require_real(f"A cast to {xp.dtype(self.dtype)}", x)
        return x.astype(self.dtype)

    def backward(self, gy: Variable) -> Variable:
        return gy


def promote_integers(x: Operand) -> Variable:
    """Convert booleans and small integers to int64, so that their sums do not overflow."""
    x = lift(x)
    return AsType(xp.int64)(x) if x.dtype.kind in "biu" and x.dtype.itemsize < 8 else x


def as_floating(x: Operand, like: Variable | None = None) -> Variable:
    """Convert integers to the float dtype of `like` (NumPy would promote it), or to float64."""
    x = lift(x, [like])
    if x.dtype.kind in "fc":
        return x
    return AsType(like.dtype if like is not None and like.dtype.kind == "f" else xp.float64)(x)
