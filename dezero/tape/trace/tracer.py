"""The Tracer: a proxy that a step receives for each array argument while it is recorded.

The tape cannot see what NumPy does with a real array. A Tracer behaves like the array, and records
each NumPy operation on it as a Function call.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial, partialmethod
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from dezero import pytree
from dezero.backend import Array, ArrayProxy, is_array, on_gpu
from dezero.core import Function, NonDifferentiable, Variable, extend, lift
from dezero.tape import errors
from dezero.tape.trace import signature
from dezero.tracing import watcher

# Names of NumPy's attributes, methods and functions that need special treatment.
_METADATA = {"shape", "ndim", "size", "dtype", "itemsize", "nbytes", "device"}
_METADATA |= {"result_type", "can_cast", "iscomplexobj", "isrealobj"}
DYNAMIC_SHAPE = {"nonzero", "flatnonzero", "argwhere", "unique", "bincount", "compress"}
DYNAMIC_SHAPE |= {"extract"}
_IN_PLACE = {"fill", "sort", "put", "partition", "resize", "at", "setitem", "copyto", "putmask"}
_IN_PLACE |= {"place", "put_along_axis", "fill_diagonal"}


class NumPyCall(NonDifferentiable, traceable=True):
    """A NumPy function or array method, on a tree of arguments whose arrays are the inputs."""

    def __init__(self, function: Callable[..., Any] | str, structure: signature.Structure) -> None:
        self.function, self.structure = function, structure
        self._operation = getattr(function, "__name__", function)

    def forward(self, *xs: Array) -> Any:
        args, options = signature.rebuild(self.structure, iter(xs))
        if isinstance(self.function, str):
            return getattr(args[0], self.function)(*args[1:], **options)
        return self.function(*args, **options)


class Tracer(ArrayProxy, NDArrayOperatorsMixin):
    """An array, or a number, that has new values in each replay."""

    __slots__ = ("__weakref__", "_recorder", "form")

    def __init__(self, recorder: Any, array: Array, form: str = "array") -> None:
        self._recorder, self.concrete = recorder, array
        self.form = form  # its type in an eager step: "array", "scalar" or "float"

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # so that isinstance(x, np.ndarray) works as in an eager step
        return np.ndarray if self.form == "array" and not on_gpu(self.concrete) else Tracer

    def eager(self) -> Any:
        return as_form(self.concrete, self.form)

    def _apply(self, function: Any, *args: Any, **options: Any) -> Any:
        """Call a NumPy function, or a method by name. Record the call, or reject the step."""
        if pytree.leaves((args, options), Variable):
            return NotImplemented  # Variable implements this operation
        leaves: list[Any] = []
        f = NumPyCall(function, signature.flatten((args, options), leaves))
        name = f._operation
        try:
            result = f.forward(*[x.eager() if type(x) is Tracer else x for x in leaves])
        except Exception as error:
            self._recorder.caught = f"whether {name} raises {type(error).__name__}"
            raise
        ys = list(result) if isinstance(result, tuple | list) else [result]
        if name in _METADATA:
            return result
        in_place = options.get("out") is not None or (name in _IN_PLACE and result is None)
        if in_place or (name == "nan_to_num" and not options.get("copy", args[1:2] != (False,))):
            self._recorder.reject(errors.CHANGES_ARGUMENT)
        elif not all(is_array(y) or isinstance(y, np.generic | float) for y in ys):
            self._recorder.reject(errors.READS_ARGUMENT.format(what=name))
        elif name in DYNAMIC_SHAPE or (name == "where" and len(args) == 1):
            self._recorder.reject(errors.CHANGING_SHAPE.format(what=name))
        else:
            forms = ["array" if is_array(y) else "scalar" for y in ys]
            arrays = list(map(new_view, ys))
            self._recorder.record_call(f, list(map(signature.array_of, leaves)), arrays)
            ys = list(map(partial(Tracer, self._recorder), arrays, forms))
            if isinstance(result, tuple | list):
                return type(result)(*ys) if hasattr(result, "_fields") else type(result)(ys)
            return ys[0]
        return result

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *xs: Any, **options: Any) -> Any:
        (out, *_) = options.get("out", [None])
        if type(out) is Tracer and out.form != "array":  # `a += b` of a number gives a new one
            del options["out"]
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        return self._apply(function, *xs, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return self._apply(function, *args, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # or NumPy would read the values through __array_interface__
            raise AttributeError(name)
        value = getattr(self.concrete, name)
        if name in _METADATA:
            return value
        if name in ("T", "mT", "real", "imag"):
            return self._apply(getattr, self, name)
        if callable(value) and name not in ("item", "tolist"):
            return partial(self._apply, name, self)
        return self._read(f".{name}", lambda _: value)

    def __getitem__(self, key: Any) -> Any:
        if (active := watcher.current()) and any(map(active.follows, pytree.leaves(key, Variable))):
            return lift(self.concrete)[key]  # inside vmap or scan, the index stands for many values
        key = pytree.map(lambda x: Tracer(self._recorder, extend.array_of(x)), key, Variable)
        return self._apply(operator.getitem, self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._apply(operator.setitem, self, key, value)

    def __len__(self) -> int:
        return len(self.concrete)

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def _read(self, what: str, convert: Callable[[Any], Any]) -> Any:
        self._recorder.reject(errors.READS_ARGUMENT.format(what=what))
        return convert(self.eager())

    __bool__ = partialmethod(_read, "as a condition", bool)
    __float__ = partialmethod(_read, "as a float", float)
    __int__ = partialmethod(_read, "as an int", int)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        self._recorder.reject(errors.AS_PLAIN_ARRAY)
        return np.array(self.eager(), dtype=dtype, copy=copy)

    def __index__(self) -> Any:
        self._recorder.reject(errors.AS_PLAIN_ARRAY)
        return operator.index(self.eager())

    def __format__(self, spec: str) -> Any:
        return self._read("as text", lambda x: format(x, spec))

    def __repr__(self) -> str:
        return repr(self.eager())


def cast_numbers(f: Function, operands: Sequence[Any]) -> list[Any]:
    """f's operands, with each traced number in the dtype that `lift` would give the number."""
    indices = range(len(operands))[f._host_inputs]  # these must stay integers
    cast = list(operands)
    for i, x in enumerate(operands):
        if type(x) is Tracer and x.form != "array" and i not in indices:
            cast[i] = x.astype(lift(x.eager(), [p for p in operands if p is not x]).dtype)
    return cast


def unwrap(tree: Any) -> Any:
    """Replace the Tracers in a tree by their values. A Tracer must not outlive its recording."""
    return pytree.map(Tracer.eager, tree, Tracer)


def new_view(x: Any) -> Any:
    """A new array object for an array or a number, so that it gets its own value number."""
    return (x if on_gpu(x) else np.asarray(x)).view()


def as_form(array: Array, form: str) -> Any:
    """The array itself, or its one element as a NumPy scalar or a Python float."""
    return array if form == "array" else array[()] if form == "scalar" else float(array.item())
