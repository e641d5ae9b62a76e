"""Return large results without copying them.

A replay writes such a result to a block of memory that it then lends to the caller. The block is
used again only when the caller has dropped the result, and every view of it.
"""

import ctypes
import weakref
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from dezero.backend import Array
from dezero.tape.ir import addresses
from dezero.tape.ir.program import Buffer, Program, View, temporary

MAX_LOANS = 2  # a loop usually holds the last result while it computes the next one
_MIN_BYTES = 1 << 17  # a smaller result is copied in less time than it takes to lend it


def lendable(program: Program, count: int) -> list[View]:
    """Those of the first `count` outputs that are large, dense and computed by the program."""
    uses = Counter(view.buffer for view in (*program.inputs, *program.outputs))
    return [
        view
        for view in program.outputs[:count]
        if view.buffer.memory is None and not view.buffer.gpu and uses[view.buffer] == 1
        if view.buffer.nbytes >= _MIN_BYTES and view.whole
        if view.steps == temporary(view.shape, view.dtype, gpu=False).steps
    ]


class Loan:
    """Memory for the large results of one replay, with the program that is bound to it."""

    def __init__(self, views: Sequence[View]) -> None:
        self.memory: dict[Buffer, Any] = {
            v.buffer: addresses.aligned(v.buffer.nbytes, False) for v in views
        }
        self.run: Any = None
        self._owners: dict[Buffer, weakref.ref[Any]] = {}

    def is_free(self) -> bool:
        return all(owner() is None for owner in self._owners.values())

    def lend(self, view: View) -> Array:
        # Every view of the result keeps this object alive, since NumPy cannot look through it.
        owner: Any = (ctypes.c_char * view.buffer.nbytes).from_buffer(self.memory[view.buffer])
        self._owners[view.buffer] = weakref.ref(owner)
        return np.ndarray(view.shape, view.dtype, owner)
