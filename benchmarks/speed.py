"""Time each workload beside PyTorch: `python -m benchmarks.speed [workload ...]`.

Each side runs in a process of its own, and they take turns. The exit status is 1 if a target is
missed.
"""

import argparse
import importlib
import multiprocessing
import platform
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

import numpy as np
import threadpoolctl

# PyTorch's time divided by ours must reach these. None is reported without a target.
TARGETS = {"rosenbrock": 1.3, "tanh6": 0.6, "lstm": 1.0, "pinn": 0.8, "mlp": 0.75}
SIDES = ("with_dezero", "with_torch")

_step = None  # the workload of this worker process


def build(side: str, name: str) -> list[float]:
    """Build a workload in this process, and return the losses of its first steps."""
    global _step
    module = importlib.import_module(f"benchmarks.{side}")
    np.random.seed(0)
    _step = getattr(module, name)()
    return [_step() for _ in range(3)]


def time_steps(seconds: float) -> float:
    """The median time of a step, over about so many seconds."""
    times, end = [], time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        _step()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure(name: str, rounds: int, seconds: float) -> list[float]:
    """Each side's seconds a step."""
    context = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        workers = [stack.enter_context(ProcessPoolExecutor(1, context)) for _ in SIDES]
        ours, theirs = (w.submit(build, side, name).result() for w, side in zip(workers, SIDES))
        np.testing.assert_allclose(ours[0], theirs[0], rtol=1e-5, err_msg=f"{name}: first loss")
        # Later losses vouch for the gradients. The two Adams add their eps in different places.
        np.testing.assert_allclose(ours, theirs, rtol=1e-2, err_msg=f"{name}: later losses")

        times: list[list[float]] = [[] for _ in SIDES]
        for _ in range(1 + rounds):
            for worker, results in zip(workers, times):
                time.sleep(0.2)  # the other side's threads spin for a while before they sleep
                results.append(worker.submit(time_steps, seconds).result())
    return [statistics.median(results[1:]) for results in times]  # the first round warms up


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    blas = ", ".join(
        f"{pool['internal_api']} {pool.get('architecture', '')} on {pool['num_threads']} threads"
        for pool in threadpoolctl.threadpool_info()
    )
    return (
        f"{names[0] if names else platform.processor()}; {blas}; Python "
        f"{platform.python_version()}, NumPy {version('numpy')}, PyTorch {version('torch')}"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of {', '.join(TARGETS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=15, help="turns that each side takes")
    parser.add_argument("--seconds", type=float, default=0.25, help="length of a turn")
    args = parser.parse_args()
    if unknown := set(args.workloads) - set(TARGETS):
        parser.error(f"no workload named {', '.join(unknown)}; choose from {', '.join(TARGETS)}")

    print(machine(), end="\n\n")
    print("| Workload | dezero, ms | PyTorch, ms | Ratio | Target |\n|---|---|---|---|---|")
    any_missed = False
    for name in args.workloads or TARGETS:
        ours, theirs = measure(name, args.rounds, args.seconds)
        target = TARGETS[name]
        missed = target is not None and theirs / ours < target
        any_missed |= missed
        print(
            f"| `{name}` | {ours * 1e3:.3g} | {theirs * 1e3:.3g} | {theirs / ours:.2f} "
            f"| {target or ''}{' MISSED' * missed} |",
            flush=True,
        )
    return int(any_missed)


if __name__ == "__main__":
    sys.exit(main())
