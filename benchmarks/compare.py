"""Time this checkout beside another one: `python -m benchmarks.compare PATH [WORKLOAD ...]`.

Each side runs in its own process, and they take turns. The exit status is 1 if a workload is more
than 5% slower here. To see how precise that is on your machine, give `.` as the path. Linux only.
"""

import argparse
import signal
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.speed import ON_REQUEST, TARGETS
from benchmarks.timing import OURS

LIMIT = 1.05
TURN = 0.005  # seconds, or three steps: short enough that the machine's speed does not drift
DEFAULT = [name for name in TARGETS if name != "resnet"]  # which alone takes many minutes
HERE = Path(__file__).parents[1]
# `python -c` imports from the working directory first, so each side uses its own dezero. The
# workloads come from this checkout. The cores of a shared machine differ in speed, so both main
# threads get the same one. BLAS's are not pinned.
WORKER = """
import os, statistics, sys
import dezero
sys.path[0] = sys.argv[1]
from benchmarks import speed, timing
timing.prepare(speed.forms, *sys.argv[2:])
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
for line in sys.stdin:
    print(statistics.median(timing.take_turn(float(line))), flush=True)
"""


def take_turn(worker: subprocess.Popen[str]) -> float:
    """The seconds per step. Between turns the worker is stopped, or its idle threads would spin."""
    worker.send_signal(signal.SIGCONT)
    print(TURN, file=worker.stdin, flush=True)
    seconds = float(worker.stdout.readline())
    worker.send_signal(signal.SIGSTOP)
    return seconds


def measure(checkouts: list[Path], side: str, workload: str, seconds: float) -> list[list[float]]:
    """For each round, the seconds per step of each checkout. The processes are new."""
    command = [sys.executable, "-c", WORKER, HERE, side, workload]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        workers = []
        for checkout in checkouts:
            workers.append(stack.enter_context(subprocess.Popen(command, cwd=checkout, **pipes)))
            stack.callback(workers[-1].kill)
        for worker in workers:
            take_turn(worker)  # a warm-up
        rounds, end = [], time.perf_counter() + seconds
        while len(rounds) < 8 or time.perf_counter() < end:
            rounds.append([take_turn(worker) for worker in workers])
    return rounds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the root of the other checkout")
    parser.add_argument("workloads", nargs="*", default=DEFAULT, help="default: all but resnet")
    # A process is a little faster or slower for its whole life, because of its memory layout.
    parser.add_argument("--pairs", type=int, default=5, help="of processes, for each line")
    parser.add_argument("--seconds", type=float, default=1.5, help="for each pair")
    options = parser.parse_args()
    known = [*TARGETS, *ON_REQUEST]
    if unknown := set(options.workloads) - set(known):
        parser.error(f"no workload named {', '.join(unknown)}; choose from {', '.join(known)}")
    if not (options.other / "dezero").is_dir():  # or the installed dezero would be timed
        parser.error(f"{options.other} has no folder dezero; give the root of a checkout")

    checkouts, worst = [options.other, HERE], 0.0
    print(f"{'':30}{'other, ms':>10}{'this, ms':>10}{'ratio':>8}  lowest and highest of a pair")
    for workload in options.workloads:
        for side in OURS:
            pairs = [
                measure(checkouts, side, workload, options.seconds) for _ in range(options.pairs)
            ]
            ratios = [statistics.median(this / other for other, this in pair) for pair in pairs]
            ratio = statistics.median(ratios)
            worst = max(worst, ratio)
            times = zip(*(times for pair in pairs for times in pair))
            columns = "".join(f"{statistics.median(t) * 1e3:10.4f}" for t in times)
            spread = f"{min(ratios):.2f} {max(ratios):.2f}"
            print(f"{workload:16}{side:14}{columns}{ratio:8.3f}  {spread}", flush=True)
    return int(worst > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
