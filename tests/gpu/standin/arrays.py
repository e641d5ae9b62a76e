"""The stand-in's arrays and ufuncs. Each rule here is one of CuPy 14's.

An array keeps its values in a NumPy array, `_values`, which only the stand-in may look at.
"""

import math
import operator
import sys
from collections import Counter

import numpy as np
from numpy.lib.array_utils import byte_bounds

# "uploads", "downloads" (which also wait for the GPU), and "syncs": waits that fetch no array.
# "copies" are the extra kernels that protect a ufunc's inputs from its output.
counts = Counter()
_SCALARS = (bool, int, float, complex)


class Memory:
    """One allocation. Its `owner` is a dense NumPy array."""

    def __init__(self, owner):
        self.owner = owner
        self.ptr, end = byte_bounds(owner)
        self.size = end - self.ptr


class MemoryPointer:
    def __init__(self, mem, offset):
        self.mem, self.ptr = mem, mem.ptr + offset

    def __add__(self, offset):
        return MemoryPointer(self.mem, self.ptr - self.mem.ptr + operator.index(offset))

    __radd__ = __add__

    def __sub__(self, offset):
        return self + -operator.index(offset)

    def __int__(self):
        return self.ptr


class _Window:
    """Some of an allocation, in the form in which NumPy takes foreign memory."""

    def __init__(self, memptr, shape, dtype, strides):
        self.memory = memptr.mem
        self.__array_interface__ = {
            "version": 3,
            "data": (memptr.ptr, False),
            "shape": shape,
            "typestr": dtype.str,
            "strides": strides,
        }


class Flags:
    """There is no `writeable`."""

    __slots__ = ("c_contiguous", "f_contiguous", "owndata")

    def __init__(self, array):
        flags = array._values.flags
        self.c_contiguous, self.f_contiguous = flags.c_contiguous, flags.f_contiguous
        self.owndata = array.base is None


def is_device(x):
    """As in compiled code, an object cannot pass by what its `__class__` says."""
    return issubclass(type(x), ndarray)


def _is_scalar(x):
    return type(x) in _SCALARS or issubclass(type(x), np.number | np.bool_)


def values(x, scalars=False):
    """What a kernel gets for an argument."""
    if is_device(x):
        return x._values
    if scalars and _is_scalar(x):
        return x
    raise TypeError(f"Unsupported type {type(x)}")


def fresh(result, out=None):
    """A new device array with these values, or `out` if they were written there."""
    if out is not None:
        return out
    result = np.asarray(result)
    if result.dtype.kind not in "biufc":
        raise ValueError(f"Unsupported dtype {result.dtype}")
    x = object.__new__(ndarray)
    x._values, x._memory, x.base = result, Memory(result), None
    return x


def derived(source, result):
    """A view of `source` if NumPy has made one, and otherwise a new array."""
    result = np.asarray(result)
    if result.size and not np.may_share_memory(result, source._values):
        return fresh(result)
    x = object.__new__(ndarray)
    x._values, x._memory = result, source._memory
    x.base = source if source.base is None else source.base
    return x


def computed(function, *args, out=None, **options):
    """The result of a kernel. A GPU gives no floating-point warnings."""
    if out is not None:
        options["out"] = values(out)
    with np.errstate(all="ignore"):
        return fresh(function(*args, **options), out)


def index_values(part):
    """An index array on the device. One from the host is uploaded, without a word."""
    if is_device(part):
        return part._values
    counts["uploads"] += 1
    return np.asarray(part)


def wrapped(indices, size):
    """Indices that are out of range wrap round."""
    if indices.dtype.kind not in "iu":
        raise IndexError("arrays used as indices must be of integer or boolean type")
    return indices.astype(np.int64) % size if size else indices


def _key(shape, key):
    """A key for NumPy that does what CuPy would with `key`, and whether it holds arrays."""
    parts = [
        index_values(part) if is_device(part) or isinstance(part, np.ndarray | list) else part
        for part in (key if isinstance(key, tuple) else (key,))
    ]
    widths = [
        0
        if part is None or part is ... or type(part) is bool
        else part.ndim
        if isinstance(part, np.ndarray) and part.dtype == bool
        else 1
        for part in parts
    ]
    axis, advanced = 0, False
    for i, part in enumerate(parts):
        if isinstance(part, np.ndarray):
            advanced = True
            if part.dtype == bool:
                counts["syncs"] += 1  # for the size of the result
            elif axis < len(shape):
                parts[i] = wrapped(part, shape[axis])
        axis += len(shape) - sum(widths) if part is ... else widths[i]
    if not any(part is ... for part in parts):
        parts.append(...)  # so that one element is a view as well
    return tuple(parts), advanced


class ufunc:
    def __init__(self, function):
        self._function, self.__name__ = function, function.__name__

    def __call__(self, *args, out=None, dtype=None, casting="same_kind"):
        function = self._function
        if len(args) == function.nin + 1 and out is None:
            *args, out = args
        inputs = [values(x, scalars=True) for x in args]
        if out is not None:
            others = [x._values for x in args if is_device(x) and x is not out]
            counts["copies"] += sum(np.may_share_memory(x, values(out)) for x in others)
        return computed(function, *inputs, out=out, dtype=dtype, casting=casting)

    def at(self, a, indices, b=None):
        if self._function is not np.add:
            raise NotImplementedError(f"`cupy_{self.__name__}.at` is not supported yet")
        key, advanced = _key(a.shape, indices)
        if advanced and not (a.dtype.kind == "f" or (a.dtype.kind in "iu" and a.itemsize >= 4)):
            raise TypeError("cupy.add.at only supports int32, int64, float16, float32, ...")
        with np.errstate(all="ignore"):
            np.add.at(values(a), key, values(b, scalars=True))


def _cupy():
    return sys.modules[__package__].cupy


class ndarray:
    __module__ = "cupy"
    __slots__ = ("__weakref__", "_memory", "_values", "base")
    __array_priority__ = 100
    __hash__ = None

    def __init__(self, shape, dtype=float, memptr=None, strides=None, order="C"):
        shape, dtype = tuple(shape) if np.iterable(shape) else (shape,), np.dtype(dtype)
        self.base = None  # even on another array's memory
        if memptr is None:
            if strides is not None:
                raise ValueError("memptr is required if strides is given.")
            self._values = np.empty(shape, dtype, order)
            # New memory holds rubbish. All ones is a NaN in every float.
            self._values.ravel("K").view(np.uint8).fill(1 if dtype.kind == "b" else 255)
            self._memory = Memory(self._values)
            return
        if strides is None and order == "F":
            strides = [dtype.itemsize * math.prod(shape[:i]) for i in range(len(shape))]
        window = _Window(memptr, shape, dtype, None if strides is None else tuple(strides))
        self._values, self._memory = np.asarray(window), memptr.mem
        low, high = byte_bounds(self._values)
        # A GPU would not say so, but would read another array's memory or crash.
        inside = memptr.mem.ptr <= low and high <= memptr.mem.ptr + memptr.mem.size
        assert inside or not self.size, "the array reaches outside its allocation"
        assert memptr.ptr % dtype.alignment == 0, "the address is misaligned"

    shape = property(lambda self: self._values.shape)
    strides = property(lambda self: self._values.strides)
    dtype = property(lambda self: self._values.dtype)
    ndim = property(lambda self: self._values.ndim)
    size = property(lambda self: self._values.size)
    itemsize = property(lambda self: self._values.itemsize)
    nbytes = property(lambda self: self._values.nbytes)
    flags = property(Flags)
    T = property(lambda self: self.transpose())
    real = property(lambda self: derived(self, self._values.real))
    imag = property(lambda self: derived(self, self._values.imag))

    @property
    def data(self):
        return MemoryPointer(self._memory, self._values.ctypes.data - self._memory.ptr)

    # Transfers.

    def get(self, stream=None, order="C"):
        counts["downloads"] += 1
        return self._values.copy(order)

    def set(self, arr):
        if type(arr) is not np.ndarray or arr.dtype != self.dtype:
            raise TypeError("Only numpy.ndarray of the same dtype can be set to cupy.ndarray")
        if arr.shape != self.shape:
            raise ValueError(f"Shape mismatch. Old shape: {self.shape}, new shape: {arr.shape}")
        if not (self.flags.c_contiguous or self.flags.f_contiguous):
            raise RuntimeError("Cannot set to non-contiguous array")
        counts["uploads"] += 1
        self._values[...] = arr

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def tobytes(self, order="C"):
        return self.get().tobytes(order)

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __repr__(self):
        return repr(self.get())

    def __str__(self):
        return str(self.get())

    def __format__(self, format_spec):
        return format(self.get(), format_spec)

    def __reduce__(self):
        return _uploaded, (self.get(order="A"),)

    def __array__(self, dtype=None, copy=None):
        raise TypeError(
            "Implicit conversion to a NumPy array is not allowed. "
            "Please use `.get()` to construct a NumPy array explicitly."
        )

    # Copies and views.

    def copy(self, order="C"):
        return fresh(self._values.copy(order))

    def __copy__(self):
        return self.copy()

    def __deepcopy__(self, memo):
        return self.copy()

    def astype(self, dtype, order="K", *, copy=True):
        with np.errstate(all="ignore"):
            result = self._values.astype(dtype, order, copy=copy)
        return self if result is self._values else fresh(result)

    def fill(self, value):
        value = value._values if is_device(value) else np.asarray(value, self.dtype)
        if value.ndim:
            raise ValueError("non-scalar numpy.ndarray cannot be used for fill")
        self._values[...] = value

    def view(self, dtype=None):
        return derived(self, self._values.view(self.dtype if dtype is None else dtype))

    def reshape(self, *shape, order="C"):
        return derived(self, self._values.reshape(*shape, order=order))

    def transpose(self, *axes):
        return derived(self, self._values.transpose(*axes))

    def swapaxes(self, axis1, axis2):
        return derived(self, self._values.swapaxes(axis1, axis2))

    def squeeze(self, axis=None):
        return derived(self, self._values.squeeze(axis))

    def ravel(self, order="C"):
        return derived(self, self._values.ravel(order))

    def flatten(self, order="C"):
        return fresh(self._values.flatten(order))

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        if not self.ndim:
            raise TypeError("iteration over a 0-d array")
        return (self[i] for i in range(len(self)))

    def __getitem__(self, slices):
        return derived(self, self._values[_key(self.shape, slices)[0]])

    def __setitem__(self, slices, value):
        key, advanced = _key(self.shape, slices)
        if not (is_device(value) or advanced):
            self[slices].fill(value)
            return
        if not (is_device(value) or _is_scalar(value)):
            counts["uploads"] += 1
        with np.errstate(all="ignore"):
            self._values[key] = value._values if is_device(value) else value

    def take(self, indices, axis=None, out=None):
        size = self.size if axis is None else self.shape[axis]
        indices = np.asarray(indices) if _is_scalar(indices) else index_values(indices)
        return computed(np.take, self._values, wrapped(indices, size), axis, out=out)

    # Reductions give arrays, never scalars.

    def sum(self, axis=None, dtype=None, out=None, keepdims=False):
        return computed(np.sum, self._values, axis, dtype, out=out, keepdims=keepdims)

    def mean(self, axis=None, dtype=None, out=None, keepdims=False):
        return computed(np.mean, self._values, axis, dtype, out=out, keepdims=keepdims)

    def max(self, axis=None, out=None, keepdims=False):
        return computed(np.max, self._values, axis, out=out, keepdims=keepdims)

    def min(self, axis=None, out=None, keepdims=False):
        if out is not None and (self.flags.c_contiguous or self.flags.f_contiguous):
            raise TypeError("CuPy passes `out` to CUB as the dtype")
        return computed(np.min, self._values, axis, out=out, keepdims=keepdims)

    def any(self, axis=None, out=None, keepdims=False):
        return computed(np.any, self._values, axis, out=out, keepdims=keepdims)

    def all(self, axis=None, out=None, keepdims=False):
        return computed(np.all, self._values, axis, out=out, keepdims=keepdims)

    def prod(self, axis=None, *, keepdims=None):
        return computed(np.prod, self._values, axis, keepdims=bool(keepdims))

    def argmax(self, axis=None, *, keepdims=False):
        return computed(np.argmax, self._values, axis, keepdims=keepdims)

    def argmin(self, axis=None, *, keepdims=False):
        return computed(np.argmin, self._values, axis, keepdims=keepdims)

    # NumPy hands its own functions over through these two.

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        outs = kwargs.pop("out", ())
        function = getattr(_cupy(), ufunc.__name__, None)
        if method != "__call__":
            function = getattr(function, method, None)
        known = all(is_device(x) or _is_scalar(x) or type(x) is np.ndarray for x in inputs + outs)
        if function is None or not known:  # a tuple of indices for `at` is not known
            return NotImplemented
        return function(*inputs, **kwargs, **({"out": outs[0]} if outs else {}))

    def __array_function__(self, func, types, args, kwargs):
        function = _cupy()
        for name in (*func.__module__.split(".")[1:], func.__name__):
            function = getattr(function, name, None)
        if function is None or not all(issubclass(t, ndarray | np.ndarray) for t in types):
            return NotImplemented
        return function(*args, **kwargs)


def _uploaded(array):
    counts["uploads"] += 1
    return fresh(array)


def _add_operators(name, ufunc_name, in_place=True):
    function = getattr(np, ufunc_name)

    def own(*args, **options):
        return getattr(_cupy(), function.__name__)(*args, **options)

    def left(x, y):
        if isinstance(y, ndarray):
            return own(x, y)
        return NotImplemented if getattr(y, "__array_ufunc__", 0) is None else function(x, y)

    setattr(ndarray, f"__{name}__", left)
    if in_place:
        setattr(ndarray, f"__r{name}__", lambda y, x: function(x, y))
        setattr(ndarray, f"__i{name}__", lambda x, y: own(x, y, out=x))


for _pair in (
    *("add:add", "sub:subtract", "mul:multiply", "truediv:divide", "pow:power", "matmul:matmul"),
    *("floordiv:floor_divide", "mod:remainder", "and:bitwise_and", "or:bitwise_or"),
):
    _add_operators(*_pair.split(":"))
for _pair in (
    *("lt:less", "le:less_equal", "gt:greater", "ge:greater_equal"),
    *("eq:equal", "ne:not_equal"),
):
    _add_operators(*_pair.split(":"), in_place=False)
del ndarray.__imatmul__
ndarray.__neg__ = lambda x: np.negative(x)
ndarray.__abs__ = lambda x: np.absolute(x)
ndarray.__invert__ = lambda x: np.invert(x)
