"""One job of two real processes runs all the cases, and each test looks at one."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dezero import load_checkpoint
from tests import runs
from tests.distributed import cases
from tests.distributed.launching import launch, needs_mpi

pytestmark = needs_mpi

OTHERS = [
    "own_loop_without_a_loader",
    "unused",
    "reseeded",
    "statistics",
    "randomness",
    "resumed",
    "resumed_with_a_tape",
    "resumed_from_the_start",
    "saved_by_hand",
    "not_finite",
    "not_finite_gradient",
    "frozen",
    "mistakes",
]


def run(folder, names, ranks):
    result = launch("-m", "tests.distributed.cases", *names, cwd=folder, ranks=ranks)
    assert result.returncode == 0, result.stderr
    results = [pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in range(ranks)]
    by_case = {name: [theirs[name] for theirs in results] for name in names}
    return SimpleNamespace(folder=folder, printed=result.stdout, **by_case)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return run(tmp_path_factory.mktemp("job"), [*cases.EQUAL_TO_ONE_PROCESS, *OTHERS], 2)


def assert_like_one_process(by_rank, name):
    expected = cases.EQUAL_TO_ONE_PROCESS[name.removesuffix("_taped")]()
    for result in by_rank:
        for value, wanted in zip(result, expected, strict=True):
            assert_allclose(value, wanted, rtol=0, atol=1e-10)


@pytest.mark.parametrize("name", cases.EQUAL_TO_ONE_PROCESS)
def test_two_processes_equal_one_on_the_joined_batches(job, name):
    assert_like_one_process(getattr(job, name), name)


def test_so_do_three(tmp_path):
    name = "a_rank_without_rows"
    assert_like_one_process(getattr(run(tmp_path, [name], 3), name), name)


def test_only_rank_0_prints(job):
    assert job.printed == "printed by rank 0\n"


def test_without_a_loader_all_ranks_count_equally(job):
    assert job.own_loop_without_a_loader == [(15, -1.5)] * 2


def test_a_parameter_is_updated_if_any_rank_used_it_and_keeps_its_dtype(job):
    for result in job.unused:
        for name, dtype, value in [
            ("first", np.float32, 1 - 3 / 5 - 0.25),
            ("half", np.float16, 1 - 3 / 5 - 0.25),
            ("second", np.float64, 1 - 2 / 5 / 3 - 0.25),
            ("idle", np.float64, 1),  # not even decayed
        ]:
            assert result[name].dtype == dtype
            assert_allclose(result[name], value, rtol=0, atol=2 * np.finfo(dtype).eps)


def test_lazy_weights_that_one_rank_made_reach_the_other(job):
    first, second = (result["late"] for result in job.unused)
    for a, b in zip(first, second, strict=True):
        assert_array_equal(a, b)
    assert_allclose(first[-2], 0.1 * cases.data(5).data[3:].mean(0))


def test_gradients_at_other_weights_are_left_out_with_a_warning(job):
    x, t = cases.data(4).data[:2], cases.data(4).label[:2]
    W = np.random.RandomState(0).randn(3, 2) / np.sqrt(3)
    p = np.exp(x @ W) / np.exp(x @ W).sum(1, keepdims=True)
    for weights, _ in job.reseeded:
        assert_allclose(weights[0], W - 0.5 * x.T @ (p - np.eye(2)[t]) / 2)
    assert "call the model once" in job.reseeded[0][1][0]


def test_running_statistics_are_weighted_means_over_the_ranks(job):
    x = cases.data(5).data
    for mean, var in job.statistics:
        assert_allclose(mean, 0.5 * x.mean(0))
        assert_allclose(var, 0.5 + 0.5 * (0.6 * x[:3].var(0, ddof=1) + 0.4 * x[3:].var(0, ddof=1)))


def test_the_order_is_shared_and_dropout_masks_are_not(job):
    for (mask0, rows0), (mask1, rows1) in zip(*job.randomness):
        assert (mask0 != mask1).sum() > 16
        assert sorted([*rows0, *rows1]) == list(range(9)) != [*rows0, *rows1]


def test_ctrl_c_on_one_rank_stops_all_and_each_resumes_bit_for_bit(job):
    for stopped, resumed, unbroken in job.resumed:
        assert stopped == 7
        assert resumed == unbroken
    (_, first, _), (_, second, _) = job.resumed
    assert first[:-16] == second[:-16]  # the weights and the history
    assert first[-16:] != second[-16:]  # the next random numbers


def test_a_taped_run_resumes_bit_for_bit(job):
    for resumed, unbroken in job.resumed_with_a_tape:
        assert resumed == unbroken


def test_a_run_resumes_from_before_its_weights_existed(job):
    for resumed, unbroken in job.resumed_from_the_start:
        assert resumed == unbroken


def test_rank_0_writes_the_checkpoint_and_each_rank_gets_its_own_part_back(job):
    assert job.saved_by_hand == [(1, 0), (0, 1)]


def test_one_process_refuses_to_resume_two_but_takes_their_weights(job):
    with pytest.raises(ValueError, match="was 2, and is now 1"):
        cases.stateful(job.folder / "fit.ckpt")
    model, optimizer, train, _ = runs.build()
    with pytest.raises(ValueError, match="was 2, and is now 1"):
        load_checkpoint(job.folder / "hand.ckpt", model, optimizer, train)
    load_checkpoint(job.folder / "hand.ckpt", model, optimizer)
    assert optimizer.t == 1
    load_checkpoint(job.folder / "fit.ckpt", model)
    assert job.resumed[0][1].startswith(runs.outcome(model)[:-16])


def test_a_loss_that_is_not_finite_on_one_rank_is_refused_on_all(job):
    for message, loss, p in job.not_finite:
        assert message.startswith("FloatingPointError: The loss is nan")
        assert (loss, p) == (3, -2)


def test_so_is_a_gradient(job):
    for results in job.not_finite_gradient:
        for (first, *others, last), updates, p in results:
            assert first.startswith("FloatingPointError: The gradient of p is not finite")
            assert (last, others, updates, p) == (first, [None] * 5, 5, 0)


def test_frozen_parameters_do_not_change_and_must_be_the_same_on_all_ranks(job):
    for gamma, b, mean, message in job.frozen:
        assert (list(gamma), list(b)) == ([1, 1, 1], [0, 0])
        assert_allclose(mean, 0.5 * cases.data(5).data.mean(0))
        assert "W is frozen on some ranks only" in message


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("sizes", "Give every rank the whole data set"),
        ("models", "Build the same model"),
        ("loader", "fit on that"),
        ("no batch", "has dealt no batch"),
        ("files", "a folder that all the machines share"),
        ("weights", "W differs between ranks"),
        ("steps", "rank 0 is updating after batch 1, but rank 1 is updating after batch 2"),
        ("tape", "a replay cannot change which it updates"),
    ],
)
def test_a_mistake_is_an_error_on_every_rank(job, mistake, message):
    for found in job.mistakes:
        assert message in found[mistake]


def test_accumulating_over_batches_that_are_split_differently_warns(job):
    assert "different proportions" in job.mistakes[0]["accumulation"]
