"""The native code that runs a table of kernels: in sequence, in a loop, or on several threads.

A row of a table is three words: a kernel, the address of its arguments, and a task number. The
functions here are kernels too, whose arguments name other rows. So they can be nested.

The thread that calls `parallel` is the leader. It gives each thread a range of the rows. A thread
runs its own range, and then takes what is left of the others. So a thread that sleeps, or whose
core is busy with another process, delays nothing but the task that it has begun.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dezero.tape.codegen import jit
from dezero.tape.codegen.llvm import INDEX, POINTER, Code, Local, Value

ROW_BYTES = 24
# The words of a thread's record. Word 0 points to its scratch memory.
POOL, RANGE, ROWS, TEAM, ASLEEP, LOCK, STOP = range(1, 8)
# The words of the pool's record. Each record has its own cache lines, and the threads' follow.
THREADS, BUSY, ACQUIRE, RELEASE = range(4)
PENDING = 16
RECORD_WORDS = 32

_WORKER_SPINS = 20_000  # about half a millisecond, which bridges the Python between two replays
_LEADER_SPINS = 10_000
_NAP = 30  # microseconds for which a waiting leader gives its core to others


def _atomic_load(address: Value) -> Value:
    return address.code.emit(f"load atomic i64, {address} acquire, align 8", INDEX)


def _atomic_store(address: Value, x: Any) -> None:
    address.code.lines.append(f"store atomic {address.code.index(x)}, {address} release, align 8")


def _atomic(operation: str, address: Value, x: Any) -> Value:
    """Change a word, and return its old value."""
    code = address.code
    return code.emit(f"atomicrmw {operation} {address}, {code.index(x)} acq_rel", INDEX)


def _record(pool: Value, thread: Any) -> Any:
    return pool + (thread + 1) * (8 * RECORD_WORDS)


def _run_row(code: Code, row: Value) -> None:
    code.call(row.word(0, POINTER), [row.word(1, POINTER), row.word(2), code.thread])


def _run_rows(code: Code) -> None:
    """The first two arguments are the address of some rows, and their number."""
    rows = code.arguments.word(0, POINTER)
    with code.range(0, code.arguments.word(1)) as i:
        _run_row(code, rows + i * ROW_BYTES)


def _has_rows(word: Value) -> Any:
    """A range is one word, with the next row in its low half and the end in its high half."""
    return (word & 0xFFFFFFFF) < (word >> 32)


def _help(code: Code, pool: Value, first: Any, team: Value) -> None:
    """Run rows until no range has any left."""
    done = Local(code.index(0))
    with code.range(0, team) as i:
        owner = _record(pool, (i + first) % team)
        with code.repeat() as leave_if:
            leave_if(_has_rows(_atomic_load(owner + 8 * RANGE)).equals(0))
            leave_if(_has_rows(word := _atomic("add", owner + 8 * RANGE, 1)).equals(0))
            # The leader waits for this row, so it cannot have replaced the table yet.
            _run_row(code, owner.word(ROWS, POINTER) + (word & 0xFFFFFFFF) * ROW_BYTES)
            done.set(done.get() + 1)
    with code.when(done.get() > 0):
        _atomic("sub", pool + 8 * PENDING, done.get())


def _wait(code: Code, pool: Value, record: Value, microseconds: int) -> None:
    """Sleep on a thread's lock, with Python's `PyThread_acquire_lock_timed`."""
    no_signals = code.constant(0, np.dtype(np.int32))
    lock = record.word(LOCK, POINTER)
    code.call(pool.word(ACQUIRE, POINTER), [lock, code.index(microseconds), no_signals])


@dataclass(frozen=True)
class Sequence:
    """Run rows in order."""

    def __call__(self, code: Code) -> None:
        _run_rows(code)


@dataclass(frozen=True)
class Repeat:
    """Run rows `task` times. Further arguments: a number of pairs, then the pairs.

    Each pair is the address of a kernel's argument, and the bytes by which that moves at each step.
    """

    def __call__(self, code: Code) -> None:
        def move(steps: Any) -> None:
            with code.range(0, code.arguments.word(2)) as i:
                pair = code.arguments + i * 16
                argument = pair.word(3, POINTER)
                argument.store(argument.word(0) + pair.word(4) * steps)

        with code.range(0, code.task):
            _run_rows(code)
            move(1)
        move(-code.task)


@dataclass(frozen=True)
class Parallel:
    """Run independent rows on the pool. If another leader is using it, run them in order."""

    def __call__(self, code: Code) -> None:
        pool, count = code.thread.word(POOL, POINTER), code.arguments.word(1)
        team, leads = pool.word(THREADS).minimum(count), Local(code.index(0))
        with code.when(team > 1):
            leads.set(_atomic("xchg", pool + 8 * BUSY, 1).equals(0).astype(INDEX))
        with code.when(leads.get().equals(0)):
            _run_rows(code)
        with code.when(leads.get() > 0):
            _atomic_store(pool + 8 * PENDING, count)
            with code.range(0, team) as i:
                record = _record(pool, i)
                (record + 8 * ROWS).store(code.arguments.word(0))
                (record + 8 * TEAM).store(team)
                _atomic_store(
                    record + 8 * RANGE, i * count // team | ((i + 1) * count // team) << 32
                )
                with code.when(_atomic_load(record + 8 * ASLEEP) > 0):
                    _wake(code, pool, record)
            _help(code, pool, 0, team)
            spins = Local(code.index(0))
            with code.repeat() as leave_if:
                leave_if(_atomic_load(pool + 8 * PENDING).equals(0))
                _spin(code, spins)
                with code.when(spins.get() > _LEADER_SPINS):  # a worker may have lost its core
                    _wait(code, pool, _record(pool, 0), _NAP)
            _atomic_store(pool + 8 * BUSY, 0)


def _wake(code: Code, pool: Value, record: Value) -> None:
    with code.when(_atomic("xchg", record + 8 * ASLEEP, 0) > 0):
        code.call(pool.word(RELEASE, POINTER), [record.word(LOCK, POINTER)])


def _spin(code: Code, spins: Local) -> None:
    """Tell the processor that this is a loop of waiting, and count its turns."""
    hints = {"x86_64": "pause", "aarch64": "isb", "arm64": "isb"}
    pause = hints.get(jit.processor().triple.partition("-")[0], "")
    code.lines.append(f'call void asm sideeffect "{pause}", ""()')
    spins.set(spins.get() + 1)


@dataclass(frozen=True)
class Wake:
    """Wake the worker whose record is `thread`, if it sleeps."""

    def __call__(self, code: Code) -> None:
        _wake(code, code.thread.word(POOL, POINTER), code.thread)


@dataclass(frozen=True)
class Work:
    """The life of worker number `task`. One that misses a wake-up gets the next one."""

    def __call__(self, code: Code) -> None:
        record, spins = code.thread, Local(code.index(0))
        pool = record.word(POOL, POINTER)
        with code.repeat() as leave_if:
            leave_if(_atomic_load(record + 8 * STOP) > 0)
            with code.when(_has_rows(_atomic_load(record + 8 * RANGE))):
                _help(code, pool, code.task, record.word(TEAM))
                spins.set(code.index(0))
            _spin(code, spins)
            with code.when(spins.get() > _WORKER_SPINS):
                _atomic_store(record + 8 * ASLEEP, 1)
                _wait(code, pool, record, -1)
                spins.set(code.index(0))
