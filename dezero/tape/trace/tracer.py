"""What a step receives in the place of an array while it is recorded.

A real array would let NumPy compute with it unseen. This one acts like the array, and has each
NumPy operation on it recorded as a Function.
"""

import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from dezero.backend import Array, ArrayProxy, is_array, on_gpu
from dezero.core import Function, NonDifferentiable, Variable
from dezero.core.extend import array_of
from dezero.tape import errors
from dezero.tape.trace import signature

_OF_THE_LAYOUT = {"shape", "ndim", "size", "dtype", "itemsize", "nbytes", "device"}
_OF_THE_LAYOUT |= {"result_type", "can_cast", "iscomplexobj", "isrealobj"}
_CHANGING_SHAPE = {
    "nonzero",
    "flatnonzero",
    "argwhere",
    "unique",
    "bincount",
    "compress",
    "extract",
}
_IN_PLACE = {"fill", "sort", "put", "partition", "resize", "at", "setitem", "copyto", "putmask"}
_IN_PLACE |= {"place", "put_along_axis", "fill_diagonal"}


class Log(Protocol):
    def log(self, f: Function, xs: list[Any], ys: list[Array]) -> None: ...

    def refuse(self, reason: str) -> None: ...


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
    """An array, or a number, whose values the next replay will replace."""

    __slots__ = ("__weakref__", "_log", "form")

    def __init__(self, log: Log, array: Array, form: str = "array") -> None:
        self._log, self.concrete = log, array
        self.form = form  # what an eager step would have here: "array", "scalar" or "float"

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # so that isinstance(x, np.ndarray) is what it would have been
        return np.ndarray if self.form == "array" and not on_gpu(self.concrete) else Tracer

    def eager(self) -> Any:
        return as_form(self.concrete, self.form)

    def _apply(self, function: Any, *args: Any, **options: Any) -> Any:
        leaves: list[Any] = []
        f = NumPyCall(function, signature.flatten((args, options), leaves))
        if any(
            isinstance(x, Variable) for x in (*leaves, *signature.fixed_values((args, options)))
        ):
            return NotImplemented  # the Variable's turn
        name = f._operation
        result = f.forward(*[x.eager() if type(x) is Tracer else x for x in leaves])
        ys = list(result) if isinstance(result, tuple | list) else [result]
        if name in _OF_THE_LAYOUT:
            return result
        in_place = options.get("out") is not None or (name in _IN_PLACE and result is None)
        if in_place or (name == "nan_to_num" and not options.get("copy", args[1:2] != (False,))):
            self._log.refuse(errors.CHANGES_ARGUMENT)
        elif not all(is_array(y) or isinstance(y, np.generic | float) for y in ys):
            self._log.refuse(errors.READS_ARGUMENT.format(what=name))
        elif name in _CHANGING_SHAPE or (name == "where" and len(args) == 1):
            self._log.refuse(errors.CHANGING_SHAPE.format(what=name))
        else:
            forms = ["array" if is_array(y) else "scalar" for y in ys]
            arrays = list(map(own_view, ys))
            self._log.log(f, list(map(signature.array_of, leaves)), arrays)
            ys = list(map(partial(Tracer, self._log), arrays, forms))
            if isinstance(result, tuple | list):
                return type(result)(*ys) if hasattr(result, "_fields") else type(result)(ys)
            return ys[0]
        return result

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *xs: Any, **options: Any) -> Any:
        return self._apply(
            ufunc if method == "__call__" else getattr(ufunc, method), *xs, **options
        )

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return self._apply(function, *args, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # NumPy would take the values through __array_interface__
            raise AttributeError(name)
        value = getattr(self.concrete, name)
        if name in _OF_THE_LAYOUT:
            return value
        if name in ("T", "mT", "real", "imag"):
            return self._apply(getattr, self, name)
        if callable(value) and name not in ("item", "tolist"):
            return partial(self._apply, name, self)
        return self._read(f".{name}", lambda _: value)

    def __getitem__(self, key: Any) -> Any:
        key = signature.mapped(
            lambda x: Tracer(self._log, array_of(x)) if isinstance(x, Variable) else x, key
        )
        return self._apply(operator.getitem, self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._apply(operator.setitem, self, key, value)

    def __len__(self) -> int:
        return len(self.concrete)

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def _read(self, what: str, convert: Callable[[Any], Any]) -> Any:
        self._log.refuse(errors.READS_ARGUMENT.format(what=what))
        return convert(self.eager())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        self._log.refuse(errors.AS_PLAIN_ARRAY)
        return np.array(self.eager(), dtype=dtype, copy=copy)

    def __bool__(self) -> Any:
        return self._read("as a condition", bool)

    def __float__(self) -> Any:
        return self._read("as a float", float)

    def __int__(self) -> Any:
        return self._read("as an int", int)

    def __index__(self) -> Any:
        self._log.refuse(errors.AS_PLAIN_ARRAY)
        return operator.index(self.eager())

    def __format__(self, spec: str) -> Any:
        return self._read("as text", lambda x: format(x, spec))

    def __repr__(self) -> str:
        return repr(self.eager())


def untracked(tree: Any) -> Any:
    """A tree as an eager step would have it. A stand-in must not outlive its recording."""
    return signature.mapped(lambda x: x.eager() if type(x) is Tracer else x, tree)


def own_view(x: Any) -> Array:
    """An array or a number as an array object that nothing else refers to."""
    view: Array = (x if on_gpu(x) else np.asarray(x)).view()
    return view


def as_form(array: Array, form: str) -> Any:
    """An array, or the number in it, as an eager step would have it."""
    return array if form == "array" else array[()] if form == "scalar" else float(array.item())
