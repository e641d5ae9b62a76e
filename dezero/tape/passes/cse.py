"""Common-subexpression elimination by value numbering. Higher derivatives repeat much work.

After each write, a buffer gets a value number for the operations that produced its contents. Two
temporaries with the same final number hold the same bytes, so the first replaces the second.
Dead-code elimination then removes the operations that computed the second.
"""

from typing import Any

from dezero.tape.ir.program import COMMUTATIVE, Buffer, Op, Program, Substitutions, View


def eliminate_common_subexpressions(program: Program) -> None:
    last_write = program.last_writes()
    numbers: dict[Any, int] = {}
    contents: dict[Buffer, int] = {}
    first_with: dict[int, Buffer] = {}
    substitutions, effects = Substitutions(), 0

    def number(expression: Any) -> int:
        return numbers.setdefault(expression, len(numbers))

    def content(buffer: Buffer) -> int:
        if buffer not in contents:
            known = (buffer.memory.tobytes(), buffer.gpu) if buffer.constant else None
            contents[buffer] = number(known or buffer)
        return contents[buffer]

    def read(view: View) -> int:
        return number((content(view.buffer), view.offset, view.shape, view.steps, view.dtype))

    inputs = {view.buffer for view in program.inputs}
    for position, op in enumerate(program.ops):
        op.ins = substitutions.apply(op.ins)
        operands = list(map(read, op.ins))
        if op.kind == "map" and op.name in COMMUTATIVE:
            operands.sort()
        effects += op.effect
        # What a call reads besides its inputs stays the same until the next side effect.
        operation = _operator_key(op), tuple(operands), effects if op.impure else None
        for i, view in enumerate(op.writes):
            buffer = view.buffer
            unwritten = not (buffer.persistent or buffer in inputs or buffer in contents)
            before = (buffer.nbytes, buffer.gpu) if unwritten else content(buffer)
            layout = view.offset, view.shape, view.steps, view.dtype
            contents[buffer] = value = number((before, operation, i, layout))
            finished = last_write[buffer] == position and not (buffer.persistent or op.updates)
            if finished and first_with.setdefault(value, buffer) is not buffer:
                substitutions[buffer] = first_with[value], 0
    program.outputs = list(substitutions.apply(program.outputs))


def _operator_key(op: Op) -> Any:
    if op.kind not in ("call", "loop"):
        return op.kind, op.name
    if op.effect or op.updates:
        return op
    return op.key, tuple(view is None for view in op.outs)
