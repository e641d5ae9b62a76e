"""The operations that Variable's syntax needs, and those that their gradients need.

All other operations are in `dezero.functions`.
"""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy import generic

from dezero import backend
from dezero.backend import Array, as_float, shapes, xp
from dezero.backend.accumulation import cast, scatter_dtype
from dezero.backend.shapes import Axis, Index, Shape
from dezero.core import checks, complex_parts, convert
from dezero.core.config import Config
from dezero.core.function import Function
from dezero.core.real_only import real_only, require_real
from dezero.core.variable import Operand, Variable

Grads: TypeAlias = tuple[Variable | None, ...]


class Broadcasting(Function):
    """An operation that broadcasts its inputs. The engine undoes that in the gradients."""

    _broadcasts = True
    _remedy = checks.BROADCASTING


class Add(Broadcasting, traceable=True, kind="elementwise linear"):
    def forward(self, x0: Array, x1: Array) -> Any:
        return x0 + x1

    def backward(self, gy: Variable) -> Grads:
        return gy, gy


class Sub(Broadcasting, traceable=True, kind="elementwise linear"):
    def forward(self, x0: Array, x1: Array) -> Any:
        return x0 - x1

    def backward(self, gy: Variable) -> Grads:
        return gy, -gy if self.needs[1] else None


class Mul(Broadcasting, traceable=True, kind="elementwise bilinear"):
    def forward(self, x0: Array, x1: Array) -> Any:
        return x0 * x1

    def backward(self, gy: Variable) -> Grads:
        x0, x1 = self.inputs
        return gy * x1 if self.needs[0] else None, gy * x0 if self.needs[1] else None


class ScaledMul(Broadcasting, traceable=True, kind="elementwise bilinear"):
    """c * x0 * x1 for a fixed number c. One node instead of two keeps graphs small."""

    def __init__(self, c: float) -> None:
        self.c = c

    def forward(self, x0: Array, x1: Array) -> Any:
        if x0.size > x1.size:  # scaling the smaller one saves a pass
            return x0 * (x1 * self.c)
        return x0 * x1 * self.c

    def backward(self, gy: Variable) -> Grads:
        x0, x1 = self.inputs
        gx0 = ScaledMul(self.c)(gy, x1) if self.needs[0] else None
        gx1 = ScaledMul(self.c)(gy, x0) if self.needs[1] else None
        return gx0, gx1


class Div(Broadcasting, traceable=True, kind="elementwise"):
    def forward(self, x0: Array, x1: Array) -> Any:
        return x0 / x1

    def backward(self, gy: Variable) -> Grads:
        x1, y = self.inputs[1], self.outputs[0]()
        gx0 = gy / x1
        return gx0, -gx0 * y if self.needs[1] else None  # x0 / x1**2 would overflow sooner


class Neg(Function, traceable=True, kind="elementwise linear"):
    def forward(self, x: Array) -> Any:
        return -x

    def backward(self, gy: Variable) -> Variable:
        return -gy


class NonDifferentiable(Function):
    """An operation whose derivative is zero or undefined. Its outputs are constants."""

    _differentiable = False


class Constant(NonDifferentiable, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Array:
        return x


class Mask(NonDifferentiable, traceable=True, kind="elementwise"):
    """A comparison, or another step function, by its name in `xp`."""

    _remedy = checks.BROADCASTING

    def __init__(self, name: str) -> None:
        self.name = name

    def forward(self, *xs: Array) -> Any:
        if self.name.startswith(("less", "greater")):
            require_real("An order comparison", *xs)
        return getattr(xp, self.name)(*xs)


class Copy(Function, traceable=True, kind="elementwise linear"):
    def forward(self, x: Array) -> Array:
        return x.copy("K")

    def backward(self, gy: Variable) -> Variable:
        return gy


class Abs(Function, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Any:
        return xp.abs(x)

    def backward(self, gy: Variable) -> Variable:
        x, y = self.inputs[0], self.outputs[0]()
        if not complex_parts.is_complex(x):
            return gy * Mask("sign")(x)
        # conj(x) / |x|, and 0 at 0.
        return gy * complex_parts.conj(x) * Mask("sign")(y) / (y + Mask("equal")(y, 0))


class Log(Function, traceable=True, kind="elementwise"):
    """The natural logarithm."""

    def forward(self, x: Array) -> Any:
        return xp.log(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return gy / self.inputs[0]


class Pow(Function, traceable=True, kind="elementwise"):
    """x ** c for a fixed number c."""

    def __init__(self, c: Any) -> None:
        c = c.item() if isinstance(c, generic) else c  # a NumPy scalar would widen float32
        # NumPy refuses negative integer powers of integers.
        self.c = float(c) if type(c) is not complex and c < 0 else c

    def forward(self, x: Array) -> Any:
        return x**self.c

    def backward(self, gy: Variable) -> Variable:
        x, c = self.inputs[0], self.c
        if c == 0:  # 0 * x**-1 would be NaN at 0, and high derivatives of polynomials get here
            return ScaledMul(0)(gy, x**0)
        if c == 1 and not Config.enable_backprop and gy.dtype == x.dtype:
            return gy
        # x ** 1 is x, but in a graph it keeps every further derivative a function of x.
        return ScaledMul(c)(gy, x if c == 2 and not Config.enable_backprop else x ** (c - 1))


class Power(Broadcasting, traceable=True, kind="elementwise"):
    """x ** c, with a gradient for c as well."""

    def forward(self, x: Array, c: Array) -> Any:
        return x**c

    def backward(self, gy: Variable) -> Grads:
        (x, c), y = self.inputs, self.outputs[0]()
        # At x = 0 both formulas can be 0 * inf, with limit 0. The masks make that 0 * finite.
        at_zero = Mask("equal")(x, 0)
        gx = gy * c * x ** (c - 1.0 + at_zero * Mask("equal")(c, 0)) if self.needs[0] else None
        if not self.needs[1]:
            return gx, None
        if y.dtype.kind == "c":  # a negative x has only a complex logarithm
            x = x + backend.zeros(y._data, ())
        return gx, gy * y * Log()(x + at_zero)


class MatMul(Broadcasting, traceable=True, kind="bilinear"):
    """x @ W."""

    _remedy = checks.PRODUCT

    def forward(self, x: Array, W: Array) -> Any:
        return backend.matmul(x, W)

    def backward(self, gy: Variable) -> Grads:
        x, W = self.inputs
        if x.ndim == 1 and W.ndim == 2:
            return W @ gy if self.needs[0] else None, x[:, None] @ gy[None] if self.needs[
                1
            ] else None
        if x.ndim == 2 and W.ndim == 1:
            return gy[:, None] @ W[None] if self.needs[0] else None, gy @ x if self.needs[
                1
            ] else None
        # Otherwise a vector counts as a column on the right, and as a row on the left.
        column = W.ndim == 1
        if column:
            W, gy = W[:, None], gy[..., None]
        if x.ndim == 1:
            x, gy = x[None], gy[..., None, :]
        gx = gy @ _transposed(W) if self.needs[0] else None
        gW = _transposed(x) @ gy if self.needs[1] else None
        return gx, gW[..., 0] if column and gW is not None else gW


def _transposed(matrices: Variable) -> Variable:
    """Each matrix of a stack, transposed. The usual single matrix needs no list of axes."""
    axes = None if matrices.ndim == 2 else shapes.swapped_axes(matrices.ndim, -2, -1)
    return Transpose(axes)(matrices)


class Reshape(Function, traceable=True, kind="linear"):
    """The same elements in another shape."""

    _rearranges = True
    _remedy = checks.RESHAPING

    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def forward(self, x: Array) -> Array:
        return x.reshape(self.shape)

    def backward(self, gy: Variable) -> Variable:
        return Reshape(self.inputs[0].shape)(gy)


class Transpose(Function, traceable=True, kind="linear"):
    """A permutation of the axes."""

    _rearranges = True
    _remedy = "List every axis of the input once, in the order that you want."

    def __init__(self, axes: Shape | None = None) -> None:
        self.axes = axes

    def forward(self, x: Array) -> Array:
        return x.transpose(self.axes)

    def backward(self, gy: Variable) -> Variable:
        if self.axes is None:
            return Transpose()(gy)
        axes = [axis % gy.ndim for axis in self.axes]
        return Transpose(tuple(axes.index(i) for i in range(gy.ndim)))(gy)


class BroadcastTo(Broadcasting, traceable=True, kind="linear"):
    """x repeated to fill a shape. The engine sums the gradient back."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def forward(self, x: Array) -> Array:
        return xp.broadcast_to(x, self.shape)

    def backward(self, gy: Variable) -> Variable:
        return gy


class SumTo(Function, traceable=True, kind="linear"):
    """x summed down to a shape: the adjoint of BroadcastTo."""

    _remedy = "Give a shape that broadcasts to the input's."

    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def forward(self, x: Array) -> Any:
        return backend.sum_to(x, self.shape)

    def backward(self, gy: Variable) -> Variable:
        return broadcast_to(gy, self.inputs[0].shape)


class Reduction(Function):
    """An operation that removes some axes of its input."""

    _remedy = checks.AXES

    def __init__(self, axis: Axis = None, keepdims: bool = False) -> None:
        self.axis, self.keepdims = axis, keepdims

    def _with_axes(self, y: Variable) -> Variable:
        """The output or its gradient, shaped to broadcast against the input."""
        if self.keepdims or self.axis is None:
            return y
        return reshape(y, shapes.kept_shape(self.inputs[0].shape, self.axis))


class Sum(Reduction, traceable=True, kind="linear"):
    """The sum over some axes."""

    def forward(self, x: Array) -> Any:
        return backend.sum(x, self.axis, self.keepdims)

    def backward(self, gy: Variable) -> Variable:
        return broadcast_to(self._with_axes(gy), self.inputs[0].shape)


class Max(Reduction, traceable=True):
    """The maximum over some axes. Ties share the gradient evenly."""

    @real_only
    def forward(self, x: Array) -> Any:
        return x.max(self.axis, keepdims=self.keepdims)

    def backward(self, gy: Variable) -> Variable:
        x, y = self.inputs[0], self._with_axes(self.outputs[0]())
        is_max = Mask("equal")(x, y) * convert.lift(1.0, [x])  # as floats of x's dtype
        return self._with_axes(gy) / is_max.sum(self.axis, keepdims=True) * is_max


class Min(Max, traceable=True):
    """The minimum over some axes."""

    @real_only
    def forward(self, x: Array) -> Any:
        return x.min(self.axis, keepdims=self.keepdims)


class GetItem(Function, traceable=True, kind="linear"):
    """x[index]. The arrays of the index follow x as inputs."""

    _rearranges = True
    _remedy = checks.INDEXING
    _host_inputs = slice(1, None)

    def __init__(self, index: Index) -> None:
        self.index = index

    def forward(self, x: Array, *arrays: Array) -> Any:
        key = self.index.join(arrays)
        return backend.select(x, key) if arrays else x[key]

    def backward(self, gy: Variable) -> Grads:
        x, *arrays = self.inputs
        is_collected = self.needs and not self.needs[0]  # see slices.py
        gx = None if is_collected else Scatter(self.index, x.shape)(gy, *arrays)
        return gx, *(None for _ in arrays)


class Scatter(Function, traceable=True, kind="linear"):
    """Zeros with x added at an index. This and GetItem are each other's adjoint."""

    _host_inputs = slice(1, None)

    def __init__(self, index: Index, shape: Shape) -> None:
        self.index, self.shape = index, shape

    def forward(self, x: Array, *arrays: Array) -> Array:
        if not arrays:
            y = backend.zeros(x, self.shape)
            y[self.index.join(arrays)] = x
            return y
        # An index can repeat, and assigning would keep only the last value.
        indices = xp.broadcast_shapes(*[a.shape for a in arrays if a.dtype != bool])
        y = backend.zeros(x, self.shape, scatter_dtype(x, self.shape, math.prod(indices)))
        backend.add_at(y, self.index.join(arrays), cast(x, y.dtype))
        return cast(y, x.dtype)

    def backward(self, gy: Variable) -> Grads:
        arrays = self.inputs[1:]
        return GetItem(self.index)(gy, *arrays), *(None for _ in arrays)


def constant(x: Operand | None) -> Variable:
    """A Variable with the same data that requires no gradient, and lets none through."""
    return Constant()(x) if isinstance(x, Variable) else convert.new_constant(x)


def add(x0: Operand, x1: Operand) -> Variable:
    """x0 + x1."""
    return Add()(x0, x1)


def sub(x0: Operand, x1: Operand) -> Variable:
    """x0 - x1."""
    return Sub()(x0, x1)


def rsub(x0: Operand, x1: Operand) -> Variable:
    """x1 - x0."""
    return Sub()(x1, x0)


def mul(x0: Operand, x1: Operand) -> Variable:
    """x0 * x1."""
    return Mul()(x0, x1)


def div(x0: Operand, x1: Operand) -> Variable:
    """x0 / x1."""
    return Div()(x0, x1)


def rdiv(x0: Operand, x1: Operand) -> Variable:
    """x1 / x0."""
    return Div()(x1, x0)


def neg(x: Operand) -> Variable:
    """-x."""
    return Neg()(x)


def pow(x: Operand, c: Operand) -> Variable:
    """x ** c. Either may be a Variable, an array or a number."""
    return Pow(c)(x) if isinstance(c, convert.NUMBERS) else Power()(x, c)


def matmul(x: Operand, W: Operand) -> Variable:
    """The matrix product x @ W, with NumPy's rules for vectors and stacks of matrices."""
    x, W = convert.lift(x), convert.lift(W)
    if x.ndim > 2 and W.ndim == 2 and x.shape[-1] == len(W):
        # One tall product is faster than a stack of them, and W's gradient needs no stack at all.
        rows = x.reshape(math.prod(x.shape[:-1]), len(W))
        return MatMul()(rows, W).reshape(*x.shape[:-1], W.shape[1])
    return MatMul()(x, W)


def reshape(x: Operand, shape: int | Sequence[int]) -> Variable:
    """The same elements in another shape. One size may be -1."""
    return Reshape(shapes.as_shape(shape))(x)


def transpose(x: Operand, axes: Sequence[int] | None = None) -> Variable:
    """x with its axes in the given order, or reversed."""
    return Transpose(None if axes is None else shapes.as_shape(axes))(x)


def broadcast_to(x: Operand, shape: int | Sequence[int]) -> Variable:
    """x repeated to fill `shape`, without copying."""
    return BroadcastTo(shapes.as_shape(shape))(x)


def sum_to(x: Operand, shape: int | Sequence[int]) -> Variable:
    """x summed down to `shape`: the adjoint of `broadcast_to`."""
    return SumTo(shapes.as_shape(shape))(x)


def get_item(x: Operand, slices: Any) -> Variable:
    """x[slices], for any NumPy index. An element selected twice gets both gradients."""
    index, arrays = Index.split(slices)
    return GetItem(index)(x, *arrays)
