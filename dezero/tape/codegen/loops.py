"""A loop nest that does several maps and reductions in one pass over their elements."""

import math
from collections import defaultdict
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dezero.backend.shapes import Shape
from dezero.tape.ir.program import Buffer, Op, View, memory_order


class Access(NamedTuple):
    """The places in a buffer that a loop visits, in order, whatever shape the view gives them."""

    buffer: Buffer
    offset: int
    dtype: np.dtype[Any]
    runs: tuple[tuple[int, int], ...]  # (count, stride) from the fastest to the slowest

    @classmethod
    def of(cls, view: View, order: list[int]) -> "Access":
        runs: list[tuple[int, int]] = []
        for axis in reversed(order):
            count, stride = view.shape[axis], view.strides[axis]
            if runs and stride == runs[-1][0] * runs[-1][1]:  # it carries on the last run
                runs[-1] = (runs[-1][0] * count, runs[-1][1])
            elif count > 1:
                runs.append((count, stride))
        return cls(view.buffer, view.offset, view.dtype, tuple(runs))

    def cuts(self) -> list[int]:
        """After how many elements each run ends. The nest needs a loop to end there too."""
        return [math.prod(count for count, _ in self.runs[: i + 1]) for i in range(len(self.runs))]

    def view(self, shape: Shape) -> View:
        """The same places, as a view with the shape of a loop nest."""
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
        low = np.empty(self.buffer.nbytes, np.uint8)  # never read
        a, b = (x.view(tuple(count for count, _ in x.runs[::-1])) for x in (self, other))
        effort: Any = 1000  # after which NumPy answers yes
        return np.may_share_memory(a.array(low), b.array(low), max_work=effort)


class Step(NamedTuple):
    """A map or a reduction, as a loop sees it."""

    op: Op
    out: Access
    ins: tuple[Access, ...]
    size: int

    @classmethod
    def of(cls, op: Op) -> "Step":
        lead = op.outs[0] if op.kind == "map" else op.ins[0]  # whose memory is walked in order
        order = memory_order(lead)
        out, *ins = (Access.of(v.broadcast(lead.shape), order) for v in (*op.outs, *op.ins))
        return cls(op, out, tuple(ins), lead.size)

    def cuts(self) -> set[int]:
        return {cut for access in (self.out, *self.ins) for cut in access.cuts()}


class Loop:
    """Steps over one number of elements, in which each element depends on no other position."""

    def __init__(self, like: Step) -> None:
        self.size, self.gpu = like.size, like.out.buffer.gpu
        self.steps: list[Step] = []
        self.cuts: set[int] = set()
        self.read: dict[Buffer, set[Access]] = defaultdict(set)
        self.written: dict[Buffer, set[Access]] = defaultdict(set)
        self.reduced: set[Buffer] = set()

    @property
    def shape(self) -> Shape:
        cuts = sorted({1, *self.cuts}, reverse=True)
        return tuple(outer // inner for outer, inner in pairwise(cuts))

    def add(self, step: Step) -> None:
        self.steps.append(step)
        self.cuts |= step.cuts()
        self.written[step.out.buffer].add(step.out)
        for access in step.ins:
            self.read[access.buffer].add(access)
        if step.op.kind == "reduce":
            self.reduced.add(step.out.buffer)

    def must_precede(self, op: Op) -> bool:
        """Whether `op` reads what this loop writes, or writes what it reads or writes."""
        return any(view.buffer in self.written for view in op.ins) or any(
            view.buffer in self.written or view.buffer in self.read for view in op.writes
        )

    def accepts(self, step: Step) -> bool:
        if (step.size, step.out.buffer.gpu) != (self.size, self.gpu):
            return False
        cuts = sorted(self.cuts | step.cuts())
        if any(outer % inner for inner, outer in pairwise(cuts)):
            return False
        if any(access.buffer in self.reduced for access in (step.out, *step.ins)):
            return False  # a total is known only when the loop has ended
        out = step.out
        pairs = [(a, b) for a in step.ins for b in self.written.get(a.buffer, ())]
        pairs += [
            (out, b) for b in (*self.written.get(out.buffer, ()), *self.read.get(out.buffer, ()))
        ]
        pairs += [(out, b) for b in step.ins if b.buffer is out.buffer]
        return all(a == b or not a.overlaps(b) for a, b in pairs)
