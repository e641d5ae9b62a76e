"""The data of the derivative workloads, in float64. The tanh networks have no biases."""

import cmath
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

DT = 0.01  # the pendulum's time step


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


def pendulum(
    scan: Callable[..., Any], sin: Callable[[Any], Any], omega: Any, x: Any, length: int = 2000
) -> Any:
    """A function of the state after `length` steps of the semi-implicit Euler method.

    x holds the initial angle and the constant k. `omega` is the initial angular velocity.
    """
    k = x[1]

    def step(state: Any, _: None) -> Any:
        theta, omega = state
        omega = omega - DT * k * sin(theta)
        return (theta + DT * omega, omega), None

    (theta, omega), _ = scan(step, (x[0], omega), length=length)
    return theta * theta + omega * omega


def pendulum_gradient(omega: float, x: NDArray, length: int) -> NDArray:
    """The gradient of `pendulum` with respect to x, by the complex-step method."""
    shifted = (x + 1e-30j * unit for unit in np.eye(2))
    values = [pendulum(python_scan, cmath.sin, omega, z.tolist(), length) for z in shifted]
    return np.imag(values) / 1e-30


def python_scan(step: Callable[..., Any], state: Any, length: int) -> tuple[Any, None]:
    """A scan without inputs or outputs, as a Python loop."""
    for _ in range(length):
        state, _ = step(state, None)
    return state, None


# Each workload's weights and input. All are arguments, so that no compiler can fold them.
DATA = {
    "jacobian": (weights(100, 128, 128, 100), points(100)),
    "hessian": ([], points(300)),
    "persample": (weights(20, 64, 64, 1), points(128, 20)),
    "laplacian": (weights(20, 64, 64, 1), points(128, 20)),
    "order7": (weights(1, 64, 64, 1), points(256, 1)),
    "pendulum": ([np.array(0.2)], np.array([1.0, 9.81])),
}
