"""Drop the work whose results nothing reads, such as the gradient of an input."""

from dezero.tape.ir.program import Program


def prune(program: Program) -> None:
    needed = {view.buffer for view in program.outputs}
    kept = []
    for op in reversed(program.ops):
        if op.effect or any(view.buffer in needed or view.buffer.held for view in op.writes):
            if op.kind == "call":
                op.outs = tuple(
                    v if v is not None and v.buffer in needed else None for v in op.outs
                )
            needed.update(view.buffer for view in op.ins)
            kept.append(op)
    program.ops = kept[::-1]
