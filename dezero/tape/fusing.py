"""Gather maps and reductions into loops, so that their intermediate results stay in registers.

They are put off for as long as possible: until a product or a call needs one of them.
"""

from collections import Counter
from collections.abc import Iterator

from dezero.tape import kernels
from dezero.tape.loops import Loop, Step
from dezero.tape.program import Op, Program

_MOST_STEPS = 120  # in one loop; the time to compile grows faster than its length
_MOST_WAITING = 12  # loops, which keeps this pass linear
_SMALL = 4096  # elements, below which one NumPy call is as fast as a compiled loop


def fuse(program: Program) -> None:
    uses = Counter(view.buffer for op in program.ops for view in (*op.ins, *op.writes))
    uses.update(view.buffer for view in (*program.inputs, *program.outputs))
    ops = []
    for item in _schedule(program.ops):
        if isinstance(item, Op):
            ops.append(item)
        elif _is_worth_compiling(item):
            inside = Counter(a.buffer for step in item.steps for a in (step.out, *step.ins))
            local = {b for b, count in inside.items() if count == uses[b] and b.memory is None}
            ops.append(kernels.as_op(item, local))
        else:
            ops += [step.op for step in item.steps]
    program.ops = ops


def _schedule(ops: list[Op]) -> Iterator[Op | Loop]:
    waiting: list[Loop] = []
    for op in ops:
        step = Step.of(op) if kernels.can_compile(op) else None
        if step is None or not Loop(step.size).accepts(step):
            # A call may raise, and what the step changed before that must have been changed.
            if any(
                loop.must_precede(op) or (op.kind == "call" and _updates(loop)) for loop in waiting
            ):
                yield from waiting
                waiting = []
            yield op
            continue

        if not _join(step, waiting):
            waiting.append(Loop(step.size))
            waiting[-1].add(step)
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


def _belongs(step: Step, loop: Loop) -> bool:
    """Each parameter's update gets its own loop, so that those of one size share their code."""
    return loop.size == 1 or step.op.update == loop.steps[-1].op.update


def _updates(loop: Loop) -> bool:
    return any(buffer.held for buffer in loop.written)


def _is_worth_compiling(loop: Loop) -> bool:
    if len(loop.steps) > 1:
        return True
    # NumPy is fast on one long run, but pays for every short one, and for every reduced row.
    return loop.size >= _SMALL and (len(loop.shape) > 1 or loop.steps[0].op.name == "where")
