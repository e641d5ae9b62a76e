"""The engine of the book's steps 23 to 32: arithmetic and first derivatives only.

Here `backward` works on arrays, and `.grad` is an array, so `x.data -= rate * x.grad` is a step of
gradient descent. It shares the backward sweep with `dezero.core`, but their Variables do not mix.
"""

from __future__ import annotations

import copy
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from dezero import core
from dezero.backend import Array, sum_to
from dezero.core import autograd, checks, extend
from dezero.core.convert import as_array as as_array, setup_variable as setup_variable
from dezero.tracing.watcher import Watcher

_NUMBERS = (int, float, np.number)


class _Switches(threading.local):
    enable_backprop = True


Config = _Switches()


@contextmanager
def using_config(name: str, value: Any) -> Iterator[None]:
    """Set a switch of this engine's `Config` inside a `with` block."""
    previous = getattr(Config, name)
    setattr(Config, name, value)
    try:
        yield
    finally:
        setattr(Config, name, previous)


def no_grad() -> AbstractContextManager[None]:
    """Build no graph."""
    return using_config("enable_backprop", False)


def add(x0: Any, x1: Any) -> Variable:
    """x0 + x1."""
    return Add()(x0, x1)


def sub(x0: Any, x1: Any) -> Variable:
    """x0 - x1."""
    return Sub()(x0, x1)


def rsub(x0: Any, x1: Any) -> Variable:
    """x1 - x0."""
    return Sub()(x1, x0)


def mul(x0: Any, x1: Any) -> Variable:
    """x0 * x1."""
    return Mul()(x0, x1)


def div(x0: Any, x1: Any) -> Variable:
    """x0 / x1."""
    return Div()(x0, x1)


def rdiv(x0: Any, x1: Any) -> Variable:
    """x1 / x0."""
    return Div()(x1, x0)


def neg(x: Any) -> Variable:
    """-x."""
    return Neg()(x)


def pow(x: Any, c: float) -> Variable:
    """x ** c, for a constant c."""
    return Pow(c)(x)


class Variable:
    """An array that remembers the Function that made it. Its `grad` is an array."""

    __array_ufunc__ = None  # so that `array * variable` calls __rmul__
    __array_priority__ = 200

    grad: Any = None
    creator: Function | None = None
    generation = 0
    requires_grad = True
    _retained: Any = None  # the `grad` that retain_grad left here

    def __init__(self, data: Any, name: str | None = None) -> None:
        self.data, self.name = data, name

    @property
    def data(self) -> Any:
        """The array itself."""
        return self._data

    @data.setter
    def data(self, data: Any) -> None:
        if isinstance(data, core.Variable):
            raise TypeError(
                "A dezero.Variable does not mix with dezero.core_simple. Import Variable and "
                "Function from one of the two only."
            )
        self._data = core.Variable(data).data

    def backward(self, retain_grad: bool = False) -> None:
        """Add this result's gradient to the `.grad` of every leaf that it was computed from."""
        given = self.creator and self.grad is not None and self.grad is not self._retained
        ones = np.ones(self.shape, self.dtype if self.dtype.kind in "fc" else np.int64)
        seed: Any = np.asarray(self.grad) if given else ones
        checks.check_start_gradient(core.Variable(seed), self)
        y: Any = self  # the sweep needs only what both kinds of Variable have
        x: Any
        with _BackwardOnArrays():
            for x, gx in autograd.sweep(autograd.ancestors([y]), {y: seed}):
                if x.creator and not retain_grad:
                    x.grad = None
                elif x is not self or not given:
                    x.grad = np.array(gx if x.grad is None else x.grad + gx)  # a copy of its own
                    x._retained = x.grad if x.creator else None

    # These read only fields that both kinds of Variable have.
    _full: Any = core.Variable
    shape, ndim, size, dtype = _full.shape, _full.ndim, _full.size, _full.dtype
    cleargrad, set_creator = _full.cleargrad, _full.set_creator
    __len__, __repr__ = _full.__len__, _full.__repr__

    def __add__(self, other: Any) -> Variable:
        return add(self, other)

    def __sub__(self, other: Any) -> Variable:
        return sub(self, other)

    def __rsub__(self, other: Any) -> Variable:
        return rsub(self, other)

    def __mul__(self, other: Any) -> Variable:
        return mul(self, other)

    def __truediv__(self, other: Any) -> Variable:
        return div(self, other)

    def __rtruediv__(self, other: Any) -> Variable:
        return rdiv(self, other)

    def __neg__(self) -> Variable:
        return neg(self)

    def __pow__(self, c: float) -> Variable:
        return pow(self, c)

    __radd__, __rmul__ = __add__, __mul__


def as_variable(obj: Any) -> Variable:
    """`obj` if it is a Variable, or else a new Variable on it."""
    return obj if isinstance(obj, Variable) else Variable(obj)


class Function:
    """One application of an operation. `forward` and `backward` both take and return arrays."""

    inputs: Sequence[Variable] = ()
    outputs: Sequence[Callable[[], Any]] = ()
    needs: Sequence[bool] = ()
    generation = 0
    _broadcasts = False  # if so, the engine sums each gradient back to its input's shape

    forward: Any = core.Function.forward  # each raises NotImplementedError
    backward: Any = core.Function.backward

    def __call__(self, *operands: Any) -> Variable:
        """Run `forward`, and link the graph. Several outputs are returned as a list."""
        if self.inputs:  # this instance is already a node, so use a copy
            self = copy.copy(self)
        arrays = [x.data if isinstance(x, Variable) else x for x in operands]
        # `lift` gives a number the dtype of its partner.
        inputs = [
            as_variable(core.lift(x, arrays).data if isinstance(x, _NUMBERS) else x)
            for x in operands
        ]
        ys = self.forward(*(x.data for x in inputs))
        outputs = [Variable(y) for y in (ys if isinstance(ys, tuple | list) else [ys])]
        if Config.enable_backprop:
            self.generation = max((x.generation for x in inputs), default=0)
            self._serial, self._inputs_require_grad = extend.next_serial(), [True] * len(inputs)
            self._layouts = [(y.shape, y.dtype) for y in outputs]
            self.inputs, self.outputs = inputs, [weakref.ref(y) for y in outputs]
            for y in outputs:
                y.set_creator(self)
        return outputs[0] if len(outputs) == 1 else outputs  # type: ignore[return-value]


class _BackwardOnArrays(Watcher):
    """Lets the core's sweep run this engine's Functions."""

    def backward(self, f: Any, gys: list[Any]) -> list[tuple[Any, Any]]:
        if not isinstance(f, Function):
            return super().backward(f, gys)
        gys = [np.zeros(*layout) if gy is None else gy for gy, layout in zip(gys, f._layouts)]
        gxs = f.backward(*gys)
        gxs = gxs if isinstance(gxs, tuple | list) else [gxs]
        if len(gxs) != len(f.inputs):
            checks.check_gradient_count(f, len(gxs))
        pairs = []
        for x, gx in zip(f.inputs, gxs):
            if gx is not None:
                gx = np.asarray(gx)
                if gx.shape != x.shape:
                    checks.check_gradient_shape(f, x, gx)
                    gx = sum_to(gx, x.shape)
                pairs.append((x, gx))
        return pairs


class _Broadcasting(Function):
    _broadcasts = True


class Add(_Broadcasting):
    forward = core.Add.forward

    def backward(self, gy: Array) -> Any:
        return gy, gy


class Sub(_Broadcasting):
    forward = core.Sub.forward

    def backward(self, gy: Array) -> Any:
        return gy, -gy


class Mul(_Broadcasting):
    forward = core.Mul.forward

    def backward(self, gy: Array) -> Any:
        x0, x1 = self.inputs
        return gy * x1.data, gy * x0.data


class Div(_Broadcasting):
    forward = core.Div.forward

    def backward(self, gy: Array) -> Any:
        gx0 = gy / self.inputs[1].data
        return gx0, -gx0 * self.outputs[0]().data


class Neg(Function):
    forward = core.Neg.forward

    def backward(self, gy: Array) -> Any:
        return -gy


class Pow(Function):
    def __init__(self, c: float) -> None:
        if not isinstance(c, _NUMBERS):
            raise TypeError(
                "In core_simple an exponent is a number. For more, use dezero.Variable."
            )
        self.c = core.Pow(c).c  # as a number that neither widens float32 nor fails on integers

    forward = core.Pow.forward

    def backward(self, gy: Array) -> Any:
        x, c = self.inputs[0].data, self.c
        return c * x ** (c - 1) * gy if c else 0 * gy  # 0 * x**-1 would be NaN at 0
