"""The source of a kernel: Python that Numba compiles, or the parts of a CuPy ElementwiseKernel.

Addresses and constants are arguments, so all time steps share one kernel, and a new constant needs
no compilation. On the CPU, sizes and strides are in the source, which helps LLVM to vectorize.
"""

import functools
import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dezero.backend import Array, devices
from dezero.tape.codegen import jit
from dezero.tape.codegen.expressions import Body
from dezero.tape.codegen.loops import Access, Loop
from dezero.tape.ir.program import Buffer, Op
from dezero.tape.runtime import threads
from dezero.tape.runtime.runners import Runner, with_numbers

_MIN_PER_THREAD = 1 << 15  # elements; with fewer, a thread costs more than it saves
_LONG_BODY = 8  # operations; in a longer body, each element counts several times


class Partition(NamedTuple):
    """How a loop nest is divided among threads."""

    axis: int
    threads: int


class Kernel(NamedTuple):
    source: str
    num_ops: int  # how many operations it replaces
    constants: list[Any]  # numbers for the GPU; for the CPU, one array for each dtype
    gpu: bool
    partition: Partition = Partition(0, 1)

    def bind(self, outs: Sequence[Array], ins: Sequence[Array]) -> Runner:
        if self.gpu:
            kernel = _elementwise_kernel(devices.cupy(), self.source)
            return with_numbers(kernel, [*self.constants, *ins, *outs])
        arrays, numbers = _bools_as_bytes([*outs, *ins]), _bools_as_bytes(self.constants)
        axis, count = self.partition
        if count == 1:
            return jit.bind(self.source, arrays + numbers)
        pieces = zip(*[np.split(array, count, axis) for array in arrays])
        return threads.bind(self.source, [[*piece, *numbers] for piece in pieces])


def _bools_as_bytes(arrays: Sequence[Array]) -> list[Array]:
    """Numba has no pointer to a boolean."""
    return [array.view("u1") if array.dtype == bool else array for array in arrays]


def as_op(loop: Loop, local: set[Buffer]) -> Op:
    """The loop as one operation. The `local` buffers are used nowhere else, and need no memory."""
    body = Body(loop, local)
    if loop.gpu:
        kernel = Kernel(_for_cupy(body), len(loop.parts), list(body.constants.values()), True)
    else:
        partition = _partition(body)
        groups = _by_dtype(body).values()
        constants = [np.array([body.constants[name] for name in names]) for names in groups]
        kernel = Kernel(_for_numba(body, partition), len(loop.parts), constants, False, partition)
    outs, ins = (tuple(a.view(body.shape) for a in group) for group in (body.outs, body.ins))
    origin = "+".join(dict.fromkeys(part.op.origin for part in loop.parts if part.op.origin))
    return Op("kernel", f"{len(loop.parts)} fused", outs, ins, sys.intern(origin), kernel)


def _partition(body: Body) -> Partition:
    """Divide one axis equally, such that no two threads reduce into the same element."""
    size = math.prod(body.shape) * max(1, len(body.statements) // _LONG_BODY)
    arrays = len(body.arrays) + len(_by_dtype(body))
    most = min(threads.count(), size // _MIN_PER_THREAD) if size >= 2 * _MIN_PER_THREAD else 0
    reduced = [out.view(body.shape) for out, _, _ in body.reductions]
    for axis, length in enumerate(body.shape if arrays <= threads.MAX_ARRAYS else ()):
        if all(view.strides[axis] * length == view.buffer.nbytes for view in reduced):
            divisors = [n for n in range(1, most + 1) if length % n == 0]
            return Partition(axis, max(divisors, default=1))
    return Partition(0, 1)


def _by_dtype(body: Body) -> dict[Any, list[str]]:
    """The names of the constants of each dtype."""
    groups: dict[Any, list[str]] = {}
    for name, number in body.constants.items():
        groups.setdefault(number.dtype, []).append(name)
    return groups


def _for_numba(body: Body, partition: Partition) -> str:
    pointers, shape, constants = body.arrays, body.shape, _by_dtype(body)

    def element(access: Access) -> str:
        strides = [stride // access.dtype.itemsize for stride in access.view(shape).strides]
        index = " + ".join(f"i{axis} * {stride}" for axis, stride in enumerate(strides) if stride)
        return f"{pointers[access]}[{index or 0}]"

    prologue = ["unaliased()"]
    for name, number in body.constants.items():
        index = constants[number.dtype].index(name)
        prologue.append(f"{name} = {number.dtype}s[{index}]{' != 0' * (number.dtype == bool)}")

    inner = [f"{x} = {element(a)}{' != 0' * (a.dtype == bool)}" for a, x in body.loads.items()]
    for name, dtype, formula, casts in body.statements:
        inner.append(f"{name} = {dtype}({formula})" if casts else f"{name} = {formula}")
    for access, name in body.stores.items():
        inner.append(f"{element(access)} = {f'uint8({name})' if access.dtype == bool else name}")

    before, after = [], []  # the lines around the innermost loop
    for out, ufunc, x in body.reductions:
        count = out.buffer.nbytes // out.dtype.itemsize // partition.threads
        start = {"add": "0.0", "maximum": "-inf", "minimum": "inf"}[ufunc]
        prologue.append(f"for i in range({count}): {pointers[out]}[i] = {start}")
        combine = "add_in_any_order" if ufunc == "add" else ufunc
        if out.runs[0][1]:  # the innermost loop runs along the result
            inner.append(f"{element(out)} = {combine}({element(out)}, {x})")
            continue
        # A long sum accumulates in float64, which is as accurate as NumPy's pairwise summation.
        is_long = ufunc == "add" and math.prod(shape) // partition.threads > 4096 * count
        cast, accumulator = "float64" if is_long else out.dtype, f"t{pointers[out]}"
        before.append(f"{accumulator} = {cast}({element(out)})")
        inner.append(f"{accumulator} = {combine}({accumulator}, {cast}({x}))")
        after.append(f"{element(out)} = {accumulator}")

    parameters = [*pointers.values(), *(f"{dtype}s" for dtype in constants)]
    code = [(0, f"def kernel({', '.join(parameters)}):"), *[(1, line) for line in prologue]]
    for axis, size in enumerate(shape):
        share = size // partition.threads if axis == partition.axis else size
        code += [(axis + 1, line) for line in before if axis == len(shape) - 1]
        code.append((axis + 1, f"for i{axis} in range({share}):"))
    code += [(len(shape) + 1, line) for line in inner] + [(len(shape), line) for line in after]
    return sys.intern("".join(f"{'    ' * depth}{line}\n" for depth, line in code))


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
    ins += [f"{a.dtype} {arrays[a]}" for a in body.ins]
    lines = [", ".join(ins), ", ".join(f"{a.dtype} {arrays[a]}" for a in body.stores)]
    values = [(name, a.dtype, arrays[a]) for a, name in body.loads.items()]
    values += [statement[:3] for statement in body.statements]
    for name, dtype, formula in values:
        lines.append(f"const {_C_TYPES[dtype.str[1:]]} {name} = {formula};")
    lines += [f"{arrays[a]} = {name};" for a, name in body.stores.items()]
    return sys.intern("\n".join(lines))


@functools.cache
def _elementwise_kernel(cupy: Any, source: str) -> Any:
    ins, outs, operation = source.split("\n", 2)  # CuPy keeps its own cache on disk
    return cupy.ElementwiseKernel(ins, outs, operation, "dezero_fused", preamble=_PREAMBLE)
