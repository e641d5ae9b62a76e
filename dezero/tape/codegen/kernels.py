"""The code of a loop: Python that Numba compiles, or the parts of a CuPy ElementwiseKernel.

Addresses and constants are arguments, so the loops of every time step share one kernel, and a new
number needs no new one. On the CPU, sizes and strides are in the code, for LLVM to vectorise by.
"""

import functools
import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dezero.backend import Array, devices
from dezero.backend.shapes import Shape
from dezero.tape.codegen import jit
from dezero.tape.codegen.expressions import Body, Total
from dezero.tape.codegen.loops import Access, Loop
from dezero.tape.ir.program import Buffer, Op
from dezero.tape.runtime import threads
from dezero.tape.runtime.runners import Runner, with_numbers

_LEAST_SHARE = 1 << 15  # elements that are worth waking a thread for


class Cut(NamedTuple):
    axis: int
    parts: int  # one for each thread


class Kernel(NamedTuple):
    source: str
    steps: int  # how many operations it stands for
    only_read: tuple[int, ...]  # the inputs that are not outputs too
    constants: tuple[np.generic, ...]
    gpu: bool
    cut: Cut

    def bind(self, outs: Sequence[Array], ins: Sequence[Array]) -> Runner:
        ins = [ins[i] for i in self.only_read]
        if self.gpu:
            kernel = _elementwise_kernel(devices.cupy(), self.source)
            return with_numbers(kernel, [*self.constants, *ins, *outs])
        arrays, numbers = [*outs, *ins], list(map(np.array, _by_dtype(self.constants).values()))
        # Numba cannot point to a boolean, so those lie in memory as bytes.
        arrays, numbers = (
            [a.view("u1") if a.dtype == bool else a for a in x] for x in (arrays, numbers)
        )
        if self.cut.parts == 1:
            return jit.bound(self.source, arrays + numbers)
        pieces = zip(*[np.split(array, self.cut.parts, self.cut.axis) for array in arrays])
        return threads.bound(self.source, [[*piece, *numbers] for piece in pieces])


def as_op(loop: Loop, local: set[Buffer]) -> Op:
    """The loop as one operation. The `local` buffers are used nowhere else, so they can vanish."""
    body = Body(loop, local)
    cut = Cut(0, 1) if loop.gpu else _cut(body)
    source = sys.intern(_for_cupy(body) if loop.gpu else _for_numba(body, cut))
    only_read = tuple(i for i, access in enumerate(body.loads) if access not in body.stores)
    constants = tuple(body.constants.values())
    kernel = Kernel(source, len(loop.steps), only_read, constants, loop.gpu, cut)
    outs, ins = (tuple(a.view(body.shape) for a in part) for part in (body.outs, body.loads))
    origin = "+".join(dict.fromkeys(step.op.origin for step in loop.steps if step.op.origin))
    return Op("kernel", f"{len(loop.steps)} fused", outs, ins, sys.intern(origin), kernel)


def _cut(body: Body) -> Cut:
    """Threads take equal shares of one loop of the nest, in which each has totals of its own."""
    size, arrays = math.prod(body.shape), len(body.arrays) + len(body.constants)
    most = min(threads.count(), size // _LEAST_SHARE) if size >= 2 * _LEAST_SHARE else 0
    totals = [out.view(body.shape) for out, _, _ in body.totals]
    for axis, length in enumerate(body.shape if arrays <= threads.MOST_ARRAYS else ()):
        if all(view.strides[axis] * length == view.buffer.nbytes for view in totals):
            return Cut(axis, max((n for n in range(1, most + 1) if length % n == 0), default=1))
    return Cut(0, 1)


def _by_dtype(constants: Sequence[np.generic]) -> dict[Any, list[np.generic]]:
    groups: dict[Any, list[np.generic]] = {}
    for number in constants:
        groups.setdefault(number.dtype, []).append(number)
    return groups


def _for_numba(body: Body, cut: Cut) -> str:
    pointers, shape = body.arrays, body.shape

    def element(access: Access) -> str:
        strides = [stride // access.dtype.itemsize for stride in access.view(shape).strides]
        index = " + ".join(f"i{axis} * {stride}" for axis, stride in enumerate(strides) if stride)
        return f"{pointers[access]}[{index or 0}]"

    first = ["unaliased()"]
    seen: list[Any] = []
    for name, number in body.constants.items():
        place = f"{number.dtype}s[{seen.count(number.dtype)}]"
        first.append(f"{name} = {place}{' != 0' * (number.dtype == bool)}")
        seen.append(number.dtype)

    inner = [f"{x} = {element(a)}{' != 0' * (a.dtype == bool)}" for a, x in body.loads.items()]
    for name, dtype, formula, casts in body.statements:
        inner.append(f"{name} = {dtype}({formula})" if casts else f"{name} = {formula}")
    for access, name in body.stores.items():
        inner.append(f"{element(access)} = {f'uint8({name})' if access.dtype == bool else name}")
    before: list[str] = []  # the innermost loop
    after: list[str] = []
    for total in body.totals:
        lines = _reduction(total, pointers[total.out], element(total.out), shape, cut.parts)
        for part, line in zip((first, before, inner, after), lines):
            part += [line] if line else []

    parameters = [*pointers.values(), *(f"{dtype}s" for dtype in dict.fromkeys(seen))]
    code = [(0, f"def kernel({', '.join(parameters)}):"), *[(1, line) for line in first]]
    for axis, size in enumerate(shape):
        share = size // cut.parts if axis == cut.axis else size
        code += [(axis + 1, line) for line in before if axis == len(shape) - 1]
        code.append((axis + 1, f"for i{axis} in range({share}):"))
    code += [(len(shape) + 1, line) for line in inner] + [(len(shape), line) for line in after]
    return "".join(f"{'    ' * depth}{line}\n" for depth, line in code)


def _reduction(
    total: Total, pointer: str, element: str, shape: Shape, parts: int
) -> tuple[str, ...]:
    """The lines that go before the nest, and before, inside and after its innermost loop."""
    out, reduction, x = total
    count, size = out.buffer.nbytes // out.dtype.itemsize // parts, math.prod(shape) // parts
    start = {"add": "0.0", "maximum": "-inf", "minimum": "inf"}[reduction]
    first = f"for i in range({count}): {pointer}[i] = {start}"
    combine = "add_in_any_order" if reduction == "add" else reduction
    if out.runs[0][1]:  # the innermost loop runs along the result
        return first, "", f"{element} = {combine}({element}, {x})", ""
    # A long sum is taken in float64, which is as accurate as NumPy's summing in pairs.
    wide, name = (
        "float64" if reduction == "add" and size > 4096 * count else out.dtype,
        f"t{pointer}",
    )
    inside = f"{name} = {combine}({name}, {wide}({x}))"
    return first, f"{name} = {wide}({element})", inside, f"{element} = {name}"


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


def _for_cupy(body: Body) -> str:
    """The input parameters and the output parameters, on a line each, and then the statements."""
    arrays = body.arrays
    ins = [f"{number.dtype} {name}" for name, number in body.constants.items()]
    ins += [f"{a.dtype} {arrays[a]}" for a in body.loads if a not in body.stores]
    lines = [", ".join(ins), ", ".join(f"{a.dtype} {arrays[a]}" for a in body.stores)]
    values = [(name, a.dtype, arrays[a]) for a, name in body.loads.items()]
    values += [statement[:3] for statement in body.statements]
    for name, dtype, formula in values:
        lines.append(f"const {_C_TYPES[dtype.str[1:]]} {name} = {formula};")
    return "\n".join(lines + [f"{arrays[a]} = {name};" for a, name in body.stores.items()])


@functools.cache
def _elementwise_kernel(cupy: Any, source: str) -> Any:
    ins, outs, operation = source.split("\n", 2)  # CuPy keeps its own cache on disk
    return cupy.ElementwiseKernel(ins, outs, operation, "dezero_fused", preamble=_PREAMBLE)
