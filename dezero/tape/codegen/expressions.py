"""The body of a loop, as a list of statements from which both back ends generate code."""

from typing import Any, NamedTuple

import numpy as np

from dezero.tape.codegen.loops import Access, Loop
from dezero.tape.ir.program import Buffer, Op, View

_DTYPES = {np.dtype(code) for code in "?bBhHiIlLqQfd"}


def has_simple_types(op: Op) -> bool:
    """Whether this is a map or a reduction whose dtypes and layouts generated code supports."""
    if op.kind not in ("map", "reduce"):
        return False
    views, (out,), kind = (*op.outs, *op.ins), op.outs, op.ins[-1].dtype.kind
    if not all(v.dtype in _DTYPES and v.size and _is_aligned(v) for v in views):
        return False
    if op.name == "copy":  # compilers differ in how they cast a float to an integer
        return kind != "f" or out.dtype.kind == "f"
    return op.ins[-1].dtype == op.ins[-2:][0].dtype


def _is_aligned(view: View) -> bool:
    return not any(n % view.dtype.itemsize for n in (view.offset, *view.strides))


class Statement(NamedTuple):
    """name = function(*operands), converted to `dtype`."""

    name: str
    dtype: np.dtype[Any]
    function: str
    operands: tuple[str, ...]
    kind: str  # of the dtype that it computes in


class Reduction(NamedTuple):
    """`value` is combined into an element of `out` by `ufunc`: add, maximum or minimum."""

    out: Access
    ufunc: str
    value: str


class Body:
    """A loop's work on one element: load, compute, then store. Every value has a name.

    The `local` buffers are used nowhere else, so they are never stored.
    """

    def __init__(self, loop: Loop, local: set[Buffer]) -> None:
        self.shape, self.first_name = loop.shape, loop.parts[0].op.name
        self.loads: dict[Access, str] = {}
        self.statements: list[Statement] = []
        self.stores: dict[Access, str] = {}
        self.reductions: list[Reduction] = []
        self._names: dict[Access, str] = {}  # of the latest value of each access
        for op, out, ins, *_ in loop.parts:
            operands = tuple(map(self._name, ins))
            if op.kind == "reduce":
                self.reductions.append(Reduction(out, op.name, *operands))
                continue
            self._names[out] = name = f"v{len(self.statements)}"
            self.statements.append(
                Statement(name, out.dtype, op.name, operands, ins[-1].dtype.kind)
            )
            if out.buffer not in local:
                self.stores[out] = name
        self.outs = [*self.stores, *(reduction.out for reduction in self.reductions)]
        self.ins = [access for access in self.loads if access not in self.stores]  # only read

    def _name(self, access: Access) -> str:
        if access not in self._names:
            self._names[access] = self.loads[access] = f"x{len(self.loads)}"
        return self._names[access]

    def views(self, accesses: list[Access]) -> tuple[View, ...]:
        return tuple([access.view(self.shape) for access in accesses])
