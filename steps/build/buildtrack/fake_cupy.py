"""A substitute for CuPy that computes with NumPy, so that stage 21 needs no GPU.

It has CuPy's two restrictions. Its arrays do not become NumPy arrays implicitly, and they cannot be
combined with NumPy arrays. As with CuPy, a NumPy function that is given one returns one, and an
index may be a NumPy array.
"""

import operator
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

CONVERSION = "A GPU array cannot be converted to a NumPy array implicitly"
MIXTURE = "A GPU array cannot be combined with a NumPy array"


class ndarray:
    __array_priority__ = 100

    def __init__(self, values: Any) -> None:
        self._values = np.asarray(values)

    def get(self) -> np.ndarray:
        return self._values.copy()

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        raise TypeError(CONVERSION)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **named: Any) -> Any:
        return getattr(_OnDevice(ufunc), method)(*inputs, **named)

    def __array_function__(self, f: Any, _: Any, inputs: Any, named: Any) -> Any:
        return _OnDevice(f)(*inputs, **named)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _exposed(getattr(self._values, name))

    def __getitem__(self, index: Any) -> "ndarray":
        return ndarray(self._values[_unwrapped(index, strict=False)])

    def __setitem__(self, index: Any, value: Any) -> None:
        self._values[_unwrapped(index, strict=False)] = _unwrapped(value)

    def __len__(self) -> int:
        return len(self._values)

    def __bool__(self) -> bool:
        return bool(self._values)

    def __float__(self) -> float:
        return float(self._values)

    def __neg__(self) -> "ndarray":
        return ndarray(-self._values)

    def __abs__(self) -> "ndarray":
        return ndarray(abs(self._values))

    def __invert__(self) -> "ndarray":
        return ndarray(~self._values)

    def __repr__(self) -> str:
        return f"cupy.{self._values!r}"


def _operator(f: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    def method(self: ndarray, other: Any) -> Any:
        if not isinstance(other, ndarray | np.ndarray | np.generic | int | float):
            return NotImplemented  # a Variable's reflected method is next
        return _OnDevice(f)(*((other, self) if reflected else (self, other)))

    return method


for _name in ["add", "sub", "mul", "truediv", "pow", "matmul", "and", "or"]:
    setattr(ndarray, f"__{_name}__", _operator(getattr(operator, f"__{_name}__")))
    setattr(ndarray, f"__r{_name}__", _operator(getattr(operator, f"__{_name}__"), reflected=True))
for _name in ["iadd", "isub", "imul", "itruediv", "lt", "le", "gt", "ge", "eq", "ne"]:
    setattr(ndarray, f"__{_name}__", _operator(getattr(operator, _name)))


class _OnDevice:
    """A function or module of NumPy, changed to take and return the arrays above."""

    def __init__(self, original: Any) -> None:
        self._original = original

    def __getattr__(self, name: str) -> Any:
        return _exposed(getattr(self._original, name))

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        is_at = getattr(self._original, "__name__", "") == "at"  # its second argument is an index
        inputs = [_unwrapped(x, strict=not (is_at and i == 1)) for i, x in enumerate(inputs)]
        return _wrapped(self._original(*inputs, **{k: _unwrapped(v) for k, v in named.items()}))


def _exposed(value: Any) -> Any:
    is_code = isinstance(value, ModuleType) or (callable(value) and not isinstance(value, type))
    return _OnDevice(value) if is_code else _wrapped(value)


def _wrapped(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_wrapped, value))
    if isinstance(value, np.random.Generator):
        return _OnDevice(value)
    return ndarray(value) if isinstance(value, np.ndarray | np.generic) else value


def _unwrapped(value: Any, strict: bool = True) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_unwrapped(item, strict) for item in value)
    if strict and isinstance(value, np.ndarray):
        raise TypeError(MIXTURE)
    return value._values if isinstance(value, ndarray) else value


def _asarray(values: Any, dtype: Any = None) -> ndarray:
    if isinstance(values, ndarray) and dtype is None:
        return values
    return ndarray(np.array(_unwrapped(values, strict=False), dtype))


cupy = ModuleType("cupy")
vars(cupy).update(
    ndarray=ndarray,
    asarray=_asarray,
    array=lambda values, dtype=None: _asarray(values, dtype).copy(),
    asnumpy=lambda x: x.get() if isinstance(x, ndarray) else np.asarray(x),
    get_array_module=lambda *xs: cupy if any(isinstance(x, ndarray) for x in xs) else np,
    is_available=lambda: True,
    __getattr__=lambda name: _exposed(getattr(np, name)),
)
