"""Minimise Rosenbrock's function by gradient descent and by Newton's method, and draw both paths.

Descent crawls along the curved valley. Newton's method also uses the second derivatives, which come
from differentiating the gradient again, and needs only a few steps.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import dezero
from dezero import Variable

START = (0.0, 2.0)


def rosenbrock(x: Variable, y: Variable) -> Variable:
    """A narrow valley along y = x**2, whose lowest point is (1, 1)."""
    return 100 * (y - x**2) ** 2 + (x - 1) ** 2


def descend(steps: int, rate: float = 0.001) -> NDArray:
    """The points that gradient descent visits."""
    x, y = map(Variable, START)
    path = [START]
    for _ in range(steps):
        gx, gy = dezero.grad(rosenbrock(x, y), [x, y])
        x.data -= rate * gx.data
        y.data -= rate * gy.data
        path.append((float(x), float(y)))
    return np.array(path)


def newton(steps: int) -> NDArray:
    """The points that Newton's method visits, until the gradient vanishes."""
    path = [np.array(START)]
    for _ in range(steps):
        point = Variable(path[-1])
        (gradient,) = dezero.grad(rosenbrock(*point), [point], create_graph=True)
        if np.linalg.norm(gradient.data) < 1e-9:
            break
        hessian = [dezero.grad(g, [point])[0].data for g in gradient]
        path.append(point.data - np.linalg.solve(hessian, gradient.data))
    return np.array(path)


def draw(paths: dict[str, NDArray], to_file: Path) -> None:
    x, y = np.meshgrid(np.linspace(-1.5, 1.8, 400), np.linspace(-0.5, 2.5, 400))
    height = np.log10(0.01 + rosenbrock(Variable(x), Variable(y)).data)
    figure = Figure(figsize=(10, 4.5), layout="constrained")
    for axes, (name, path) in zip(figure.subplots(1, 2, sharey=True), paths.items()):
        axes.contourf(x, y, height, levels=16, cmap="Blues_r", alpha=0.7)
        axes.plot(1, 1, "*", color="gold", mec="black", markersize=18, label="minimum")
        axes.plot(*path.T, ".-", color="crimson", linewidth=1, label=f"path from {START}")
        axes.set(title=f"{name}: {len(path) - 1:,} steps", xlabel="x", ylabel="y")
        axes.legend(loc="lower left")
    to_file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(to_file, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000, help="of descent (default: 10000)")
    args = parser.parse_args()
    if args.steps < 1:
        parser.error("--steps must be at least 1")

    paths = {"Gradient descent": descend(args.steps), "Newton's method": newton(10)}
    for name, path in paths.items():
        x, y = path[-1]
        print(f"{name}: ({x:.6f}, {y:.6f}) after {len(path) - 1:,} steps")
    picture = Path("out/rosenbrock.png")
    draw(paths, picture)
    print(f"The paths are drawn in {picture.resolve()}")


if __name__ == "__main__":
    main()
