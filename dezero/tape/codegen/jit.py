"""Compile a kernel's source with Numba, and keep the result on disk.

Numba caches a function beside the file that defines it, so each kernel is written to a file of its
own, named by its hash. The folder can be deleted at any time.
"""

import ctypes
import functools
import hashlib
import importlib.util
import sys
import types
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dezero import files
from dezero.backend import Array
from dezero.tape.runtime.runners import Runner

_HEADER = "from dezero.tape.codegen.intrinsics import *\n\n\n"


def available() -> bool:
    try:
        numba = importlib.import_module("numba")
    except ImportError:
        return False
    return bool(numba.version_info[:2] >= (0, 62) and not numba.config.DISABLE_JIT)


def bind(source: str, arrays: Sequence[Array]) -> Runner:
    """A call of the kernel on some arrays. The pointers keep those arrays alive."""
    kernel = ctypes.CFUNCTYPE(None)(address(source, arrays))
    return functools.partial(kernel, *[array.ctypes.data_as(ctypes.c_void_p) for array in arrays])


def address(source: str, arrays: Sequence[Array]) -> int:
    """The address of the kernel's machine code, for arrays of these dtypes."""
    return int(_compiled(source, tuple(array.dtype for array in arrays)).address)


@functools.cache
def _compiled(source: str, dtypes: tuple[Any, ...]) -> Any:
    numba: Any = importlib.import_module("numba")
    signature = numba.void(*[numba.types.CPointer(numba.from_dtype(dtype)) for dtype in dtypes])
    digest = hashlib.sha256(f"{source}{dtypes}".encode() + _intrinsics()).hexdigest()[:32]
    module = sys.modules[f"dezero_kernel_{digest}"] = types.ModuleType(f"dezero_kernel_{digest}")
    path = files.cache_path("kernels") / f"{digest}.py"
    on_disk = _write(path, _HEADER + source)
    # Numba needs the file only to locate its cache. We run our own text, never the file's.
    exec(compile(_HEADER + source, str(path), "exec"), vars(module))
    try:
        return numba.cfunc(signature, cache=on_disk, error_model="numpy")(module.kernel)
    except Exception:  # a cache that is damaged, or cannot be written, only costs time
        return numba.cfunc(signature, error_model="numpy")(module.kernel)


@functools.cache
def _intrinsics() -> bytes:
    """The code that kernels call. It is part of their hash, so a change invalidates the cache."""
    spec: Any = importlib.util.find_spec("dezero.tape.codegen.intrinsics")
    return Path(spec.origin).read_bytes()


def _write(path: Path, text: str) -> bool:
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with files.atomic_write(path) as file:
                file.write(text.encode())
    except OSError:
        return False
    return True
