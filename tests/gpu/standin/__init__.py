"""A strict stand-in for CuPy, which computes with NumPy.

It offers a part of CuPy's names and keywords, and nothing else. It refuses what CuPy refuses, is
silently wrong where CuPy is, and counts transfers and synchronisations. It says nothing on speed.
"""

import sys
from types import ModuleType

import numpy as np

from tests.gpu.standin import arrays, kernels, routines, scientific
from tests.gpu.standin.arrays import counts, fresh, ndarray

__all__ = ["MODULES", "counts", "cupy", "install"]

MODULES = {}
_NOT_UFUNCS_IN_CUPY = {"isnat", "spacing"}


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
module("cupy.linalg", *scientific.LINALG)
module("cupy.fft", **scientific.FFT)
module("cupy.random", Philox4x3210, Generator)
module("cupyx", scientific.errstate)
module("cupyx.scipy")
module("cupyx.scipy.special", **scientific.SPECIAL)
