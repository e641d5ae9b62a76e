"""A fused loop on the GPU: the source of a CuPy ElementwiseKernel."""

import functools
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from dezero.backend import Array, devices
from dezero.tape.codegen.expressions import Body, has_simple_types
from dezero.tape.ir.program import Op
from dezero.tape.runtime.runners import Runner, with_numbers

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
# By the kind of dtype that they compute in.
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
_C_TYPES = {"b1": "bool", "f4": "float", "f8": "double"}
_C_TYPES |= {"i1": "signed char", "i2": "short", "i4": "int", "i8": "long long"}
_C_TYPES |= {
    "u1": "unsigned char",
    "u2": "unsigned short",
    "u4": "unsigned",
    "u8": "unsigned long long",
}
_PREAMBLE = """
#define select(condition, a, b) ((condition) ? (a) : (b))
#define maximum(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))
#define minimum(a, b) ((a) < (b) || (a) != (a) ? (a) : (b))
"""


def can_compile(op: Op) -> bool:
    is_map = op.kind == "map" and has_simple_types(op)  # an ElementwiseKernel cannot reduce
    return is_map and op.name in _FORMULAS[op.ins[-1].dtype.kind]


class Kernel(NamedTuple):
    source: str  # the input parameters and the output parameters, on a line each, then statements
    num_ops: int  # how many operations it replaces

    def bind(self, outs: Sequence[Array], ins: Sequence[Array]) -> Runner:
        return with_numbers(_elementwise_kernel(devices.cupy(), self.source), [*ins, *outs])


def as_ops(body: Body, origin: str) -> list[Op]:
    arrays = {access: f"p{i}" for i, access in enumerate(body.outs + body.ins)}
    lines = [", ".join(f"{a.dtype} {arrays[a]}" for a in group) for group in (body.ins, body.outs)]
    values = [(name, a.dtype, arrays[a]) for a, name in body.loads.items()]
    for name, dtype, function, operands, kind in body.statements:
        formula = _FORMULAS[kind][function].format(*operands)
        values.append((name, dtype, formula + " != 0" * (function == "copy" and dtype.kind == "b")))
    lines += [f"const {_C_TYPES[dtype.str[1:]]} {name} = {value};" for name, dtype, value in values]
    lines += [f"{arrays[a]} = {name};" for a, name in body.stores.items()]
    kernel = Kernel(sys.intern("\n".join(lines)), len(body.statements))
    outs, ins = body.views(body.outs), body.views(body.ins)
    return [Op("kernel", f"{kernel.num_ops} fused", outs, ins, origin, kernel)]


@functools.cache
def _elementwise_kernel(cupy: Any, source: str) -> Any:
    ins, outs, operation = source.split("\n", 2)  # CuPy keeps its own cache on disk
    return cupy.ElementwiseKernel(ins, outs, operation, "dezero_fused", preamble=_PREAMBLE)
