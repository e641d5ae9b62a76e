"""Dead-code elimination: remove operations with unused results, such as an input's gradient."""

from dezero.tape.ir.program import Program
from dezero.tracing.loop import Loop


def eliminate_dead_code(program: Program) -> None:
    live = {view.buffer for view in program.outputs}
    kept = []
    for op in reversed(program.ops):
        if op.effect or any(view.buffer in live or view.buffer.persistent for view in op.writes):
            if op.kind == "call" or isinstance(op.function, Loop):
                op.outs = tuple(v if v is not None and v.buffer in live else None for v in op.outs)
            live.update(view.buffer for view in op.ins)
            kept.append(op)
    program.ops = kept[::-1]
