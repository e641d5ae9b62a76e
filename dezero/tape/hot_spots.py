"""Run a marked array function of an eager program as fused loops, once that is worth compiling.

Only elementwise operations that IEEE 754 rounds in one way are compiled, so not `exp` or `tanh`.
A run then does not depend on when the change happens, and a resumed run still agrees bit for bit.
The loops use one thread, because BLAS's own threads keep the other cores busy in eager mode.
"""

import functools
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from dezero.backend import Array, hot_spots
from dezero.core import Function, extend
from dezero.tape.codegen import jit
from dezero.tape.errors import overflow_may_pass
from dezero.tape.ir import addresses
from dezero.tape.ir.program import Buffer, Program, View
from dezero.tape.ir.symbols import Builder, Unsupported
from dezero.tape.passes import dce, fusion, memory_planning
from dezero.tape.runtime.binding import Binding, Memory
from dezero.tracing.static import ContainsArray, static_key

_BREAK_EVEN = 1 << 25  # elements for which NumPy needs about as long as a compilation takes
_EXACT = {"copy", "where", "add", "subtract", "multiply", "divide", "sqrt", "square", "negative"}
_EXACT |= {"maximum", "minimum", "greater", "equal", "not_equal", "bitwise_and"}


class Compiled:
    """Fused loops for arguments of fixed layouts, for which NumPy has given y.

    It raises `Unsupported` if they would not give the same result.
    """

    def __init__(self, function: Callable[..., Any], arguments: Sequence[Any], y: Array) -> None:
        builder, traced, inputs = Builder(in_blocks=False), list(arguments), []
        for i, x in enumerate(arguments):
            if isinstance(x, np.ndarray):
                if min(x.strides, default=0) < 0:
                    raise Unsupported("the first element must have the lowest address")
                low, high = addresses.bounds(x)
                # With its memory a buffer counts as persistent, so writes to it are kept.
                inputs.append(View(Buffer(high - low, x), 0, x.shape, x.strides, x.dtype))
                traced[i] = builder.symbol(inputs[-1])
        self._result = result = function(*traced).view
        if result.steps != result._replace(strides=y.strides).steps:
            raise Unsupported("with another layout, later sums would round differently")
        self._program = program = Program(builder.ops, inputs, [result])
        if not all(op.kind == "map" and op.name in _EXACT for op in program.ops):
            raise Unsupported("an operation rounds differently from NumPy's")
        dce.eliminate_dead_code(program)
        fusion.fuse(program, on_cpu=True, repeated=True)
        if not all(op.is_kernel_for_cpu for op in program.ops):
            raise Unsupported("there are no kernels for this dtype")
        written = program.last_writes()
        self._written = [i for i, view in enumerate(inputs) if view.buffer in written]
        if result not in inputs and result.buffer.persistent:
            raise Unsupported("the result is a view of an argument")
        for view in inputs:
            view.buffer.memory = None
        outer = {view.buffer for view in (*inputs, result)}
        self._offsets, (self._size, _) = memory_planning.plan_memory(program, outer)

    def accepts(self, arrays: Sequence[Array]) -> bool:
        """NumPy must handle overlapping arrays, and must raise the errors that a user asks for."""
        for i in self._written:
            others = (x for j, x in enumerate(arrays) if j != i)
            if not arrays[i].flags.writeable or any(
                np.may_share_memory(arrays[i], x) for x in others
            ):
                return False
        return all(x.flags.aligned for x in arrays) and overflow_may_pass()

    def __call__(self, arrays: Sequence[Array]) -> Array:
        inputs, result = self._program.inputs, self._result
        places = {view.buffer: (x, 0) for view, x in zip(inputs, arrays)}
        if is_new := result.buffer not in places:
            places[result.buffer] = np.empty(result.buffer.nbytes, np.uint8), 0
        memory = Memory([addresses.aligned(self._size, False)], self._offsets).moved(places)
        Binding(self._program.ops, memory, threaded=False).run()
        return memory.array(result) if is_new else arrays[inputs.index(result)]


@dataclass
class _Entry:
    work: float = 0  # that NumPy has done
    compiled: Compiled | None = None


@functools.lru_cache(maxsize=256)
def _entry(*key: Any) -> _Entry:
    return _Entry()


def _key(x: Any) -> Any:
    """What the compiled code depends on. A subclass of an array or of a Function may differ."""
    if type(x) is np.ndarray:
        return x.shape, x.strides, x.dtype
    if x is None or (isinstance(x, Function) and extend.is_traceable(x)):
        return static_key(x)
    raise Unsupported(f"{type(x)} is not known")


def run(function: Callable[..., Any], arguments: Sequence[Any], work: int) -> Any:
    try:
        entry = _entry(function, *map(_key, arguments))
    except (Unsupported, ContainsArray):
        entry = None
    if entry is None:
        return function(*arguments)
    arrays = [x for x in arguments if type(x) is np.ndarray]
    if entry.compiled and entry.compiled.accepts(arrays):
        return entry.compiled(arrays)
    y = function(*arguments)
    entry.work += work
    if entry.work >= _BREAK_EVEN:
        entry.work = -np.inf  # there is only one attempt
        with suppress(Unsupported):
            entry.compiled = Compiled(function, arguments, y) if jit.available() else None
    return y


hot_spots.run = run
