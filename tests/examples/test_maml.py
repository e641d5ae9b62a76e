import numpy as np
import pytest

import dezero
import dezero.functions as F
from dezero.models import MLP
from examples import maml
from tests.examples.running import assert_picture, number_after, run_example


@pytest.mark.parametrize("activation", [F.relu, F.tanh])
def test_the_meta_gradient_matches_finite_differences(activation):
    model = MLP((4, 3, 1), activation)
    model(maml.GRID)
    params = list(model.params())
    for param in params:
        param.data = np.random.randn(*param.shape)

    def loss():
        np.random.seed(1)  # the same tasks at every point
        return maml.meta_loss(model)

    for param, gradient in zip(params, dezero.grad(loss(), params)):
        for i in np.ndindex(param.shape):
            param.data[i] += 1e-6
            above = float(loss())
            param.data[i] -= 2e-6
            below = float(loss())
            param.data[i] += 1e-6
            assert gradient.data[i] == pytest.approx((above - below) / 2e-6, rel=1e-5, abs=1e-6)


def test_a_short_run_makes_one_step_of_adaptation_help(tmp_path):
    output = run_example("maml", "--steps", 200, cwd=tmp_path)
    before = number_after("meta-learned weights: error on new tasks", output)
    assert number_after("after one step", output) < before < 4.25  # the error of predicting zero
    assert_picture(tmp_path / "out" / "maml.png")
