"""Run the parts of a large loop on the threads that OpenBLAS already has.

Between two products those threads spin, waiting for the next. A pool of our own would have to fight
them for the cores. Where NumPy has another BLAS, loops use one thread.
"""

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dezero.backend import Array
from dezero.tape.codegen import jit
from dezero.tape.runtime.runners import Runner

MOST_ARRAYS = 24  # that the kernel of a part can take
_COUNTERS = ("scipy_openblas_get_num_threads64_", "openblas_get_num_threads")
# What a thread is given to run: a row that holds a kernel's address, and then its arguments.
_ENTRY = f"def kernel(row):\n    call_row(row, {MOST_ARRAYS})\n"


@functools.cache
def _pool() -> tuple[Any, Callable[[], int]]:
    """OpenBLAS's `run(count, function, argument, step)`, and what tells its number of threads."""
    try:
        numpy: Any = np
        library = ctypes.CDLL(numpy._core._multiarray_umath.__file__)  # and what that links to
        counter = next(getattr(library, name) for name in _COUNTERS if hasattr(library, name))
        return library.gotoblas_pthread, counter
    except (AttributeError, OSError, StopIteration):
        return None, lambda: 1


def count() -> int:
    return _pool()[1]()


def bound(source: str, parts: Sequence[Sequence[Array]]) -> Runner:
    """A call of one kernel on each of several lists of arrays, all at once."""
    run, threads = _pool()
    rows = np.zeros((len(parts), 1 + MOST_ARRAYS), np.uintp)
    for row, arrays in zip(rows, parts):
        row[: 1 + len(arrays)] = jit.address(source, arrays), *(a.ctypes.data for a in arrays)
    entry = ctypes.c_void_p(jit.address(_ENTRY, [rows]))
    together = functools.partial(run, len(parts), entry, rows.ctypes, rows.strides[0])
    in_turn = [jit.bound(source, arrays) for arrays in parts]

    def call() -> None:
        if threads() >= len(parts):
            together()
        else:  # the user has limited BLAS since
            for part in in_turn:
                part()

    return call
