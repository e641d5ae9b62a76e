"""The data of the derivative workloads: tanh networks without biases, in float64."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray


def weights(*sizes: int) -> list[NDArray]:
    rng = np.random.default_rng(0)
    return [rng.standard_normal((m, n)) / m**0.5 for m, n in pairwise(sizes)]


def points(*shape: int) -> NDArray:
    return np.random.default_rng(1).standard_normal(shape)


def network(tanh: Callable[[Any], Any], Ws: list[Any], x: Any) -> Any:
    for W in Ws[:-1]:
        x = tanh(x @ W)
    return x @ Ws[-1]


def rosenbrock(x: Any) -> Any:
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


# Each workload's weights and input. All are arguments, so that no compiler can fold them.
DATA = {
    "jacobian": (weights(100, 128, 128, 100), points(100)),
    "hessian": ([], points(300)),
    "persample": (weights(20, 64, 64, 1), points(128, 20)),
    "laplacian": (weights(20, 64, 64, 1), points(128, 20)),
    "order7": (weights(1, 64, 64, 1), points(256, 1)),
}
