"""Turn each Loop into a program for one step, which is compiled once, whatever the length.

This follows the other passes. By then the loop's inputs are final, so constants fold into the body,
and the results that nothing reads are known.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from dezero.tape.ir import lowering
from dezero.tape.ir.program import Buffer, Op, Program, View, copy_op, temporary
from dezero.tape.passes import memory_planning
from dezero.tracing.loop import Loop

Pass = Callable[[Program], None]


@dataclass(eq=False)
class Steps:
    """The function of a loop operation. The `ops` use the buffers of the outer program too.

    Each of the `xs` and `ys` is a pair: a slice, as the ops see it, and the stack of all slices.
    """

    ops: list[Op]
    length: int
    xs: list[tuple[View, View]]
    ys: list[tuple[View, View]]
    compiled: bool
    offsets: dict[Buffer, int] = field(default_factory=dict)  # of the body's temporaries
    workspaces: tuple[View, ...] = ()  # which hold those, on the host and on the GPU


def expand_loops(program: Program, simplify: Pass, compile_: Pass, native: bool) -> None:
    def expanded(op: Op) -> list[Op]:
        if not isinstance(op.function, Loop):
            return [op]
        ops = _Expansion(op, program, native).ops(simplify, compile_)
        return [new for op in ops for new in expanded(op)]  # an inner loop may have been hoisted

    program.ops = [new for op in program.ops for new in expanded(op)]


def _like(view: View, gpu: bool) -> View:
    return temporary(view.shape, view.dtype, gpu)


def _first(stack: View) -> View:
    return stack._replace(shape=stack.shape[1:], strides=stack.strides[1:])


class _Expansion:
    def __init__(self, op: Op, outer: Program, native: bool) -> None:
        self.op, self.loop, self.outer, self.native = op, op.function, outer, native
        self.before: list[Op] = []  # what runs once, before the loop

    def ops(self, simplify: Pass, compile_: Pass) -> list[Op]:
        op, body = self.op, self.loop.body
        carried, end = body.num_carried, body.num_carried + body.num_sliced
        layouts = [body.layouts[number] for number in body.inputs]
        # The carry is updated in place, in the memory of its final value.
        carry = [out or temporary(*layout) for out, layout in zip(op.outs[:carried], layouts)]
        self.before += [copy_op(out, x, op.origin) for out, x in zip(carry, op.ins)]
        xs = [self._slices(x, gpu) for x, (*_, gpu) in zip(op.ins[carried:end], layouts[carried:])]

        inputs = [*carry, *(x for x, _ in xs), *op.ins[end:]]
        step = lowering.lower_body(body, inputs, in_blocks=not self.native)
        self.outer.opaque += step.opaque
        step.outputs[carried:] = [
            y for y, out in zip(step.outputs[carried:], op.outs[carried:]) if out
        ]
        simplify(step)
        xs = [(x, stack) for x, stack in xs if x.buffer is not stack.buffer]
        self._hoist(step, {view.buffer for view in (*carry, *(x for x, _ in xs))})
        ys = self._store(step, carry, [self._in_order(out) for out in op.outs[carried:] if out])
        compile_(step)

        outer = {v.buffer for o in (op, *self.before) for v in (*o.ins, *o.writes)}
        step.inputs = [x for x, _ in xs]
        offsets, sizes = memory_planning.plan_memory(step, outer)
        xs = [(x, stack) for x, stack in xs if x.buffer in offsets]
        spaces = tuple(
            temporary((n,), "u1", bool(gpu)) for gpu, n in enumerate(sizes) if n or not gpu
        )
        steps = Steps(step.ops, self.loop.length, xs, ys, self.native, offsets, spaces)
        reads = [v for o in step.ops for v in o.ins if v.buffer in outer]
        ins = tuple(dict.fromkeys([*carry, *reads, *(stack for _, stack in xs)]))
        outs = *carry, *(stack for _, stack in ys), *spaces
        name = f"loop of {steps.length} steps, each of {len(steps.ops)} calls"
        return [*self.before, Op("loop", name, outs, ins, op.origin, steps, effect=op.effect)]

    def _in_order(self, stack: View) -> View:
        """The stack, with its slices in the order of the steps."""
        if not self.loop.reverse:
            return stack
        step, *strides = stack.strides
        last = stack.offset + step * (self.loop.length - 1)
        return stack._replace(offset=last, strides=(-step, *strides))

    def _slices(self, stack: View, gpu: bool) -> tuple[View, View]:
        """A dense slice of its own, and the stack. If all slices are one, a view of that."""
        if not stack.steps[0]:
            return _first(stack), stack
        x = _like(_first(stack), gpu)
        if _first(stack).steps != x.steps:
            self.before.append(copy_op(dense := _like(stack, gpu), stack, self.op.origin))
            stack = dense
        return x, self._in_order(stack)

    def _hoist(self, step: Program, varying: set[Buffer]) -> None:
        """Loop-invariant code motion: what is the same in all steps runs once, before them."""

        def varies(op: Op) -> bool:
            return op.impure or any(view.buffer in varying for view in (*op.ins, *op.writes))

        count = -1
        while count < len(varying):  # a buffer that several operations write may need another turn
            count = len(varying)
            for op in filter(varies, step.ops):
                varying.update(view.buffer for view in op.writes)
        self.before += [op for op in step.ops if not varies(op)]
        step.ops = list(filter(varies, step.ops))

    def _store(
        self, step: Program, carry: list[View], stacks: list[View]
    ) -> list[tuple[View, View]]:
        """End the step with the operations that write its ys and the next carry."""
        free = {view.buffer for op in step.ops for view in op.writes}
        ys = []
        for y, stack in zip(step.outputs[len(carry) :], stacks):
            dense = _like(y, stack.buffer.gpu)
            if y.buffer in free and y.whole and (y.offset, y.steps) == (0, dense.steps):
                free.remove(y.buffer)  # so it is computed in its place in the stack
            else:
                step.ops.append(copy_op(dense, y, self.op.origin))
                y = dense
            ys.append((y, stack))

        updates = [(old, new) for old, new in zip(carry, step.outputs) if new != old]
        overwritten = {old.buffer for old, _ in updates}
        for i, (old, new) in enumerate(updates):
            if new.buffer in overwritten:  # as when two parts of the carry change places
                step.ops.append(copy_op(saved := _like(old, old.buffer.gpu), new, self.op.origin))
                updates[i] = old, saved
        step.ops += [copy_op(old, new, self.op.origin) for old, new in updates]
        step.outputs = [*carry, *(y for y, _ in ys)]
        return ys
