"""What the tape costs besides the time of a step: `python -m benchmarks.tape [part ...]`.

Each part prints a table. The exit status is 1 if a limit is passed.
"""

import argparse
import gc
import statistics
import sys
import tempfile
import time
import timeit
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from unittest import mock

import numpy as np

import dezero
import dezero.functions as F
import dezero.layers as L
from benchmarks import derivative_forms, problems, threads as thread_use, timing, with_dezero
from benchmarks.derivative_problems import DATA, pendulum_gradient
from benchmarks.speed import TARGETS
from dezero import Tape, Trainer
from dezero.models import Sequential
from dezero.optimizers import Adam, ClipGrad
from dezero.tape.codegen import jit

Rows = Iterator[tuple[str, bool]]  # a line of a table, and whether it is within its limit


def character_lstm(wrap: with_dezero.Wrap, whole: bool) -> problems.Step:
    """65 characters, width 64, LSTM(256), batch 32, windows of 64, with the state carried on."""
    embed, lstm, head = L.EmbedID(65, 64, dtype=np.float32), L.LSTM(256), L.Linear(65)
    trainer = Trainer(Sequential(embed, lstm, head), Adam())
    trainer.optimizer.add_hook(ClipGrad(1.0))

    @wrap
    def step(ids: np.ndarray) -> float:
        x, t = ids[:, :-1], ids[:, 1:]
        if whole:
            loss = F.softmax_cross_entropy(head(lstm.sequence(embed(x))), t)
        else:
            loss = sum(F.softmax_cross_entropy(head(lstm(embed(a))), b) for a, b in zip(x.T, t.T))
        value = trainer.step(loss)
        loss.unchain_backward()
        return value

    return partial(step, np.random.randint(65, size=(32, 65)))


def held_and_allocated(make_step: Callable[[], problems.Step]) -> tuple[int, int]:
    """The peak of all memory in a warm step, and how far that is above the step's start."""
    gc.collect()
    tracemalloc.start()
    step = make_step()
    for _ in range(10):
        step()
    gc.collect()
    start = tracemalloc.get_traced_memory()[0]
    tracemalloc.reset_peak()
    step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak, peak - start


def memory() -> Rows:
    if jit.available():
        jit.processor()  # this imports LLVM, whose own memory is not counted
    yield (
        "| Character LSTM | Peak, MB | Ratio (limit 1.5) | Allocated, MB | Ratio (limit 1/30) |",
        True,
    )
    yield "|---|---|---|---|---|", True
    for whole in (False, True):
        name = "whole sequence" if whole else "step by step"
        peak, allocated = held_and_allocated(partial(character_lstm, with_dezero.eager, whole))
        yield f"| {name}, eager | {peak / 1e6:.1f} | | {allocated / 1e6:.2f} | |", True
        for fuse in (False, True)[: 1 + jit.available()]:
            make_step = partial(character_lstm, partial(Tape, fuse=fuse), whole)
            step = make_step()
            for _ in range(10):  # so that the kernels are loaded
                step()
            held, new = held_and_allocated(make_step)
            yield (
                f"| {name}, {'tape' if fuse else 'unfused tape'} | {held / 1e6:.1f} "
                f"| {held / peak:.2f} | {new / 1e6:.2f} | 1/{allocated / new:.0f} |",
                held <= 1.5 * peak and 30 * new <= allocated,
            )


def first_steps(workload: str, cache: str) -> list[float]:
    """The seconds of the first four steps, and of the next four. Run this in a new process."""
    dezero.files.cache_dir = cache
    step = problems.build(with_dezero, workload, wrap=Tape)
    return timeit.repeat(step, "gc.enable()", number=4, repeat=2)


def start_up() -> Rows:
    """A new process's first four steps: recording, planning, loading LLVM and compiling."""
    yield "| Workload | Cold cache, s (limit 10) | Warm cache, s (limit 2) | Next four, s |", True
    yield "|---|---|---|---|", True
    for name in TARGETS:
        with tempfile.TemporaryDirectory() as cache:
            cold, _ = timing.in_new_process(first_steps, name, cache)
            warm, later = timing.in_new_process(first_steps, name, cache)
        yield f"| `{name}` | {cold:.2f} | {warm:.2f} | {later:.2f} |", cold < 10 and warm < 2


def scan_times(length: int, cache: str) -> tuple[float, float]:
    """The seconds until the pendulum's gradient has been replayed once, and of a later call."""
    dezero.files.cache_dir = cache
    Ws, x = DATA["pendulum"]
    tape = Tape(partial(derivative_forms.with_dezero()["pendulum"][""], length=length), fuse=True)
    start = time.perf_counter()
    for _ in range(timing.FIRST_CALLS):
        is_replay = any(entry.is_ready() for entry in tape._variants)
        gradient = tape(Ws, x)
        if is_replay:
            break
    else:
        raise RuntimeError(f"The tape did not replay the scan in {timing.FIRST_CALLS} calls.")
    first = time.perf_counter() - start
    later = statistics.median(timing.call_times(partial(tape, Ws, x), 1))
    np.testing.assert_allclose(gradient, pendulum_gradient(float(Ws[0]), x, length), rtol=1e-6)
    return first, later


def long_scan() -> Rows:
    """The gradient through a million scalar steps, in a new process with an empty kernel cache."""
    yield "| Steps | Until the first replay, s (limit 15) | A later call, s (limit 0.1) |", True
    yield "|---|---|---|", True
    length = 1_000_000
    with tempfile.TemporaryDirectory() as cache:
        first, later = timing.in_new_process(scan_times, length, cache)
    yield f"| {length:,} | {first:.2f} | {later:.3f} |", first < 15 and later < 0.1


def threads() -> Rows:
    """These figures have no limit, because they depend on the number of cores."""
    return ((line, True) for line in thread_use.table())


def planning_time(length: int) -> tuple[float, int]:
    """The seconds to record and plan the `lstm` workload with this window, and its operations."""
    model = Sequential(L.LSTM(100, 1), L.Linear(1, in_size=100))
    trainer = Trainer(model, Adam())

    @Tape
    def step(xs: np.ndarray) -> float:
        model.reset_state()
        return trainer.step(sum(F.mean_squared_error(model(x), x) for x in xs))

    xs, start = problems.normal(length, 30, 1), time.perf_counter()
    for _ in range(3):
        step(xs)
    return time.perf_counter() - start, step.plan().operations


def planning() -> Rows:
    yield "| `lstm` window | Operations | Seconds | Microseconds each |\n|---|---|---|---|", True
    each = []
    for length in (30, 300):
        seconds, operations = min(planning_time(length) for _ in range(3))  # one run compiles
        each.append(seconds / operations)
        line = f"| {length} | {operations} | {seconds:.2f} | {each[-1] * 1e6:.0f} |"
        yield line, each[-1] < 1.5 * each[0]


def exp_and_tanh() -> Rows:
    yield "| Nanoseconds per element | NumPy, alone | Fused, with 2 * x + 1 |\n|---|---|---|", True
    for name in ("exp", "tanh"):
        for dtype in (np.float32, np.float64):
            x = np.random.randn(1 << 15).astype(dtype)
            out, v = np.empty_like(x), dezero.constant(x)
            step = Tape(partial(lambda f, v: 2 * f(v) + 1, getattr(F, name), v), fuse=True)
            for _ in range(3):
                step()
            (kernel,) = step._variants[0].replay._binding.runners
            alone, fused = (
                min(timeit.repeat(run, number=20, repeat=50)) / 20 / x.size * 1e9
                for run in (partial(getattr(np, name), x, out), kernel)
            )
            yield (
                f"| `{name}`, {np.dtype(dtype)} | {alone:.2f} | {fused:.2f} |",
                fused <= 1.1 * alone,
            )


def agreement() -> Rows:
    """The largest relative difference from the eager loss, over 200 steps in float64.

    The workloads have their full size, except `resnet`, which would take half an hour.
    """
    yield "| Workload | Unfused tape (limit 1e-9) | Tape (limit 1e-9) |\n|---|---|---|", True
    for name in TARGETS:
        runs, small = [], name == "resnet"
        for wrap in (with_dezero.eager, partial(Tape, fuse=False), partial(Tape, fuse=True)):
            with mock.patch.multiple(problems, DTYPE=np.float64, SMALL=small):
                step = problems.build(with_dezero, name, wrap=wrap)
            runs.append(np.array([step() for _ in range(200)]))
        plain, fused = (np.abs(run / runs[0] - 1).max() for run in runs[1:])
        line = f"| `{name}`{', small' * small} | {plain:.0e} | {fused:.0e} |"
        yield line, plain <= 1e-9 and fused <= 1e-9


PARTS = {
    part.__name__: part
    for part in (memory, start_up, long_scan, planning, exp_and_tanh, agreement, threads)
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    names = parser.parse_args().parts or list(PARTS)
    if unknown := set(names) - set(PARTS):
        parser.error(f"no part named {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    any_missed = False
    for name in names:
        np.random.seed(0)
        for line, within in PARTS[name]():
            print(line + " MISSED" * (not within), flush=True)
            any_missed |= not within
        print()
    return int(any_missed)


if __name__ == "__main__":
    sys.exit(main())
