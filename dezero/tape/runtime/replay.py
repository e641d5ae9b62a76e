"""Turn a recording into a list of calls on fixed arrays, and run them."""

import math
import time
import weakref
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from dezero.backend import Array, devices, index_bounds
from dezero.core import Variable
from dezero.core.extend import LazyCopy, array_of
from dezero.tape.codegen import jit
from dezero.tape.ir import addresses, lowering
from dezero.tape.ir.program import Buffer, Op, Program, View
from dezero.tape.passes import constant_folding, cse, dce, fusion, matmul, memory_planning
from dezero.tape.plan import Plan
from dezero.tape.runtime import results
from dezero.tape.runtime.runners import runner
from dezero.tape.trace import signature
from dezero.tape.trace.capture import Capture

_SMALL = 256  # elements of an output that is cheaper to copy at once
_TIMED = 3  # the first replays are timed, for the plan


def optimize(program: Program) -> None:
    """The passes that need no compiler, in their order."""
    for rewrite in (
        *(constant_folding.fold, cse.merge, dce.prune),
        *(matmul.join_sums, constant_folding.fold, matmul.densify),
        *(cse.merge, dce.prune),
    ):
        rewrite(program)


class Arena:
    """The memory in which all the replays of one tape take turns."""

    def __init__(self) -> None:
        self.blocks: list[Any] = [(), ()]  # on the host, and on the GPU
        self.leftovers: list[weakref.ref[LazyCopy]] = []

    def reserve(self, sizes: list[int]) -> None:
        for gpu, size in enumerate(sizes):
            if size > len(self.blocks[gpu]):
                self.blocks = self.blocks.copy()  # by which the replays see that it has changed
                self.blocks[gpu] = addresses.aligned(size, bool(gpu))

    def rescue_leftovers(self) -> None:
        for reference in self.leftovers:
            if (x := reference()) is not None:
                array_of(x)  # which makes the copy
        self.leftovers = []


class Replay:
    def __init__(
        self, capture: Capture, held: Iterable[int], fuse: bool | None, arena: Arena
    ) -> None:
        numba = fuse is not False and jit.available()
        self._program = program = lowering.lower(capture.recording, held, in_blocks=not numba)
        lowered = len(program.ops)
        optimize(program)
        self._counts = len(capture.recording.calls), lowered, len(program.ops)
        if fuse is not False:
            fusion.fuse(program, on_cpu=numba)
        self._offsets, self._sizes = memory_planning.place(program)
        self._result, self._kept, self._forms = capture.result, capture.kept, capture.forms
        self._written, self._twins = capture.written, capture.twins
        unread = {cell.place.identity for cell in capture.cells if cell.structure is None}
        self._graded = [p.owner for p in capture.written if p.identity in unread]
        self._seconds, self._replays = [math.inf] * len(program.ops), 0
        self._arena = arena
        self._uploaded: dict[Buffer, Array] = {}
        arena.reserve(self._sizes)
        self._bind()

    def _bind(self) -> None:
        self._blocks, program = self._arena.blocks, self._program
        # The arrays on each input on the GPU, which inherit what a loader noted about its range.
        self._heirs: dict[Buffer, list[Array]] = {
            v.buffer: [] for v in program.inputs if v.buffer.gpu
        }
        self._runners = [runner(op, self._array) for op in program.ops]
        used = [(i, view) for i, view in enumerate(program.inputs) if view.buffer in self._offsets]
        self._inputs = [(i, self._array(v, False), self._heirs.get(v.buffer, ())) for i, v in used]
        # For each output: its array, a function that gives it its form, and the form again if
        # it can be copied lazily.
        self._outputs = []
        for form, view in zip(self._forms, program.outputs):
            lazy = not view.buffer.held and view.size > _SMALL
            self._outputs.append(
                (self._array(view, view.buffer.gpu), results.maker(form), lazy and form)
            )

    def _array(self, view: View, gpu: bool) -> Array:
        buffer = view.buffer
        if buffer.constant and gpu:
            if buffer not in self._uploaded:
                self._uploaded[buffer] = devices.to_device(buffer.memory, gpu)
            return view.array(self._uploaded[buffer])
        if buffer.memory is not None:
            return view.array()
        array = view.array(self._blocks[buffer.gpu], self._offsets[buffer])
        self._heirs.get(buffer, []).append(array)
        return array

    def __call__(self, leaves: Sequence[Any], variables: Sequence[Variable]) -> Any:
        arena = self._arena
        if arena.leftovers:
            for param in self._graded:  # about to be replaced, so only a user's reference counts
                param.grad = None
            arena.rescue_leftovers()
        if self._blocks is not arena.blocks:  # another replay has needed more
            self._bind()
        for i, array, heirs in self._inputs:
            leaf = leaves[i]
            array[...] = source = array_of(leaf) if isinstance(leaf, Variable) else leaf
            for heir in heirs:
                index_bounds.note(heir, index_bounds.noted(source))

        self._replays += 1
        if self._replays > _TIMED:
            for run in self._runners:
                run()
        else:
            self._run_timed()

        outputs = iter(self._outputs)
        result = signature.rebuild(self._result, (make(a.copy()) for a, make, _ in outputs))
        if self._kept:
            made = [
                self._lazy_copy(lazy, a) if lazy else make(a.copy()) for a, make, lazy in outputs
            ]
            parts = map(made.__getitem__, self._twins)  # one Variable may be kept in two places
            kept = [signature.rebuild(tree, parts) for tree in self._kept]
            for x, grad in zip(variables, kept):
                x.grad = grad
            for place, value in zip(self._written, kept[len(variables) :]):
                place.set(value)
        return result

    def _lazy_copy(self, fields: Any, array: Array) -> Variable:
        """A gradient or state, left in the arena. Few are ever read, so it is copied only when it
        is read, or when it is still held at the start of the next replay."""
        x = LazyCopy.of(fields, array)
        self._arena.leftovers.append(weakref.ref(x))
        return x

    def _run_timed(self) -> None:
        for i, run in enumerate(self._runners):
            start = time.perf_counter()
            run()
            self._seconds[i] = min(self._seconds[i], time.perf_counter() - start)

    def plan(self) -> Plan:
        ops = self._program.ops
        constants = {view.buffer for op in ops for view in op.ins if view.buffer.constant}
        seconds: dict[str, float] = {}
        names = list(map(_described, ops))
        for name, time_taken in zip(names, self._seconds if self._replays else ()):
            seconds[name] = seconds.get(name, 0.0) + time_taken
        return Plan(
            *self._counts,
            calls=len(ops),
            groups=tuple(op.function.steps for op in ops if op.kind == "kernel"),
            bytes=sum(self._sizes) + sum(buffer.nbytes for buffer in constants),
            seconds=dict(sorted(seconds.items(), key=lambda item: -item[1])),
            counts=dict(Counter(names)),
            opaque=tuple(dict.fromkeys(self._program.opaque)),
            sources=tuple(dict.fromkeys(op.function.source for op in ops if op.kind == "kernel")),
        )


def _described(op: Op) -> str:
    shape = max((view.shape for view in (*op.writes, *op.ins)), key=math.prod, default=())
    size = f"{op.ins[0].shape} @ {op.ins[1].shape}" if op.kind == "product" else str(shape)
    return f"{op.name} {size}" + (f" in {op.origin}" if op.origin not in ("", op.name) else "")
