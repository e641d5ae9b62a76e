"""Give each matrix product on the CPU a compiled kernel, which reads its operands where they are.

An operand is often a copy that only changes the layout, such as the patches of a convolution. The
kernel then reads the source of the copy, and dead-code elimination removes the copy itself.
"""

import bisect
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from operator import mul
from typing import NamedTuple

import numpy as np

from dezero.tape.codegen import cpu, tasks
from dezero.tape.codegen.loops import Access
from dezero.tape.codegen.products import Product, Run, size
from dezero.tape.ir.program import Buffer, Op, Program, View, memory_order

_MIN_RUN = 16  # adjacent elements; an operand with shorter runs is faster to copy
_MAX_PARTIAL = 1 << 14  # elements of a result whose inner axis may be split among tasks
Axis = list[tuple[int, int]]  # (count, stride) of each run, from the fastest to the slowest


class Operand(NamedTuple):
    view: View  # the memory that is read
    axes: list[Axis]  # of the matrices, and of the stack of them


def can_compile(op: Op) -> bool:
    out = op.outs[0] if op.kind == "product" else None
    return out is not None and out.dtype in (np.float32, np.float64) and not out.buffer.gpu


def compile_products(program: Program) -> None:
    written_at = defaultdict(list)
    for position, op in enumerate(program.ops):
        for view in op.writes:
            written_at[view.buffer].append(position)
    inputs = {view.buffer for view in program.inputs}

    def source_copy(buffer: Buffer, position: int) -> Op | None:
        """The copy that fills a buffer, if its source is unchanged at `position`."""
        if len(written_at[buffer]) != 1 or buffer.memory is not None or buffer in inputs:
            return None
        op = program.ops[start := written_at[buffer][0]]
        if (op.kind, op.name) != ("map", "copy") or op.ins[0].dtype != op.outs[0].dtype:
            return None
        writes = written_at[op.ins[0].buffer]
        is_unchanged = bisect.bisect(writes, start) == bisect.bisect(writes, position)
        return op if is_unchanged and op.outs[0].whole else None

    ops = []
    for position, op in enumerate(program.ops):
        if not can_compile(op):
            ops.append(op)
            continue
        stack = op.outs[0].shape[:-2]
        operands = [_operand(view.broadcast((*stack, *view.shape[-2:]))) for view in op.ins]
        kernel = _kernel(op.outs[0], *operands)
        for i, operand in enumerate(operands):
            copy = source_copy(operand.view.buffer, position)
            if copy and (direct := _through_copy(operand.view, copy)):
                trial = [direct if j == i else other for j, other in enumerate(operands)]
                if (found := _kernel(op.outs[0], *trial)) and _reads_fast(found, "ab"[i]):
                    operands, kernel = trial, found
        assert kernel
        name = f"matmul {op.ins[0].shape} @ {op.ins[1].shape}"
        ins = tuple(operand.view for operand in operands)
        ops += _with_splits(Op("product", name, op.outs, ins, op.origin, kernel))
    program.ops = ops


def _operand(view: View) -> Operand:
    return Operand(view, [[(n, stride)] * (n > 1) for n, stride in zip(view.shape, view.strides)])


def _through_copy(view: View, copy: Op) -> Operand | None:
    """A view of the copy's result, as runs in its source. None if its axes cut across those."""
    (source,), (out,) = copy.ins, copy.outs
    runs, itemsize = list(Access.of(source, memory_order(out)).runs), view.dtype.itemsize
    if view.offset or out.offset or min(view.steps + out.steps) < 0:
        return None
    axes = []
    for count, stride in zip(view.shape, view.steps):
        low = stride // itemsize
        axis = _between(runs, low, low * count) if low else [(count, 0)] * (count > 1)
        if axis is None:
            return None
        axes.append(axis)
    # Axes that overlap, as those of sliding windows do, would carry from one run into the next.
    spans = sorted((stride, stride * n) for n, stride in zip(view.shape, view.steps) if stride)
    return None if any(a[1] > b[0] for a, b in pairwise(spans)) else Operand(source, axes)


def _between(runs: Axis, low: int, high: int) -> Axis | None:
    """The runs of the elements 0, low, 2 * low, ... below `high`."""
    found, start = [], 1
    for count, stride in runs:
        first, last = max(low, start), min(high, start * count)
        if first < last:
            if first % start or last % first or start * count % last:
                return None
            found.append((last // first, stride * (first // start)))
        start *= count
    return found if math.prod(count for count, _ in found) * low == high else None


def _common(a: Axis | None, b: Axis | None, c: Axis | None) -> list[Run] | None:
    """One axis in runs that fit all the operands that have it."""
    axes = [axis for axis in (a, b, c) if axis is not None]
    ends = sorted({1, *(end for axis in axes for end in accumulate([n for n, _ in axis], mul))})
    runs = []
    for low, high in pairwise(ends):
        parts = [[(0, 0)] if axis is None else _between(axis, low, high) for axis in (a, b, c)]
        if high % low or not all(parts):
            return None
        runs.append(Run(high // low, *[part[0][1] for part in parts if part]))
    return runs


def _kernel(out: View, a: Operand, b: Operand) -> Product | None:
    c = _operand(out).axes
    axes = [_common(*parts) for parts in zip(a.axes[:-2], b.axes, c)]
    axes += [_common(a.axes[-2], None, c[-2]), _common(None, b.axes[-1], c[-1])]
    axes += [_common(a.axes[-1], b.axes[-2], None)]
    complete = [axis for axis in axes if axis is not None]
    if len(complete) < len(axes):
        return None
    *stack, rows, columns, inner = complete
    first, *others = columns or [Run(1, 0, out.dtype.itemsize, out.dtype.itemsize)]
    batch = [*others, *(run for axis in reversed(stack) for run in axis)]
    for run in batch.copy():  # matrices that share B are further rows, so B is packed less often
        if not run.b:
            batch.remove(run)
            rows.append(run)
    return Product.tiled(out.dtype.name, tuple(batch), _runs(rows), first, _runs(inner))


def _runs(runs: Sequence[Run]) -> tuple[Run, ...]:
    return tuple(runs) or (Run(1, 0, 0, 0),)


def _reads_fast(product: Product, operand: str) -> bool:
    itemsize, other = np.dtype(product.dtype).itemsize, product.rows[0]
    runs = product.inner[0], other if operand == "a" else product.columns
    has_run = any(getattr(run, operand) == itemsize and run.length >= _MIN_RUN for run in runs)
    return has_run and (
        operand == "a" or not product.batch or product.columns.length >= 2 * _MIN_RUN
    )


def _with_splits(op: Op) -> list[Op]:
    """A small result of a long sum has too few blocks for the threads. Divide the sum too."""
    product, (out,) = op.function, op.outs
    wanted = min(tasks.count(product.cost) // product.tasks, size(product.inner) // 2048)
    splits = tasks.power_of_two(min(wanted, product.inner_blocks[2]))
    if splits == 1 or out.size > 4 * _MAX_PARTIAL:
        return [op]
    partials, combining = cpu.partial_results(out, splits, "add", op.origin)
    op.outs = (out._replace(buffer=partials.buffer),)
    op.function = replace(product, splits=splits, split_stride=partials.strides[0])
    return [op, *combining]
