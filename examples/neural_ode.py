"""Learn the equation of a damped pendulum from noisy trajectories, with a neural ODE.

A network gives the time derivative of the state, (angle, velocity). The classical Runge-Kutta
method integrates it under `dezero.scan`, and the gradient goes back through all the steps.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import dezero
import dezero.functions as F

DT, STEPS, TEST_STEPS = 0.2, 15, 100
TRAJECTORIES = 64


def pendulum(state: Any) -> Any:
    angle, velocity = state[:, 0], state[:, 1]
    return np.stack([velocity, -np.sin(angle) - 0.2 * velocity], axis=1)


def integrate(field: Callable[[Any], Any], start: NDArray, steps: int) -> Any:
    """The states after each step, with shape (steps, trajectories, 2)."""

    def runge_kutta(state: Any, _: None) -> tuple[Any, Any]:
        k1 = field(state)
        k2 = field(state + DT / 2 * k1)
        k3 = field(state + DT / 2 * k2)
        k4 = field(state + DT * k3)
        state = state + DT / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        return state, state

    return dezero.scan(runge_kutta, start, length=steps)[1]


def draw(observed: NDArray, true: NDArray, learned: NDArray) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    plane, series = figure.subplots(1, 2)
    plane.plot(*observed.reshape(-1, 2).T, ".", color="lightgray", label="training data")
    plane.plot(*true.T, "k", label="true")
    plane.plot(*learned.T, "--", color="tab:orange", label="learned")
    plane.set(xlabel="angle", ylabel="velocity", title="A trajectory from a new start")
    plane.legend(loc="upper right")
    times = DT * np.arange(1, len(true) + 1)
    series.axvspan(0, DT * STEPS, color="0.92", label="length of a training trajectory")
    series.plot(times, true[:, 0], "k", label="true")
    series.plot(times, learned[:, 0], "--", color="tab:orange", label="learned")
    series.set(xlabel="time", ylabel="angle", title="Its angle")
    series.legend()
    picture = Path("out/neural_ode.png")
    picture.parent.mkdir(exist_ok=True)
    figure.savefig(picture, dpi=120)
    print(f"The trajectories are drawn in {picture.resolve()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=500, help="of Adam (default: 500)")
    parser.add_argument("--noise", type=float, default=0.05, help="in the data (default: 0.05)")
    args = parser.parse_args()

    np.random.seed(0)
    starts = np.random.uniform([-2.2, -1.2], [2.2, 1.2], (TRAJECTORIES, 2)).astype(np.float32)
    observed = integrate(pendulum, starts, STEPS)
    observed += args.noise * np.random.randn(*observed.shape).astype(np.float32)

    model = dezero.models.MLP((32, 2), F.tanh)
    optimizer = dezero.optimizers.Adam(0.02).setup(model)

    @dezero.Tape
    def train() -> dezero.Variable:
        model.cleargrads()
        loss = np.mean((integrate(model, starts, STEPS) - observed) ** 2)
        loss.backward()
        optimizer.update()
        return loss

    for i in range(1, args.iterations + 1):
        loss = train()
        if i % 100 == 0:
            print(f"iteration {i}: loss {float(loss):.5f}")

    start = np.array([[2.0, 0.0]], np.float32)
    true = integrate(pendulum, start, TEST_STEPS)[:, 0]
    with dezero.no_grad():
        learned = integrate(model, start, TEST_STEPS)[:, 0]
    print(f"RMS error from a new start: {np.sqrt(np.mean((learned - true) ** 2)):.4f}")
    draw(observed, true, learned)


if __name__ == "__main__":
    main()
