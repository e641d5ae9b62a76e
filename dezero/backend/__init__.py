"""The array library, `xp`, and the few calls in which NumPy and CuPy differ.

Code that computes on a Variable's data uses `xp`, and only what both libraries offer (see
docs/architecture.md). `xp` is NumPy itself, which dispatches a call on CuPy arrays to CuPy. So an
operation runs on the device of its inputs, at no cost for the CPU. Code that uses `np` is meant to
stay on the host: reading files, shuffling, drawing initial weights.
"""

import importlib
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dezero.backend import devices, index_bounds, shapes
from dezero.backend.accumulation import matmul, sum, sum_to
from dezero.backend.devices import array_module, is_array, on_gpu, to_device, using_gpu
from dezero.backend.proxies import ArrayProxy, SymbolicArray
from dezero.backend.shapes import Axis, Pair, Shape

xp = np
Array: TypeAlias = NDArray[Any]
# The usual results of NumPy, which need no check. It computes scalars from 0-d arrays.
NUMPY_TYPES = frozenset([np.ndarray, np.float16, np.float32, np.float64, np.int64, np.bool_])

# A training step frees its graph, and the next builds the same one. glibc would return that memory
# to the system and fault it in again, page by page, unless it has seen a large block freed:
# then it keeps up to twice that size. The block is never written, so it uses no memory.
np.empty(31 << 20, np.uint8)


def arange_like(x: Array, count: int) -> Array:
    """0, 1, ..., count - 1, on x's device."""
    return xp.arange(count, like=x)


def to_host(array: Any) -> Array:
    """Return an array as a NumPy array. Nothing is copied if it is one already."""
    return to_device(array, gpu=False)


def zeros(like: Array, shape: tuple[int, ...], dtype: Any = None) -> Array:
    """Zeros on the device of `like`, in C order. CuPy's `zeros_like` ignores a shape of ()."""
    if on_gpu(like):
        return devices.cupy().zeros(shape, like.dtype if dtype is None else dtype)  # type: ignore[no-any-return]
    return xp.zeros_like(like, dtype, shape=shape, order="C")


def select(x: Array, key: tuple[Any, ...]) -> Any:
    """x[key], where an array that points outside x is an error on the GPU as well."""
    if on_gpu(x):
        index_bounds.check_index(x.shape, key)
    return x[key]


def add_at(y: Array, key: tuple[Any, ...], x: Array) -> None:
    """y[key] += x, where repeated indices add up. NumPy cannot dispatch this one to CuPy."""
    if y.dtype.kind == "c" and on_gpu(y):  # CuPy has no atomic addition of complex numbers
        add_at(y.real, key, x.real)
        add_at(y.imag, key, x.imag)
    else:
        array_module(on_gpu(y)).add.at(y, key, x)


def uniform(x: Array) -> Any:
    """A draw from [0, 1) for each element of x, on x's device. `np.random.seed` fixes it."""
    if not on_gpu(x):
        return np.asarray(np.random.rand(*x.shape))
    # A new generator each time leaves no state to save, and Philox is the cheapest to start.
    random = devices.cupy().random
    bits = random.Philox4x3210(int(np.random.randint(1 << 32, dtype=np.int64)))
    return random.Generator(bits).random(x.shape)


def raise_if_singular(A: Array) -> AbstractContextManager[Any]:
    """Inside this, a singular matrix raises LinAlgError. By default, CuPy would give NaN."""
    if not on_gpu(A):
        return nullcontext()
    return importlib.import_module("cupyx").errstate(linalg="raise")  # type: ignore[no-any-return]


def special(name: str, *xs: Array) -> Any:
    """A function of `scipy.special`, or of CuPy's version of it, in the dtype of its inputs."""
    try:
        module = importlib.import_module(f"{'cupyx.' if on_gpu(xs[0]) else ''}scipy.special")
    except ImportError as error:
        raise ImportError(
            f"The special function {name} needs SciPy. Install it with `pip install scipy`."
        ) from error
    xs = tuple(map(as_float, xs))
    return getattr(module, name)(*xs).astype(xp.result_type(*xs), copy=False)


def float_dtype(x: Array) -> np.dtype[Any]:
    """The dtype of x if it is a floating one, or else float64."""
    return x.dtype if x.dtype.kind in "fc" else np.dtype(np.float64)


def as_float(x: Array) -> Array:
    """x with integers made float64. NumPy would take the sine of a uint8 in float16."""
    return x if x.dtype.kind in "fc" else x.astype(np.float64)


def strided(x: Array, shape: tuple[int, ...], strides: tuple[int, ...]) -> Array:
    """A view of x's memory with any strides, in bytes. Nothing checks that it stays inside."""
    if isinstance(x, SymbolicArray):
        return x.strided(shape, strides)  # type: ignore[no-any-return]
    return array_module(on_gpu(x)).lib.stride_tricks.as_strided(x, shape, strides)  # type: ignore[no-any-return]


def in_blocks(arrays: Sequence[Array], size: int = 1 << 16) -> list[Sequence[Array]]:
    """Arrays of one shape, split into blocks that stay in the cache through several passes."""
    x = arrays[0]
    if x.size <= size or not (
        x.prefers_blocks() if isinstance(x, SymbolicArray) else isinstance(x, np.ndarray)
    ):
        return [arrays]
    rows = max(1, size * len(x) // x.size)
    return [[array[i : i + rows] for array in arrays] for i in range(0, len(x), rows)]


def gate(x: Array, mask: Array) -> Any:
    """`where(mask, x, 0)`, several times faster.

    `x * mask` would turn a masked infinity into NaN. Multiplying the bits as integers does not.
    """
    if x.dtype.kind != "f" or x.itemsize > 8 or not isinstance(x, np.ndarray):
        return xp.where(mask, x, x.dtype.type(0) if on_gpu(x) else xp.zeros_like(x, shape=()))
    return xp.asarray(x.view(f"i{x.itemsize}") * mask).view(x.dtype)
