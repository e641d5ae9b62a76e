"""The share of audits in a run of 10,000 taped steps: `python -m benchmarks.audits`.

The exit status is 1 if it is over the limit for a workload.
"""

import statistics
import sys
import time
from typing import Any

import dezero
from benchmarks import problems, timing, with_dezero
from benchmarks.problems import Step
from benchmarks.speed import TARGETS

STEPS, LIMIT = 10_000, 0.02


def seconds(step: Step) -> float:
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def measure(workload: str, fuse: bool) -> tuple[list[int], float, float]:
    """The replays after which audits come, the seconds of one, and their share of the run."""
    tapes: list[Any] = []

    def wrap(step: Step) -> Step:
        tapes.append(dezero.Tape(step, fuse=fuse))
        return tapes[-1]

    step = problems.build(with_dezero, workload, wrap=wrap)
    startup = sum(seconds(step) for _ in range(4))
    audits = tapes[0]._variants[0].audits
    schedule = [audits.due]
    while (due := audits.due_after(schedule[-1])) < STEPS:
        schedule.append(due)

    replays, audited = [], []
    for _ in range(5):
        audits.due = sys.maxsize
        replays += timing.call_times(step, 0.2)
        audits.due = 0
        audited.append(seconds(step))
    replay, audit = statistics.median(replays), statistics.median(audited)
    return schedule, audit, len(schedule) * (audit - replay) / (startup + STEPS * replay)


def main() -> int:
    worst = 0.0
    print("| Workload | Audits | First at | One, ms | Share | Unfused |\n|---|---|---|---|---|---|")
    for workload in TARGETS:
        measure(workload, fuse=True)  # so that the start-up below has LLVM and the kernels loaded
        (schedule, audit, share), unfused = measure(workload, True), measure(workload, False)[2]
        worst = max(worst, share, unfused)
        cells = (
            len(schedule),
            f"{schedule[0]:,}",
            f"{audit * 1e3:.3g}",
            f"{share:.1%}",
            f"{unfused:.1%}",
        )
        print(f"| `{workload}` | {' | '.join(map(str, cells))} |", flush=True)
    return int(worst > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
