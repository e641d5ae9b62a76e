"""Compile a recording to a list of calls on preallocated arrays, and run them."""

import math
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from dezero.backend import Array, index_bounds
from dezero.core import Variable, extend
from dezero.tape.codegen import jit
from dezero.tape.ir import addresses, lowering
from dezero.tape.ir.program import Op
from dezero.tape.passes import memory_planning, pipeline
from dezero.tape.plan import Plan
from dezero.tape.runtime import outputs, results
from dezero.tape.runtime.binding import Binding, Memory
from dezero.tape.trace import signature
from dezero.tape.trace.capture import Capture

_SMALL = 256  # elements of an output that is cheaper to copy immediately than lazily
_TIMED = 3  # the first replays are timed, for the plan


class Arena:
    """The memory for temporaries, which all the replays of one tape share."""

    def __init__(self) -> None:
        self.blocks: list[Any] = [(), ()]  # on the host, and on the GPU
        self.lazy_copies: list[weakref.ref[extend.LazyCopy]] = []

    def reserve(self, sizes: list[int]) -> None:
        for gpu, size in enumerate(sizes):
            if size > len(self.blocks[gpu]):
                self.blocks = self.blocks.copy()  # a new list tells the replays to bind again
                self.blocks[gpu] = addresses.aligned(size, bool(gpu))

    def lazy_copy(self, fields: Any, array: Array) -> Variable:
        """State that stays in the arena, and is copied only if needed. It is rarely read."""
        x = extend.LazyCopy.of(fields, array)
        self.lazy_copies.append(weakref.ref(x))
        return x

    def finish_lazy_copies(self) -> None:
        """Copy the state that is still referenced, before a replay overwrites it."""
        for reference in self.lazy_copies:
            if (x := reference()) is not None:
                extend.array_of(x)  # which makes the copy
        self.lazy_copies = []


class Replay:
    """A compiled recording. `persistent` lists the external values that it uses in place."""

    def __init__(
        self, capture: Capture, persistent: Iterable[int], fuse: bool | None, arena: Arena
    ) -> None:
        native = fuse is not False and jit.available()
        self.program = program = lowering.lower(capture.recording, persistent, in_blocks=not native)
        lowered = len(program.ops)
        pipeline.simplify(program, native)
        self._counts = len(capture.recording.calls), lowered, len(program.ops)
        pipeline.make_kernels(program, fuse is not False, native)
        self._offsets, self._sizes = memory_planning.plan_memory(program)
        self._result, self._state, self._forms = capture.result, capture.new_state, capture.forms
        self._written, self._state_indices = capture.written, capture.state_indices
        unread = {ref.identity for ref, structure in capture.guards.state if structure is None}
        self._grads_to_replace = [ref.owner for ref in capture.written if ref.identity in unread]
        self._seconds, self._replays = [math.inf] * len(program.ops), 0
        self._lent = outputs.lendable(program, capture.num_results)
        self._returns_one = capture.result[0] in ("variable", "array", "float") and not self._state
        self._arena = arena
        arena.reserve(self._sizes)
        self._bind()

    def _bind(self) -> None:
        """Create the arrays and the runners, on the arena's current memory."""
        self._blocks, program = self._arena.blocks, self.program
        self._memory = memory = Memory(self._blocks, self._offsets)
        # All views of each GPU input. They inherit the index bounds that a loader noted for it.
        memory.made = {view.buffer: [] for view in program.inputs if view.buffer.gpu}
        self._binding = Binding(program.ops, memory)
        self._loans: list[outputs.Loan] = []
        used = [(i, view) for i, view in enumerate(program.inputs) if view.buffer in self._offsets]
        self._inputs = [(i, memory.array(v), memory.made.get(v.buffer, ())) for i, v in used]
        self._outputs = []  # each is (array, converter, the form if it can be copied lazily)
        for form, view in zip(self._forms, program.outputs):
            array = memory.array(view, view.buffer.gpu)
            lazy = not view.buffer.persistent and view.size > _SMALL
            self._outputs.append((array, results.converter(form), lazy and form))

    def _free_loan(self) -> outputs.Loan | None:
        """Memory for the large results. None if the caller still holds all of it."""
        loan = next((loan for loan in self._loans if loan.is_free()), None)
        if loan is None and len(self._loans) < outputs.MAX_LOANS:
            self._loans.append(loan := outputs.Loan(self._lent))
            places = {buffer: (block, 0) for buffer, block in loan.memory.items()}
            loan.binding = Binding(self.program.ops, self._memory.moved(places))
        return loan

    def run(self, leaves: Sequence[Any], variables: Sequence[Variable]) -> Any:
        """Run on the inputs `leaves`. `variables` are the arguments that receive a gradient."""
        arena = self._arena
        if arena.lazy_copies:
            for param in self._grads_to_replace:  # so that only those that a user holds are copied
                param.grad = None
            arena.finish_lazy_copies()
        if self._blocks is not arena.blocks:  # another replay has enlarged the arena
            self._bind()
        for i, array, views in self._inputs:
            leaf = leaves[i]
            array[...] = source = extend.array_of(leaf) if isinstance(leaf, Variable) else leaf
            for view in views:
                index_bounds.note(view, index_bounds.noted(source))

        loan = self._free_loan() if self._lent else None
        binding = loan.binding if loan else self._binding
        self._replays += 1
        if self._replays > _TIMED:
            binding.run()
        else:
            self._seconds = list(map(min, self._seconds, binding.timed()))

        if self._returns_one and not loan:  # the usual case, which is worth a microsecond
            array, make, _ = self._outputs[0]
            return make(array.copy())
        remaining = iter(self._outputs)
        values = (make(a.copy()) for a, make, _ in remaining)
        if loan:
            values = (
                make(loan.lend(view) if view.buffer in loan.memory else a.copy())
                for view, (a, make, _) in zip(self.program.outputs, remaining)
            )
        result = signature.rebuild(self._result, values)
        if self._state:
            lazy_copy = arena.lazy_copy
            new = [lazy_copy(lazy, a) if lazy else make(a.copy()) for a, make, lazy in remaining]
            parts = map(new.__getitem__, self._state_indices)
            state = [signature.rebuild(tree, parts) for tree in self._state]
            for x, grad in zip(variables, state):
                x.grad = grad
            for reference, value in zip(self._written, state[len(variables) :]):
                reference.set(value)
        return result

    def plan(self) -> Plan:
        ops = self.program.ops
        kernels = [op.function for op in _with_bodies(ops) if op.kind == "kernel"]
        constants = {
            view.buffer for op in _with_bodies(ops) for view in op.ins if view.buffer.constant
        }
        seconds: dict[str, float] = defaultdict(float)
        names = list(map(_describe, ops))
        for name, time_taken in zip(names, self._seconds if self._replays else ()):
            seconds[name] += time_taken
        return Plan(
            *self._counts,
            calls=len(ops),
            groups=tuple(kernel.num_ops for kernel in kernels),
            bytes=sum(self._sizes) + sum(buffer.nbytes for buffer in constants),
            seconds=dict(sorted(seconds.items(), key=lambda item: -item[1])),
            counts=dict(Counter(names)),
            opaque=tuple(dict.fromkeys(self.program.opaque)),
            sources=tuple(dict.fromkeys(kernel.source for kernel in dict.fromkeys(kernels))),
        )


def _with_bodies(ops: list[Op]) -> Iterator[Op]:
    for op in ops:
        yield from _with_bodies(op.function.ops) if op.kind == "loop" else [op]


def _describe(op: Op) -> str:
    shape = max((view.shape for view in (*op.writes, *op.ins)), key=math.prod, default=())
    size = f"{op.ins[0].shape} @ {op.ins[1].shape}" if op.kind == "product" else str(shape)
    has_size = op.kind == "loop" or (op.kind == "product" and op.function)  # in its name
    text = op.name if has_size else f"{op.name} {size}"
    return text + (f" in {op.origin}" if op.origin not in ("", op.name) else "")
