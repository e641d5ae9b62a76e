"""The pool of threads that all replays share. `codegen/interpreter.py` has the code that they run.

A worker is a Python thread that stays in native code, without the GIL. It waits for work by
spinning briefly, and then sleeps on one of Python's own locks, which exist on every platform.
"""

import atexit
import ctypes
import functools
import importlib
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from dezero.tape.codegen import interpreter as native, jit, tasks
from dezero.tape.ir import addresses

KERNEL = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p)


@functools.cache
def _limit() -> Callable[[], int]:
    """A function for the number of threads. It is that of NumPy's BLAS, which users can control."""
    controller = importlib.import_module("threadpoolctl").ThreadpoolController()
    libraries = controller.select(user_api="blas").lib_controllers
    if libraries:  # other packages bring a BLAS of their own
        return max(libraries, key=lambda x: "numpy" in x.filepath).get_num_threads  # type: ignore[no-any-return]
    setting = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return lambda: int(setting) if setting.isdigit() else os.cpu_count() or 1


def _address_of(function: Any) -> Any:
    return ctypes.cast(function, ctypes.c_void_p).value


class Pool:
    """The first record is the pool's, and the next belongs to whichever thread is the leader."""

    def __init__(self) -> None:
        nbytes = (1 + tasks.MAX_TASKS) * native.RECORD_WORDS * 8
        self._records = addresses.aligned(nbytes, False)[:nbytes].view(np.int64)
        self._records = self._records.reshape(-1, native.RECORD_WORDS)
        self.address = addresses.address(self._records)
        self._workers: list[threading.Thread] = []
        self._reset()

    def _reset(self) -> None:
        self._records[...] = 0
        self._records[0, native.ACQUIRE] = _address_of(ctypes.pythonapi.PyThread_acquire_lock_timed)
        self._records[0, native.RELEASE] = _address_of(ctypes.pythonapi.PyThread_release_lock)
        self._workers, self._count, self._lock = [], 0, threading.Lock()

    def leader(self) -> tuple[int, Any]:
        """The address of a new record for a calling thread, and what keeps it alive."""
        scratch = addresses.aligned(tasks.SCRATCH_BYTES, False)
        record = np.array([addresses.address(scratch), self.address], np.int64)
        return addresses.address(record), (record, scratch)

    def prepare(self) -> None:
        """Follow the current limit on the number of threads."""
        count = _limit()()
        if count != self._count:
            with self._lock:
                self._resize(max(1, min(count, tasks.MAX_TASKS)))
                self._count = count

    def _resize(self, count: int) -> None:
        for record in self._records[1 : 1 + count]:
            record[native.POOL] = self.address
            record[native.LOCK] = record[native.LOCK] or _new_held_lock()
        work = KERNEL(jit.address(native.Work()))
        self._wake = KERNEL(jit.address(native.Wake()))
        with suppress(RuntimeError):  # if no thread can start, the others take its share
            for i in range(1 + len(self._workers), count):
                record = self._records[1 + i]
                scratch = addresses.aligned(tasks.SCRATCH_BYTES, False)
                record[tasks.SCRATCH], record[native.STOP] = addresses.address(scratch), 0
                arguments = None, i, addresses.address(record)
                worker = threading.Thread(None, work, f"dezero-{i}", arguments, daemon=True)
                worker.scratch = scratch  # type: ignore[attr-defined]
                # Listed first: after a Ctrl-C in `start`, no second worker may get this record.
                self._workers.append(worker)
                worker.start()
        self._records[0, native.THREADS] = min(count, 1 + len(self._workers))

    def stop(self) -> None:
        """End the workers. The next replay starts new ones."""
        with self._lock:
            self._records[1:, native.STOP] = True
            self._records[0, native.THREADS] = self._count = 1
            for worker, record in zip(self._workers, self._records[2:]):
                while worker.is_alive():
                    self._wake(None, 0, addresses.address(record))
                    worker.join(0.001)
            self._workers = []


def _new_held_lock() -> int:
    api = ctypes.pythonapi
    lock: int = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", api))()
    api.PyThread_acquire_lock(ctypes.c_void_p(lock), 1)
    return lock


@functools.cache
def pool() -> Pool:
    new = Pool()
    atexit.register(new.stop)  # before their code and memory are freed
    if hasattr(os, "register_at_fork"):  # a child has no threads but the one that forked
        os.register_at_fork(before=new.stop, after_in_child=new._reset)
    return new
