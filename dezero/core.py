"""Variable, Function, `grad`, and the operations behind Variable's syntax.

The one idea: a Function's `forward` works on arrays, and its `backward` on Variables. A backward
pass is therefore a computation like any other, and can be differentiated in its turn.

Throughout, x is an input, y an output, and gx and gy are the gradients with respect to them.
"""

from __future__ import annotations

import copy
import itertools
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias
from weakref import ref

import numpy as np

from dezero import backend, devices, errors, graph, interop, shapes
from dezero.backend import Array, as_float, product, to_host, total, xp
from dezero.config import BackwardPass, Config
from dezero.config import no_grad as no_grad  # the book imports these from here
from dezero.config import test_mode as test_mode
from dezero.config import using_config as using_config
from dezero.shapes import Axis, Index, Shape

_NUMBERS = (int, float, np.integer, np.floating)
_SEVERAL = (tuple, list)
_WITHOUT_DEVICE = (tuple, list, range, complex, np.generic)
_ARRAY, _SCALAR = xp.ndarray, np.number  # the second is what NumPy returns for 0-d inputs
_asarray = xp.asarray
_ADDING = threading.RLock()  # threads may share a Parameter, each with a graph of its own
# The attributes that a Function gains when it is called.
_OF_A_NODE = {"inputs", "outputs", "needs", "generation"}
_OF_A_NODE |= {"_serial", "_in_backward", "_layouts", "_saved", "_input_grads"}


class Variable:
    """An array that remembers the Function that made it.

    `data` is an array (kept as it is, not copied), a number, a list of numbers, or None.
    """

    __array_ufunc__ = interop.ufunc  # so that `array * variable` comes to __rmul__
    __array_function__ = interop.function
    __array_priority__ = 200

    _retained: Variable | None = None  # the `grad` that retain_grad left here
    _for_gpu = False  # while there is no data, whether it is to go to the GPU

    def __init__(self, data: Any, name: str | None = None) -> None:
        self._data: Array = data if type(data) is _ARRAY else _as_data(data)
        self.name = name
        self.grad: Variable | None = None
        self.creator: Function | None = None  # None on a leaf of the graph
        self.generation = 0  # the length of the longest path from a leaf
        self._wants_grad = True  # False on constants
        self._untracked = False  # whether it came from Variables while no graph was being built
        self._first_order = False  # whether it is, or comes from, a gradient taken without a graph

    @property
    def data(self) -> Array:
        """The array itself. What is done to it, no graph sees."""
        if Config._watcher:
            Config._watcher.touch(self)
        return self._data

    @data.setter
    def data(self, data: Any) -> None:
        if Config._watcher:
            Config._watcher.touch(self)
        self._data = data if type(data) is _ARRAY else _as_data(data)

    def backward(self, retain_grad: bool = False, create_graph: bool = False) -> None:
        """Add this result's gradient to the `.grad` of every leaf that it was computed from.

        The pass starts from ones, or from `self.grad` if you have set that. `retain_grad` keeps the
        gradients of intermediate results too. `create_graph` makes gradients differentiable.
        """
        if self._untracked:
            raise errors.no_graph(self)
        if not self._wants_grad:
            return
        if self._first_order:
            errors.check_first_order(graph.ancestors(self), ())
        given = self.grad if self.creator and self.grad is not self._retained else None
        taken: set[int] = set()
        untracked: set[bool] = set()  # of the leaves
        with BackwardPass(create_graph):
            for x, gx in graph.sweep(self, _seed(self, given, taken)):
                if x.creator and not retain_grad:
                    x.grad = None
                elif x is not self or given is None:
                    with _ADDING:
                        x.grad = _handed_out(gx, taken) if x.grad is None else x.grad + gx
                    if x.creator:
                        x._retained = x.grad  # a later x.backward() must not start from it
                    else:
                        untracked.add(x._untracked)
        if untracked == {True} and not self._first_order:
            errors.warn_of_no_graph()

    def cleargrad(self) -> None:
        """Forget the gradient. Until then, backward passes add up."""
        self.grad = self._retained = None

    def set_creator(self, f: Function) -> None:
        """Make this an output of `f`."""
        self.creator = f
        self.generation = f.generation + 1

    def unchain(self) -> None:
        """Make this a leaf, so that gradients stop here."""
        self.creator = None

    def unchain_backward(self) -> None:
        """Make a leaf of every ancestor, as truncated backpropagation through time does."""
        for f in graph.ancestors(self):
            # Outputs are cut together, or an LSTM's c would keep the past that its h has lost.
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
        return transpose(self)

    def reshape(self, *shape: Any) -> Variable:
        """`F.reshape`, with the sizes one by one or in a tuple."""
        return reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Variable:
        """`F.transpose`, with the axes one by one or in a tuple."""
        return transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def sum(self, axis: Axis = None, keepdims: bool = False) -> Variable:
        """The sum over `axis`, or over everything."""
        return Sum(axis, keepdims)(self)

    def mean(self, axis: Axis = None, keepdims: bool = False) -> Variable:
        """The mean over `axis`, or over everything. That of float16 is float32."""
        # In float16, neither the sum nor the count could pass 65,504.
        x = self + backend.zeros(self._data, (), np.float32) if self.dtype == np.float16 else self
        summed = x.sum(axis, keepdims)
        return summed / math.prod(self.shape[i] for i in shapes.reduced_axes(axis, self.ndim))

    def max(self, axis: Axis = None, keepdims: bool = False) -> Variable:
        """The maximum over `axis`, or over everything. Ties share the gradient evenly."""
        return Max(axis, keepdims)(self)

    def min(self, axis: Axis = None, keepdims: bool = False) -> Variable:
        """The minimum over `axis`, or over everything. Ties share the gradient evenly."""
        return Min(axis, keepdims)(self)

    def matmul(self, W: Operand) -> Variable:
        """`self @ W`."""
        return matmul(self, W)

    dot = __matmul__ = matmaul = matmul  # the last as the book's PyPI release spells it

    def __rmatmul__(self, other: Operand) -> Variable:
        return matmul(other, self)

    def __add__(self, other: Operand) -> Variable:
        return Add()(self, other)

    def __radd__(self, other: Operand) -> Variable:
        return Add()(other, self)

    def __sub__(self, other: Operand) -> Variable:
        return Sub()(self, other)

    def __rsub__(self, other: Operand) -> Variable:
        return Sub()(other, self)

    def __mul__(self, other: Operand) -> Variable:
        return Mul()(self, other)

    def __rmul__(self, other: Operand) -> Variable:
        return Mul()(other, self)

    def __truediv__(self, other: Operand) -> Variable:
        return Div()(self, other)

    def __rtruediv__(self, other: Operand) -> Variable:
        return Div()(other, self)

    def __pow__(self, other: Operand) -> Variable:
        return pow(self, other)

    def __rpow__(self, other: Operand) -> Variable:
        return pow(other, self)

    def __neg__(self) -> Variable:
        return Neg()(self)

    def __abs__(self) -> Variable:
        return Abs()(self)

    def __lt__(self, other: Operand) -> Variable:
        return Mask("less")(self, other)

    def __le__(self, other: Operand) -> Variable:
        return Mask("less_equal")(self, other)

    def __gt__(self, other: Operand) -> Variable:
        return Mask("greater")(self, other)

    def __ge__(self, other: Operand) -> Variable:
        return Mask("greater_equal")(self, other)

    def __getitem__(self, key: Any) -> Variable:
        return get_item(self, key)

    def __len__(self) -> int:
        return len(self._data)

    def __iter__(self) -> Iterator[Variable]:
        return (self[i] for i in range(len(self)))

    def __float__(self) -> float:
        return float(self.data.item())

    def __format__(self, spec: str) -> str:
        return format(self.data.item(), spec) if spec else repr(self)

    def __bool__(self) -> bool:
        return bool(self.data)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(to_host(self.data), dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return "variable(" + str(self.data).replace("\n", "\n" + " " * len("variable(")) + ")"

    def __getstate__(self) -> dict[str, Any]:
        # A copy or a pickle is a leaf: the graph belongs to the original.
        return {**vars(self), "_data": self.data, "creator": None, "generation": 0}

    def to_cpu(self) -> None:
        """Move the data to the host, with the gradient and any optimizer's state for it."""
        devices.move(self, gpu=False)

    def to_gpu(self) -> None:
        """Move the data to the GPU, with the gradient and any optimizer's state for it."""
        devices.move(self, gpu=True)


class Parameter(Variable):
    """A Variable that a Layer hands to its optimizer. It goes to the GPU if that is in use."""

    def __init__(self, data: Any, name: str | None = None) -> None:
        super().__init__(data, name)
        if devices.using_gpu():
            self.to_gpu()


Operand: TypeAlias = Variable | Array | float | np.number | Sequence[Any]
Grads: TypeAlias = tuple[Variable | None, ...]


class Function:
    """One application of an operation. Subclass it, and call it as `Sin()(x)`.

    `forward` takes arrays, and returns an array or a tuple of them. `backward` takes a gradient for
    each output and returns one (or None) for each input, all Variables. It finds the Variables of
    the call in `self.inputs` and `self.outputs[i]()`, and may skip inputs that `self.needs` says
    need no gradient. Pass whatever varies as an input, and only fixed settings to the constructor.
    """

    inputs: Sequence[Variable] = ()
    outputs: Sequence[Callable[[], Variable]] = ()  # weak, or graphs would be reference cycles
    needs: Sequence[bool] = ()
    generation = 0

    _differentiable = True  # if not, the outputs are constants
    _broadcasts = False  # if so, the engine sums each gradient back to its input's shape
    _saves = 0  # how many of forward's last results are not outputs, but kept in `_saved`
    _remedy = ""  # what to tell a user whose inputs do not fit
    _from_host = slice(0)  # the inputs that may be on the host while the others are on the GPU
    _serials = itertools.count()

    def forward(self, *xs: Any, **_: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a forward method.")

    def backward(self, *gys: Any, **_: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a backward method.")

    def __call__(self, *operands: Operand | None) -> Variable:
        """Run `forward`, and join the graph if any input wants a gradient.

        Several outputs come back as a list.
        """
        if Config._watcher:
            return Config._watcher.call(self, operands)  # type: ignore[no-any-return]
        if self.inputs:  # this instance is a node of some graph already, and must stay as it is
            self = copy.copy(self)

        inputs, xs, wanted = [], [], False
        for x in operands:
            if not isinstance(x, Variable):
                x = lift(x, operands)
            inputs.append(x)
            xs.append(x._data)
            wanted = wanted or x._wants_grad

        try:
            ys = self.forward(*xs)
        except Exception as error:
            raise errors.in_forward(error, self, xs).with_traceback(error.__traceback__) from None

        if type(ys) is not _ARRAY:
            if not isinstance(ys, _SCALAR):
                return self._several(inputs, ys, wanted)  # type: ignore[no-any-return]
            ys = _asarray(ys)
        y = Variable(ys)
        if not (wanted and self._differentiable):
            y._wants_grad = False
        elif Config.enable_backprop:
            self._join_graph(inputs, y)
        else:
            y._untracked = True
        return y

    def _join_graph(self, inputs: list[Variable], y: Variable) -> None:
        generation = 0
        for x in inputs:
            if x.generation > generation:
                generation = x.generation
            if x._first_order:
                y._first_order = True
        self.inputs, self.generation = inputs, generation
        self.outputs = [ref(y)]  # type: ignore[list-item]
        self._serial, self._in_backward = next(self._serials), Config._in_backward
        y.creator, y.generation = self, generation + 1

    def _several(self, inputs: list[Variable], ys: Any, wanted: bool) -> Any:
        """The end of `__call__` for a `forward` that returns anything but one NumPy array."""
        if ys is None:
            raise errors.no_result(self)
        outputs = [Variable(y) for y in (ys if isinstance(ys, _SEVERAL) else [ys])]
        if self._saves:
            outputs, self._saved = outputs[: -self._saves], outputs[-self._saves :]
            for y in self._saved:
                y._wants_grad = False
        if not (wanted and self._differentiable):
            for y in outputs:
                y._wants_grad = False
        elif Config.enable_backprop:
            for y in outputs:
                self._join_graph(inputs, y)
            self.outputs = [ref(y) for y in outputs]  # type: ignore[misc]
            # An unused output may be freed, and its gradient must then be zeros.
            self._layouts = [(y._data.shape, y._data.dtype) for y in outputs]
        else:
            for y in outputs:
                y._untracked = True
        return outputs[0] if len(outputs) == 1 else outputs

    def __getstate__(self) -> dict[str, Any]:
        # A copy or a pickle has the settings, and is no node of any graph.
        return {name: value for name, value in vars(self).items() if name not in _OF_A_NODE}

    def _input_grads(self, gys: list[Any]) -> list[tuple[Variable, Variable]]:
        """Run `backward`, check its results, and pair the needed gradients with their inputs."""
        if len(gys) > 1:
            gys = [
                constant(backend.zeros(self.inputs[0]._data, shape, dtype)) if gy is None else gy
                for gy, (shape, dtype) in zip(gys, self._layouts)
            ]
        gxs = self.backward(*gys)
        if not isinstance(gxs, _SEVERAL):
            gxs = (gxs,)
        if len(gxs) != len(self.inputs):
            errors.check_gradient_count(self, len(gxs))

        pairs = []
        for x, gx, needed in zip(self.inputs, gxs, self.needs):
            if not needed or gx is None:
                continue
            if not isinstance(gx, Variable):
                if Config.enable_backprop:
                    raise errors.array_gradient(self)
                gx = Variable(gx)
            if gx._data.shape != x._data.shape:
                if not self._broadcasts:
                    raise errors.wrong_gradient_shape(self, x, gx)
                gx = sum_to(gx, x.shape)
            pairs.append((x, gx))
        return pairs


def grad(
    y: Variable,
    xs: Variable | Iterable[Variable],
    gy: Operand | None = None,
    create_graph: bool = False,
) -> list[Variable]:
    """The gradients of `y` with respect to each of `xs`, touching no `.grad`.

    The pass starts from `gy`, or from ones, which differentiates the sum of y. An x that y does not
    depend on gets zeros. With `create_graph`, the results can be differentiated in their turn.
    """
    y = lift(y)
    xs = [xs] if isinstance(xs, Variable) else list(xs)
    for position, x in enumerate(xs):
        if not (isinstance(x, Variable) and x._wants_grad):
            raise errors.not_a_target(position)

    targets = set(xs)
    taken: set[int] = set()
    with BackwardPass(create_graph):
        found = {x: gx for x, gx in graph.sweep(y, _seed(y, gy, taken), targets) if x in targets}
        if xs and not found:  # zero is the answer, unless a missing graph hid the way
            met = [y, *(x for f in graph.ancestors(y) for x in f.inputs)]
            for x in met:
                if x._untracked:
                    raise errors.no_graph(x)
        if y._first_order:
            errors.check_first_order(graph.ancestors(y, graph.oldest(targets)), targets)
        return [
            _handed_out(found[x], taken) if x in found else constant(xp.zeros_like(x._data))
            for x in xs
        ]


def _seed(y: Variable, gy: Operand | None, taken: set[int]) -> Variable:
    """The gradient that a backward pass starts from."""
    if gy is None:
        # Integers get int64, since a gradient can be negative or large where y cannot.
        ones = xp.empty_like(y._data, None if y.dtype.kind in "fc" else np.int64)
        ones.fill(1)
        return constant(ones)
    gy = lift(gy, [y])
    if gy.shape != y.shape:
        raise errors.wrong_seed(gy, y)
    errors.check_seed_device(gy, y)
    if gy.dtype.kind in "bu":  # -gy would wrap around, and booleans would add as "or"
        gy = gy * xp.ones_like(y._data, y.dtype if y.dtype.kind in "fc" else np.int64, shape=())
    taken.add(id(gy._data))
    return gy


def _handed_out(gx: Variable, taken: set[int]) -> Variable:
    """`gx` as users get it: writing to it changes no graph, no viewed array and no `taken` one."""
    if Config.enable_backprop:
        return Copy()(gx)
    if gx.creator or gx._data.base is not None or id(gx._data) in taken:
        gx = Copy()(gx)
    taken.add(id(gx._data))
    # Differentiating it must be an error or a warning, never a silent zero.
    gx._wants_grad = gx._untracked = gx._first_order = True
    return gx


def constant(x: Operand | None) -> Variable:
    """A Variable on the same data that wants no gradient, and lets none through."""
    if isinstance(x, Variable):
        return Constant()(x)
    result = Variable(x)
    result._wants_grad = False
    return result


def lift(x: Operand | None, partners: Iterable[Any] = ()) -> Variable:
    """`x` as an operation sees it: a Variable stays as it is, and the rest become constants.

    A number takes the device and dtype of its partners, so that `0.5 * x` does not widen a float32.
    """
    if isinstance(x, Variable):
        return x
    if not isinstance(x, _NUMBERS):
        result = constant(x)
        if isinstance(x, _WITHOUT_DEVICE):
            result._data = backend.near(result._data, partners)
        return result
    number = x.item() if isinstance(x, _SCALAR) else x
    dtype: Any = type(number)
    on_host = True
    for partner in partners:
        if partner is x:
            continue
        array = partner._data if isinstance(partner, Variable) else partner
        if type(array) is not _ARRAY:
            if not hasattr(array, "dtype") or isinstance(array, _SCALAR):
                continue
            on_host = on_host and not devices.on_gpu(array)
        if array.dtype.kind == "f":
            dtype = array.dtype
            break
        if array.dtype.kind in "iu" and dtype is int and _fits(number, array.dtype):
            dtype = array.dtype
    data = _asarray(number, dtype)
    result = Variable(data if on_host else devices.placed(data, gpu=True))
    result._wants_grad = False
    return result


def _fits(number: Any, dtype: Any) -> bool:
    return bool(np.iinfo(dtype).min <= number <= np.iinfo(dtype).max)


def as_variable(obj: Any) -> Variable:
    """`obj` if it is a Variable, or else a new Variable on it, which wants a gradient."""
    return obj if isinstance(obj, Variable) else Variable(obj)


def as_array(x: Any, array_module: Any = np) -> Any:
    """A scalar as a 0-d array; anything else as it is."""
    return array_module.array(x) if np.isscalar(x) else x


def setup_variable() -> None:
    """Do nothing. The book attaches the operators here; ours are ordinary methods."""


def _as_data(data: Any) -> Any:
    if data is None:
        return None
    if hasattr(data, "_stands_for"):  # an argument of a step that is being recorded
        return data._stands_for
    if devices.on_gpu(data):
        return data
    if hasattr(data, "mask") and hasattr(data, "filled"):
        raise errors.masked_array()
    if _holds_variable(data):
        raise errors.nested_variable()
    try:
        array = xp.asarray(data)
    except ValueError as error:
        raise errors.not_numbers(data) from error
    if array.dtype.kind not in "biufc":
        raise errors.not_numbers(data)
    return array


def _holds_variable(data: Any) -> bool:
    if isinstance(data, _SEVERAL):
        return any(map(_holds_variable, data))
    return isinstance(data, Variable)


# The rest of the file is operations: those that Variable's syntax needs, and those that their
# backward passes need. All others are in `functions`.


class Flat(Function):
    """An operation whose derivative is zero wherever it has one. Its outputs are constants."""

    _differentiable = False


class Constant(Flat):
    def forward(self, x: Array) -> Array:
        return x


class Mask(Flat):
    """A comparison, or another step function, by its name in `xp`."""

    _remedy = errors.BROADCASTING

    def __init__(self, name: str) -> None:
        self.name = name

    def forward(self, *xs: Array) -> Any:
        return getattr(xp, self.name)(*xs)


class Copy(Function):
    def forward(self, x: Array) -> Array:
        return x.copy("K")

    def backward(self, gy: Variable) -> Variable:
        return gy


class Broadcasting(Function):
    """An operation that broadcasts its inputs. Its backward need not undo that."""

    _broadcasts = True
    _remedy = errors.BROADCASTING


class Add(Broadcasting):
    def forward(self, x0: Array, x1: Array) -> Any:
        return x0 + x1

    def backward(self, gy: Variable) -> Grads:
        return gy, gy


class Sub(Broadcasting):
    def forward(self, x0: Array, x1: Array) -> Any:
        return x0 - x1

    def backward(self, gy: Variable) -> Grads:
        return gy, -gy if self.needs[1] else None


class Mul(Broadcasting):
    def forward(self, x0: Array, x1: Array) -> Any:
        return x0 * x1

    def backward(self, gy: Variable) -> Grads:
        x0, x1 = self.inputs
        return gy * x1 if self.needs[0] else None, gy * x0 if self.needs[1] else None


class ScaledMul(Broadcasting):
    """c * x0 * x1 for a fixed number c. One node in place of two slims high derivatives."""

    def __init__(self, c: float) -> None:
        self.c = c

    def forward(self, x0: Array, x1: Array) -> Any:
        return x0 * x1 * self.c

    def backward(self, gy: Variable) -> Grads:
        x0, x1 = self.inputs
        gx0 = ScaledMul(self.c)(gy, x1) if self.needs[0] else None
        gx1 = ScaledMul(self.c)(gy, x0) if self.needs[1] else None
        return gx0, gx1


class Div(Broadcasting):
    def forward(self, x0: Array, x1: Array) -> Any:
        return x0 / x1

    def backward(self, gy: Variable) -> Grads:
        x1, y = self.inputs[1], self.outputs[0]()
        gx0 = gy / x1
        return gx0, -gx0 * y if self.needs[1] else None  # x0 / x1**2 would overflow sooner


class Neg(Function):
    def forward(self, x: Array) -> Any:
        return -x

    def backward(self, gy: Variable) -> Variable:
        return -gy


class Abs(Function):
    def forward(self, x: Array) -> Any:
        return xp.abs(x)

    def backward(self, gy: Variable) -> Variable:
        return gy * Mask("sign")(self.inputs[0])


class Log(Function):
    """The operation behind `F.log`."""

    def forward(self, x: Array) -> Any:
        return xp.log(as_float(x))

    def backward(self, gy: Variable) -> Variable:
        return gy / self.inputs[0]


class Pow(Function):
    """x ** c for a fixed number c."""

    def __init__(self, c: Any) -> None:
        c = c.item() if isinstance(c, np.generic) else c  # a NumPy scalar would widen float32
        self.c = float(c) if c < 0 else c  # NumPy refuses negative integer powers of integers

    def forward(self, x: Array) -> Any:
        return x**self.c

    def backward(self, gy: Variable) -> Variable:
        x, c = self.inputs[0], self.c
        if c == 0:  # 0 * x**-1 would be NaN at 0, where high derivatives of polynomials end up
            return ScaledMul(0)(gy, x**0)
        # x ** 1 is x, but in a graph it keeps every further derivative a function of x.
        return ScaledMul(c)(gy, x if c == 2 and not Config.enable_backprop else x ** (c - 1))


class Power(Broadcasting):
    """x ** c, with a gradient for c as well."""

    def forward(self, x: Array, c: Array) -> Any:
        return x**c

    def backward(self, gy: Variable) -> Grads:
        (x, c), y = self.inputs, self.outputs[0]()
        # At x = 0 both formulas can be 0 * inf, with limit 0. The masks make that 0 * finite.
        at_zero = Mask("equal")(x, 0)
        gx = gy * c * x ** (c - 1.0 + at_zero * Mask("equal")(c, 0)) if self.needs[0] else None
        gc = gy * y * Log()(x + at_zero) if self.needs[1] else None
        return gx, gc


class MatMul(Broadcasting):
    """The operation behind `F.matmul`."""

    _remedy = errors.PRODUCT

    def forward(self, x: Array, W: Array) -> Any:
        return product(x, W)

    def backward(self, gy: Variable) -> Grads:
        x, W = self.inputs
        # A vector counts as a column on the right, and as a row on the left.
        column = W.ndim == 1
        if column:
            W, gy = W[:, None], gy[..., None]
        if x.ndim == 1:
            x, gy = x[None], gy[..., None, :]
        gx = gy @ _transposed(W) if self.needs[0] else None
        gW = _transposed(x) @ gy if self.needs[1] else None
        return gx, gW[..., 0] if column and gW is not None else gW


def _transposed(matrices: Variable) -> Variable:
    return Transpose(shapes.swapped_axes(matrices.ndim, -2, -1))(matrices)


class Reshape(Function):
    """The operation behind `F.reshape`."""

    _remedy = errors.RESHAPING

    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def forward(self, x: Array) -> Array:
        return x.reshape(self.shape)

    def backward(self, gy: Variable) -> Variable:
        return Reshape(self.inputs[0].shape)(gy)


class Transpose(Function):
    """The operation behind `F.transpose`."""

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


class BroadcastTo(Broadcasting):
    """The operation behind `F.broadcast_to`."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def forward(self, x: Array) -> Array:
        return xp.broadcast_to(x, self.shape)

    def backward(self, gy: Variable) -> Variable:
        return gy


class SumTo(Function):
    """The operation behind `F.sum_to`."""

    _remedy = "Give a shape that broadcasts to the input's."

    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def forward(self, x: Array) -> Any:
        return total(x, shapes.stretched_axes(self.shape, x.shape), True).reshape(self.shape)

    def backward(self, gy: Variable) -> Variable:
        return broadcast_to(gy, self.inputs[0].shape)


class Reduction(Function):
    """An operation that removes some axes of its input."""

    _remedy = errors.AXES

    def __init__(self, axis: Axis = None, keepdims: bool = False) -> None:
        self.axis, self.keepdims = axis, keepdims

    def _with_axes(self, y: Variable) -> Variable:
        """The output or its gradient, shaped to broadcast against the input."""
        if self.keepdims or self.axis is None:
            return y
        return reshape(y, shapes.kept_shape(self.inputs[0].shape, self.axis))


class Sum(Reduction):
    """The operation behind `F.sum`."""

    def forward(self, x: Array) -> Any:
        return total(x, self.axis, self.keepdims)

    def backward(self, gy: Variable) -> Variable:
        return broadcast_to(self._with_axes(gy), self.inputs[0].shape)


class Max(Reduction):
    """The operation behind `F.max`."""

    def forward(self, x: Array) -> Any:
        return x.max(self.axis, keepdims=self.keepdims)

    def backward(self, gy: Variable) -> Variable:
        x, y = self.inputs[0], self._with_axes(self.outputs[0]())
        winners = Mask("equal")(x, y) * lift(1.0, [x])  # as floats of x's width
        return self._with_axes(gy) / winners.sum(self.axis, keepdims=True) * winners


class Min(Max):
    """The operation behind `F.min`."""

    def forward(self, x: Array) -> Any:
        return x.min(self.axis, keepdims=self.keepdims)


class GetItem(Function):
    """x[index]. The arrays of the index follow x as inputs."""

    _remedy = errors.INDEXING
    _from_host = slice(1, None)

    def __init__(self, index: Index) -> None:
        self.index = index

    def forward(self, x: Array, *arrays: Array) -> Any:
        key = self.index.join(arrays)
        return backend.select(x, key) if arrays else x[key]

    def backward(self, gy: Variable) -> Grads:
        x, *arrays = self.inputs
        return Scatter(self.index, x.shape)(gy, *arrays), *(None for _ in arrays)


class Scatter(Function):
    """Zeros with x added at an index: the adjoint of GetItem, as GetItem is of this."""

    _from_host = slice(1, None)

    def __init__(self, index: Index, shape: Shape) -> None:
        self.index, self.shape = index, shape

    def forward(self, x: Array, *arrays: Array) -> Array:
        y = backend.zeros(x, self.shape)
        if arrays:  # an array can name one place twice, and assigning would keep only the last
            backend.add_at(y, self.index.join(arrays), x)
        else:
            y[self.index.join(arrays)] = x
        return y

    def backward(self, gy: Variable) -> Grads:
        arrays = self.inputs[1:]
        return GetItem(self.index)(gy, *arrays), *(None for _ in arrays)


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
    return Pow(c)(x) if isinstance(c, _NUMBERS) else Power()(x, c)


def matmul(x: Operand, W: Operand) -> Variable:
    """The matrix product x @ W, with NumPy's rules for vectors and stacks of matrices."""
    x, W = lift(x), lift(W)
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
    """x[slices], for any NumPy index. An element picked twice gets both gradients."""
    index, arrays = Index.split(slices)
    return GetItem(index)(x, *arrays)
