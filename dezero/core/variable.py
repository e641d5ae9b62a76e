"""Variable: an array, with the Function that created it.

The core's other modules import Variable, so this one imports them on its last line.
"""

from __future__ import annotations

import itertools
import math
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy import ndarray

from dezero import backend
from dezero.backend import Array, Axis, Shape, shapes
from dezero.core.config import BackwardPass, Config
from dezero.core.methods import ArrayMethods

if TYPE_CHECKING:
    from dezero.core.function import Function

serials = itertools.count()  # numbers all Variables and Functions in order of creation
_GRAD_LOCK = threading.RLock()  # threads may share a Parameter, each with its own graph


class Variable(ArrayMethods):
    """An array that remembers the Function that created it.

    `data` is an array (kept as it is, not copied), a number, a list of numbers, or None.
    """

    _retained: Variable | None = None  # the `grad` that backward(retain_grad=True) left here

    def __init__(self, data: Any, name: str | None = None) -> None:
        self._data: Array = data if type(data) is ndarray else convert.as_data(data)
        self.name = name
        self.grad: Variable | None = None  # set by `backward`
        self.creator: Function | None = None  # None for a leaf of the graph
        self.generation = 0  # the length of the longest path from a leaf
        self.requires_grad = True  # False for a constant, or for a frozen Parameter
        self._serial = next(serials)
        self._missing_graph: checks.MissingGraph | None = None  # why there is no creator

    def backward(self, retain_grad: bool = False, create_graph: bool = False) -> None:
        """Add this result's gradient to the `.grad` of every leaf that it was computed from.

        The pass starts from ones, or from `self.grad` if you have set that. `retain_grad` keeps the
        gradients of intermediate results too. `create_graph` makes gradients differentiable.
        """
        checks.require_graph(self)  # raises if self was computed under no_grad()
        if not self.requires_grad:
            return
        # Start from self.grad if the user has set it, but not if an earlier pass has left it.
        user_grad = self.grad if self.creator and self.grad is not self._retained else None
        leaves = []
        with BackwardPass(create_graph):
            start = convert.start_gradient(self, user_grad)
            in_use = {id(start._data)}  # arrays that a new `.grad` must not share
            for x, gx in autograd.sweep(autograd.ancestors([self]), {self: start}):
                if not x.requires_grad:  # it was frozen after the forward pass
                    continue
                if x.creator and not retain_grad:
                    x.grad = None
                elif x is not self or user_grad is None:  # or user_grad would be added to itself
                    with _GRAD_LOCK:
                        x.grad = convert.owned_copy(gx, in_use) if x.grad is None else x.grad + gx
                    if x.creator:
                        x._retained = x.grad
                    else:
                        leaves.append(x)
        checks.check_leaves(leaves)  # warns if a leaf is one only because its graph is missing

    # Each operator calls a Function from ops.py. This is how the arithmetic in a `backward` method
    # builds a graph. The rest of this file is more of the same, and utilities.

    def __add__(self, other: Operand) -> Variable:
        return ops.Add()(self, other)

    def __radd__(self, other: Operand) -> Variable:
        return ops.Add()(other, self)

    def __sub__(self, other: Operand) -> Variable:
        return ops.Sub()(self, other)

    def __rsub__(self, other: Operand) -> Variable:
        return ops.Sub()(other, self)

    def __mul__(self, other: Operand) -> Variable:
        return ops.Mul()(self, other)

    def __rmul__(self, other: Operand) -> Variable:
        return ops.Mul()(other, self)

    def __truediv__(self, other: Operand) -> Variable:
        return ops.Div()(self, other)

    def __rtruediv__(self, other: Operand) -> Variable:
        return ops.Div()(other, self)

    def __pow__(self, other: Operand) -> Variable:
        return ops.pow(self, other)

    def __rpow__(self, other: Operand) -> Variable:
        return ops.pow(other, self)

    def __neg__(self) -> Variable:
        return ops.Neg()(self)

    def __abs__(self) -> Variable:
        return ops.Abs()(self)

    def __lt__(self, other: Operand) -> Variable:
        return ops.Mask("less")(self, other)

    def __le__(self, other: Operand) -> Variable:
        return ops.Mask("less_equal")(self, other)

    def __gt__(self, other: Operand) -> Variable:
        return ops.Mask("greater")(self, other)

    def __ge__(self, other: Operand) -> Variable:
        return ops.Mask("greater_equal")(self, other)

    def __eq__(self, other: object) -> Any:
        return equality.compare("equal", self, other)

    def __ne__(self, other: object) -> Any:
        return equality.compare("not_equal", self, other)

    __hash__ = object.__hash__

    @property
    def data(self) -> Array:
        """The array itself. Operations on it are not recorded in any graph."""
        if Config._watcher:
            Config._watcher.access_data(self)
        return self._data

    @data.setter
    def data(self, data: Any) -> None:
        if Config._watcher:
            Config._watcher.access_data(self)
        self._data = data if type(data) is ndarray else convert.as_data(data)

    def cleargrad(self) -> None:
        """Remove the gradient. Until then, the results of backward passes add up."""
        self.grad = self._retained = None

    def set_creator(self, f: Function) -> None:
        """Make this an output of `f`."""
        self.creator, self.generation = f, f.generation + 1

    def detach(self) -> Variable:
        """A constant with the same data, which lets no gradient through: `dezero.constant(x)`."""
        return ops.constant(self)

    def unchain(self) -> None:
        """Make this a leaf, so that gradients stop here."""
        self.creator = None

    def unchain_backward(self) -> None:
        """Make every ancestor a leaf, for truncated backpropagation through time."""
        for f in autograd.ancestors([self]):
            # Cut all outputs together, or an LSTM's c would keep the history that its h has lost.
            for x in (*f.inputs, *(output() for output in f.outputs)):
                if x is not None and x is not self:
                    x.unchain()

    @property
    def shape(self) -> Shape:
        return self._data.shape

    @property
    def ndim(self) -> int:
        return self._data.ndim

    @property
    def size(self) -> int:
        return self._data.size

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._data.dtype

    @property
    def T(self) -> Variable:
        return ops.transpose(self)

    def reshape(self, *shape: Any) -> Variable:
        """`F.reshape`, with the sizes one by one or in a tuple."""
        return ops.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Variable:
        """`F.transpose`, with the axes one by one or in a tuple."""
        return ops.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def sum(self, axis: Axis = None, keepdims: bool = False) -> Variable:
        """The sum over `axis`, or over everything."""
        return ops.Sum(axis, keepdims)(self)

    def mean(self, axis: Axis = None, keepdims: bool = False) -> Variable:
        """The mean over `axis`, or over everything. The mean of float16 is float32."""
        # In float16, neither the sum nor the count could exceed 65,504.
        x = self + backend.zeros(self._data, (), np.float32) if self.dtype == np.float16 else self
        summed = x.sum(axis, keepdims)
        return summed / math.prod(self.shape[i] for i in shapes.reduced_axes(axis, self.ndim))

    def max(self, axis: Axis = None, keepdims: bool = False) -> Variable:
        """The maximum over `axis`, or over everything. Ties share the gradient evenly."""
        return ops.Max(axis, keepdims)(self)

    def min(self, axis: Axis = None, keepdims: bool = False) -> Variable:
        """The minimum over `axis`, or over everything. Ties share the gradient evenly."""
        return ops.Min(axis, keepdims)(self)

    def matmul(self, W: Operand) -> Variable:
        """`self @ W`."""
        return ops.matmul(self, W)

    dot = __matmul__ = matmaul = matmul  # the book's PyPI release has the spelling matmaul

    def __rmatmul__(self, other: Operand) -> Variable:
        return ops.matmul(other, self)

    def __getitem__(self, key: Any) -> Variable:
        return ops.get_item(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        raise TypeError(indexed.NO_ASSIGNMENT)

    @property
    def at(self) -> indexed.At:
        """`x.at[index].set(v)` and `x.at[index].add(v)` return an updated copy of x."""
        return indexed.At(self)

    def __len__(self) -> int:
        return len(self._data)

    def __iter__(self) -> Iterator[Variable]:
        return (self[i] for i in range(len(self)))

    def __float__(self) -> float:
        return float(cuts.convert(self).item())

    def __complex__(self) -> complex:
        return complex(cuts.convert(self).item())

    def __int__(self) -> int:
        return int(self.detach().data.item())  # a step function, which loses no derivative

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError(checks.NOT_AN_INDEX)
        return int(self)

    def item(self) -> Any:
        """The only element, as a Python number, which is not part of any graph."""
        return cuts.convert(self).item()

    def __format__(self, spec: str) -> str:
        return format(self.data.item(), spec) if spec else repr(self)

    def __bool__(self) -> bool:
        return checks.truth(self.data)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(backend.to_host(cuts.convert(self)), dtype=dtype, copy=copy)

    @cached_property  # unlike a property, this lets users assign a `_mask` of their own
    def _mask(self) -> Any:
        # numpy.ma asks each operand for this, and then takes its `_data` without any conversion.
        cuts.convert(self)
        raise AttributeError("A Variable has no mask.")

    def __repr__(self) -> str:
        return "variable(" + str(self.data).replace("\n", "\n" + " " * len("variable(")) + ")"

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return dispatch.ufunc(self, ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return dispatch.function(function, args, options)

    def __getstate__(self) -> dict[str, Any]:
        # A copy or a pickle is a leaf: the graph belongs to the original.
        return {**vars(self), "_data": self.data, "creator": None, "generation": 0}

    def __setstate__(self, state: Any) -> None:
        pickling.unpickle(self, state)

    def to_cpu(self) -> None:
        """Move the data to the CPU, with the gradient and any optimizer's state for it."""
        extend.move(self, gpu=False)

    def to_gpu(self) -> None:
        """Move the data to the GPU, with the gradient and any optimizer's state for it."""
        extend.move(self, gpu=True)

    __array_priority__ = 200
    _pending_gpu = False  # while there is no data: whether the data will go to the GPU


class Parameter(Variable):
    """A Variable that a Layer gives to its optimizer. It is created on the current device."""

    def __init__(self, data: Any, name: str | None = None) -> None:
        super().__init__(data, name)
        if backend.using_gpu():
            self.to_gpu()


Operand: TypeAlias = Variable | Array | complex | np.number | Sequence[Any]

# These modules need Variable, and its methods need them. This is the package's only import cycle.
from dezero.core import autograd, checks, convert, cuts, dispatch, equality  # noqa: E402, I001
from dezero.core import extend, indexed, ops, pickling  # noqa: E402
