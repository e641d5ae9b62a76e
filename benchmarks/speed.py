"""Time each workload eagerly and on the tape, beside PyTorch: `python -m benchmarks.speed`.

Each side runs in a process of its own, and they take turns. This prints a table and draws a chart.
The exit status is 1 if a target is missed.
"""

import argparse
import importlib
import importlib.util
import multiprocessing
import platform
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import threadpoolctl

from benchmarks.problems import Step

# PyTorch's time divided by ours must reach these: eagerly, and on the tape with Numba.
TARGETS = {
    "rosenbrock": (1.3, 8),
    "tanh6": (0.6, 8),
    "lstm": (1.0, 2.5),
    "pinn": (0.8, 2),
    "mlp": (0.75, 1.2),
    "cnn": (0.6, 1.1),
    "gpt": (0.5, 0.8),
}
# A number after the name is a width.
WORKLOADS = [*TARGETS, "whole_lstm", "gelu-512", "gelu-1024", "gelu-2048", "gpt-512"]
OURS = ("eager", "tape", "tape + Numba")
NEEDS = {"tape + Numba": "numba", "JAX jit": "jax"}

_step = None  # the workload of this worker process


def sides(workload: str) -> list[str]:
    names = [*OURS, "PyTorch"]
    names += ["JAX jit"] if workload in TARGETS else []
    names += ["products"] if workload not in ("rosenbrock", "tanh6") else []
    return [name for name in names if importlib.util.find_spec(NEEDS.get(name, "numpy"))]


def make_step(side: str, workload: str) -> Step:
    name, _, width = workload.partition("-")
    module = {"PyTorch": "with_torch", "JAX jit": "with_jax"}.get(side, "with_dezero")
    options: dict[str, Any] = {"width": int(width)} if width else {}
    workloads = importlib.import_module(f"benchmarks.{module}")
    np.random.seed(0)  # only now, since importing JAX draws from it
    if side == "products":
        return workloads.products_alone(partial(getattr(workloads, name), **options))
    if side.startswith("tape"):
        options["wrap"] = partial(importlib.import_module("dezero").Tape, fuse=side != "tape")
    return getattr(workloads, name)(**options)


def use(step: Step) -> None:
    """Make this the step that `time_steps` times."""
    global _step
    _step = step


def build(side: str, workload: str) -> list[float]:
    """Build a workload in this process, and return its first losses: some are replays."""
    use(make_step(side, workload))
    return [_step() for _ in range(6)]


def time_steps(seconds: float) -> float:
    """The median time of a step, over about so many seconds."""
    times, end = [], time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        _step()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure(workload: str, names: list[str], rounds: int, seconds: float) -> dict[str, float]:
    """Each side's seconds a step."""
    context = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        workers = {name: stack.enter_context(ProcessPoolExecutor(1, context)) for name in names}
        losses = {name: w.submit(build, name, workload).result() for name, w in workers.items()}
        losses.pop("products", None)
        for name, found in losses.items():
            expected, where = losses["PyTorch"], f"{workload}, {name}"
            np.testing.assert_allclose(found[0], expected[0], rtol=1e-5, err_msg=where)
            # Later losses vouch for the gradients. PyTorch's Adam adds its eps in another place.
            np.testing.assert_allclose(found, expected, rtol=1e-2, err_msg=where)

        return take_turns(workers, rounds, seconds)


def take_turns(
    workers: dict[str, ProcessPoolExecutor], rounds: int, seconds: float
) -> dict[str, float]:
    """Time each worker's step in alternating rounds, and return the medians."""
    times: dict[str, list[float]] = {name: [] for name in workers}
    for _ in range(1 + rounds):
        for name, worker in workers.items():
            time.sleep(0.15)  # the last side's threads spin for a while before they sleep
            times[name].append(worker.submit(time_steps, seconds).result())
    return {name: statistics.median(found[1:]) for name, found in times.items()}  # after warm-up


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    blas = ", ".join(
        f"{pool['internal_api']} {pool.get('architecture', '')} on {pool['num_threads']} threads"
        for pool in threadpoolctl.threadpool_info()
    )
    packages = [p for p in ("numpy", "numba", "torch", "jax") if importlib.util.find_spec(p)]
    return (
        f"{names[0] if names else platform.processor()}; {blas}; Python "
        f"{platform.python_version()}, {', '.join(f'{p} {version(p)}' for p in packages)}"
    )


def row(workload: str, times: dict[str, float], columns: list[str]) -> tuple[str, bool]:
    """A line of the table, and whether it misses a target."""
    targets = dict(zip(("eager", "tape + Numba"), TARGETS.get(workload, ())))
    cells, missed = [], False
    for side in columns:
        cell = f"{times[side] * 1e3:.3g}" if side in times else ""
        if cell and side in OURS:
            ratio, target = times["PyTorch"] / times[side], targets.get(side, 0)
            missed |= ratio < target
            verdict = f", {'MISSES' if ratio < target else 'target'} {target}" if target else ""
            cell += f" (**{ratio:.3g}**{verdict})"
        cells.append(cell)
    return f"| `{workload}` | {' | '.join(cells)} |", missed


def chart(results: dict[str, dict[str, float]], path: Path) -> None:
    from matplotlib.figure import Figure

    colours = {**dict(zip(OURS, ("#a6cee3", "#5b9bd0", "#1f4e8c"))), "JAX jit": "#e0a040"}
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes = figure.subplots()
    for i, times in enumerate(results.values()):
        for j, (side, colour) in enumerate(colours.items()):
            if side in times:
                ratio, label = times["PyTorch"] / times[side], None if i else side
                axes.bar(i + 0.2 * j - 0.3, ratio - 1, 0.19, 1, color=colour, label=label)
        if "products" in times:
            floor = times["PyTorch"] / times["products"]
            axes.hlines(floor, i - 0.42, i + 0.42, "0.3", ":", label="products alone")
    axes.axhline(1, color="black", linewidth=0.8, label="PyTorch")
    axes.set(yscale="log", ylabel="times PyTorch's speed")
    axes.set_xticks(range(len(results)), list(results))
    axes.yaxis.set_major_formatter("{x:g}")
    handles, labels = axes.get_legend_handles_labels()
    named = dict(zip(labels, handles))
    axes.legend(named.values(), named.keys(), frameon=False, ncols=2)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "workloads", nargs="*", help=f"any of {', '.join(WORKLOADS)} (default: all)"
    )
    parser.add_argument("--rounds", type=int, default=9, help="turns that each side takes")
    parser.add_argument("--seconds", type=float, default=0.2, help="length of a turn")
    parser.add_argument("--quick", action="store_true", help="only the sides that have targets")
    parser.add_argument("--chart", type=Path, default=Path("out/speed.png"), help="file to draw")
    args = parser.parse_args()
    if unknown := set(args.workloads) - set(WORKLOADS):
        parser.error(f"no workload named {', '.join(unknown)}; choose from {', '.join(WORKLOADS)}")

    columns = [s for s in sides("mlp") if not args.quick or s in ("eager", OURS[2], "PyTorch")]
    print(f"{machine()}\n\nMilliseconds a step, and in bold PyTorch's time divided by ours.\n")
    print(f"| Workload | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    results, any_missed = {}, False
    for workload in args.workloads or WORKLOADS:
        names = [side for side in sides(workload) if side in columns]
        results[workload] = measure(workload, names, args.rounds, args.seconds)
        line, missed = row(workload, results[workload], columns)
        any_missed |= missed
        print(line, flush=True)
    chart(
        {name: times for name, times in results.items() if name in TARGETS} or results, args.chart
    )
    print(f"\nThe chart is in {args.chart}")
    return int(any_missed)


if __name__ == "__main__":
    sys.exit(main())
