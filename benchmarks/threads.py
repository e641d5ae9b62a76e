"""How the taped `cnn` step uses the cores: `python -m benchmarks.tape threads`.

This needs only dezero and llvmlite.
"""

import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from unittest import mock

import threadpoolctl

from benchmarks import speed, timing

ROUNDS, SECONDS = 5, 0.5
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def blas_threads() -> int:
    return max((pool["num_threads"] for pool in threadpoolctl.threadpool_info()), default=1)


@contextmanager
def training_process(**variables: str) -> Iterator[ProcessPoolExecutor]:
    """A worker that is ready to replay the step. Only `variables` set its number of threads."""
    inherited = {name: value for name, value in os.environ.items() if name not in THREAD_VARIABLES}
    with timing.new_worker() as worker:
        with mock.patch.dict(os.environ, inherited | variables, clear=True):
            worker.submit(timing.prepare, speed.forms, "tape", "cnn").result()
        yield worker


@contextmanager
def busy_core() -> Iterator[None]:
    command = [sys.executable, "-c", "print(flush=True)\nwhile True: pass"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()  # the loop has started
            yield
        finally:
            process.kill()


def step_times(*workers: ProcessPoolExecutor) -> list[float]:
    """The times of the workers' steps, while all of them run together."""
    timing.let_threads_sleep()
    turns = [worker.submit(timing.take_turn, SECONDS) for worker in workers]
    return [seconds for turn in turns for seconds in turn.result()]


def table() -> Iterator[str]:
    """The mean is beside the median, because a thread that waits for a core delays few steps."""
    with (
        training_process(OMP_NUM_THREADS="1") as single,
        training_process() as default,
        training_process() as second,
    ):
        rounds = []
        for _ in range(ROUNDS):
            alone = step_times(single), step_times(default)
            with busy_core():
                beside_busy = step_times(default)
            rounds.append((*alone, beside_busy, step_times(default, second)))
        idle = default.submit(timing.cpu_time_when_idle).result()
        counts = [w.submit(blas_threads).result() for w in (single, default, default, default)]

    cases = ("`OMP_NUM_THREADS=1`", "default", "default, one core busy", "default, two copies")
    times = [[seconds for turn in case for seconds in turn] for case in zip(*rounds)]
    yield "| Taped `cnn` step | Threads | Median, ms | Mean, ms | Speed-up |\n|---|---|---|---|---|"
    for case, count, found in zip(cases, counts, times):
        median, mean = statistics.median(found), statistics.mean(found)
        speed_up = statistics.median(times[0]) / median
        yield f"| {case} | {count} | {median * 1e3:.1f} | {mean * 1e3:.1f} | {speed_up:.2f} |"
    yield f"\nProcessor time in the idle second after the last step: {idle:.3f} s"
