"""The body of a loop, as expressions that are valid in both Python (Numba) and C++ (CuPy)."""

from typing import Any, NamedTuple

import numpy as np

from dezero.tape.codegen.loops import Access, Loop
from dezero.tape.ir.program import Buffer, Op, View

_DTYPES = {np.dtype(code) for code in "?bBhHiIlLqQfd"}
_ANY = {
    "copy": "{0}",
    "where": "select({0}, {1}, {2})",
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "greater": "{0} > {1}",
    "greater_equal": "{0} >= {1}",
    "equal": "{0} == {1}",
    "not_equal": "{0} != {1}",
}
_INTEGERS = {**_ANY, "add": "{0} + {1}", "subtract": "{0} - {1}", "multiply": "{0} * {1}"}
# By the kind of dtype that they compute in. Other operations stay in NumPy, whose vectorized
# log, sin and power are faster than a call for each element.
_FORMULAS = {
    "f": {
        **_INTEGERS,
        "divide": "{0} / {1}",
        "negative": "-{0}",
        "square": "{0} * {0}",
        "absolute": "abs({0})",
        "isnan": "{0} != {0}",
        "maximum": "maximum({0}, {1})",
        "minimum": "minimum({0}, {1})",
        "sqrt": "sqrt({0})",
        "exp": "exp({0})",
        "tanh": "tanh({0})",
    },
    "i": _INTEGERS,
    "u": _INTEGERS,
    "b": {
        **_ANY,
        "logical_not": "{0} == 0",
        "invert": "{0} == 0",
        "multiply": "{0} & {1}",
        "bitwise_and": "{0} & {1}",
        "bitwise_or": "{0} | {1}",
    },
}


def can_compile(op: Op) -> bool:
    if op.kind not in ("map", "reduce"):
        return False
    views, (out,), kind = (*op.outs, *op.ins), op.outs, op.ins[-1].dtype.kind
    if not all(v.dtype in _DTYPES and v.size and _is_aligned(v) for v in views):
        return False
    if op.kind == "reduce":  # an ElementwiseKernel cannot reduce
        return kind == "f" and out.whole and not out.buffer.gpu
    if op.name == "copy":  # compilers differ in how they cast a float to an integer
        return kind != "f" or out.dtype.kind == "f"
    return op.name in _FORMULAS[kind] and op.ins[-1].dtype == op.ins[-2:][0].dtype


def _is_aligned(view: View) -> bool:
    return not any(n % view.dtype.itemsize for n in (view.offset, *view.strides))


class Statement(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    formula: str
    casts: bool  # whether the formula could have another type than the result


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
        self.shape = loop.shape
        self.constants: dict[str, np.generic] = {}
        self.loads: dict[Access, str] = {}
        self.statements: list[Statement] = []
        self.stores: dict[Access, str] = {}
        self.reductions: list[Reduction] = []
        self._names: dict[Access, str] = {}  # of the latest value of each access
        for op, out, ins, *_ in loop.parts:
            operands = list(map(self._name, ins))
            if op.kind == "reduce":
                self.reductions.append(Reduction(out, op.name, *operands))
                continue
            kind = ins[-1].dtype.kind
            formula = _FORMULAS[kind][op.name].format(*operands)
            if op.name == "copy" and out.dtype.kind == "b":
                formula += " != 0"
            casts = out.dtype.kind in "iu" or (op.name == "copy" and out.dtype.kind == "f")
            self._names[out] = name = f"v{len(self.statements)}"
            self.statements.append(Statement(name, out.dtype, formula, casts))
            if out.buffer not in local:
                self.stores[out] = name
        self.outs = [*self.stores, *(reduction.out for reduction in self.reductions)]
        self.ins = [access for access in self.loads if access not in self.stores]  # only read
        self.arrays = {access: f"p{i}" for i, access in enumerate(self.outs + self.ins)}

    def _name(self, access: Access) -> str:
        if access not in self._names:
            view = access.view(self.shape)
            if view.uniform:
                self._names[access] = name = f"c{len(self.constants)}"
                self.constants[name] = view.array().flat[0]
            else:
                self._names[access] = self.loads[access] = f"x{len(self.loads)}"
        return self._names[access]
