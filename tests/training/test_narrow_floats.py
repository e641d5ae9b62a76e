"""Optimizers and hooks on float16, and at the limits of float32.

The expected values are closed forms, or float64 runs, which test_optimizers.py checks with PyTorch.
"""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
from dezero import Parameter, Variable, optimizers as opt
from dezero.cuda import as_numpy

RULES = {
    "SGD": lambda: opt.SGD(0.1),
    "MomentumSGD": lambda: opt.MomentumSGD(0.02),
    "AdaGrad": lambda: opt.AdaGrad(1e-3),
    "Nesterov": lambda: opt.MomentumSGD(0.02, nesterov=True),
    "RMSprop": lambda: opt.RMSprop(2e-4),
    "AdaDelta": opt.AdaDelta,
    "Adam": lambda: opt.Adam(2e-4),
    "AdamW": lambda: opt.AdamW(2e-4, weight_decay=0.5),
}
every_rule = pytest.mark.parametrize("rule", RULES)
# In float16, the first squares to 0 beside eps, and the last to infinity.
GRADIENT = np.float16([0, 2e-7, 1e-3, -0.5, 300])


def descend(optimizer, p, g, steps, wrap=lambda step: step):
    def step(g):
        p.grad = Variable(g) * 1  # a tape does not let an update take an argument itself
        optimizer.update()

    step = wrap(step)
    for _ in range(steps):
        step(g)
    return as_numpy(p.data)


def start(rule, dtype, shape=(5,)):
    p = Parameter(np.ones(shape, dtype))
    return RULES[rule]().setup([p]), p


@every_rule
@pytest.mark.parametrize(
    ("weights", "gradients"), [("f2", "f2"), ("f2", "f4"), ("f2", "f8"), ("f4", "f2")]
)
def test_narrow_runs_follow_float64(rule, weights, gradients, mode):
    """Most of these steps are smaller than the spacing of float16."""
    expected = descend(*start(rule, "f8"), mode.put(GRADIENT.astype("f8")), 30)
    found = descend(*start(rule, weights), mode.put(GRADIENT.astype(gradients)), 30, mode.wrap)
    assert found.dtype == weights and mode.replayed()
    assert_allclose(found, expected, rtol=5e-4 if weights == "f2" else 2e-6)


@pytest.mark.parametrize("shape", [(), (300, 500)])
def test_small_steps_add_up_in_float16(shape, mode):
    g = mode.put(np.full(shape, 2.0**-10, "f2"))
    found = descend(*start("SGD", "f2", shape), g, 10, mode.wrap)
    assert_array_equal(found, np.full(shape, 1 - 2.0**-10, "f2"), strict=True)


def test_a_float16_gradient_is_widened_before_it_is_scaled():
    p = Parameter(np.zeros(1, "f4"))
    found = descend(opt.SGD(2.0**-10).setup([p]), p, np.float16([2.0**-20]), 1)
    assert found == -(2.0**-30)


def test_a_float16_weight_that_the_user_sets_replaces_its_master_copy(mode):
    optimizer, p = start("SGD", "f2", (2,))
    descend(optimizer, p, mode.put(np.float16([1e-3, 1e-3])), 1)
    p.data[0] = 0
    assert_array_equal(descend(optimizer, p, mode.put(np.zeros(2, "f2")), 1), [0, 1])


@every_rule
@pytest.mark.parametrize("how", ["pickle", "checkpoint"])
def test_a_float16_run_resumes_bit_for_bit(rule, how, tmp_path):
    optimizer, p = start(rule, "f2")
    descend(optimizer, p, GRADIENT, 3)
    if how == "pickle":
        twin, q = pickle.loads(pickle.dumps((optimizer, p)))
    else:
        twin, q = start(rule, "f2")
        dezero.save_checkpoint(tmp_path / "run", [p], optimizer)
        dezero.load_checkpoint(tmp_path / "run", [q], twin)
    for _ in range(10):
        assert_array_equal(descend(twin, q, GRADIENT, 1), descend(optimizer, p, GRADIENT, 1))


@pytest.mark.parametrize("copied", [False, True])
def test_state_that_was_saved_in_float16_is_widened(copied, mode):
    """The first release kept state in the weight's dtype, and had no master copy."""
    p = Parameter(np.ones(2, "f2"))
    optimizer = opt.AdaGrad(0.5).setup([p])
    state = optimizer.state_dict()
    state["parameters"][0]["state"] = {"h": np.float16([0, 40_000])}
    optimizer.load_state_dict(state)
    optimizer, p = copy.deepcopy((optimizer, p)) if copied else (optimizer, p)
    found = descend(optimizer, p, mode.put(np.float16([0, 200])), 6, mode.wrap)
    assert_allclose(found, [1, 1 - 0.5 * sum(n**-0.5 for n in range(2, 8))], rtol=5e-4)
    assert mode.replayed()


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize(
    ("rule", "distance"),
    [
        (lambda: opt.AdaGrad(0.1, eps=0), 0.1 * sum(n**-0.5 for n in range(1, 6))),
        (lambda: opt.AdaDelta(eps=0), 0),
        (lambda: opt.Adam(0.1, eps=0), 0.5),
    ],
)
def test_eps_may_be_zero(rule, distance, dtype, mode):
    p = Parameter(np.ones(3, dtype))
    found = descend(rule().setup([p]), p, mode.put(np.array([0, 2, 1e-200], dtype)), 5, mode.wrap)
    assert_allclose(found, [1, 1 - distance, 1], rtol=5e-4)


@pytest.mark.parametrize(
    ("hook", "weight", "gradient", "expected"),
    [
        (lambda: opt.ClipGrad(1e-4), 0, [3e4, 4e4], [0.6e-4, 0.8e-4]),  # the factor is 2e-9
        (lambda: opt.WeightDecay(1e-8), 1000, [0, 0], [1e-5, 1e-5]),
        (lambda: opt.WeightDecay(2), 60_000, [0, 0], [120_000, 120_000]),
    ],
)
def test_hooks_on_float16(hook, weight, gradient, expected, mode):
    p = Parameter(np.full(2, weight, "f2"))
    optimizer = opt.SGD(0).setup([p])
    optimizer.add_hook(hook())
    descend(optimizer, p, mode.put(np.float16(gradient)), 5, mode.wrap)
    assert_allclose(as_numpy(p.grad), expected, rtol=1e-5)
