"""The benchmarks compare equal programs, and report the right ratios. No test takes a time."""

import importlib.util

import numpy as np
import pytest

pytest.importorskip("threadpoolctl")

from benchmarks import derivative_problems, derivatives, problems, ratios, speed, timing
from benchmarks.timing import Timing

TIMES = {
    "eager": Timing(0.008, ""),
    "tape": Timing(0.002, ""),
    "PyTorch": Timing(0.004, ""),
    "torch.compile": Timing(0.003, ""),
    "jax.jit": Timing(0.001, ""),
}


def small_losses(side, workload):
    """Of every form. This runs in a new process, as JAX starts threads that outlive a test."""
    problems.SMALL = True
    return [[float(step()) for _ in range(3)] for step in speed.forms(side, workload).values()]


def test_eager_is_compared_with_pytorch_and_the_tape_with_the_fastest_peer():
    assert ratios.ratios(TIMES) == {"eager": (0.5, "PyTorch"), "tape": (0.5, "jax.jit")}
    assert ratios.ratios({side: TIMES[side] for side in ("eager", "jax.jit")}) == {}


def test_a_row_names_the_peer_and_leaves_a_missing_side_empty():
    times = {side: time for side, time in TIMES.items() if side != "jax.jit"}
    expected = "| `mlp` | 8 (**0.50**) | 2 (**1.50**) | 4 | 3 |  | `torch.compile` |"
    assert ratios.row("mlp", times, list(TIMES)) == expected


@pytest.mark.parametrize(
    ("targets", "missed"), [((0.5, 0.5), False), ((0.6, 0.5), True), ((0.5, 0.6), True)]
)
def test_a_missed_target_is_reported(targets, missed, capsys):
    assert ratios.print_targets({"mlp": TIMES}, {"mlp": targets}) == missed
    assert ("MISSED" in capsys.readouterr().out) == missed


@pytest.mark.parametrize("wrong", [[2.001, 1.0], [2.0, 1.1], [2.0, np.nan]])
def test_a_side_with_other_losses_is_named(wrong):
    results = {"PyTorch": np.array([2.0, 1.0]), "tape": np.array(wrong)}
    with pytest.raises(AssertionError, match="tape differs from PyTorch"):
        timing.check_results("mlp", results, speed.check)


@pytest.mark.parametrize(("stem", "count"), [("cifar", 11_173_962), ("imagenet", 11_181_642)])
def test_resnet_has_the_number_of_parameters_of_resnet_18_with_ten_classes(stem, count):
    assert sum(weight.size for weight in problems.resnet(stem).weights) == count


@pytest.mark.parametrize(("peer", "package"), [("PyTorch", "torch"), ("jax.jit", "jax")])
@pytest.mark.parametrize("workload", ["whole_lstm", "cnn", "gpt", "resnet", "resnet-imagenet"])
@pytest.mark.slow
def test_every_form_of_a_peer_has_our_losses(workload, peer, package):
    if not importlib.util.find_spec(package):
        pytest.skip(f"{package} is not installed (extra: peers)")
    with timing.new_worker() as worker:
        (ours,), forms = worker.map(small_losses, ("eager", peer), (workload, workload))
    assert forms
    for losses in forms:
        np.testing.assert_allclose(losses, ours, rtol=1e-3)


def test_the_reference_gradient_of_the_pendulum_after_one_step():
    (theta, k), omega, dt = (1.0, 9.81), 0.2, derivative_problems.DT
    new_omega = omega - dt * k * np.sin(theta)
    new_theta = theta + dt * new_omega
    d_omega = -dt * np.array([k * np.cos(theta), np.sin(theta)])
    expected = 2 * new_theta * (np.array([1, 0]) + dt * d_omega) + 2 * new_omega * d_omega
    found = derivative_problems.pendulum_gradient(omega, np.array([theta, k]), 1)
    np.testing.assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.slow
def test_pytorchs_pendulum_has_the_reference_gradient():
    pytest.importorskip("torch")
    (omega,), x = derivative_problems.DATA["pendulum"]
    (call,) = derivatives.calls("torch.func", "pendulum").values()
    expected = derivative_problems.pendulum_gradient(float(omega), x, 2000)
    np.testing.assert_allclose(call().numpy(), expected, rtol=1e-9)
