"""Constant folding, algebraic simplification (x * 1, x + 0, I @ x) and copy propagation."""

import numpy as np

from dezero.backend import Array
from dezero.tape.ir.program import COMMUTATIVE, Op, Program, Substitutions, constant, temporary
from dezero.tape.runtime.runners import make_runner

_IDENTITIES = {"add": 0, "multiply": 1, "subtract": 0, "divide": 1}  # as the right operand


def fold_constants(program: Program) -> None:
    writes, last_write = program.write_counts(), program.last_writes()
    substitutions, kept = Substitutions(), []
    for position, op in enumerate(program.ops):
        op.ins = substitutions.apply(op.ins)
        if op.kind == "map" and op.name in _IDENTITIES:
            _drop_identity_operand(op)
        elif op.kind == "product":
            _drop_identity_matrix(op)
        rewritten = any(
            not v.whole or writes[v.buffer] > 1 or v.buffer.persistent for v in op.writes
        )
        if rewritten or op.effect or op.impure or op.updates or op.kind == "loop":
            kept.append(op)
        elif all(view.buffer.constant for view in op.ins):
            _evaluate(op, substitutions)
        elif _is_plain_copy(op) and last_write.get(op.ins[0].buffer, -1) < position:
            (source,), (out,) = op.ins, op.outs
            substitutions[out.buffer] = source.buffer, source.offset - out.offset
        else:
            kept.append(op)
    program.ops, program.outputs = kept, list(substitutions.apply(program.outputs))


def _drop_identity_operand(op: Op) -> None:
    for x, other in (op.ins, op.ins[::-1]) if op.name in COMMUTATIVE else (op.ins,):
        if other.uniform and other.array().flat[0] == _IDENTITIES[op.name]:
            op.name, op.ins = "copy", (x,)
            return


def _drop_identity_matrix(op: Op) -> None:
    """The seeds of a Jacobian are an identity matrix."""
    for x, other in (op.ins, op.ins[::-1]):
        is_square = len(other.shape) == 2 and other.shape[0] == other.shape[1]
        if is_square and other.buffer.constant and _is_identity(other.array()):
            op.kind, op.name, op.ins = "map", "copy", (x,)
            return


def _is_identity(A: Array) -> bool:
    return bool((A.diagonal() == 1).all()) and np.count_nonzero(A) == len(A)


def _is_plain_copy(op: Op) -> bool:
    if (op.kind, op.name) != ("map", "copy"):
        return False
    return (op.ins[0].dtype, op.ins[0].steps) == (op.outs[0].dtype, op.outs[0].steps)


def _evaluate(op: Op, substitutions: Substitutions) -> None:
    """Run an operation on constants, on the host, and replace its outputs by constants."""
    outs = op.outs
    if op.kind == "map" and all(view.uniform for view in op.ins):  # one element is enough
        op.ins = tuple(view._replace(shape=(), strides=()) for view in op.ins)
        op.outs = (temporary((), outs[0].dtype, gpu=False),)

    memories = {view.buffer: np.zeros(view.buffer.nbytes, np.uint8) for view in op.writes}
    with np.errstate(all="ignore"):  # the recorded step has given any warning already
        make_runner(op, lambda view, gpu: view.array(memories.get(view.buffer)))()
    for old, new in zip(outs, op.outs):
        if new is not None:
            result = constant(memories[new.buffer].view(new.dtype), gpu=old.buffer.gpu)
            substitutions[old.buffer] = result.buffer, None if result.uniform else 0
