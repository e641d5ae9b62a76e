"""Let independent small kernels run at the same time. Alone, each is too small to divide."""

from dezero.tape.ir.program import Buffer, Program

_MAX_COST = 20_000  # nanoseconds; a larger kernel keeps all the threads busy


def mark_concurrent(program: Program) -> None:
    read: set[Buffer] = set()
    written: set[Buffer] = set()  # both by the current group of kernels
    for op in program.ops:
        is_small = op.is_kernel_for_cpu and op.function.cost <= _MAX_COST
        ins, outs = {view.buffer for view in op.ins}, {view.buffer for view in op.writes}
        op.concurrent = bool(is_small and written) and not (
            ins & written or outs & (read | written)
        )
        if not op.concurrent:
            read, written = set(), set()
        if is_small:
            read |= ins
            written |= outs
