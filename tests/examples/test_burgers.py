import numpy as np
import pytest

from examples.burgers import cole_hopf
from tests.examples.running import assert_picture, number_after, run_example


def test_the_reference_solves_the_stated_problem():
    x, t, h = np.linspace(-1, 1, 401), 0.5, 1e-5
    left, u, right = (cole_hopf(x + dx, t) for dx in (-h, 0, h))
    u_t = (cole_hopf(x, t + h) - cole_hopf(x, t - h)) / (2 * h)
    u_x, u_xx = (right - left) / (2 * h), (right - 2 * u + left) / h**2
    assert u_t + u * u_x == pytest.approx(0.01 / np.pi * u_xx, abs=1e-3)
    assert cole_hopf(x, 0) == pytest.approx(-np.sin(np.pi * x))
    assert u[[0, -1]] == pytest.approx(0, abs=1e-9)


def test_half_of_the_default_steps_get_within_three_percent(tmp_path):
    output = run_example("burgers", "--steps", 200, cwd=tmp_path)
    assert number_after("Relative L2 error", output) < 3
    assert_picture(tmp_path / "out" / "burgers.png")
