"""A loop nest that does several maps and reductions in one pass over their elements."""

import operator
from collections import defaultdict
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from dezero.backend import Shape
from dezero.backend.accumulation import MAX_TERMS
from dezero.tape.ir.program import Buffer, Op, View, memory_order


class Access(NamedTuple):
    """An access pattern: the elements of a buffer that a loop visits, in order, with no shape."""

    buffer: Buffer
    offset: int
    dtype: np.dtype[Any]
    runs: tuple[tuple[int, int], ...]  # (count, stride) from the fastest to the slowest

    @classmethod
    def of(cls, view: View, order: list[int]) -> "Access":
        runs: list[tuple[int, int]] = []
        for axis in reversed(order):
            count, stride = view.shape[axis], view.strides[axis]
            if runs and stride == runs[-1][0] * runs[-1][1]:  # this axis continues the last run
                runs[-1] = (runs[-1][0] * count, runs[-1][1])
            elif count > 1:
                runs.append((count, stride))
        return cls(view.buffer, view.offset, view.dtype, tuple(runs))

    def view(self, shape: Shape) -> View:
        """The same elements, as a view with the shape of a loop nest."""
        strides, runs, done = [], list(self.runs), 1
        for size in reversed(shape):
            count, stride = runs[0]
            strides.append(stride * done)
            done *= size
            if done == count:
                runs, done = runs[1:], 1
        return View(self.buffer, self.offset, shape, tuple(strides[::-1]), self.dtype)

    def overlaps(self, other: "Access") -> bool:
        """Whether two accesses to one buffer might touch the same byte."""
        memory = np.empty(self.buffer.nbytes, np.uint8)  # never read
        a, b = (x.view(tuple(count for count, _ in x.runs[::-1])) for x in (self, other))
        max_work: Any = 1000  # if the exact test needs more, NumPy answers yes
        return np.may_share_memory(a.array(memory), b.array(memory), max_work=max_work)


class LoopOp(NamedTuple):
    """A map or a reduction, with the access patterns of its operands."""

    op: Op
    out: Access
    ins: tuple[Access, ...]
    size: int
    boundaries: set[int]  # element counts at which a run ends, as must a loop of the nest
    terms: int  # in each result of a float32 sum, and 0 for any other operation

    @classmethod
    def of(cls, op: Op) -> "LoopOp":
        lead = op.outs[0] if op.kind == "map" else op.ins[0]  # its memory is visited in order
        order = memory_order(lead)
        out, *ins = (Access.of(v.broadcast(lead.shape), order) for v in (*op.outs, *op.ins))
        counts = [[count for count, _ in access.runs] for access in (out, *ins)]
        boundaries = {end for runs in counts for end in accumulate(runs, operator.mul)}
        is_narrow_sum = (op.kind, op.name) == ("reduce", "add") and out.dtype == np.float32
        terms = lead.size // op.outs[0].size if is_narrow_sum else 0
        return cls(op, out, tuple(ins), lead.size, boundaries, terms)


class Loop:
    """Operations on the same number of elements, with no dependency between iterations."""

    def __init__(self, like: LoopOp) -> None:
        self.size, self.gpu = like.size, like.out.buffer.gpu
        self.parts: list[LoopOp] = []
        self.boundaries: set[int] = set()
        self.read: dict[Buffer, set[Access]] = defaultdict(set)
        self.written: dict[Buffer, set[Access]] = defaultdict(set)
        self.reduced: set[Buffer] = set()
        self.terms = 0  # the largest `terms` of the parts

    @property
    def shape(self) -> Shape:
        boundaries = sorted({1, *self.boundaries}, reverse=True)
        return tuple(outer // inner for outer, inner in pairwise(boundaries))

    def add(self, part: LoopOp) -> None:
        self.parts.append(part)
        self.boundaries |= part.boundaries
        self.terms = max(self.terms, part.terms)
        self.written[part.out.buffer].add(part.out)
        for access in part.ins:
            self.read[access.buffer].add(access)
        if part.op.kind == "reduce":
            self.reduced.add(part.out.buffer)

    def must_precede(self, op: Op) -> bool:
        """Whether `op` reads what this loop writes, or writes what it reads or writes."""
        return any(view.buffer in self.written for view in op.ins) or any(
            view.buffer in self.written or view.buffer in self.read for view in op.writes
        )

    def accepts(self, part: LoopOp) -> bool:
        """Whether the operation fits this nest, and keeps its iterations independent."""
        if (part.size, part.out.buffer.gpu) != (self.size, self.gpu):
            return False
        boundaries = sorted(self.boundaries | part.boundaries)
        if any(outer % inner for inner, outer in pairwise(boundaries)):
            return False
        if boundaries and max(self.terms, part.terms) > MAX_TERMS * boundaries[0]:
            return False  # a kernel adds the totals of its innermost loops in one running sum
        if any(access.buffer in self.reduced for access in (part.out, *part.ins)):
            return False  # the result of a reduction is known only after the loop
        out = part.out
        pairs = [(a, b) for a in part.ins for b in self.written.get(a.buffer, ())]
        others = *self.written.get(out.buffer, ()), *self.read.get(out.buffer, ()), *part.ins
        pairs += [(out, b) for b in others if b.buffer is out.buffer]
        return all(a == b or not a.overlaps(b) for a, b in pairs)
