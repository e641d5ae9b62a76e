"""Compile a long Loop outside a tape, with the passes and the kernels of a tape."""

import functools
from collections.abc import Sequence
from typing import Any

from dezero.backend import Array, array_module, on_gpu
from dezero.tape.codegen import jit
from dezero.tape.errors import TapeError, overflow_may_pass
from dezero.tape.ir import addresses, lowering
from dezero.tape.ir.program import Buffer, Program
from dezero.tape.passes import memory_planning, pipeline
from dezero.tape.runtime.binding import Binding, Memory
from dezero.tape.trace.signature import NotCompared
from dezero.tracing.loop import Loop

_MIN_CALLS = 2000  # Function calls in all the steps; fewer take less time than compiling does


def is_worth_compiling(loop: Loop) -> bool:
    is_long = loop.length * (1 + len(loop.body.calls)) >= _MIN_CALLS and loop.length > 1
    return is_long and overflow_may_pass() and lowering.can_lower(loop)


def run_compiled(loop: Loop, arrays: Sequence[Array]) -> tuple[Array, ...]:
    """`loop.forward(*arrays)`. Only the program is cached, so no array stays alive."""
    new = Loop(loop.body, loop.length, loop.reverse)  # which holds no graph
    key = new.body.key, new.length, new.reverse
    program, offsets, sizes = _compile(key, jit.available(), NotCompared(new))
    if program.opaque:  # it calls the Functions of an earlier loop, whose settings may have changed
        program, offsets, sizes = _compile.__wrapped__(key, jit.available(), NotCompared(new))
    inputs = [array_module(on_gpu(x)).ascontiguousarray(x) for x in arrays]
    outputs = [array_module(y.buffer.gpu).empty(y.shape, y.dtype) for y in program.outputs]
    views = *program.inputs, *program.outputs
    places = {v.buffer: (x.reshape(-1).view("u1"), 0) for v, x in zip(views, inputs + outputs)}
    blocks = [addresses.aligned(n, bool(gpu)) if n else None for gpu, n in enumerate(sizes)]
    try:
        Binding(program.ops, Memory(blocks, offsets).moved(places)).run()
    except TapeError as error:  # a shape has changed, which the plain loop reports in this way
        raise ValueError(f"scan: {error}") from None
    return tuple(outputs)


@functools.lru_cache(maxsize=64)
def _compile(
    key: Any, native: bool, loop: NotCompared
) -> tuple[Program, dict[Buffer, int], list[int]]:
    program = lowering.lower_loop(loop.value)
    pipeline.make_kernels(program, fuse=True, native=native)
    given = {view.buffer for view in (*program.inputs, *program.outputs)}
    return program, *memory_planning.plan_memory(program, given)
