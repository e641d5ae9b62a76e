"""The command line and the report of the benchmarks that compare dezero with its peers.

A ratio is a peer's time divided by ours, so above 1, dezero is faster. Eager dezero is compared
with eager PyTorch, and the tape with the fastest peer.
"""

import argparse
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks import timing
from benchmarks.mkl import full_speed_mkl
from benchmarks.timing import OURS, Timing

COMPILERS = ("torch.compile", "jax.jit")

Targets = dict[str, tuple[float, float]]  # the lowest ratios of a workload: eager, and on the tape
Results = dict[str, dict[str, Timing]]  # by workload, and then by side


class Ratio(NamedTuple):
    value: float
    peer: str


def ratios(times: dict[str, Timing]) -> dict[str, Ratio]:
    """The ratio of each of our sides that has a peer among the timed ones."""
    found = {}
    for side in filter(times.__contains__, OURS):
        excluded = OURS + COMPILERS if side == "eager" else OURS
        if peers := [name for name in times if name not in excluded]:
            peer = min(peers, key=lambda name: times[name].seconds)
            found[side] = Ratio(times[peer].seconds / times[side].seconds, peer)
    return found


def row(workload: str, times: dict[str, Timing], sides: Sequence[str]) -> str:
    cells = {side: f"{float(f'{t.seconds * 1e3:.3g}'):g}" for side, t in times.items()}
    peer = ""
    for side, ratio in ratios(times).items():
        cells[side] += f" (**{ratio.value:.2f}**)"
        peer = peer if side == "eager" else f"`{ratio.peer}`"
    return f"| `{workload}` | {' | '.join(cells.get(side, '') for side in sides)} | {peer} |"


def print_targets(results: Results, targets: Targets) -> bool:
    """Print each ratio beside its target. Return whether one is missed."""
    print("\nRatios and their targets:")
    any_missed = False
    for workload, times in results.items():
        found = ratios(times)
        for side, target in zip(OURS, targets.get(workload, ())):
            if side in found:
                missed = found[side].value < target
                any_missed |= missed
                line = f"  {workload:12}{side:6}{found[side].value:7.3f}  target {target:g}"
                print(line + "  MISSED" * missed)
    return any_missed


def parse(
    parser: argparse.ArgumentParser, default: Sequence[str], extra: Sequence[str], pytorch: str
) -> argparse.Namespace:
    """Add the shared options, and parse. `pytorch` is the name of eager PyTorch's side."""
    sides = [*OURS, pytorch, *COMPILERS]
    on_request = f"; on request also {', '.join(extra)}" if extra else ""
    parser.add_argument(
        "workloads", nargs="*", default=default, help=f"default: {', '.join(default)}{on_request}"
    )
    parser.add_argument(
        "--sides",
        nargs="+",
        choices=sides,
        default=[side for side in sides if side != "tape-unfused"],
        help="default: all but tape-unfused",
    )
    parser.add_argument("--unfused", action="store_true", help="add the side tape-unfused")
    parser.add_argument(
        "--no-compile", action="store_true", help="skip torch.compile, which is slow to start"
    )
    parser.add_argument("--rounds", type=int, default=9, help="turns of each side (default: 9)")
    parser.add_argument("--seconds", type=float, default=0.2, help="of a turn (default: 0.2)")
    args = parser.parse_args()
    known = [*default, *extra]
    if unknown := sorted(set(args.workloads) - set(known)):
        parser.error(f"no workload named {', '.join(unknown)}; choose from {', '.join(known)}")
    if args.rounds < 1:
        parser.error(f"--rounds is {args.rounds}; give at least 1")
    chosen = {*args.sides, *["tape-unfused"] * args.unfused}
    chosen -= {"torch.compile"} if args.no_compile else set()
    if not chosen:
        parser.error("--no-compile removes the only side; name another one in --sides")
    args.sides = [side for side in sides if side in chosen]
    args.skipped = [side for side in sides if side not in chosen and side not in OURS]
    return args


def run(forms: timing.Forms, check: timing.Check, args: argparse.Namespace, dtype: type) -> Results:
    """Time the chosen workloads and print their table. `dtype` is that of the product rates."""
    print(timing.machine())
    results: Results = {}
    with full_speed_mkl():
        rates = [
            f"{side} {timing.in_new_process(timing.product_rate, side, dtype):.0f}"
            for side in args.sides
        ]
        print(f"GFLOP/s of a {dtype.__name__} product: {', '.join(rates)}\n")
        if args.skipped:
            print(f"Not timed: {', '.join(args.skipped)}. So the tape's ratios may be too high.")
        print("Milliseconds. In bold, a peer's time divided by ours: eager PyTorch's for eager,")
        print("and the fastest peer's for the tape.\n")
        titles = [side if side in (*OURS, "PyTorch") else f"`{side}`" for side in args.sides]
        print(f"| Workload | {' | '.join(titles)} | Fastest peer |\n{'|---' * (len(titles) + 2)}|")
        for name in args.workloads:
            times = timing.measure(forms, check, name, args.sides, args.rounds, args.seconds)
            results[name] = times
            print(row(name, times, args.sides), flush=True)
    print("\nThe fastest forms:")
    for name, times in results.items():
        if named := [f"{side}: {t.form}" for side, t in times.items() if t.form]:
            print(f"  {name:16}{'; '.join(named)}")
    return results
