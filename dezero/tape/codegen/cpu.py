"""A fused loop on the CPU: a nest of loops whose innermost one works on vectors.

Sizes and strides are part of the code. Addresses and constants are arguments, so all time steps
share one kernel, and a new constant needs no compilation.
"""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from dezero.backend import Shape
from dezero.tape.codegen import intrinsics, jit, tasks
from dezero.tape.codegen.expressions import Body, Statement, has_simple_types
from dezero.tape.codegen.llvm import POINTER, Code, Local, Value
from dezero.tape.codegen.loops import Loop, LoopOp
from dezero.tape.ir.program import Op, View, temporary

_MAX_C_CALLS = 512  # for more elements, NumPy's vectorized log and power are faster
_LONG_SUM = 4096  # terms; a longer sum is in float64, and so as accurate as NumPy's pairwise one
_MIN_RUN = 256  # adjacent elements in a task, so that threads seldom share a cache line
_STARTS = {"add": 0.0, "maximum": -math.inf, "minimum": math.inf}


def can_compile(op: Op) -> bool:
    if not has_simple_types(op):
        return False
    (out,), kind = op.outs, op.ins[-1].dtype.kind
    if op.kind == "reduce":
        return kind == "f" and out.whole
    is_slow = op.name in intrinsics.C_NAMES and out.size > _MAX_C_CALLS
    return op.name in intrinsics.FUNCTIONS[kind] and not is_slow


class Argument(NamedTuple):
    """An array that a kernel reads or writes."""

    dtype: np.dtype[Any]
    strides: Shape
    task_stride: int = 0  # if not 0, each task has a partial result of its own

    @property
    def is_strided(self) -> bool:
        """Whether the lanes of a vector must be loaded or stored one by one."""
        return self.strides[-1] not in (0, self.dtype.itemsize)


@dataclass(frozen=True)
class Nest:
    """A kernel. Its arguments are the outputs and then the inputs, and are known by position."""

    shape: Shape
    arguments: tuple[Argument, ...]
    loads: tuple[tuple[int, str], ...]
    statements: tuple[Statement, ...]
    stores: tuple[tuple[int, str], ...]
    reductions: tuple[tuple[int, str, str], ...]  # with the ufunc and the value
    axis: int = 0  # the one that is divided into tasks
    share: int = 0  # the indices of that axis in one task, or 0 for all

    @property
    def tasks(self) -> int:
        return -(-self.shape[self.axis] // self.share) if self.share else 1

    @property
    def num_ops(self) -> int:
        return len(self.statements) + len(self.reductions)

    @property
    def cost(self) -> float:
        """Roughly, in nanoseconds on one thread."""
        work = sum(intrinsics.COSTS.get(s.function, 1) * s.dtype.itemsize for s in self.statements)
        for x in self.arguments:
            work += 40 if x.is_strided else 3 * x.dtype.itemsize * bool(x.strides[-1])
        return math.prod(self.shape) * work * 0.005

    @property
    def lanes(self) -> int:
        """Several registers at a time, if they suffice: the processor overlaps their work."""
        if any(s.function in intrinsics.C_NAMES for s in self.statements):
            return 1
        dtypes = [x.dtype for x in self.arguments] + [s.dtype for s in self.statements]
        lanes: int = jit.processor().vector_bytes // max(dtype.itemsize for dtype in dtypes)
        if self.num_ops > 24 or any(x.is_strided for x in self.arguments):
            return lanes
        return lanes * (4 if self.num_ops <= 4 else 2)

    @property
    def source(self) -> str:
        """A listing for people."""

        def element(i: int) -> str:
            dtype, strides, _ = self.arguments[i]
            terms = [f"i{axis} * {s // dtype.itemsize}" for axis, s in enumerate(strides) if s]
            return f"p{i}[{' + '.join(terms) or 0}]"

        body = [f"{name} = {element(i)}" for i, name in self.loads]
        body += [
            f"{s.name}: {s.dtype} = {s.function}({', '.join(s.operands)})" for s in self.statements
        ]
        body += [f"{element(i)} = {name}" for i, name in self.stores]
        body += [f"{element(i)} = {f}({element(i)}, {name})" for i, f, name in self.reductions]
        loops = [f"{'    ' * axis}for i{axis} in range({n}):" for axis, n in enumerate(self.shape)]
        return "\n".join([*loops, *("    " * len(loops) + line for line in body)])

    def __call__(self, code: Code) -> None:
        _Writer(self, code).write()


def as_ops(body: Body, origin: str) -> list[Op]:
    """The kernel, and after it those that combine the partial results of its tasks."""
    outs, ins = list(body.views(body.outs)), body.views(body.ins)
    position = {access: i for i, access in enumerate(body.outs + body.ins)}
    nest = Nest(
        body.shape or (1,),
        tuple([Argument(view.dtype, view.strides or (0,)) for view in (*outs, *ins)]),
        tuple([(position[access], name) for access, name in body.loads.items()]),
        tuple(body.statements),
        tuple([(position[access], name) for access, name in body.stores.items()]),
        tuple([(position[out], ufunc, name) for out, ufunc, name in body.reductions]),
    )
    nest = _divided(nest, [outs[i] for i, _, _ in nest.reductions])
    arguments = list(nest.arguments)
    combining: list[Op] = []
    for i, ufunc, _ in nest.reductions if nest.tasks > 1 else ():
        if not outs[i].strides[nest.axis]:
            partials, ops = partial_results(outs[i], nest.tasks, ufunc, origin)
            arguments[i] = arguments[i]._replace(task_stride=partials.strides[0])
            outs[i], combining = outs[i]._replace(buffer=partials.buffer), combining + ops
    nest = replace(nest, arguments=tuple(arguments))
    name = f"{nest.num_ops} fused" if nest.num_ops > 1 else body.first_name
    return [Op("kernel", name, tuple(outs), ins, origin, nest), *combining]


def partial_results(out: View, count: int, ufunc: str, origin: str) -> tuple[View, list[Op]]:
    """Memory for `count` copies of out's buffer, and the kernel that reduces them into it."""
    size, itemsize = out.buffer.nbytes // out.dtype.itemsize, out.dtype.itemsize
    row = tasks.share(size, 1, 64 // itemsize)  # whole cache lines, so that threads share none
    partials = temporary((count, row), out.dtype, False)._replace(shape=(count, size))
    total = View(out.buffer, 0, (1, size), (size * itemsize, itemsize), out.dtype)
    loop = Loop(part := LoopOp.of(Op("reduce", ufunc, (total,), (partials,))))
    loop.add(part)
    return partials, as_ops(Body(loop, set()), origin)


def _divided(nest: Nest, reduced: list[View]) -> Nest:
    """Divide the outermost axis that gives enough tasks without large partial results."""
    wanted, size, best = tasks.count(nest.cost), math.prod(nest.shape), nest
    for axis, length in enumerate(nest.shape if wanted > 1 else ()):
        partial = sum(v.buffer.nbytes // v.dtype.itemsize for v in reduced if not v.strides[axis])
        most = min(wanted, size / (16 * partial + 1), math.prod(nest.shape[axis:]) / _MIN_RUN)
        multiple = nest.lanes if axis == len(nest.shape) - 1 else 1
        share = tasks.share(length, tasks.power_of_two(most), multiple)
        divided = replace(nest, axis=axis, share=share)
        if divided.tasks > best.tasks:
            best = divided
        if best.tasks >= min(wanted, 8):
            break
    return best


class _Writer:
    def __init__(self, nest: Nest, code: Code) -> None:
        self.nest, self.code = nest, code
        self.lanes, self.length = nest.lanes, nest.shape[-1]
        self.bounds: list[tuple[Any, Any]] = [(0, n) for n in nest.shape]
        if nest.tasks > 1:
            start = code.task * nest.share
            self.bounds[nest.axis] = start, (start + nest.share).minimum(nest.shape[nest.axis])

    def write(self) -> None:
        nest, code = self.nest, self.code
        pointers = [
            code.arguments.word(i, POINTER) + code.task * argument.task_stride
            for i, argument in enumerate(nest.arguments)
        ]
        for i, ufunc, _ in nest.reductions:
            self._fill(pointers[i], nest.arguments[i], _STARTS[ufunc])
        with ExitStack() as loops:
            for axis, bounds in enumerate(self.bounds[:-1]):
                index = loops.enter_context(code.range(*bounds))
                pointers = [p + index * a.strides[axis] for p, a in zip(pointers, nest.arguments)]
            self._row(pointers)

    def _fill(self, pointer: Value, argument: Argument, number: float) -> None:
        """Set the elements of a result that this task reduces into."""
        value, (*strides, last) = self.code.constant(number, argument.dtype), argument.strides
        with ExitStack() as loops:
            for bounds, stride in zip(self.bounds, strides):
                if stride:
                    pointer += loops.enter_context(self.code.range(*bounds)) * stride
            for index, lanes in self._vectors() if last else [(self.code.index(0), 1)]:
                (pointer + index * last).store(value.broadcast(lanes), last)

    def _vectors(self) -> Iterator[tuple[Value, int]]:
        """The innermost loop, and then one shorter vector for the rest of the row."""
        code, (start, stop), rest = self.code, self.bounds[-1], self.length % self.lanes
        if self.length >= self.lanes:
            with code.range(start, stop - (self.lanes - 1), self.lanes) as index:
                yield index, self.lanes
        if rest:
            with code.when(code.index(stop).equals(self.length)):
                yield code.index(self.length - rest), rest

    def _row(self, pointers: list[Value]) -> None:
        nest, arguments = self.nest, self.nest.arguments
        steps = [argument.strides[-1] for argument in arguments]
        # What is the same along the row is loaded and computed before the loop.
        shared = {
            name: pointers[i].load(arguments[i].dtype) for i, name in nest.loads if not steps[i]
        }
        for statement in nest.statements:
            if all(name in shared for name in statement.operands):
                shared[statement.name] = _evaluate(statement, shared)
        totals = {i: self._accumulator(i, ufunc) for i, ufunc, _ in nest.reductions if not steps[i]}

        for index, lanes in self._vectors():
            at = [pointer + index * step for pointer, step in zip(pointers, steps)]
            values = dict(shared)
            for i, name in nest.loads:
                if name not in shared:
                    values[name] = at[i].load(arguments[i].dtype, lanes, steps[i])
            for statement in nest.statements:
                if statement.name not in shared:
                    values[statement.name] = _evaluate(statement, values)
            for i, name in nest.stores:
                at[i].store(values[name].broadcast(lanes), steps[i])
            for i, ufunc, name in nest.reductions:
                combine, x = intrinsics.FUNCTIONS["f"][ufunc], values[name].broadcast(lanes)
                if steps[i]:
                    at[i].store(combine(at[i].load(x.dtype, lanes, steps[i]), x), steps[i])
                else:
                    total = totals[i].get()
                    totals[i].set(
                        combine(total, _padded(x, total.lanes, ufunc).astype(total.dtype))
                    )

        for i, ufunc, _ in nest.reductions:
            if i in totals:
                combine, total = intrinsics.FUNCTIONS["f"][ufunc], totals[i].get()
                while half := total.lanes // 2:
                    total = combine(
                        total.shuffle(range(half)), total.shuffle(range(half, 2 * half))
                    )
                old = pointers[i].load(arguments[i].dtype)
                pointers[i].store(combine(old.astype(total.dtype), total).astype(old.dtype))

    def _accumulator(self, i: int, ufunc: str) -> Local:
        """A vector of partial results of a row. Its length is a power of 2."""
        length = self.nest.share if self.nest.axis == len(self.bounds) - 1 else 0
        is_long = ufunc == "add" and (length or self.length) > _LONG_SUM
        dtype = np.dtype(np.float64) if is_long else self.nest.arguments[i].dtype
        lanes = min(self.lanes, tasks.power_of_two(2 * self.length - 1))
        return Local(self.code.constant(_STARTS[ufunc], dtype).broadcast(lanes))


def _evaluate(statement: Statement, values: dict[str, Value]) -> Value:
    function = intrinsics.FUNCTIONS[statement.kind][statement.function]
    y: Value = function(*[values[name] for name in statement.operands])
    return y.astype(statement.dtype)


def _padded(x: Value, lanes: int, ufunc: str) -> Value:
    """x with further lanes that do not change the result of a reduction."""
    if x.lanes == lanes:
        return x
    x, is_used = x.shuffle([min(i, x.lanes - 1) for i in range(lanes)]), x.lanes
    return x.shuffle([i if i < is_used else lanes for i in range(lanes)], x.like(_STARTS[ufunc]))
