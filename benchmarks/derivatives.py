"""Time Jacobians, Hessians, vmap, Taylor mode and scan: `python -m benchmarks.derivatives`.

Eager dezero is compared with `torch.func`. The tape is compared with the fastest of that,
`torch.compile` and `jax.jit`. The exit status is 1 if a target is missed.
"""

import argparse
import statistics
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks import derivative_forms, ratios
from benchmarks.derivative_problems import DATA, rosenbrock
from benchmarks.timing import OURS, Call

TARGETS: ratios.Targets = {
    "jacobian": (1.0, 1.1),
    "hessian": (2, 0.6),
    "persample": (0.6, 0.9),
    "laplacian": (1.5, 1.5),
    "order7": (10, 1.5),
    "pendulum": (0.5, 0.8),
}


def calls(side: str, workload: str) -> dict[str, Call]:
    """Each form of the workload, as a function that returns when its result is ready."""
    Ws, x = DATA[workload]
    if side in OURS:
        import dezero

        forms = derivative_forms.with_dezero()[workload]
        wrap = (lambda f: f) if side == "eager" else partial(dezero.Tape, fuse=side == "tape")
    elif side == "jax.jit":
        import jax

        forms = derivative_forms.with_jax()[workload]
        Ws, x = jax.device_put((Ws, x))
        wrap = lambda f: lambda *xs, f=jax.jit(f): f(*xs).block_until_ready()  # noqa: E731, B008
    else:
        import torch

        compiled = side == "torch.compile"
        library = derivative_forms.with_torch_compile if compiled else derivative_forms.with_torch
        Ws, x = list(map(torch.tensor, Ws)), torch.tensor(x)
        return {name: partial(form, Ws, x) for name, form in library()[workload].items()}
    return {name: partial(wrap(form), Ws, x) for name, form in forms.items()}


def check(results: np.ndarray, expected: np.ndarray) -> None:
    atol = 1e-9 * abs(expected).max()
    np.testing.assert_allclose(results, expected, 1e-8, atol, equal_nan=False)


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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    args = ratios.parse(parser, list(TARGETS), [], "torch.func")
    missed = ratios.print_targets(ratios.run(calls, check, args, np.float64), TARGETS)
    return int(scaling() or missed)


if __name__ == "__main__":
    sys.exit(main())
