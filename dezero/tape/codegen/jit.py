"""Compile a kernel's source with Numba, and keep the result on disk.

Numba's own cache is not used, because it runs the machine code in its files without checking it.
"""

import ctypes
import functools
import hashlib
import importlib
import pickle
import sys
import types
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dezero.backend import Array
from dezero.tape.codegen import cache
from dezero.tape.runtime.runners import Runner

_HEADER = "from dezero.tape.codegen.intrinsics import *\n\n\n"


def available() -> bool:
    try:
        numba = importlib.import_module("numba")
    except ImportError:
        return False
    return bool(numba.version_info[:2] >= (0, 62) and not numba.config.DISABLE_JIT)


def bind(source: str, arrays: Sequence[Array]) -> Runner:
    """A call of the kernel on some arrays."""
    kernel = ctypes.CFUNCTYPE(None)(address(source, arrays))
    call = functools.partial(kernel, *[ctypes.c_void_p(array.ctypes.data) for array in arrays])
    # This keeps the memory alive. `ctypes.data_as` would too, but takes 400 bytes for each array.
    call.arrays = arrays  # type: ignore[attr-defined]
    return call


def address(source: str, arrays: Sequence[Array]) -> int:
    """The address of the kernel's machine code, for arrays of these dtypes."""
    library, symbol = _loaded(source, tuple(array.dtype for array in arrays))
    return int(library.get_pointer_to_function(symbol))


@functools.cache
def _loaded(source: str, dtypes: tuple[Any, ...]) -> tuple[Any, str]:
    """A library in this process that holds the kernel, and the kernel's name in it."""
    numba: Any = importlib.import_module("numba")
    with numba.core.compiler_lock.global_compiler_lock:  # LLVM is not thread-safe
        context = numba.core.registry.cpu_target.target_context
        processor = context.codegen().magic_tuple()  # the platform, the model and its features
        versions = numba.__version__, importlib.import_module("llvmlite").__version__, sys.version
        description = repr((source, dtypes, processor, versions)).encode() + _own_source()
        key = hashlib.sha256(description).hexdigest()[:32]
        if code := cache.load(key):
            serialized, symbol = pickle.loads(code)
            context.refresh()  # loads Numba's runtime, which the code may call
            return context.codegen().unserialize_library(serialized), symbol
        library, symbol = _compile(source, dtypes, f"dezero_kernel_{key}")
        cache.store(key, pickle.dumps((library.serialize_using_object_code(), symbol)))
        return library, symbol


def _compile(source: str, dtypes: tuple[Any, ...], name: str) -> tuple[Any, str]:
    numba: Any = importlib.import_module("numba")
    # The module's name becomes part of the symbol, so kernels from different processes never clash.
    module = sys.modules[name] = types.ModuleType(name)
    exec(_HEADER + source, vars(module))
    signature = numba.void(*[numba.types.CPointer(numba.from_dtype(dtype)) for dtype in dtypes])
    kernel = numba.cfunc(signature, error_model="numpy")(module.kernel)
    return kernel._library, kernel.native_name


@functools.cache
def _own_source() -> bytes:
    """This file and the code that kernels call, so that a change invalidates the cache."""
    path = Path(__file__)
    return path.read_bytes() + path.with_name("intrinsics.py").read_bytes()
