"""Bind a program to memory. Consecutive CPU kernels become one native call, on a table."""

import ctypes
import itertools
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from dezero.backend import Array, devices
from dezero.tape.codegen import interpreter, jit, tasks
from dezero.tape.ir import addresses
from dezero.tape.ir.program import Buffer, Op, View
from dezero.tape.runtime import threads
from dezero.tape.runtime.runners import Runner, make_runner

Row = tuple[int, int, int]  # see `codegen/interpreter.py`


class Memory:
    """Where the buffers of a program are. Each temporary has a block of bytes and an offset."""

    def __init__(self, blocks: Sequence[Any], offsets: Mapping[Buffer, int]) -> None:
        self._blocks, self._offsets = blocks, offsets  # the blocks on the host and on the GPU
        self._places: dict[Buffer, tuple[Any, int]] = {}  # of buffers that are elsewhere
        self.made: dict[Buffer, list[Array]] = {}  # for chosen buffers, all arrays on them
        self._uploaded: dict[Buffer, Array] = {}
        self._addresses: dict[int, int] = {}  # of blocks, by id

    def moved(self, places: Mapping[Buffer, tuple[Any, int]]) -> "Memory":
        """The same, but with other places for some buffers."""
        new = Memory(self._blocks, self._offsets)
        new._places = {**self._places, **places}
        new.made, new._uploaded = self.made, self._uploaded
        return new

    def place(self, buffer: Buffer) -> tuple[Any, int]:
        if buffer.memory is not None:
            return buffer.memory, 0
        return self._places.get(buffer) or (self._blocks[buffer.gpu], self._offsets[buffer])

    def array(self, view: View, gpu: bool = False) -> Array:
        """`gpu` selects the device for a constant."""
        buffer = view.buffer
        if buffer.constant and gpu:
            if buffer not in self._uploaded:
                self._uploaded[buffer] = devices.to_device(buffer.memory, gpu)
            return view.array(self._uploaded[buffer])
        array = view.array(*self.place(buffer))
        self.made.get(buffer, []).append(array)
        return array

    def address(self, view: View) -> int:
        block, offset = self.place(view.buffer)
        if id(block) not in self._addresses:
            self._addresses[id(block)] = addresses.address(block)
        return self._addresses[id(block)] + offset + view.offset

    def inside(self, op: Op) -> "Memory":
        """The memory of a loop's body, whose temporaries are in the loop's workspaces."""
        spaces = [self.place(view.buffer) for view in op.function.workspaces]
        places = {}
        for buffer, offset in op.function.offsets.items():
            block, start = spaces[buffer.gpu]
            places[buffer] = block, start + offset
        return self.moved(places)


def is_native(op: Op) -> bool:
    if op.kind == "loop":
        views = (*op.ins, *op.writes)
        on_cpu = op.function.compiled and not any(view.buffer.gpu for view in views)
        return on_cpu and all(map(is_native, op.function.ops))
    return op.is_kernel_for_cpu


def stages(ops: Sequence[Op]) -> list[list[Op]]:
    """The operations, in groups that may run at the same time."""
    groups: list[list[Op]] = []
    for op in ops:
        if op.concurrent and groups:
            groups[-1].append(op)
        else:
            groups.append([op])
    return groups


class Binding:
    """The runners of some operations."""

    def __init__(self, ops: Sequence[Op], memory: Memory, threaded: bool = True) -> None:
        self.runners: list[Runner] = []
        self.uses_threads, self._threaded = False, threaded
        self._memory = memory  # it keeps the blocks alive, as `_kept` does the tables
        self._kept: list[Any] = []
        self._thread: ctypes.c_void_p | None = None
        # In a native loop: the arguments that point into each of its slices.
        self._moving: dict[Buffer, list[list[int]]] = {}
        self._slices: dict[Buffer, int] = {}  # and the address of its first slice
        self._stages: list[Runner | tuple[int, list[Row]]] = []  # rows, with their operation count
        for native, group in itertools.groupby(stages(ops), lambda stage: is_native(stage[0])):
            if native:
                tables = [(len(stage), self._rows([stage], memory)) for stage in group]
                self.runners.append(self._call([row for _, rows in tables for row in rows]))
                self._stages += tables
            else:
                runners = [self._runner(op, memory) for (op,) in group]
                self.runners += runners
                self._stages += runners

    def run(self) -> None:
        if self.uses_threads:
            threads.pool().prepare()
        for run in self.runners:
            run()

    def timed(self) -> list[float]:
        """Run the operations one at a time, and return the seconds that each takes."""
        if self.uses_threads:
            threads.pool().prepare()
        seconds, kept = [], len(self._kept)
        for stage in self._stages:
            count, run = (1, stage) if callable(stage) else (stage[0], self._call(stage[1]))
            start = time.perf_counter()
            run()
            seconds += [(time.perf_counter() - start) / count] * count
        del self._kept[kept:]
        return seconds

    def _runner(self, op: Op, memory: Memory) -> Runner:
        if op.kind != "loop":
            return make_runner(op, memory.array)
        loop, inner = op.function, memory.inside(op)
        step = Binding(loop.ops, inner)
        self.uses_threads |= step.uses_threads
        xs, ys = (
            [(inner.array(part), memory.array(whole, part.buffer.gpu)) for part, whole in pairs]
            for pairs in (loop.xs, loop.ys)
        )
        return partial(_repeat, loop.length, step, xs, ys)

    def _words(self, words: Sequence[Any]) -> int:
        """Keep some words in memory, and return their address."""
        self._kept.append(array := (ctypes.c_int64 * len(words))(*words))
        return ctypes.addressof(array)

    def _table(self, rows: Sequence[Row], *more: int) -> int:
        """The arguments of a kernel that runs rows."""
        return self._words([self._words([word for row in rows for word in row]), len(rows), *more])

    def _call(self, rows: Sequence[Row]) -> Runner:
        if self._thread is None:
            address, owner = threads.pool().leader()
            self._thread = ctypes.c_void_p(address)
            self._kept.append(owner)
        if len(rows) != 1:
            rows = [(jit.address(interpreter.Sequence()), self._table(rows), 0)]
        ((kernel, arguments, task),) = rows
        # Without a list of argument types, ctypes takes half the time for a call.
        function = ctypes.CFUNCTYPE(None)(kernel)
        return partial(function, ctypes.c_void_p(arguments), ctypes.c_int64(task), self._thread)

    def _rows(self, groups: list[list[Op]], memory: Memory) -> list[Row]:
        found: list[Row] = []
        for stage in groups:
            if stage[0].kind == "loop":
                found.append(self._loop(stage[0], memory))
                continue
            rows = [row for op in stage for row in self._tasks(op, memory)]
            cost = sum(op.function.cost for op in stage) if self._threaded and rows[1:] else 0
            if cost >= tasks.MIN_PARALLEL_COST:
                rows = [(jit.address(interpreter.Parallel()), self._table(rows), 0)]
                self.uses_threads = True
            found += rows
        return found

    def _address(self, view: View, memory: Memory) -> int:
        if view.buffer in self._slices:
            return self._slices[view.buffer] + view.offset
        return memory.address(view)

    def _tasks(self, op: Op, memory: Memory) -> Iterator[Row]:
        views = (*op.outs, *op.ins)
        kernel = jit.address(op.function)
        arguments = self._words([self._address(view, memory) for view in views])
        for i, view in enumerate(views):
            for slots in self._moving.get(view.buffer, ()):
                slots.append(arguments + 8 * i)
        return ((kernel, arguments, task) for task in range(op.function.tasks))

    def _loop(self, op: Op, memory: Memory) -> Row:
        """A native loop copies no slices. It moves the arguments that point to them."""
        loop, moves = op.function, []
        for part, whole in (*loop.xs, *loop.ys):
            slots: list[int] = []
            self._slices[part.buffer] = self._address(whole, memory)
            self._moving[part.buffer] = [slots, *self._moving.get(whole.buffer, ())]
            moves.append((slots, whole.strides[0]))
        rows = self._rows(stages(loop.ops), memory.inside(op))
        pairs = [word for slots, step in moves for slot in slots for word in (slot, step)]
        arguments = self._table(rows, len(pairs) // 2, *pairs)
        return jit.address(interpreter.Repeat()), arguments, loop.length


def _repeat(length: int, step: Binding, xs: list[Any], ys: list[Any]) -> None:
    runners: list[Callable[[], object]] = step.runners
    for t in range(length):
        for part, whole in xs:
            part[...] = whole[t]
        for run in runners:
            run()
        for part, whole in ys:
            whole[t] = part
