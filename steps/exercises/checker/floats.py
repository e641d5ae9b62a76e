"""Turning overflow and log(0) into errors, also in a browser."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np

_CAUSES = {
    "exp": "overflow",
    "expm1": "overflow",
    "log": "divide by zero",
    "log1p": "divide by zero",
}


@contextmanager
def raising(answer: ModuleType) -> Iterator[None]:
    """Like `np.errstate(all="raise", under="ignore")`.

    That alone does nothing in Pyodide, because WebAssembly has no floating-point flags. So the
    exponentials and logarithms are also replaced by functions that look at their results.
    """
    checked = {getattr(np, name): _checked(getattr(np, name), why) for name, why in _CAUSES.items()}
    places = [
        (module, name, value)
        for module in (np, answer)  # the answer may say `from numpy import exp`
        for name, value in vars(module).items()
        if isinstance(value, np.ufunc) and value in checked
    ]
    try:
        for module, name, ufunc in places:
            setattr(module, name, checked[ufunc])
        with np.errstate(all="raise", under="ignore"):
            yield
    finally:
        for module, name, ufunc in places:
            setattr(module, name, ufunc)


def _checked(ufunc: np.ufunc, cause: str) -> Callable[..., Any]:
    def call(x: Any, *args: Any, **options: Any) -> Any:
        y = ufunc(x, *args, **options)
        is_whole = isinstance(y, np.ndarray | np.generic) and "where" not in options
        if is_whole and (np.isinf(y) & np.isfinite(x)).any():
            raise FloatingPointError(f"{cause} encountered in {ufunc.__name__}")
        return y

    return call
