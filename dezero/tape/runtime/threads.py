"""Run the parts of a large loop on the threads that OpenBLAS already has.

Between two matrix products those threads busy-wait, so a second pool would compete with them for
the cores. Loops run on one thread if NumPy uses another BLAS, or an OpenBLAS that does not export
its thread pool, such as the one in NumPy 2.5.3 and later.
"""

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dezero.backend import Array
from dezero.tape.codegen import jit
from dezero.tape.runtime.runners import Runner

MAX_ARRAYS = 24  # the most arguments that a parallel kernel can take
_COUNTERS = ("scipy_openblas_get_num_threads64_", "openblas_get_num_threads")
# Each thread runs this on a row that holds a kernel's address, and then its arguments.
_ENTRY = f"def kernel(row):\n    call_row(row, {MAX_ARRAYS})\n"


@functools.cache
def _pool() -> tuple[Any, Callable[[], int]]:
    """OpenBLAS's `run(count, function, argument, step)`, and a function for its thread count."""
    try:
        numpy: Any = np
        library = ctypes.CDLL(numpy._core._multiarray_umath.__file__)  # it links to OpenBLAS
        counter = next(getattr(library, name) for name in _COUNTERS if hasattr(library, name))
        return library.gotoblas_pthread, counter
    except (AttributeError, OSError, StopIteration):
        return None, lambda: 1


def count() -> int:
    return _pool()[1]()


def bind(source: str, parts: Sequence[Sequence[Array]]) -> Runner:
    """A call of one kernel on each of several lists of arrays, in parallel."""
    run, threads = _pool()
    rows = np.zeros((len(parts), 1 + MAX_ARRAYS), np.uintp)
    for row, arrays in zip(rows, parts):
        row[: 1 + len(arrays)] = jit.address(source, arrays), *(a.ctypes.data for a in arrays)
    entry = ctypes.c_void_p(jit.address(_ENTRY, [rows]))
    arguments = len(parts), entry, rows.ctypes, rows.strides[0]
    serial = [jit.bind(source, arrays) for arrays in parts]

    def call() -> None:
        if threads() >= len(parts):
            run(*arguments)
        else:  # there is no pool, or the user has reduced its size since compilation
            for part in serial:
                part()

    return call
