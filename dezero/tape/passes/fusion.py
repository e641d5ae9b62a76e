"""Gather maps and reductions into loops, so that their intermediate results stay in registers.

They are put off for as long as possible: until a product or a call needs one of them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from dezero.tape.codegen import expressions, kernels
from dezero.tape.codegen.loops import Loop, Step
from dezero.tape.ir.program import Op, Program
from dezero.tape.runtime import threads

_MOST_STEPS = 120  # in one loop; the time to compile grows faster than its length
_MOST_WAITING = 12  # loops, which keeps this pass linear
_CALL = 4096  # elements that NumPy gets through in the time that one call costs
_LEAST_GAIN = 1 / 1000  # of a whole replay, for a tenth of a second of compiling to be worth it


def fuse(program: Program, on_cpu: bool) -> None:
    """`on_cpu` says whether there is Numba. The GPU brings its own compiler."""
    uses = Counter(view.buffer for op in program.ops for view in (*op.ins, *op.writes))
    uses.update(view.buffer for view in (*program.inputs, *program.outputs))
    choices: list[tuple[list[Op], Op | None]] = []  # some operations, and the kernel for them
    gains: dict[str, float] = defaultdict(float)
    for item in _schedule(program.ops, on_cpu):
        if isinstance(item, Op):
            choices.append(([item], None))
            continue
        inside = Counter(a.buffer for step in item.steps for a in (step.out, *step.ins))
        local = {b for b, count in inside.items() if count == uses[b] and b.memory is None}
        kernel = kernels.as_op(item, local)
        gains[kernel.function.source] += _gain(item)
        choices.append(([step.op for step in item.steps], kernel))

    enough = _LEAST_GAIN * sum(map(_cost, program.ops))
    program.ops = []
    for ops, fused in choices:
        program.ops += [fused] if fused and gains[fused.function.source] > enough else ops


def _cost(op: Op) -> float:
    """A rough time for NumPy, in elements. BLAS does about 30 multiplications in that of one."""
    work = max((view.size for view in (*op.writes, *op.ins)), default=0)
    return _CALL + (op.outs[0].size * op.ins[0].shape[-1] / 30 if op.kind == "product" else work)


def _gain(loop: Loop) -> float:
    if loop.gpu:
        return math.inf if len(loop.steps) > 1 else 0
    # NumPy is fast on one long run, but pays for every short one, and for every reduced row.
    rows = loop.size // loop.shape[-1] if len(loop.shape) > 1 else 0
    slow = loop.size * sum(step.op.name == "where" for step in loop.steps)
    shared = loop.size / 2 * (loop.size >= 1 << 16 and threads.count() > 1)
    return shared + (len(loop.steps) - 1) * (_CALL + loop.size) + 50 * rows * len(loop.steps) + slow


def _schedule(ops: list[Op], on_cpu: bool) -> Iterator[Op | Loop]:
    waiting: list[Loop] = []
    for op in ops:
        compiles = expressions.can_compile(op) and (on_cpu or op.outs[0].buffer.gpu)
        step = Step.of(op) if compiles else None
        if step is None or not Loop(step).accepts(step):
            # A call may raise, and what the step changed before that must have been changed.
            if any(w.must_precede(op) or (op.kind == "call" and _updates(w)) for w in waiting):
                yield from waiting
                waiting = []
            yield op
        elif not _join(step, waiting):
            _open(step, waiting)
            if len(waiting) > _MOST_WAITING:
                yield waiting.pop(0)
    yield from waiting


def _join(step: Step, waiting: list[Loop]) -> bool:
    """Add the step to the latest loop that takes it, unless a later one must come first."""
    for loop in reversed(waiting):
        if len(loop.steps) < _MOST_STEPS and _belongs(step, loop) and loop.accepts(step):
            loop.add(step)
            return True
        if loop.must_precede(step.op):
            break
    return False


def _open(step: Step, waiting: list[Loop]) -> None:
    """Begin a new loop, if possible ahead of larger ones, which may come to read its result."""
    i = len(waiting)
    while i and waiting[i - 1].size > step.size and not waiting[i - 1].must_precede(step.op):
        i -= 1
    waiting.insert(i, Loop(step))
    waiting[i].add(step)


def _belongs(step: Step, loop: Loop) -> bool:
    """Each parameter's update gets its own loop, so that those of one size share their code."""
    if _transposes(step) or _transposes(loop.steps[0]):  # it would keep the rest from vectorising
        return False
    return loop.size == 1 or step.op.update == loop.steps[-1].op.update


def _transposes(step: Step) -> bool:
    large = step.op.name == "copy" and step.size >= 1 << 16 and not step.out.buffer.gpu
    return large and abs(step.ins[0].runs[0][1]) >= 64


def _updates(loop: Loop) -> bool:
    return any(buffer.held for buffer in loop.written)
