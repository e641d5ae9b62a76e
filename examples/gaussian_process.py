"""Fit a Gaussian process to a CSV file, or else to a noisy sine, by its marginal likelihood.

The model is plain NumPy. dezero supplies its gradient and Hessian, for Newton's method and for the
uncertainty of the three fitted settings.
"""

import argparse
import csv
import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.optimize import minimize

import dezero

NAMES = ("length scale", "amplitude", "noise")


def kernel(settings: NDArray, a: NDArray, b: NDArray) -> NDArray:
    length, amplitude, _ = np.exp(settings)  # fitting the logarithms keeps them positive
    return amplitude**2 * np.exp(-0.5 * np.square((a[:, None] - b) / length))


def covariance(settings: NDArray, x: NDArray) -> NDArray:
    # The small constant keeps the matrix positive definite for data without noise.
    return kernel(settings, x, x) + (np.exp(2 * settings[2]) + 1e-8) * np.eye(len(x))


def negative_log_likelihood(settings: NDArray, x: NDArray, y: NDArray) -> float:
    L = np.linalg.cholesky(covariance(settings, x))
    z = np.linalg.solve(L, y)
    return 0.5 * np.dot(z, z) + np.sum(np.log(np.diag(L))) + 0.5 * len(x) * np.log(2 * np.pi)


def fit(x: NDArray, y: NDArray) -> tuple[NDArray, NDArray]:
    """The logarithms of the best settings, and the Hessian there."""
    f, hessian = (d(negative_log_likelihood) for d in (dezero.value_and_grad, dezero.hessian))
    results = [  # there can be several minima, such as one that takes a fast signal for noise
        minimize(f, np.log([length, 1, 0.3]), (x, y), "trust-exact", jac=True, hess=hessian)
        for length in (0.1, 1.0)
    ]
    best = min(results, key=lambda result: result.fun)
    return best.x, best.hess


def predict(settings: NDArray, x: NDArray, y: NDArray, at: NDArray) -> tuple[NDArray, NDArray]:
    """The mean and the standard deviation of the function at new points."""
    cross = kernel(settings, x, at)
    weights = np.linalg.solve(covariance(settings, x), cross)
    variance = np.exp(2 * settings[1]) - np.sum(weights * cross, axis=0)
    return y @ weights, np.sqrt(np.maximum(variance, 0))


def read(path: Path, delimiter: str) -> NDArray:
    """The rows of a file with two columns of numbers, and perhaps a header."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(enumerate(csv.reader(file, delimiter=delimiter), 1))
    rows, points = [(n, row) for n, row in rows if "".join(row).strip()], []
    for n, row in rows:
        while not row[-1].strip():  # spreadsheets often end a line with separators
            row.pop()
        numbers = [number(cell) for cell in row]
        if len(numbers) == 2 and all(map(math.isfinite, numbers)):
            points.append(numbers)
        elif n != rows[0][0] or len(row) != 2 or any(map(math.isfinite, numbers)):
            raise ValueError(
                f"line {n} is {row}. Give two numbers on each line, such as 1.5{delimiter}-20, "
                "after at most one line of names. For another separator, use --delimiter."
            )
    if len(points) < 3 or not np.std(points, axis=0).all():
        raise ValueError("give at least three points, which differ in x and in y.")
    return np.array(points)


def number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def sample_data() -> NDArray:
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 60)
    return np.column_stack([x, np.sin(x) + 0.3 * x + 0.2 * rng.standard_normal(60)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", nargs="?", type=Path, help="two columns: x, then y")
    parser.add_argument("--delimiter", default=",", choices=[",", ";", "tab"], help="default: ,")
    args = parser.parse_args()
    try:
        data = read(args.csv, args.delimiter.replace("tab", "\t")) if args.csv else sample_data()
    except UnicodeError:
        parser.error(f"{args.csv} is not UTF-8 text. Save it as CSV in that encoding.")
    except (OSError, ValueError, csv.Error) as error:
        parser.error(f"{args.csv}: {error}")

    center, scale = data.mean(0), data.std(0)
    x, y = ((data - center) / scale).T
    settings, hessian = fit(x, y)
    # Near its minimum the likelihood is Gaussian, with the inverse Hessian as its covariance.
    with np.errstate(invalid="ignore"):
        spreads = np.sqrt(np.diag(np.linalg.inv(hessian + 1e-9 * np.eye(3))))
    for name, value, spread in zip(NAMES, np.exp(settings) * scale[[0, 1, 1]], spreads):
        error = f"+/- {spread:.0%}" if spread < 1 else "(not determined by the data)"
        print(f"{name}: {value:.4g} {error}")

    at = np.linspace(x.min() - 0.3, x.max() + 0.3, 400)
    mean, deviation = (values * scale[1] for values in predict(settings, x, y, at))
    at, mean = center[0] + scale[0] * at, center[1] + mean
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(
        at, mean - 2 * deviation, mean + 2 * deviation, alpha=0.3, label="95% band of f"
    )
    axes.plot(at, mean, label="mean of f")
    axes.plot(*data.T, "k.", label="data")
    axes.set(xlabel="x", ylabel="y", title="Gaussian process")
    axes.legend()
    picture = Path("out/gaussian_process.png")
    picture.parent.mkdir(exist_ok=True)
    figure.savefig(picture, dpi=120)
    print(f"The fit is drawn in {picture.resolve()}")


if __name__ == "__main__":
    main()
