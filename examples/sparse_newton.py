"""Find the surface of least area over a square, with about 100,000 unknown heights.

The area is plain NumPy. dezero finds that its Hessian has seven entries in each row, and computes
it in a few passes. As a dense matrix it would take 80 GB. The edges are those of Scherk's surface,
which is the exact solution.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.sparse.linalg import spsolve

import dezero


def area(inside: NDArray, edges: NDArray, spacing: float) -> float:
    """Of the triangles over the grid. `edges` has the fixed heights, and zeros inside."""
    z = edges + np.pad(inside.reshape(len(edges) - 2, -1), 1)
    dx, dy = np.diff(z, axis=0) / spacing, np.diff(z, axis=1) / spacing
    lower = np.sqrt(1 + dx[:, :-1] ** 2 + dy[:-1] ** 2)
    upper = np.sqrt(1 + dx[:, 1:] ** 2 + dy[1:] ** 2)
    return np.sum(lower + upper) * spacing**2 / 2


def newton(x: NDArray, *fixed: object) -> NDArray:
    """Newton's method, with steps that are halved until the area falls."""
    value_and_grad, hessian = dezero.value_and_grad(area), dezero.hessian(area, sparse=True)
    for i in range(1, 51):
        value, gradient = value_and_grad(x, *fixed)
        start = time.perf_counter()
        H = hessian(x, *fixed)
        seconds = time.perf_counter() - start
        print(f"step {i}: area {value:.10f}; {H.nnz:,} entries of the Hessian in {seconds:.2f} s")
        step = spsolve(H, -gradient, permc_spec="MMD_AT_PLUS_A")
        if -gradient @ step < 1e-12:  # twice the fall in area that the step predicts
            return x + step
        while area(x + step, *fixed) > value:
            step /= 2
        x = x + step
    raise RuntimeError("Newton's method has not converged.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--size", type=int, default=317, help="unknowns along a side (default: 317)"
    )
    args = parser.parse_args()
    if args.size < 1:
        parser.error("--size must be at least 1")

    t, spacing = np.linspace(-1.3, 1.3, args.size + 2, retstep=True)
    exact = np.log(np.cos(t) / np.cos(t[:, None]))
    edges = exact.copy()
    edges[1:-1, 1:-1] = 0
    guess = exact[0, len(t) // 2] * (t[:, None] ** 2 - t**2)[1:-1, 1:-1] / t[0] ** 2  # a saddle
    print(f"unknowns: {guess.size:,}")
    z = edges + np.pad(newton(guess.ravel(), edges, spacing).reshape(guess.shape), 1)
    print(f"largest difference from the exact surface: {abs(z - exact).max():.1e}")

    figure = Figure(figsize=(6, 5), layout="constrained")
    axes = figure.add_subplot(projection="3d")
    axes.plot_surface(*np.meshgrid(t, t, indexing="ij"), z, cmap="viridis")
    axes.set(xlabel="x", ylabel="y", title="The surface of least area")
    picture = Path("out/sparse_newton.png")
    picture.parent.mkdir(exist_ok=True)
    figure.savefig(picture, dpi=120)
    print(f"The surface is drawn in {picture.resolve()}")


if __name__ == "__main__":
    main()
