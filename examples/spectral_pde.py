"""Recover the coefficients of a partial differential equation from one noisy observation.

The equation is u_t + u u_x = viscosity * u_xx - dispersion * u_xxx, on a periodic interval. The
solver is plain NumPy, with Fourier transforms. dezero differentiates twice through all its steps.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.optimize import minimize

import dezero

POINTS, STEPS, DURATION = 64, 50, 1.0
X = np.linspace(0, 2 * np.pi, POINTS, endpoint=False)
START = np.sin(X) + 0.5 * np.cos(2 * X)
TRUE = {"viscosity": 0.1, "dispersion": 0.03}


def solve(coefficients: NDArray) -> NDArray:
    """u at the final time. The linear terms are integrated exactly, the other by Heun's method."""
    viscosity, dispersion = coefficients
    k, dt = np.arange(POINTS // 2 + 1), DURATION / STEPS
    decay = np.exp(dt * (-viscosity * k**2 + 1j * dispersion * k**3))

    def advection(spectrum: NDArray) -> NDArray:
        u = np.fft.irfft(spectrum)
        return -0.5j * k * (3 * k < POINTS) * np.fft.rfft(u**2)  # the mask prevents aliasing

    spectrum = np.fft.rfft(START)
    for _ in range(STEPS):
        slope = advection(spectrum)
        predicted = decay * (spectrum + dt * slope)
        spectrum = decay * (spectrum + dt / 2 * slope) + dt / 2 * advection(predicted)
    return np.fft.irfft(spectrum)


def misfit(logarithms: NDArray, observed: NDArray) -> float:
    """Fitting the logarithms keeps the viscosity positive, and so the solver stable."""
    return np.sum(np.square(solve(np.exp(logarithms)) - observed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--noise", type=float, default=0.02, help="in u (default: 0.02)")
    args = parser.parse_args()

    noise = args.noise * np.random.default_rng(0).standard_normal(POINTS)
    observed, guess = solve(np.array([*TRUE.values()])) + noise, np.array([0.5, 0.1])
    result = minimize(
        dezero.value_and_grad(misfit),
        np.log(guess),
        (observed,),
        "trust-exact",
        jac=True,
        hess=dezero.hessian(misfit),
    )
    for (name, true), found in zip(TRUE.items(), np.exp(result.x)):
        print(f"{name}: {found:.4f} (true value {true})")
    print(f"Newton's method took {result.nit} steps")

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(X, solve(guess), "--", color="gray", label="first guess")
    axes.plot(X, solve(np.exp(result.x)), label="fitted")
    axes.plot(X, observed, "k.", label="observed")
    axes.set(xlabel="x", ylabel="u", title=f"The solution at t = {DURATION:g}")
    axes.legend()
    picture = Path("out/spectral_pde.png")
    picture.parent.mkdir(exist_ok=True)
    figure.savefig(picture, dpi=120)
    print(f"The fit is drawn in {picture.resolve()}")


if __name__ == "__main__":
    main()
