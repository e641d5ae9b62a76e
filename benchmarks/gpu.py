"""Time the workloads on a GPU: `python -m benchmarks.gpu [workload ...]`.

Beside ours, eager and taped, are our eager CPU path and PyTorch's eager GPU path. On both sides the
batches are on the GPU beforehand, and TF32 is off. PyTorch gets its fastest convolution algorithms
and memory layout. The exit status is 1 if an aim is missed.
"""

import argparse
import importlib.util
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import numpy as np

import dezero
from benchmarks import problems, with_dezero
from benchmarks.problems import Problem, Step
from dezero.backend import devices, index_bounds

# A number after the name is the width. `rosenbrock` and `tanh6` have no array to put on a GPU.
WORKLOADS = [
    *("lstm", "whole_lstm", "pinn", "mlp", "cnn"),
    *("gelu-512", "gelu-1024", "gelu-2048", "gpt-256", "gpt-512"),
    *("resnet", "resnet-imagenet"),
]
OVER_THE_CPU = {"gelu-2048": 7, "gpt-512": 4}  # the aims for our eager time there over that here


def on_cpu(workload: str) -> Step:
    with dezero.use_device("cpu"):
        return problems.build(with_dezero, workload)


def on_gpu(workload: str, wrap: with_dezero.Wrap = with_dezero.eager) -> Step:
    def uploaded(x: np.ndarray, t: np.ndarray, weights: list[np.ndarray]) -> Problem:
        # As a loader would, so that no step has to wait for a check of its labels.
        return Problem(
            index_bounds.upload(x), index_bounds.upload(t), list(map(dezero.cuda.as_cupy, weights))
        )

    with dezero.use_device("gpu"), mock.patch.object(problems, "Problem", uploaded):
        return problems.build(with_dezero, workload, wrap=wrap)


def with_pytorch(workload: str) -> Step:
    """A new step in the fastest eager form."""
    import torch

    from benchmarks import with_torch

    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    on_host = torch.from_numpy

    def build(form: dict[str, Any]) -> Step:
        uploading = mock.patch.object(torch, "from_numpy", lambda a: on_host(a).cuda())
        with torch.device("cuda"), uploading:
            return problems.build(with_torch, workload, **form)

    forms = with_torch.forms(workload, compiled=False).values()
    return build(min(forms, key=lambda form: seconds_a_step(build(form), 0.5)))


def pytorch_has_gpu() -> bool:
    return bool(importlib.util.find_spec("torch")) and __import__("torch").cuda.is_available()


def seconds_a_step(step: Step, seconds: float) -> float:
    """The median over five runs of steps. A step returns before the GPU has finished it."""
    wait = devices.cupy().cuda.Device().synchronize  # for all work there, PyTorch's too
    for _ in range(5):  # kernels are compiled, and a tape is recorded
        step()
    times = []
    for _ in range(5):
        wait()
        start, count = time.perf_counter(), 0
        while not count or time.perf_counter() < start + seconds / 5:
            step()
            count += 1
        wait()
        times.append((time.perf_counter() - start) / count)
    return statistics.median(times)


def measure(
    workload: str, sides: dict[str, Callable[[str], Step]], seconds: float
) -> dict[str, float]:
    """Each side's seconds a step, after a check that it computes what the first side does."""
    times, expected = {}, None
    for side, build in sides.items():
        step = build(workload)
        losses = [step() for _ in range(4)]
        expected = expected or losses
        np.testing.assert_allclose(losses, expected, rtol=1e-2, err_msg=f"{workload}: {side}")
        times[side] = seconds_a_step(step, seconds)
    return times


def missed_aims(workload: str, times: dict[str, float]) -> list[str]:
    missed = []
    if times["CPU"] / times["GPU"] < OVER_THE_CPU.get(workload, 0):
        missed.append(f"{OVER_THE_CPU[workload]} times the CPU")
    if "PyTorch GPU" in times and times["GPU tape"] > times["PyTorch GPU"]:
        missed.append("PyTorch's time")
    return missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of {', '.join(WORKLOADS)}")
    parser.add_argument("--seconds", type=float, default=2, help="time spent on each figure")
    args = parser.parse_args()
    if unknown := set(args.workloads) - set(WORKLOADS):
        parser.error(f"no workload named {', '.join(unknown)}; choose from {', '.join(WORKLOADS)}")
    try:
        cupy = devices.cupy()
    except RuntimeError as error:
        print(f"Nothing was timed. {error}", file=sys.stderr)
        return 1

    sides = {"CPU": on_cpu, "GPU": on_gpu, "GPU tape": partial(on_gpu, wrap=dezero.Tape)}
    if pytorch_has_gpu():
        sides["PyTorch GPU"] = with_pytorch
    else:
        print("There is no PyTorch that can use the GPU, so its column is left out.")
    name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    print(f"{name}, CuPy {cupy.__version__}. Milliseconds a step:\n")
    print(f"| Workload | {' | '.join(sides)} | Aims missed |\n{'|---' * (len(sides) + 2)}|")
    any_missed = False
    for workload in args.workloads or WORKLOADS:
        times = measure(workload, sides, args.seconds)
        missed = missed_aims(workload, times)
        any_missed |= bool(missed)
        figures = " | ".join(f"{seconds * 1e3:.3g}" for seconds in times.values())
        print(f"| `{workload}` | {figures} | {', '.join(missed)} |", flush=True)
    return int(any_missed)


if __name__ == "__main__":
    sys.exit(main())
