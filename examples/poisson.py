"""Solve Poisson's equation in many dimensions with a physics-informed network.

The equation is laplacian(u) = source, inside the unit ball, with u = boundary on its surface. A
grid would need billions of points. The network is trained on random ones, and its Laplacian comes
from one forward pass.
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


def boundary(x: NDArray) -> NDArray:
    """A smooth function that equals the solution on the sphere, and differs from it inside."""
    return np.sin(2 * x[..., 0]) * x[..., 1]


def solution(x: NDArray) -> NDArray:
    return boundary(x) + (1 - np.sum(x**2, -1)) * np.cos(np.sum(x, -1))


def source(x: NDArray) -> NDArray:
    """The Laplacian of `solution`, worked out by hand."""
    d, s, square = x.shape[-1], np.sum(x, -1), np.sum(x**2, -1)
    return -4 * boundary(x) - d * (3 - square) * np.cos(s) + 4 * s * np.sin(s)


def sample(count: int, d: int) -> NDArray:
    """Points in the ball, with uniform radii. Uniform points would all lie near the surface."""
    x = np.random.randn(count, d)
    return (x * np.random.rand(count, 1) / np.linalg.norm(x, axis=1, keepdims=True)).astype("f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dimensions", type=int, default=10, help="default: 10")
    parser.add_argument("--steps", type=int, default=3000, help="default: 3000")
    args = parser.parse_args()
    if args.dimensions < 2 or args.steps < 1:
        parser.error("give at least 2 dimensions and 1 step")

    np.random.seed(0)
    network = MLP((64, 64, 1), activation=F.tanh)
    optimizer = dezero.optimizers.Adam(0.005).setup(network)
    optimizer.set_schedule(dezero.optimizers.CosineSchedule(args.steps))

    def u(x: Variable) -> Variable:
        """At one point. The factor makes the boundary condition hold for any weights."""
        return boundary(x) + (1 - np.sum(x**2)) * network(x)[0]

    @dezero.Tape
    def step(points: NDArray, sources: NDArray) -> Variable:
        network.cleargrads()
        loss = F.mean((dezero.vmap(dezero.laplacian(u))(points) - sources) ** 2)
        loss.backward()
        optimizer.update()
        return loss

    for i in range(1, args.steps + 1):
        points = sample(128, args.dimensions)
        loss = step(points, source(points))
        if i % 500 == 0:
            print(f"step {i}: mean squared residual {float(loss):.2e}")

    points = sample(2000, args.dimensions)
    t = np.linspace(-1, 1, 200)
    diagonal = t[:, None] * np.ones(args.dimensions) / np.sqrt(args.dimensions)
    with dezero.no_grad():
        found, along = (dezero.vmap(u)(x) for x in (points, diagonal))
    error = np.linalg.norm(found - solution(points)) / np.linalg.norm(solution(points))
    print(f"relative error: {error:.2e}")

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(t, solution(diagonal), linewidth=5, alpha=0.4, label="exact")
    axes.plot(t, along, "k--", label="network")
    axes.set(xlabel="position along the diagonal", ylabel="u")
    axes.set_title(f"Poisson's equation in {args.dimensions} dimensions")
    axes.legend()
    picture = Path("out/poisson.png")
    picture.parent.mkdir(exist_ok=True)
    figure.savefig(picture, dpi=120)
    print(f"The solution is drawn in {picture.resolve()}")


if __name__ == "__main__":
    main()
