"""Solve a damped oscillator with a physics-informed network: first with Adam, and then with L-BFGS.

    u'' + 2 d u' + w**2 u = 0,    u(0) = 1,    u'(0) = 0,    d = 2,    w = 20

Adam finds the shape of the solution, and then makes little progress. L-BFGS estimates the curvature
of the loss, and gains several more digits. It needs a loss without noise, so the points are fixed,
and it needs float64 to see small improvements.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import dezero
import dezero.functions as F
from dezero import Variable
from dezero.models import MLP
from dezero.optimizers import LBFGS, Adam

DAMPING, FREQUENCY = 2.0, 20.0
TIMES = np.linspace(0, 1, 501)[:, None]  # for checking; the training has other points


def exact(t: NDArray) -> NDArray:
    w = np.sqrt(FREQUENCY**2 - DAMPING**2)
    return np.exp(-DAMPING * t) * (np.cos(w * t) + DAMPING / w * np.sin(w * t))


def solution(network: MLP, t: Variable | NDArray) -> Variable:
    """The factor makes both initial conditions hold for any weights."""
    return 1 + F.tanh(10 * t) ** 2 * (network(10 * t - 5) - 1)


def residual_loss(network: MLP) -> Variable:
    t = Variable(np.linspace(0, 1, 128)[:, None])
    u = solution(network, t)
    (u_t,) = dezero.grad(u, [t], create_graph=True)
    (u_tt,) = dezero.grad(u_t, [t], create_graph=True)
    return F.mean(((u_tt + 2 * DAMPING * u_t) / FREQUENCY**2 + u) ** 2)


def report(name: str, network: MLP, loss: float) -> NDArray:
    with dezero.no_grad():
        u = solution(network, TIMES).data
    error = np.linalg.norm(u - exact(TIMES)) / np.linalg.norm(exact(TIMES))
    print(f"After {name}: loss {loss:.2e}, relative error {error:.2e}", flush=True)
    return u


def draw(curves: dict[str, tuple], solutions: dict[str, NDArray], to_file: Path) -> None:
    figure = Figure(figsize=(13, 3.8), layout="constrained")
    losses, values, errors = figure.subplots(1, 3)
    values.plot(TIMES, exact(TIMES), color="lightgray", linewidth=6, label="exact")
    for name, u in solutions.items():
        losses.semilogy(*curves[name], label=name)
        values.plot(TIMES, u, linewidth=1.2, label=f"after {name}")
        errors.semilogy(TIMES[1:], np.abs(u - exact(TIMES))[1:], label=f"after {name}")
    losses.set(xlabel="evaluations of the gradient", ylabel="mean squared residual")
    values.set(xlabel="t", ylabel="u")
    errors.set(xlabel="t", ylabel="absolute error")
    for axes in (losses, values, errors):
        axes.legend()
    to_file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(to_file, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--adam", type=int, default=2000, help="steps (default: 2000)")
    parser.add_argument("--lbfgs", type=int, default=2000, help="evaluations (default: 2000)")
    args = parser.parse_args()
    if args.adam < 1 or args.lbfgs < 1:
        parser.error("give each optimizer at least 1 step")

    np.random.seed(0)
    network = MLP((32, 32, 1), F.tanh).astype(np.float64)
    trainer = dezero.Trainer(network, Adam(lr=0.003))
    losses = [trainer.step(residual_loss(network)) for _ in range(args.adam)]
    curves = {"Adam": (range(args.adam), losses)}
    solutions = {"Adam": report("Adam", network, losses[-1])}

    optimizer, points = LBFGS().setup(network), [(args.adam, losses[-1])]
    while optimizer.evaluations < args.lbfgs and not optimizer.converged:
        loss = optimizer.step(lambda: residual_loss(network))
        points.append((args.adam + optimizer.evaluations, loss))
    curves["L-BFGS"], solutions["L-BFGS"] = tuple(zip(*points)), report("L-BFGS", network, loss)

    picture = Path("out/oscillator.png")
    draw(curves, solutions, picture)
    print(f"The losses and the solutions are drawn in {picture.resolve()}")


if __name__ == "__main__":
    main()
