"""Check that time grows linearly with the graph, and that training keeps memory flat.

Run it as `python -m benchmarks.scaling`. The exit status is 1 if a limit is passed.
"""

import argparse
import gc
import math
import statistics
import sys
import time
import tracemalloc
import weakref
from collections.abc import Callable, Iterator

import numpy as np

import dezero.functions as F
import dezero.layers as L
from dezero import Layer, Trainer, Variable
from dezero.models import MLP, Sequential
from dezero.optimizers import Adam

NODES = 10_000
CHAIN = 100_000
STEPS = 10_000
MAX_GROWTH = 4 * STEPS  # bytes; to keep even one pointer a step takes twice this

Row = tuple[str, str, str, bool]  # what was checked, the result, the limit, and whether it held


def deep(x: Variable, nodes: int) -> Variable:
    for _ in range(nodes):
        x = F.sin(x)
    return x


def wide(x: Variable, nodes: int) -> Variable:
    return F.stack([F.sin(x) for _ in range(nodes)]).sum()


def seconds(build: Callable[[Variable, int], Variable], nodes: int) -> float:
    """The processor time to build a graph, differentiate it and free it."""
    gc.collect()
    start = time.process_time()
    build(Variable(1.0), nodes).backward()
    return time.process_time() - start


def growth(build: Callable[[Variable, int], Variable], limit: float) -> Row:
    """Ten times the nodes take 10 times as long if growth is linear, and 100 if quadratic."""
    rounds = [(seconds(build, NODES), seconds(build, 10 * NODES)) for _ in range(5)]
    small, large = map(statistics.median, zip(*rounds))
    collector = "on" if gc.isenabled() else "off"
    return (
        f"{build.__name__}: {NODES:,} and {10 * NODES:,} nodes, collector {collector}",
        f"{small:.3f} s and {large:.3f} s, {large / small:.1f} times",
        f"{limit} times",
        large / small <= limit,
    )


def chain() -> Row:
    factor = 1 + 1 / CHAIN
    start = time.process_time()
    x = Variable(1.0)
    y = x * factor
    oldest = weakref.ref(y)
    for _ in range(CHAIN - 1):
        y = y * factor
    y.backward()
    del y
    elapsed, freed = time.process_time() - start, oldest() is None
    return (
        f"a chain of {CHAIN:,} products",
        f"{elapsed:.2f} s, gradient {float(x.grad):.6f}, {'freed' if freed else 'not freed'}",
        f"{factor**CHAIN:.6f}, freed",
        freed and math.isclose(float(x.grad), factor**CHAIN),
    )


def memory(name: str, model: Layer) -> Row:
    trainer = Trainer(model, Adam())
    x, t = np.random.randn(16, 4), np.random.randn(16, 1)

    def bytes_after(steps: int) -> int:
        for _ in range(steps):
            loss = F.mean_squared_error(model(x), t)
            trainer.step(loss)
            if isinstance(model, Sequential):
                loss.unchain_backward()  # or the LSTM's state would hold on to all its past
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    before = bytes_after(2_500)  # Python keeps up to 2,000 freed tuples of each size for reuse
    grown = bytes_after(STEPS) - before
    tracemalloc.stop()
    return (
        f"{name}: memory over {STEPS:,} steps",
        f"{grown:+,} bytes",
        f"{MAX_GROWTH:+,} bytes",
        grown <= MAX_GROWTH,
    )


def checks() -> Iterator[Row]:
    # Python's cycle collector makes its full passes during the large graph but not the small one.
    yield growth(deep, limit=20)
    yield growth(wide, limit=20)
    gc.disable()  # from here on, a reference cycle is a leak
    yield growth(deep, limit=15)
    yield growth(wide, limit=15)
    yield chain()
    yield memory("MLP", MLP((16, 1)))
    yield memory("LSTM", Sequential(L.LSTM(16), L.Linear(1)))
    gc.enable()


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    np.random.seed(0)
    print("| Check | Result | Limit |\n|---|---|---|")
    any_missed = False
    for check, result, limit, held in checks():
        any_missed |= not held
        print(f"| {check} | {result} | {limit}{'' if held else ' MISSED'} |", flush=True)
    return int(any_missed)


if __name__ == "__main__":
    sys.exit(main())
