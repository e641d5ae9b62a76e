"""Compute each thing once. High derivatives repeat the same subexpressions many times over.

Every state of every buffer gets a number, which stands for the history that produced it. Two
temporaries that end on the same number hold the same bytes, so the first can serve for both, and
`pruning` then drops the work on the second.
"""

from typing import Any

from dezero.tape.ir.program import Buffer, Moves, Op, Program, View

_COMMUTATIVE = ("add", "multiply")


def merge(program: Program) -> None:
    last_write = program.last_writes()
    numbers: dict[Any, int] = {}
    contents: dict[Buffer, int] = {}
    first_with: dict[int, Buffer] = {}
    moves, effects = Moves(), 0

    def number(history: Any) -> int:
        return numbers.setdefault(history, len(numbers))

    def content(buffer: Buffer) -> int:
        if buffer not in contents:
            known = (buffer.memory.tobytes(), buffer.gpu) if buffer.constant else None
            contents[buffer] = number(known or buffer)
        return contents[buffer]

    def read(view: View) -> int:
        return number((content(view.buffer), view.offset, view.shape, view.steps, view.dtype))

    inputs = {view.buffer for view in program.inputs}
    for position, op in enumerate(program.ops):
        op.ins = moves.apply(op.ins)
        operands = list(map(read, op.ins))
        if op.kind == "map" and op.name in _COMMUTATIVE:
            operands.sort()
        effects += op.effect
        # What a call reads from the world outside stays the same until the next effect.
        work = _identity(op), tuple(operands), effects if op.foreign else None
        for i, view in enumerate(op.writes):
            buffer = view.buffer
            blank = not (buffer.held or buffer in inputs or buffer in contents)
            before = (buffer.nbytes, buffer.gpu) if blank else content(buffer)
            place = view.offset, view.shape, view.steps, view.dtype
            contents[buffer] = now = number((before, work, i, place))
            finished = last_write[buffer] == position and not (buffer.held or op.updates)
            if finished and first_with.setdefault(now, buffer) is not buffer:
                moves[buffer] = first_with[now], 0
    program.outputs = list(moves.apply(program.outputs))


def _identity(op: Op) -> Any:
    if op.kind != "call":
        return op.kind, op.name
    if op.effect or op.updates:
        return op
    return op.key, tuple(view is None for view in op.outs)
