"""Give each temporary a place in one block of memory, sharing it with those of other times."""

import bisect
from collections import defaultdict
from collections.abc import Iterable

from dezero.tape.ir.program import Buffer, Op, Program, View

_LINE = 64  # bytes in a cache line, and in the widest vector


class _Block:
    """Hands out ranges of offsets, and grows when no gap is large enough."""

    def __init__(self) -> None:
        self.size = 0
        self.gaps: list[tuple[int, int]] = []  # (start, end), in order

    def take(self, nbytes: int) -> int:
        fits = [(end - start, start, end) for start, end in self.gaps if end - start >= nbytes]
        if fits:
            _, start, end = min(fits)
            i = bisect.bisect_left(self.gaps, (start, end))
            self.gaps[i : i + 1] = [(start + nbytes, end)] if end - start > nbytes else []
            return start
        start = self.gaps.pop()[0] if self.gaps and self.gaps[-1][1] == self.size else self.size
        self.size = start + nbytes
        return start

    def give_back(self, start: int, end: int) -> None:
        first = last = bisect.bisect_left(self.gaps, (start, end))
        if first > 0 and self.gaps[first - 1][1] == start:
            first -= 1
            start = self.gaps[first][0]
        if last < len(self.gaps) and self.gaps[last][0] == end:
            end = self.gaps[last][1]
            last += 1
        self.gaps[first:last] = [(start, end)]


def place(program: Program) -> tuple[dict[Buffer, int], list[int]]:
    """The offset of each temporary, and the sizes of the blocks on the host and on the GPU."""
    last_use = {v.buffer: i for i, op in enumerate(program.ops) for v in (*op.ins, *op.writes)}
    last_use.update((view.buffer, len(program.ops)) for view in program.outputs)
    ends_at = defaultdict(list)
    for buffer, position in last_use.items():
        if buffer.memory is None:
            ends_at[position].append(buffer)

    blocks = _Block(), _Block()
    offsets: dict[Buffer, int] = {}

    def begin(views: Iterable[View]) -> None:
        for buffer in (view.buffer for view in views):
            if buffer.memory is None and buffer in last_use and buffer not in offsets:
                offsets[buffer] = blocks[buffer.gpu].take(_room(buffer))

    begin(program.inputs)
    for position, op in enumerate(program.ops):
        ending = ends_at[position]
        overwritten = _can_overwrite(op, ending)
        if overwritten in offsets and op.outs[0].buffer not in offsets:
            offsets[op.outs[0].buffer] = offsets[overwritten]
            ending.remove(overwritten)
        begin([*op.writes, *op.ins])
        for buffer in ending:
            blocks[buffer.gpu].give_back(offsets[buffer], offsets[buffer] + _room(buffer))
    return offsets, [block.size for block in blocks]


def _room(buffer: Buffer) -> int:
    """Whole lines, and an odd number, so that large arrays do not all compete for one cache set."""
    return (-(-buffer.nbytes // _LINE) | 1) * _LINE


def _can_overwrite(op: Op, ending: list[Buffer]) -> Buffer | None:
    """An input that a ufunc reads for the last time, and that is laid out like its output."""
    if op.kind != "map" or op.name == "where" or op.outs[0].buffer.held or not op.outs[0].whole:
        return None
    (out,) = op.outs
    for buffer in (view.buffer for view in op.ins):
        same = all(view[1:] == out[1:] for view in op.ins if view.buffer is buffer)
        if (
            same
            and buffer in ending
            and (buffer.nbytes, buffer.gpu) == (out.buffer.nbytes, out.buffer.gpu)
        ):
            return buffer
    return None
