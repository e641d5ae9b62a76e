"""The order of the passes. `native` is for compiled CPU kernels, and `fuse` for any fused loops."""

from dezero.tape.ir.program import Program
from dezero.tape.passes import (
    constant_folding,
    contraction,
    cse,
    dce,
    fusion,
    loops,
    matmul,
    scheduling,
)


def simplify(program: Program, native: bool, repeated: bool = False) -> None:
    """The passes that leave plain array operations. A `repeated` program is the body of a loop."""
    constant_folding.fold_constants(program)
    cse.eliminate_common_subexpressions(program)
    dce.eliminate_dead_code(program)
    matmul.join_summed_products(program)
    if native:
        matmul.expand_vector_products(program)
    constant_folding.fold_constants(program)
    matmul.make_operands_dense(program, native, repeated)
    cse.eliminate_common_subexpressions(program)
    dce.eliminate_dead_code(program)


def make_kernels(program: Program, fuse: bool, native: bool, repeated: bool = False) -> None:
    """The passes that replace operations by compiled code."""
    loops.expand_loops(
        program,
        lambda body: simplify(body, native, repeated=True),
        lambda body: make_kernels(body, fuse, native, repeated=True),
        native,
    )
    if native:
        contraction.compile_products(program)
    dce.eliminate_dead_code(program)
    if fuse:
        fusion.fuse(program, native, repeated)
    if native:
        scheduling.mark_concurrent(program)
