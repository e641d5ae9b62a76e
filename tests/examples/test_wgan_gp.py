import numpy as np
import pytest

import dezero
import dezero.layers as L
from examples import wgan_gp
from tests.examples.running import assert_picture, number_after, run_example


def test_the_penalty_of_a_linear_critic_and_its_gradient():
    critic = L.Linear(1)
    critic.W.data = np.array([[3.0], [4.0]])
    penalty = wgan_gp.gradient_penalty(critic, wgan_gp.real_points(5), wgan_gp.noise(5))
    assert float(penalty) == pytest.approx((5 - 1) ** 2)
    assert dezero.grad(penalty, critic.W)[0].data[:, 0] == pytest.approx([8 * 0.6, 8 * 0.8])


def test_the_shares_of_real_points():
    expected = (1 - np.exp(-(3**2) / 2)) / 8
    assert wgan_gp.shares(wgan_gp.real_points(50_000)) == pytest.approx(expected, abs=0.005)


def test_a_short_run_trains_the_critic_and_draws(tmp_path):
    output = run_example("wgan_gp", "--steps", 20, cwd=tmp_path)
    assert number_after("estimate of the distance", output) > 0.5
    assert_picture(tmp_path / "out" / "wgan_gp.png")
