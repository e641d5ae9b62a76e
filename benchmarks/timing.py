"""Time several implementations of a workload, each in its own process, in alternating rounds.

A side is one library in one mode, such as `jax.jit`. A form is one way to write the workload for
that side. Every form is checked, and the fastest one represents its side.
"""

import importlib.util
import multiprocessing
import os
import platform
import statistics
import time
import timeit
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import threadpoolctl

Call = Callable[[], Any]  # runs the workload once, and returns when its result is ready
Forms = Callable[[str, str], dict[str, Call]]  # from a side and a workload, its forms by name
Check = Callable[[np.ndarray, np.ndarray], None]  # asserts that results equal the expected ones

OURS = ("eager", "tape", "tape-unfused")
FIRST_CALLS = 6  # enough that the last ones are replays on a tape
# By default glibc returns freed memory to the system, and PyTorch then has page faults in every
# step. These variables prevent that for the peers. dezero runs as its users get it.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}

_call: Call  # the workload of this worker process


class Timing(NamedTuple):
    seconds: float
    form: str


def new_worker() -> ProcessPoolExecutor:
    """One new process. It starts with its first task, and reads the environment then."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def in_new_process(function: Callable[..., Any], *args: Any) -> Any:
    with new_worker() as worker:
        return worker.submit(function, *args).result()


def let_threads_sleep() -> None:
    """Wait between two turns, because idle threads spin for a while before they sleep."""
    time.sleep(0.15)


def call_times(call: Call, seconds: float) -> list[float]:
    """The time of each call, for about `seconds`. There are at least three, or a second's worth."""
    times, begin, elapsed = [], time.perf_counter(), 0.0
    while elapsed < seconds or (len(times) < 3 and elapsed < 1):
        start = time.perf_counter()
        call()
        end = time.perf_counter()
        times.append(end - start)
        elapsed = end - begin
    return times


def prepare(forms: Forms, side: str, workload: str) -> tuple[str, dict[str, np.ndarray]]:
    """Give this process the fastest form. Return its name, and the first results of every form."""
    global _call
    warnings.simplefilter("error" if side in OURS else "ignore")  # a tape warns if it runs eagerly
    calls = forms(side, workload)
    results = {
        name: np.array([np.asarray(call()).copy() for _ in range(FIRST_CALLS)])
        for name, call in calls.items()
    }
    if not calls:
        return "", results
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(3 if len(calls) > 1 else 1):
        for name, call in calls.items():
            times[name] += call_times(call, 0.1)
    fastest = min(calls, key=lambda name: statistics.median(times[name]))
    _call = calls[fastest]
    return fastest, results


def take_turn(seconds: float) -> list[float]:
    """The times of calls of the form that `prepare` chose."""
    return call_times(_call, seconds)


def cpu_time_when_idle() -> float:
    """The processor time that all threads of this process use in the second after a call."""
    _call()
    start = time.process_time()
    time.sleep(1)
    return time.process_time() - start


def check_results(workload: str, results: dict[str, np.ndarray], check: Check) -> None:
    """Compare all results with the first. An error names the two that differ."""
    (reference, expected), *others = results.items()
    for name, found in others:
        try:
            check(found, expected)
        except AssertionError as error:
            error.add_note(f"{workload}: {name} differs from {reference}, so nothing was timed.")
            raise


def measure(
    forms: Forms, check: Check, workload: str, sides: Sequence[str], rounds: int, seconds: float
) -> dict[str, Timing]:
    """The median time of each side that has a form of the workload."""
    with ExitStack() as stack:
        workers, chosen, results = {}, {}, {}
        for side in sorted(sides, key=OURS.__contains__):  # a peer is the reference
            worker = stack.enter_context(new_worker())
            with mock.patch.dict(os.environ, {} if side in OURS else KEEP_FREED_MEMORY):
                form, first = worker.submit(prepare, forms, side, workload).result()
            if first:
                workers[side], chosen[side] = worker, form
                results |= {f"{side} {name}".strip(): x for name, x in first.items()}
                check_results(workload, results, check)

        times: dict[str, list[float]] = {side: [] for side in workers}
        for _ in range(1 + rounds):  # the first round is a warm-up
            for side, worker in workers.items():
                let_threads_sleep()
                times[side].append(statistics.median(worker.submit(take_turn, seconds).result()))
    return {side: Timing(statistics.median(times[side][1:]), chosen[side]) for side in workers}


def product_rate(side: str, dtype: type) -> float:
    """GFLOP/s of a 1024 x 1024 product in a side's library, which shows one that is held back."""
    a = np.ones((1024, 1024), dtype)
    if side == "jax.jit":
        import jax

        jax.config.update("jax_enable_x64", True)
        a = jax.device_put(a)
    elif side not in OURS:
        import torch

        a = torch.tensor(a)
    return 2 * 1024**3 / min(timeit.repeat(lambda: np.asarray(a @ a), number=1, repeat=20)) / 1e9


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    blas = ", ".join(
        f"{pool['internal_api']} {pool.get('architecture', '')} on {pool['num_threads']} threads"
        for pool in threadpoolctl.threadpool_info()
    )
    packages = [p for p in ("numpy", "llvmlite", "torch", "jax") if importlib.util.find_spec(p)]
    return (
        f"{names[0] if names else platform.processor()}; {blas}; Python "
        f"{platform.python_version()}, {', '.join(f'{p} {version(p)}' for p in packages)}"
    )
