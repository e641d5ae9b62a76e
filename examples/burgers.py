"""Solve Burgers' equation with a physics-informed network, and compare with the exact solution.

    u_t + u u_x = nu u_xx,    u(x, 0) = -sin(pi x),    u(-1, t) = u(1, t) = 0,    nu = 0.01 / pi

The network sees no solution. It is trained to make the two sides of the equation agree at random
points, which takes third derivatives: two by x, and one by the weights. The wave steepens into a
front less than 0.01 wide, on which gradient descent crawls, so the steps are Levenberg-Marquardt's.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import dezero
import dezero.functions as F
from dezero import Variable

NU = 0.01 / np.pi
LAYERS = list(itertools.pairwise([2, 16, 16, 16, 1]))  # each layer's inputs and outputs
POINTS = 1000  # drawn afresh for each step


def first_weights() -> NDArray:
    """All weights in one vector: each layer's matrix, with its bias as a last row."""
    return np.concatenate([np.random.randn((m + 1) * n) / np.sqrt(m) for m, n in LAYERS])


def solution(weights: Variable, x: Variable, t: Variable) -> Variable:
    """u at N points. `weights` is one row for them all, or a row for each."""
    h = F.stack([F.stack([x, t], axis=1), F.stack([-x, t], axis=1)], axis=1)  # (N, 2, 2)
    ends = np.cumsum([(m + 1) * n for m, n in LAYERS])
    for i, (part, (m, n)) in enumerate(zip(F.split(weights, ends[:-1], axis=1), LAYERS)):
        W, b = F.split(part.reshape(-1, m + 1, n), [m], axis=1)
        h = (F.tanh(h) if i else h) @ W + b
    # Whatever the weights, this starts as -sin(pi x), is 0 at both ends, and is odd in x.
    return -F.sin(np.pi * x) + t * (1 - x**2) * (h[:, 0, 0] - h[:, 1, 0])


def residuals(weights: Variable, points: NDArray, nu: float) -> Variable:
    """By how much the equation fails at each point."""
    x, t = Variable(points[0]), Variable(points[1])
    u = solution(weights, x, t)
    # `grad` differentiates the sum of u, in which each point's x and t meet only their own u.
    u_x, u_t = dezero.grad(u, [x, t], create_graph=True)
    (u_xx,) = dezero.grad(u_x, [x], create_graph=True)
    # Points crowd at the front, where the terms are also largest. The factor evens that out.
    return (u_t + u * u_x - nu * u_xx) * np.sqrt(points[0] + 0.01)


def train(steps: int) -> NDArray:
    weights, damping = first_weights(), 1.0
    for step in range(1, steps + 1):
        # A thicker fluid has a wider front, which is easier to find, so we thin it by degrees.
        nu = NU * 50 ** max(0, 1 - 1.5 * step / steps)
        points = np.random.rand(2, POINTS) ** [[3], [1]]  # x > 0 is enough, since u is odd

        # With a copy of the weights for each point, one backward pass gives the whole Jacobian.
        copies = Variable(np.broadcast_to(weights, (POINTS, len(weights))))
        r = residuals(copies, points, nu)
        J = dezero.grad(r, [copies])[0].data
        loss, slope, curvature = np.mean(r.data**2), J.T @ r.data / POINTS, J.T @ J / POINTS

        for _ in range(20):  # more damping makes the step shorter, until it lowers the loss
            trial = weights - np.linalg.solve(curvature + damping * np.eye(len(weights)), slope)
            if np.mean(residuals(Variable(trial[None]), points, nu).data ** 2) < loss:
                weights, damping = trial, max(damping / 3, 1e-10)
                break
            damping *= 4
        if step % 40 == 0 or step == steps:
            print(f"step {step:4}: viscosity {nu:.5f}, mean squared residual {loss:.2e}")
    return weights


def cole_hopf(x: NDArray, t: float) -> NDArray:
    """The exact solution at time t: a weighted mean of the initial values around each x."""
    z = np.linspace(-15, 15, 1501)  # in units of the distance that diffusion covers by then
    y = x[:, None] - np.sqrt(4 * NU * t) * z
    exponent = -np.cos(np.pi * y) / (2 * np.pi * NU) - z**2
    return np.average(-np.sin(np.pi * y), axis=1, weights=np.exp(exponent))


def draw(x: NDArray, times: NDArray, u: NDArray, exact: NDArray, to_file: Path) -> None:
    figure = Figure(figsize=(10, 6), layout="constrained")
    top, bottom = figure.subfigures(2)
    for axes, values, title in zip(top.subplots(1, 2), [u, u - exact], ["Network", "Its error"]):
        limit = np.abs(values).max()
        top.colorbar(axes.pcolormesh(times, x, values.T, cmap="RdBu_r", vmin=-limit, vmax=limit))
        axes.set(title=title, xlabel="t", ylabel="x")
    for axes, i in zip(bottom.subplots(1, 3), np.searchsorted(times, [0.25, 0.5, 1])):
        axes.plot(x, exact[i], color="lightgray", linewidth=5, label="Cole-Hopf")
        axes.plot(x, u[i], color="crimson", linewidth=1.2, label="network")
        axes.set(title=f"t = {times[i]:.2f}", xlabel="x", ylabel="u", ylim=(-1.1, 1.1))
    axes.legend()
    to_file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(to_file, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--steps", type=int, default=400, help="under 200 may miss the front (default: 400)"
    )
    parser.add_argument("--seed", type=int, default=0, help="of points and weights (default: 0)")
    args = parser.parse_args()
    if args.steps < 1:
        parser.error("--steps must be at least 1")
    if not 0 <= args.seed < 2**32:
        parser.error("--seed must be from 0 to 2**32 - 1")

    np.random.seed(args.seed)
    weights = Variable(train(args.steps)[None])

    x, times = np.linspace(-1, 1, 512), np.linspace(0, 1, 41)
    with dezero.no_grad():
        u = np.array([solution(weights, Variable(x), Variable(t + 0 * x)).data for t in times])
    exact = np.array([cole_hopf(x, t) for t in times])
    print(f"Relative L2 error: {100 * np.linalg.norm(u - exact) / np.linalg.norm(exact):.4f}%")
    picture = Path("out/burgers.png")
    draw(x, times, u, exact, picture)
    print(f"The solution is drawn in {picture.resolve()}")


if __name__ == "__main__":
    main()
