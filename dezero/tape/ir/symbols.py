"""Symbolic arrays. A `forward` that runs on them emits its operations instead of computing.

They support the part of NumPy that dezero's own operations use. Anything else raises `Unsupported`,
and that Function stays an opaque call.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from dezero.backend import Axis, Shape, SymbolicArray, shapes
from dezero.tape.ir.program import Buffer, Op, View, constant, memory_order, temporary

_BASIC = (int, np.integer, slice, type(Ellipsis), type(None))
_UFUNCS = {name: f for name, f in vars(np).items() if isinstance(f, np.ufunc)}
_MAPS = {name for name, f in _UFUNCS.items() if f.nout == 1 and not f.signature}


class Unsupported(Exception):
    """An operation cannot be lowered: it needs values, or more of NumPy than Symbols support."""


class Builder:
    """Collects the operations that Symbols emit."""

    def __init__(self, in_blocks: bool) -> None:
        self.ops: list[Op] = []
        self.origin, self.gpu = "", False  # the Function being lowered, and its device
        self.in_blocks = in_blocks  # whether long passes should be split to stay in the cache
        self.renamed: list[tuple[list[Buffer], Buffer]] = []  # a log of `for_writing`, to undo it
        self._numbers: dict[Any, View] = {}
        self._scratch = np.empty(0, np.uint8)

    def emit(self, kind: Any, name: str, out: View, *ins: View) -> None:
        self.ops.append(Op(kind, name, (out,), ins, self.origin))

    def symbol(self, view: View) -> "Symbol":
        return Symbol(self, [view.buffer], view)

    def view(self, x: Any, dtype: Any = None) -> View:
        """A Symbol, array or number as a view, cast to `dtype`."""
        if isinstance(x, int | float):
            key = type(x), repr(x), dtype
            if key not in self._numbers:
                try:
                    self._numbers[key] = constant(x, dtype)
                except OverflowError as error:  # NumPy can still compare a uint8 with -1
                    raise Unsupported(str(error)) from error
            return self._numbers[key]
        if not isinstance(x, Symbol | np.ndarray | np.generic):
            raise Unsupported(f"{type(x)} is not an operand")
        if not isinstance(x, Symbol):
            return constant(x, dtype, self.gpu)
        return x.view if dtype is None or x.dtype == dtype else x.astype(dtype).view

    def mock(self, view: View) -> tuple[Any, int]:
        """A real array laid out like the view, for NumPy to slice, and its buffer's address."""
        if view.buffer.nbytes > len(self._scratch):
            self._scratch = np.empty(2 * view.buffer.nbytes, np.uint8)
            self._address = self._scratch.ctypes.data
        return view.array(self._scratch), self._address

    def map(self, name: str, ins: Sequence[View], dtype: Any, out: "Symbol | None") -> "Symbol":
        shape = ins[0].shape if out is None else out.shape
        if any(view.shape != shape for view in ins):
            shape = np.broadcast_shapes(shape, *[view.shape for view in ins])
            ins = [view.broadcast(shape) for view in ins]
        if out is not None and out.dtype == dtype and out.shape == shape:
            self.emit("map", name, out.for_writing(), *ins)
            return out
        model = max(ins, key=lambda view: -view.steps.count(0))  # keep the layout, as NumPy does
        # Arithmetic on an optimizer's settings stays on the host.
        devices = [view.buffer.gpu for view in ins if not view.buffer.constant]
        result = temporary(shape, dtype, any(devices or [self.gpu]), memory_order(model))
        self.emit("map", name, result, *ins)
        return self.symbol(result) if out is None else out.assign(self.symbol(result))

    def product(self, x: Any, W: Any) -> "Symbol":
        dtype = np.result_type(x.dtype, W.dtype)
        a, b = (self.symbol(self.view(operand, dtype)) for operand in (x, W))
        a, b = a[None] if x.ndim == 1 else a, b[:, None] if W.ndim == 1 else b
        if a.shape[-1] == 1:  # an outer product, which can then be fused
            y: Symbol = a * b
        else:
            stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
            y = self.symbol(temporary((*stack, a.shape[-2], b.shape[-1]), dtype, self.gpu))
            self.emit("product", "matmul", y.view, a.view, b.view)
        return y[..., 0 if x.ndim == 1 else slice(None), 0 if W.ndim == 1 else slice(None)]

    def call(self, function: Callable[..., Any], arrays: Sequence[Any], *rest: Any) -> "Symbol":
        """A NumPy function whose result's shape follows from the shapes of its first arguments."""
        ins = tuple(map(self.view, arrays))
        y = function(*[np.broadcast_to(np.zeros((), v.dtype), v.shape) for v in ins], *rest)
        out, key = temporary(y.shape, y.dtype, self.gpu), (function, rest)
        bound = lambda *xs: function(*xs, *rest)  # noqa: E731
        self.ops.append(Op("call", function.__name__, (out,), ins, self.origin, bound, key))
        return self.symbol(out)


class Symbol(SymbolicArray, NDArrayOperatorsMixin):
    """An array without values: a view of a buffer of the program."""

    __slots__ = ("_layout", "_storage", "builder", "dtype", "shape", "strides", "weak")

    def __init__(self, builder: Builder, storage: list[Buffer], layout: View) -> None:
        self.builder, self._storage, self._layout = builder, storage, layout  # shared by all views
        self.shape, self.strides, self.dtype = layout.shape, layout.strides, layout.dtype
        self.weak = False  # True for a Python float, which takes the other operand's dtype

    @property
    def view(self) -> View:
        if self._layout.buffer is not self._storage[0]:
            self._layout = self._layout._replace(buffer=self._storage[0])
        return self._layout

    def for_writing(self) -> View:
        """A fully overwritten temporary gets a new buffer (static single assignment)."""
        buffer = self._storage[0]
        if buffer.constant:
            raise Unsupported("a constant cannot be written to")
        if self.view.whole and not buffer.persistent:
            self.builder.renamed.append((self._storage, buffer))
            self._storage[0] = Buffer(buffer.nbytes, gpu=buffer.gpu)
        return self.view

    def assign(self, value: Any) -> "Symbol":
        source = self.builder.view(value, None if isinstance(value, Symbol) else self.dtype)
        if np.broadcast_shapes(source.shape, self.shape) != self.shape:
            raise ValueError("the value does not fit")
        if source != self.view:  # as after `a[i] += b`
            self.builder.emit("map", "copy", self.for_writing(), source.broadcast(self.shape))
        return self

    # Views. NumPy computes their layout, on a mock array.

    def viewed(self, function: Callable[[Any], Any]) -> "Symbol":
        mock, address = self.builder.mock(self.view)
        result = function(mock)
        offset = result.ctypes.data - address
        if result.size == 0 or not 0 <= offset < self._storage[0].nbytes:
            raise Unsupported("the result is not a view")
        layout = View(self._storage[0], offset, result.shape, result.strides, self.dtype)
        return Symbol(self.builder, self._storage, layout)

    def __getitem__(self, key: Any) -> "Symbol":
        parts = key if isinstance(key, tuple) else (key,)
        if not all(isinstance(part, _BASIC) and not isinstance(part, bool) for part in parts):
            raise Unsupported("an index with arrays makes a copy")
        return self.viewed(lambda a: a[parts if ... in parts else (*parts, ...)])

    def __setitem__(self, key: Any, value: Any) -> None:
        self[key].assign(value)

    def reshape(self, *shape: Any) -> "Symbol":
        try:
            return self.viewed(lambda a: a.reshape(*shape))
        except Unsupported:  # NumPy has made a copy
            return self.copy().viewed(lambda a: a.reshape(*shape))

    def transpose(self, *axes: Any) -> "Symbol":
        return self.viewed(lambda a: a.transpose(*axes))

    def swapaxes(self, *axes: int) -> "Symbol":
        return self.viewed(lambda a: a.swapaxes(*axes))

    def squeeze(self, axis: Axis = None) -> "Symbol":
        return self.viewed(lambda a: a.squeeze(axis))

    def ravel(self, order: str = "C") -> "Symbol":
        return self.transpose(self._order(order)).reshape(-1)

    def strided(self, shape: Shape, strides: Shape) -> "Symbol":
        return Symbol(self.builder, self._storage, self.view._replace(shape=shape, strides=strides))

    T = property(transpose)
    ndim = property(lambda self: len(self.shape))
    size = property(lambda self: math.prod(self.shape))
    itemsize = property(lambda self: self.dtype.itemsize)

    def prefers_blocks(self) -> bool:
        return self.builder.in_blocks and not self.builder.gpu

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator["Symbol"]:
        return (self[i] for i in range(len(self)))

    def tolist(self) -> list["Symbol"]:
        numbers = list(self)
        for number in numbers:
            if number.ndim or number.dtype != np.float64:
                raise Unsupported("only a vector of float64 can stand for Python floats")
            number.weak = True
        return numbers

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise Unsupported("the values are not known yet")

    __bool__ = __float__ = __int__ = __index__ = __array__

    def __getattr__(self, name: str) -> Any:  # Python calls this for missing attributes only
        is_numpy = not name.startswith("_") and hasattr(np.ndarray, name)
        raise Unsupported(name) if is_numpy else AttributeError(name)

    # Operations.

    def _order(self, order: str) -> list[int]:
        return {"C": list(range(self.ndim)), "K": memory_order(self.view)}[order]

    def like(self, dtype: Any = None, order: str = "K", shape: Any = None) -> "Symbol":
        shape = self.shape if shape is None else shapes.as_shape(shape)
        axes = self._order(order) if len(shape) == self.ndim else None
        dtype = self.dtype if dtype is None else dtype
        return self.builder.symbol(temporary(shape, dtype, self._storage[0].gpu, axes))

    def astype(self, dtype: Any) -> "Symbol":
        return self.like(dtype).assign(self)

    def copy(self, order: str = "C") -> "Symbol":
        return self.like(order=order).assign(self)

    def _reduced(self, name: str, axis: Axis, keepdims: bool, dtype: Any) -> "Symbol":
        source = self.builder.view(self, dtype)
        out = temporary(
            shapes.kept_shape(self.shape, axis), dtype, source.buffer.gpu, memory_order(source)
        )
        kind, name = ("map", "copy") if out.shape == self.shape else ("reduce", name)
        # List the axes in memory order. NumPy then keeps that order, and so its pairwise summation,
        # even if constant folding replaces the source by a broadcast number.
        order = memory_order(source)
        ordered = [self.builder.symbol(view).transpose(order).view for view in (out, source)]
        self.builder.emit(kind, name, *ordered)
        y = self.builder.symbol(out)
        return y if keepdims else y.squeeze(shapes.reduced_axes(axis, self.ndim))

    def sum(self, axis: Axis = None, *, keepdims: bool = False) -> "Symbol":
        return self._reduced("add", axis, keepdims, np.zeros(0, self.dtype).sum().dtype)

    def max(self, axis: Axis = None, *, keepdims: bool = False) -> "Symbol":
        return self._reduced("maximum", axis, keepdims, self.dtype)

    def min(self, axis: Axis = None, *, keepdims: bool = False) -> "Symbol":
        return self._reduced("minimum", axis, keepdims, self.dtype)

    def mean(self, axis: Axis = None, *, keepdims: bool = False) -> Any:
        if self.dtype not in (np.float32, np.float64):
            raise Unsupported("NumPy takes this mean in a wider dtype")
        total = self.sum(axis, keepdims=keepdims)
        return total / (self.size // total.size)

    def __pow__(self, c: Any) -> Any:
        if self.dtype.kind == "f" and type(c) in (int, float) and c in (1, 2, 3, 4):
            return math.prod([self] * int(c))  # `power` is ten times slower, and cannot be fused
        return np.sqrt(self) if type(c) is float and c == 0.5 else np.power(self, c)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *xs: Any, **options: Any) -> Any:
        builder, (out,), dtype = (
            self.builder,
            options.pop("out", (None,)),
            options.pop("dtype", None),
        )
        if ufunc is np.add and method == "at":
            ins = tuple(map(builder.view, xs))
            builder.ops.append(
                Op("call", "add.at", (), ins, builder.origin, np.add.at, updates=True)
            )
            return None
        is_matmul = ufunc is np.matmul and dtype is None
        if options or method != "__call__" or not (is_matmul or ufunc.__name__ in _MAPS):
            raise Unsupported(ufunc.__name__)
        if is_matmul:
            return builder.product(*xs) if out is None else out.assign(builder.product(*xs))
        kinds = [_kind(x) if dtype is None else np.dtype(dtype) for x in xs]
        *dtypes, result = ufunc.resolve_dtypes((*kinds, None))
        y = builder.map(ufunc.__name__, list(map(builder.view, xs, dtypes)), result, out)
        y.weak = out is None and all(isinstance(kind, type) for kind in kinds)
        return y

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function not in _FUNCTIONS:
            raise Unsupported(function.__name__)
        return _FUNCTIONS[function](self, *args, **options)


def _kind(x: Any) -> Any:
    """The dtype of an operand, or the Python type of a weakly typed one."""
    if type(x) in (int, float):
        return type(x)
    return float if getattr(x, "weak", False) else np.result_type(getattr(x, "dtype", x))


def _result_type(*xs: Any) -> np.dtype[Any]:
    return np.result_type(*[k(0) if isinstance(k, type) else k for k in map(_kind, xs)])


def _where(s: Symbol, condition: Any, x0: Any, x1: Any) -> Symbol:
    dtype = _result_type(x0, x1)
    ins = list(map(s.builder.view, (condition, x0, x1), (np.dtype(bool), dtype, dtype)))
    return s.builder.map("where", ins, dtype, None)


def _concatenate(s: Symbol, xs: Sequence[Symbol], axis: int = 0) -> Symbol:
    shape, start = list(s.shape), 0
    shape[axis] = sum(x.shape[axis] for x in xs)
    y = s.like(_result_type(*xs), "K", shape)
    for x in xs:
        y[(*[slice(None)] * (axis % s.ndim), slice(start, start + x.shape[axis]))] = x
        start += x.shape[axis]
    return y


def _stack(s: Symbol, xs: Sequence[Symbol], axis: int = 0) -> Symbol:
    xs = [x.viewed(lambda a: np.expand_dims(a, axis)) for x in xs]
    return _concatenate(xs[0], xs, axis)


def _split(s: Symbol, x: Symbol, sections: Any, axis: int) -> list[Symbol]:
    parts = np.split(x.builder.mock(x.view)[0], sections, axis)
    return [x.viewed(lambda _, part=part: part) for part in parts]  # type: ignore[misc]


def _full_like(s: Symbol, x: Symbol, value: Any, dtype: Any = None, **layout: Any) -> Symbol:
    return x.like(dtype, **layout).assign(value)


def _vdot(s: Symbol, x: Symbol, y: Symbol) -> Any:
    if s.builder.in_blocks or _result_type(x, y) not in (np.float32, np.float64):
        raise Unsupported("only a fused loop is as fast as NumPy's vdot")
    return (x.ravel() * y.ravel()).sum()


# Each takes the Symbol that NumPy dispatched on, and then the function's own arguments.
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: _where,
    np.clip: lambda s, x, low, high: np.minimum(np.maximum(x, low), high),
    np.dot: lambda s, x, W: s.builder.product(x, W) if max(x.ndim, W.ndim) <= 2 else NotImplemented,
    np.vdot: _vdot,
    np.concatenate: _concatenate,
    np.stack: _stack,
    np.split: _split,
    np.broadcast_to: lambda s, x, shape: x.viewed(lambda a: np.broadcast_to(a, shape)),
    np.moveaxis: lambda s, x, *axes: x.viewed(lambda a: np.moveaxis(a, *axes)),
    np.empty_like: lambda s, x, *args, **layout: x.like(*args, **layout),
    np.full_like: _full_like,
    np.zeros_like: lambda s, x, *args, **layout: _full_like(s, x, 0, *args, **layout),
    np.ones_like: lambda s, x, *args, **layout: _full_like(s, x, 1, *args, **layout),
    np.arange: lambda s, count: s.builder.symbol(constant(np.arange(count), gpu=s.builder.gpu)),
    np.result_type: lambda s, *xs: _result_type(*xs),
    np.take: lambda s, x, ids, axis: s.builder.call(np.take, (x, ids), axis),
    np.take_along_axis: lambda s, x, i, axis: s.builder.call(np.take_along_axis, (x, i), axis),
}
