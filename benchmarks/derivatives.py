"""Time Jacobians, Hessians, vmap, Laplacians and Taylor mode: `python -m benchmarks.derivatives`.

Eager dezero is compared with `torch.func`. The tape is compared with the fastest of that,
`torch.compile` and `jax.jit`. Each side runs in a process of its own, and they take turns. The exit
status is 1 if a target is missed.
"""

import argparse
import multiprocessing
import statistics
import sys
import time
import timeit
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np

from benchmarks import derivative_forms, speed
from benchmarks.derivative_problems import DATA, rosenbrock
from benchmarks.mkl import full_speed_mkl

# The peer's time divided by ours must reach these: eagerly, and on the tape with Numba.
TARGETS = {
    "jacobian": (1.0, 1.1),
    "hessian": (2, 0.6),
    "persample": (0.6, 0.9),
    "laplacian": (1.5, 1.5),
    "order7": (10, 1.5),
}
OURS, PEERS = ("eager", "tape"), ("torch.func", "torch.compile", "jax.jit")


def steps(side: str, workload: str) -> dict[str, Callable[[], Any]]:
    """Each form of the workload, as a function that returns when its result is ready."""
    Ws, x = DATA[workload]
    if side in OURS:
        import dezero

        forms = derivative_forms.with_dezero()[workload]
        wrap = partial(dezero.Tape, fuse=True) if side == "tape" else lambda f: f
    elif side == "jax.jit":
        import jax

        forms = derivative_forms.with_jax()[workload]
        Ws, x = jax.device_put((Ws, x))
        wrap = lambda f: lambda *xs, f=jax.jit(f): f(*xs).block_until_ready()  # noqa: E731, B008
    else:
        import torch

        forms = derivative_forms.with_torch()[workload]
        if side == "torch.compile":  # on nested jvp it crashes, or compiles for many minutes
            forms = {name: form for name, form in forms.items() if "jvp" not in name}
        Ws, x = list(map(torch.tensor, Ws)), torch.tensor(x)
        wrap = torch.compile if side == "torch.compile" else lambda f: f
    return {name: partial(wrap(form), Ws, x) for name, form in forms.items()}


def build(side: str, workload: str) -> tuple[str, Any]:
    """Choose the fastest form in this process. Return its name and its result."""
    warnings.simplefilter("ignore" if side in PEERS else "error")
    times = {}
    for name, step in steps(side, workload).items():
        for _ in range(6):
            step()
        speed.use(step)
        times[speed.time_steps(0.3), name] = step
    best = min(times)
    speed.use(times[best])
    return best[1], np.asarray(times[best]())


def product_rate(side: str) -> float:
    """GFLOP/s of a large product in float64, which shows a library that is held back."""
    a = np.ones((1024, 1024))
    if side.startswith("torch"):
        a = sys.modules["torch"].tensor(a)
    elif side == "jax.jit":
        a = sys.modules["jax"].device_put(a)
    return 2 * 1024**3 / min(timeit.repeat(lambda: np.asarray(a @ a), number=1, repeat=8)) / 1e9


def measure(
    workload: str, sides: list[str], rounds: int, show_rates: bool
) -> tuple[dict[str, float], dict[str, str]]:
    """Each side's seconds, and the name of its fastest form."""
    context = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        workers = {side: stack.enter_context(ProcessPoolExecutor(1, context)) for side in sides}
        built = {side: w.submit(build, side, workload).result() for side, w in workers.items()}
        expected = built["torch.func"][1]
        for side, (_, result) in built.items():
            np.testing.assert_allclose(
                result, expected, 1e-8, 1e-9 * abs(expected).max(), err_msg=side
            )
        times = speed.take_turns(workers, rounds, 0.3)
        if show_rates:
            rates = (
                f"{side} {w.submit(product_rate, side).result():.0f}" for side, w in workers.items()
            )
            print(f"GFLOP/s of a product: {', '.join(rates)}\n")
    return times, {side: name for side, (name, _) in built.items()}


def scaling() -> bool:
    """Time a high order and a large sparse Hessian. Return whether a target is missed."""
    import dezero

    def best(f: Callable[[], Any]) -> float:
        return statistics.median(timeit.repeat(f, number=1, repeat=15))

    start = time.perf_counter()
    dezero.jet(lambda x: np.tanh(np.sin(x) * np.exp(x) / (1 + x * x)), 0.5, 1.0, 20)
    order20 = time.perf_counter() - start
    x, hessian = np.random.default_rng(0).random(100_000), dezero.hessian(rosenbrock, sparse=True)
    first = timeit.timeit(partial(hessian, x), number=1)
    later, gradient = best(partial(hessian, x)), best(partial(dezero.gradient(rosenbrock), x))
    print(
        f"\nThe 20th derivative of a scalar function: {order20:.3f} s (target: 2)\n"
        f"The sparse Hessian in 100,000 variables: {first:.2f} s at the first call (target: 5), "
        f"then {later * 1e3:.1f} ms, or {later / gradient:.1f} gradients (target: 30)"
    )
    return order20 > 2 or first > 5 or later > 30 * gradient


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(TARGETS), help="default: all")
    parser.add_argument("--rounds", type=int, default=9, help="default: 9")
    parser.add_argument(
        "--no-compile", action="store_true", help="skip torch.compile, which is slow to start"
    )
    args = parser.parse_args()
    if unknown := set(args.workloads) - set(TARGETS):
        parser.error(f"choose workloads from {list(TARGETS)}, not {sorted(unknown)}")
    sides = [side for side in OURS + PEERS if not (args.no_compile and side == "torch.compile")]

    print(speed.machine())
    missed = False
    with full_speed_mkl():
        for i, workload in enumerate(args.workloads):
            times, forms = measure(workload, sides, args.rounds, show_rates=i == 0)
            peers = times["torch.func"], min(times[side] for side in sides if side in PEERS)
            cells = []
            for side, peer, target in zip(OURS, peers, TARGETS[workload]):
                ratio = peer / times[side]
                missed |= ratio < target
                relation = "below" if ratio < target else "target"
                cells.append(f"{times[side] * 1e3:.3g} (**{ratio:.2f}**, {relation} {target})")
            cells += [f"{times[side] * 1e3:.3g}, {forms[side]}" for side in sides[2:]]
            if i == 0:
                print(f"| Workload, ms | {' | '.join(sides)} |\n|{'---|' * (1 + len(sides))}")
            print(f"| `{workload}` | {' | '.join(cells)} |", flush=True)
    sys.exit(scaling() or missed)


if __name__ == "__main__":
    main()
