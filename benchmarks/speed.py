"""Time training steps beside PyTorch and JAX: `python -m benchmarks.speed`.

Eager dezero is compared with eager PyTorch. The tape is compared with the fastest of that,
`torch.compile` and `jax.jit`. This prints a table and draws a chart. The exit status is 1 if a
target is missed.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import problems, ratios
from benchmarks.problems import Step
from benchmarks.timing import OURS

TARGETS: ratios.Targets = {
    "rosenbrock": (0.85, 1.0),
    "tanh6": (0.9, 1.2),
    "lstm": (1.0, 1.2),
    "whole_lstm": (0.4, 1.0),
    "pinn": (0.95, 1.5),
    "mlp": (1.0, 1.1),
    "cnn": (0.9, 1.5),
    "gpt": (0.75, 1.1),
    "resnet": (0.5, 0.9),
}
ON_REQUEST = ["resnet-imagenet", "gelu-512", "gelu-1024", "gelu-2048", "gpt-512"]


def forms(side: str, workload: str) -> dict[str, Step]:
    """A step for each form of the workload. A process imports only the library of its side."""
    if side in OURS:
        from benchmarks import with_dezero as module
        from dezero import Tape

        options = {"": {} if side == "eager" else {"wrap": partial(Tape, fuse=side == "tape")}}
    elif side == "jax.jit":
        from benchmarks import with_jax as module

        options = module.forms(workload)
    else:
        from benchmarks import with_torch as module

        options = module.forms(workload, compiled=side == "torch.compile")
    return {name: problems.build(module, workload, **form) for name, form in options.items()}


def check(losses: np.ndarray, expected: np.ndarray) -> None:
    np.testing.assert_allclose(losses[0], expected[0], rtol=1e-5, equal_nan=False)
    # Later losses depend on the gradients. PyTorch's Adam adds its eps in another place.
    np.testing.assert_allclose(losses, expected, rtol=1e-2, equal_nan=False)


def main() -> int:
    from benchmarks import chart  # here, so that the workers do not import Matplotlib

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chart", type=Path, default=Path("out/speed.png"), help="file to draw")
    args = ratios.parse(parser, list(TARGETS), ON_REQUEST, "PyTorch")
    results = ratios.run(forms, check, args, np.float32)
    missed = ratios.print_targets(results, TARGETS)
    chart.draw(results, args.chart)
    print(f"\nThe chart is in {args.chart}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
