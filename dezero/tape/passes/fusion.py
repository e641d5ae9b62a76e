"""Loop fusion: group maps and reductions, so that intermediate results stay in registers.

A loop stays pending, and can grow, until a product or a call depends on it.
"""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from dezero.tape.codegen import cpu, gpu
from dezero.tape.codegen.expressions import Body
from dezero.tape.codegen.loops import Loop, LoopOp
from dezero.tape.ir.program import Op, Program

_MAX_LOOP_OPS = 120  # compile time grows faster than the length of a loop
_MAX_PENDING = 12  # loops; the limit keeps this pass linear in time
_CALL_COST = 4096  # elements that NumPy processes in the time of one call's overhead
_MIN_GAIN = 1 / 5000  # the fraction of a replay that a kernel must save to justify compiling it


def fuse(program: Program, on_cpu: bool, repeated: bool) -> None:
    """Replace loops by kernels where that is faster, and everywhere in a `repeated` program."""
    uses = Counter(view.buffer for op in program.ops for view in (*op.ins, *op.writes))
    uses.update(view.buffer for view in (*program.inputs, *program.outputs))
    choices: list[tuple[list[Op], list[Op]]] = []  # some operations, and the kernels for them
    gains: dict[Any, float] = defaultdict(float)
    for item in _schedule(program.ops, on_cpu):
        if isinstance(item, Op):
            choices.append(([item], []))
            continue
        inside = Counter(a.buffer for part in item.parts for a in (part.out, *part.ins))
        local = {b for b, count in inside.items() if count == uses[b] and b.memory is None}
        origin = "+".join(dict.fromkeys(part.op.origin for part in item.parts if part.op.origin))
        kernels = (gpu if item.gpu else cpu).as_ops(Body(item, local), sys.intern(origin))
        gains[kernels[0].function] += _gain(item)
        choices.append(([part.op for part in item.parts], kernels))

    threshold = 0 if repeated else _MIN_GAIN * sum(map(_cost, program.ops))
    program.ops = []
    for ops, kernels in choices:
        program.ops += kernels if kernels and gains[kernels[0].function] > threshold else ops


def _cost(op: Op) -> float:
    """Estimate NumPy's time, in elements, each of which takes about a quarter of a nanosecond."""
    if op.is_kernel_for_cpu:
        return 2 * float(op.function.cost)
    return _CALL_COST + max((view.size for view in (*op.writes, *op.ins)), default=0)


def _gain(loop: Loop) -> float:
    """Estimate the time that fusing saves, in the unit of `_cost`."""
    if loop.gpu:
        return math.inf if len(loop.parts) > 1 else 0
    # NumPy is fast on one long run of memory, but has an overhead for each short or reduced row.
    rows = loop.size // loop.shape[-1] if len(loop.shape) > 1 else 0
    return len(loop.parts) * (_CALL_COST + loop.size + 50 * rows) - loop.size / 2


def _can_compile(op: Op, on_cpu: bool) -> bool:
    if op.kind not in ("map", "reduce"):
        return False
    return gpu.can_compile(op) if op.outs[0].buffer.gpu else on_cpu and cpu.can_compile(op)


def _schedule(ops: list[Op], on_cpu: bool) -> Iterator[Op | Loop]:
    pending: list[Loop] = []
    for op in ops:
        part = LoopOp.of(op) if _can_compile(op, on_cpu) else None
        if part is None or not Loop(part).accepts(part):
            # A call may raise, so earlier writes to persistent arrays must be done before it.
            barrier = op.kind in ("call", "loop") and any(
                b.persistent for loop in pending for b in loop.written
            )
            if barrier or any(loop.must_precede(op) for loop in pending):
                yield from pending
                pending = []
            yield op
        elif not _join_loop(part, pending):
            _start_loop(part, pending)
            if len(pending) > _MAX_PENDING:
                yield pending.pop(0)
    yield from pending


def _join_loop(part: LoopOp, pending: list[Loop]) -> bool:
    """Add to the latest loop that accepts the operation, if no dependency prevents that."""
    for loop in reversed(pending):
        if len(loop.parts) < _MAX_LOOP_OPS and _belongs(part, loop) and loop.accepts(part):
            loop.add(part)
            return True
        if loop.must_precede(part.op):
            break
    return False


def _start_loop(part: LoopOp, pending: list[Loop]) -> None:
    """Start a new loop, if possible before larger ones, which may later read its result."""
    i = len(pending)
    while i and pending[i - 1].size > part.size and not pending[i - 1].must_precede(part.op):
        i -= 1
    pending.insert(i, Loop(part))
    pending[i].add(part)


def _belongs(part: LoopOp, loop: Loop) -> bool:
    """Each parameter's update gets its own loop, so that equal shapes share one kernel."""
    if _transposes(part) or _transposes(loop.parts[0]):  # it would prevent vectorization
        return False
    return loop.size == 1 or part.op.update == loop.parts[-1].op.update


def _transposes(part: LoopOp) -> bool:
    large = part.op.name == "copy" and part.size >= 1 << 16 and not part.out.buffer.gpu
    return large and abs(part.ins[0].runs[0][1]) >= 64
