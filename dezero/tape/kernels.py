"""The source code of a loop, in the Python that Numba compiles.

Sizes and strides are written into the code, which lets LLVM vectorise it. Addresses and constants
are arguments, so the loops of every time step share one kernel, and a new number needs no new one.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dezero.backend import Array
from dezero.tape import compiling
from dezero.tape.loops import Access, Loop, Step
from dezero.tape.program import Buffer, Op, View
from dezero.tape.running import Runner

_DTYPES = {np.dtype(code) for code in "?bBhHiIlLqQfd"}
_COMPARISONS = {
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "greater": "{0} > {1}",
    "greater_equal": "{0} >= {1}",
    "equal": "{0} == {1}",
    "not_equal": "{0} != {1}",
}
_ANY = {"copy": "{0}", "where": "select({0}, {1}, {2})", **_COMPARISONS}
_NUMBERS = {**_ANY, "add": "{0} + {1}", "subtract": "{0} - {1}", "multiply": "{0} * {1}"}
_INTEGERS = {**_NUMBERS, "maximum": "max({0}, {1})", "minimum": "min({0}, {1})"}
# By the kind of dtype that they compute in. What is missing stays with NumPy, whose own vector
# code for log, sin or power is faster than a call for each element would be.
FORMULAS = {
    "f": {
        **_NUMBERS,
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
        "logical_not": "not {0}",
        "invert": "not {0}",
        "multiply": "{0} & {1}",
        "bitwise_and": "{0} & {1}",
        "bitwise_or": "{0} | {1}",
    },
}
_STARTS = {"add": "0.0", "maximum": "-inf", "minimum": "inf"}  # of a reduction


def can_compile(op: Op) -> bool:
    if op.kind not in ("map", "reduce"):
        return False
    views, (out,), kind = (*op.outs, *op.ins), op.outs, op.ins[-1].dtype.kind
    if not all(v.dtype in _DTYPES and v.size and _is_aligned(v) for v in views):
        return False
    if op.kind == "reduce":
        return kind == "f" and out.whole
    if op.name == "copy":  # what a float becomes as an integer differs between compilers
        return kind != "f" or out.dtype.kind == "f"
    return op.name in FORMULAS[kind] and op.ins[-1].dtype == op.ins[-2:][0].dtype


def _is_aligned(view: View) -> bool:
    return not any(n % view.dtype.itemsize for n in (view.offset, *view.strides))


def as_op(loop: Loop, local: set[Buffer]) -> Op:
    """The loop as one operation. The `local` buffers are used nowhere else, so they can vanish."""
    kernel = Kernel(loop, local)
    outs, ins = ([a.view(loop.shape) for a in part] for part in (kernel.stored, kernel.loaded))
    origin = "+".join(dict.fromkeys(step.op.origin for step in loop.steps if step.op.origin))
    return Op("kernel", f"{len(loop.steps)} fused", tuple(outs), tuple(ins), origin, kernel)


class Kernel:
    """A loop's code, and the arguments that it takes."""

    def __init__(self, loop: Loop, local: set[Buffer]) -> None:
        self.shape, self.steps = loop.shape, len(loop.steps)
        self.loaded: list[Access] = []
        self.constants: dict[np.dtype[Any], list[Any]] = {}
        self._pointers: dict[Access, str] = {}
        self._values: dict[Access, str] = {}  # the variable that holds each access's element
        self._first: list[str] = []  # lines before the nest
        self._before: list[str] = []  # before its innermost loop
        self._body: list[str] = []
        self._after: list[str] = []
        totals = [step.out for step in loop.steps if step.op.kind == "reduce"]
        maps = [step.out for step in loop.steps if step.op.kind == "map"]
        stored = [access for access in dict.fromkeys(maps) if access.buffer not in local]
        self.stored = stored + totals
        for step in loop.steps:
            (self._map if step.op.kind == "map" else self._reduce)(step)
        self._body += [f"{self._element(a)} = {_stored(a, self._values[a])}" for a in stored]
        self.source = self._assembled()

    def _pointer(self, access: Access) -> str:
        return self._pointers.setdefault(access, f"p{len(self._pointers)}")

    def _element(self, access: Access) -> str:
        strides = [s // access.dtype.itemsize for s in access.view(self.shape).strides]
        index = " + ".join(f"i{axis} * {s}" for axis, s in enumerate(strides) if s)
        return f"{self._pointer(access)}[{index or 0}]"

    def _assign(self, lines: list[str], access: Access, formula: str) -> None:
        self._values[access] = name = f"v{len(self._first) + len(self._body)}"
        lines.append(f"{name} = {formula}")

    def _value(self, access: Access) -> str:
        if access not in self._values:
            view = access.view(self.shape)
            if view.uniform:
                numbers = self.constants.setdefault(access.dtype, [])
                self._assign(
                    self._first, access, _loaded(access, f"{access.dtype}s[{len(numbers)}]")
                )
                numbers.append(view.array().flat[0])
            else:
                self._assign(self._body, access, _loaded(access, self._element(access)))
                self.loaded.append(access)
        return self._values[access]

    def _map(self, step: Step) -> None:
        kind, dtype = step.ins[-1].dtype.kind, step.out.dtype
        formula = FORMULAS[kind][step.op.name].format(*map(self._value, step.ins))
        if step.op.name == "copy" and dtype.kind == "b" != kind:
            formula += " != 0"
        elif dtype.kind in "iu" or (step.op.name == "copy" and dtype != step.ins[0].dtype):
            formula = f"{dtype}({formula})"  # Numba would widen small integers
        self._assign(self._body, step.out, formula)

    def _reduce(self, step: Step) -> None:
        name, x, element = step.op.name, self._value(step.ins[0]), self._element(step.out)
        count, pointer = step.op.outs[0].size, self._pointer(step.out)
        self._first.append(f"for i in range({count}): {pointer}[i] = {_STARTS[name]}")
        combine = "add_in_any_order" if name == "add" else name
        if step.out.runs[0][1]:  # the innermost loop runs along the result
            self._body.append(f"{element} = {combine}({element}, {x})")
            return
        # A long sum is taken in float64, which is as accurate as NumPy's summing in pairs.
        wide = "float64" if name == "add" and step.size > 4096 * count else step.out.dtype
        self._before.append(f"total_{pointer} = {wide}({element})")
        self._body.append(f"total_{pointer} = {combine}(total_{pointer}, {wide}({x}))")
        self._after.append(f"{element} = total_{pointer}")

    def _assembled(self) -> str:
        parameters = [*self._pointers.values(), *(f"{dtype}s" for dtype in self.constants)]
        lines = [f"def kernel({', '.join(parameters)}):"]
        lines += _indented(1, ["unaliased()", *self._first])
        depth = len(self.shape)
        for axis, size in enumerate(self.shape):
            lines += _indented(axis + 1, self._before if axis == depth - 1 else [])
            lines += _indented(axis + 1, [f"for i{axis} in range({size}):"])
        lines += _indented(depth + 1, self._body) + _indented(depth, self._after)
        return "\n".join(lines) + "\n"

    def bind(self, outs: Sequence[Array], ins: Sequence[Array]) -> Runner:
        arrays = dict(zip([*self.stored, *self.loaded], [*outs, *ins]))
        arguments = [arrays[access] for access in self._pointers]
        arguments += [np.array(numbers, dtype) for dtype, numbers in self.constants.items()]
        return compiling.bound(
            self.source, [a.view(np.uint8) if a.dtype == bool else a for a in arguments]
        )


def _loaded(access: Access, element: str) -> str:
    """Numba cannot point to a boolean, so those lie in memory as bytes."""
    return f"{element} != 0" if access.dtype == bool else element


def _stored(access: Access, value: str) -> str:
    return f"uint8({value})" if access.dtype == bool else value


def _indented(depth: int, lines: list[str]) -> list[str]:
    return ["    " * depth + line for line in lines]
