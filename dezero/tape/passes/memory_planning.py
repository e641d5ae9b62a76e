"""Memory planning by liveness: temporaries share memory if they are never live together."""

import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from dezero.tape.ir.program import Buffer, Op, Program, View

_CACHE_LINE = 64  # bytes in a cache line, and in the widest vector


class _Allocator:
    """A best-fit allocator of offsets. It grows when no gap is large enough."""

    def __init__(self) -> None:
        self.size = 0
        self.gaps: list[tuple[int, int]] = []  # (start, end), in order

    def allocate(self, nbytes: int) -> int:
        fits = [(end - start, start, end) for start, end in self.gaps if end - start >= nbytes]
        if fits:
            _, start, end = min(fits)
            i = bisect.bisect_left(self.gaps, (start, end))
            self.gaps[i : i + 1] = [(start + nbytes, end)] if end - start > nbytes else []
            return start
        start = self.gaps.pop()[0] if self.gaps and self.gaps[-1][1] == self.size else self.size
        self.size = start + nbytes
        return start

    def free(self, start: int, end: int) -> None:
        first = last = bisect.bisect_left(self.gaps, (start, end))
        if first > 0 and self.gaps[first - 1][1] == start:
            first -= 1
            start = self.gaps[first][0]
        if last < len(self.gaps) and self.gaps[last][0] == end:
            end = self.gaps[last][1]
            last += 1
        self.gaps[first:last] = [(start, end)]


def plan_memory(
    program: Program, outer: Collection[Buffer] = ()
) -> tuple[dict[Buffer, int], list[int]]:
    """The offset of each temporary, and the sizes of the blocks on the host and on the GPU.

    The `outer` buffers belong to the program around a loop's body, and are left out.
    """
    ends = list(range(len(program.ops)))  # of each operation: the last that may run beside it
    for i in reversed(ends[1:]):
        if program.ops[i].concurrent:
            ends[i - 1] = ends[i]
    last_use = {v.buffer: i for i, op in zip(ends, program.ops) for v in (*op.ins, *op.writes)}
    last_use.update((view.buffer, len(program.ops)) for view in program.outputs)
    last_use = {buffer: i for buffer, i in last_use.items() if buffer not in outer}
    ends_at = defaultdict(list)
    for buffer, position in last_use.items():
        if buffer.memory is None:
            ends_at[position].append(buffer)

    allocators = _Allocator(), _Allocator()
    offsets: dict[Buffer, int] = {}

    def allocate(views: Iterable[View]) -> None:
        for buffer in (view.buffer for view in views):
            if buffer.memory is None and buffer in last_use and buffer not in offsets:
                offsets[buffer] = allocators[buffer.gpu].allocate(_padded_size(buffer))

    allocate(program.inputs)
    for position, op in enumerate(program.ops):
        ending = ends_at[position]
        overwritten = _reusable_input(op, ending)
        if overwritten in offsets and (out := op.outs[0].buffer) in last_use and out not in offsets:
            offsets[out] = offsets[overwritten]
            ending.remove(overwritten)
        allocate([*op.writes, *op.ins])
        for buffer in ending:
            allocators[buffer.gpu].free(offsets[buffer], offsets[buffer] + _padded_size(buffer))
    return offsets, [allocator.size for allocator in allocators]


def _padded_size(buffer: Buffer) -> int:
    """An odd number of cache lines, so that large arrays do not all map to one cache set."""
    return (-(-buffer.nbytes // _CACHE_LINE) | 1) * _CACHE_LINE


def _reusable_input(op: Op, ending: list[Buffer]) -> Buffer | None:
    """An input that a ufunc reads for the last time, and that has the layout of its output."""
    out: Any = op.outs[0] if op.kind == "map" and op.name != "where" else None
    if out is None or out.buffer.persistent or not out.whole:
        return None
    for buffer in (view.buffer for view in op.ins):
        same_layout = all(view[1:] == out[1:] for view in op.ins if view.buffer is buffer)
        same_memory = (buffer.nbytes, buffer.gpu) == (out.buffer.nbytes, out.buffer.gpu)
        if buffer in ending and same_layout and same_memory:
            return buffer
    return None
