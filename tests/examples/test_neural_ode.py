"""The neural ODE example."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

from examples import neural_ode
from tests.examples.running import assert_picture, number_after, run_example


def test_the_integrator_matches_scipy():
    times = neural_ode.DT * np.arange(1, 21)
    expected = solve_ivp(
        lambda _, s: [s[1], -np.sin(s[0]) - 0.2 * s[1]], (0, 4), [2, 0], t_eval=times, rtol=1e-9
    )
    found = neural_ode.integrate(neural_ode.pendulum, np.array([[2.0, 0.0]]), 20)
    assert_allclose(found[:, 0], expected.y.T, atol=1e-4)


@pytest.mark.slow
def test_the_learned_equation_predicts_a_longer_trajectory(tmp_path):
    output = run_example("neural_ode", cwd=tmp_path)
    assert number_after("loss", output) < 1.5 * 0.05**2  # the variance of the noise
    assert number_after("RMS error from a new start", output) < 0.1
    assert_picture(tmp_path / "out" / "neural_ode.png")
