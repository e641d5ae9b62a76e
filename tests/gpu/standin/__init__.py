"""A strict stand-in for CuPy, which computes with NumPy.

It offers a part of CuPy's names and keywords, and nothing else. It refuses what CuPy refuses, is
silently wrong where CuPy is, and counts transfers and synchronisations. It says nothing on speed.
"""

import contextlib
import sys
from types import ModuleType

import numpy as np

from tests.gpu.standin import arrays, kernels, routines
from tests.gpu.standin.arrays import computed, counts, fresh, ndarray, values

__all__ = ["MODULES", "counts", "cupy", "install"]

MODULES = {}
_NOT_UFUNCS_IN_CUPY = {"isnat", "spacing"}
_linalg_errors = ["ignore"]


def module(name, *members, **named):
    result = MODULES[name] = ModuleType(name)
    vars(result).update({member.__name__: member for member in members}, **named)
    parent, _, own = name.rpartition(".")
    if parent:
        setattr(MODULES[parent], own, result)
    return result


def install(monkeypatch):
    """Make `import cupy` give the stand-in until the test ends."""
    for name, member in MODULES.items():
        monkeypatch.setitem(sys.modules, name, member)


def is_available():
    return True


class Device:
    def synchronize(self):
        counts["syncs"] += 1


def as_strided(x, shape=None, strides=None):
    shape, strides = x.shape if shape is None else shape, x.strides if strides is None else strides
    return ndarray(shape, x.dtype, x.data, strides)


@contextlib.contextmanager
def errstate(*, linalg=None):
    _linalg_errors.append(linalg)
    try:
        yield
    finally:
        _linalg_errors.pop()


def _solved(function, *xs):
    """A singular matrix gives NaN, unless `errstate` has asked to wait and look."""
    if not all(map(arrays.is_device, xs)):
        raise np.linalg.LinAlgError("cupy.linalg only supports cupy.ndarray")
    counts["syncs"] += _linalg_errors[-1] == "raise"
    try:
        return computed(function, *map(values, xs))
    except np.linalg.LinAlgError:
        if _linalg_errors[-1] == "raise":
            raise
        return routines.full_like(xs[-1], np.nan)


def solve(a, b):
    if b.ndim > 1 and a.shape[:-1] != b.shape[:-1]:  # the leading axes do not broadcast
        raise ValueError("a must have (..., M, M) shape and b must have (..., M, K)")
    return _solved(np.linalg.solve, a, b)


def inv(a):
    return _solved(np.linalg.inv, a)


def slogdet(a):
    return tuple(map(fresh, np.linalg.slogdet(values(a))))


class Philox4x3210:
    def __init__(self, seed=None):
        self._bits = np.random.Philox(seed)


class Generator:
    def __init__(self, bit_generator):
        self._generator = np.random.Generator(bit_generator._bits)

    def random(self, size=None, dtype=np.float64):
        return fresh(self._generator.random(size, dtype))


cupy = module(
    "cupy",
    **{name: member for name, member in vars(routines).items() if not name.startswith("_")},
    **{
        name: arrays.ufunc(f)
        for name, f in vars(np).items()
        if isinstance(f, np.ufunc) and f.nout == 1 and not f.signature
        if name not in _NOT_UFUNCS_IN_CUPY
    },
    **{name: getattr(np, name) for name in ("float16", "float32", "float64", "int32", "int64")},
    ElementwiseKernel=kernels.ElementwiseKernel,
    uint8=np.uint8,
    ufunc=arrays.ufunc,
)
module("cupy.cuda", is_available, Device, arrays.MemoryPointer)
module("cupy.lib")
module("cupy.lib.stride_tricks", as_strided)
module("cupy.linalg", solve, inv, slogdet)
module("cupy.random", Philox4x3210, Generator)
module("cupyx", errstate)
