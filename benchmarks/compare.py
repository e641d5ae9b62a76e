"""Time this checkout beside another one: `python -m benchmarks.compare PATH [WORKLOAD ...]`.

Each side runs in its own process, and they take turns. The exit status is 1 if a workload is more
than 5% slower here.
"""

import argparse
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.speed import OURS, TARGETS

LIMIT = 1.05
# `python -c` imports from the working directory first, so each side uses its own dezero.
WORKER = """
import sys
from benchmarks import speed
speed.build(*sys.argv[1:])
for line in sys.stdin:
    print(speed.time_steps(float(line)), flush=True)
"""


def measure(checkouts: list[Path], side: str, workload: str, rounds: int) -> list[list[float]]:
    """The seconds per step of each checkout, in each round."""
    times: list[list[float]] = [[] for _ in checkouts]
    command = [sys.executable, "-c", WORKER, side, workload]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        workers = [
            stack.enter_context(subprocess.Popen(command, cwd=c, **pipes)) for c in checkouts
        ]
        for _ in range(1 + rounds):
            for worker, found in zip(workers, times):
                time.sleep(0.15)  # the other side's threads spin for a while before they sleep
                print(0.2, file=worker.stdin, flush=True)
                found.append(float(worker.stdout.readline()))
    return [found[1:] for found in times]  # the first round is a warm-up


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the root of the other checkout")
    parser.add_argument("workloads", nargs="*", default=list(TARGETS))
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()

    checkouts, worst = [options.other, Path(__file__).parents[1]], 0.0
    print(f"{'':26}{'other, ms':>10}{'this, ms':>10}{'ratio':>8}")
    for workload in options.workloads:
        for side in OURS:
            other, this = measure(checkouts, side, workload, options.rounds)
            # The ratio within a round does not depend on how the machine's speed drifts.
            ratio = statistics.median(a / b for a, b in zip(this, other))
            worst = max(worst, ratio)
            columns = "".join(f"{statistics.median(t) * 1e3:10.4f}" for t in (other, this))
            print(f"{workload:12}{side:14}{columns}{ratio:8.3f}", flush=True)
    return int(worst > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
