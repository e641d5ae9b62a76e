import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dezero.functions as F
import dezero.layers as L
from dezero import Config, DataLoader, History, Layer, Parameter, Trainer, Variable, optimizers
from dezero.checkpoint import load_checkpoint, save_checkpoint
from dezero.tape.guards import audits
from tests import runs
from tests.tape.twins import needs_llvm

# For y = w x and a mean squared error, the gradient of a batch is 2 mean(x (w x - t)).
BATCHES = [(np.array([1.0, 1.0, 1.0]), np.array([2.0, 2.0, 2.0])), (np.ones(1), np.array([4.0]))]


class Scale(Layer):
    def __init__(self):
        self.w, self.modes = Parameter(0.0), []

    def forward(self, x):
        self.modes.append((Config.train, Config.enable_backprop))
        return self.w * x


def squared(y, t):
    return F.mean((y - t) ** 2)


def gap(y, t):
    return F.mean(t - y)


def scaling(lr=0.25, metrics=(gap,)):
    return Trainer(Scale(), optimizers.SGD(lr), squared, metrics)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.ckpt"


@pytest.fixture(scope="module")
def unbroken():
    return runs.by_fit(None)


@pytest.fixture
def ctrl_c():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler


def test_step_uses_this_loss_alone():
    p = Parameter(3.0)
    p.grad = Variable(100.0)
    assert Trainer([p], optimizers.SGD(0.1)).step(p**2) == 9.0
    assert_allclose(p.data, 3 - 0.1 * 6)
    assert p.grad is None


@pytest.mark.parametrize(
    ("loss", "error", "match"),
    [
        (lambda p: p * np.inf, FloatingPointError, "no update"),
        (lambda p: p * np.ones(2), ValueError, "one number"),
        (lambda p: Variable(p.data), ValueError, "none of the optimizer's"),
    ],
)
def test_a_bad_loss_changes_nothing(loss, error, match):
    p = Parameter(3.0)
    with pytest.raises(error, match=match):
        Trainer([p], optimizers.SGD()).step(loss(p))
    assert p.data == 3


def test_fit_weighs_batches_by_size_and_evaluates_in_test_mode(capsys):
    trainer = scaling()
    history = trainer.fit(BATCHES, 1, BATCHES)  # w goes 0, 1, 2.5
    assert history == {
        "loss": [(3 * 4 + 9) / 4],
        "gap": [(3 * 2 + 3) / 4],
        "test_loss": [(3 * 0.25 + 2.25) / 4],
        "test_gap": [0.0],
    }
    assert trainer.model.modes == [(True, True)] * 2 + [(False, False)] * 2
    assert capsys.readouterr() == ("", "")
    trainer.fit(BATCHES, np.int64(2), progress=True)
    assert "4/4" in capsys.readouterr().err


def test_recurrent_state_is_carried_within_an_epoch_without_its_graph():
    model, found = L.RNN(2), []

    def batches():
        for _ in range(3):
            found.append(None if model.h is None else model.h.creator or "cut")
            yield np.ones((1, 1)), np.zeros((1, 2))

    model(np.ones((5, 1)))
    Trainer(model, optimizers.SGD(), squared).fit(batches())
    assert found == [None, "cut", "cut"] and model.h is None


def test_bad_arguments(path):
    for call, match in [
        (lambda: Trainer(Scale(), squared), "not an optimizer"),
        (lambda: Trainer(Scale(), optimizers.SGD()).fit(BATCHES), "loss function"),
        (lambda: scaling(metrics={"loss": gap}), "clash"),
        (lambda: scaling().fit(BATCHES, BATCHES), "epochs is"),
        (lambda: scaling().fit(iter(BATCHES), 2), "no batches"),
        (lambda: scaling().fit(BATCHES, save_every=1), "a file to save to"),
        (lambda: scaling().fit(iter(BATCHES), checkpoint=path), "cannot resume"),
    ]:
        with pytest.raises((TypeError, ValueError), match=match):
            call()


def test_a_file_that_cannot_be_written_is_reported_before_training(tmp_path):
    trainer = scaling()
    with pytest.raises(FileNotFoundError, match="no folder"):
        trainer.fit(BATCHES, checkpoint=tmp_path / "missing" / "run.ckpt")
    assert trainer.model.modes == []


def test_checkpointing_changes_nothing_and_a_finished_run_stays_finished(path, unbroken):
    assert runs.by_fit(path) == unbroken
    assert runs.by_fit(path, seed=1, in_update=lambda t: pytest.fail("trained again")) == unbroken


def updates_saved(path):
    _, optimizer, _, _ = runs.build()
    load_checkpoint(path, optimizer=optimizer)
    return optimizer.t


@pytest.mark.parametrize("stop", [1, 5, 8, 15])
def test_ctrl_c_finishes_the_step_and_saves(path, unbroken, ctrl_c, stop):
    with pytest.raises(KeyboardInterrupt):
        runs.by_fit(path, in_update=lambda t: t == stop and ctrl_c())
    assert updates_saved(path) == stop
    assert runs.by_fit(path, seed=1) == unbroken


@pytest.mark.parametrize(("stop", "save_every", "saved"), [(1, None, 0), (9, None, 5), (9, 2, 7)])
def test_a_second_ctrl_c_keeps_the_last_checkpoint(path, unbroken, ctrl_c, stop, save_every, saved):
    with pytest.raises(KeyboardInterrupt):
        runs.by_fit(path, 0, lambda t: t == stop and (ctrl_c(), ctrl_c()), save_every=save_every)
    assert updates_saved(path) == saved
    assert runs.by_fit(path, seed=1) == unbroken


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGINT to one process")
def test_a_real_sigint_and_a_new_process(path, tmp_path, unbroken):
    command = [sys.executable, "-m", "tests.runs", "by_fit", path, tmp_path / "result"]
    options = {"cwd": Path(__file__).parents[1], "text": True}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **options, **pipes) as child:
        assert child.stdout.readline() == "in the middle\n"
        child.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in child.communicate("\n")[1]
    assert updates_saved(path) == 7
    subprocess.run(command, **options, stdin=subprocess.DEVNULL, check=True)
    assert (tmp_path / "result").read_bytes() == unbroken


@pytest.mark.parametrize("stop", range(1, 9))
def test_the_same_objects_resume_from_any_call_in_training_or_evaluation(path, ctrl_c, stop):
    def interrupting_gap(y, t):
        if len(trainer.model.modes) == stop:
            ctrl_c()
        return gap(y, t)

    trainer = scaling(metrics={"gap": interrupting_gap})
    with pytest.raises(KeyboardInterrupt):
        trainer.fit(BATCHES, 2, BATCHES, checkpoint=path)
    assert trainer.fit(BATCHES, 3, BATCHES, checkpoint=path) == scaling().fit(BATCHES, 3, BATCHES)
    assert len(trainer.model.modes) == 12  # nothing was done twice


def test_loaders_that_were_looked_into_resume(path):
    def run(checkpoint, *totals):
        model, optimizer, train, test = runs.build()
        next(train), next(test)
        trainer = Trainer(model, optimizer, F.softmax_cross_entropy)
        histories = [trainer.fit(train, epochs, test, checkpoint=checkpoint) for epochs in totals]
        return runs.outcome(model, histories[-1])

    assert run(path, 0, 1) == run(None, 1)


def test_a_taped_fit_equals_an_eager_one_and_resumes(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "llvmlite", None)  # compiling would take most of the time
    calls = []

    def loss(y, t):
        calls.append("called")
        return F.softmax_cross_entropy(y, t)

    def fit(epochs, seed=0, **options):
        model, optimizer, train, _ = runs.build(seed)
        history = Trainer(model, optimizer, loss, [F.accuracy]).fit(train, epochs, **options)
        return [*(param.data for param in model.params()), *history.values(), np.random.rand(2)]

    eager = fit(6)
    calls.clear()
    taped = fit(6, tape=True)
    assert len(calls) < 6 * runs.BATCHES / 2
    fit(3, tape=True, checkpoint=path)
    resumed = fit(6, seed=1, tape=True, checkpoint=path)
    for result in (taped, resumed):
        for value, expected in zip(result, eager, strict=True):
            assert_allclose(value, expected, rtol=1e-5, atol=1e-6)


class Stopping(DataLoader):
    """Presses Ctrl-C as it gives a batch."""

    remaining = -1

    def __next__(self):
        batch = super().__next__()
        self.remaining -= 1
        if self.remaining == 0:
            signal.raise_signal(signal.SIGINT)
        return batch


@pytest.mark.parametrize("recurrent", [False, True], ids=["short last batch", "recurrent"])
@pytest.mark.parametrize(
    "native", [False, pytest.param(True, marks=[needs_llvm, pytest.mark.slow])]
)
def test_a_taped_fit_resumes_bit_for_bit(path, monkeypatch, ctrl_c, native, recurrent):
    if not native:
        monkeypatch.setitem(sys.modules, "llvmlite", None)

    def fit(seed=0, stop=-1, **options):
        model, optimizer, train, test = runs.build(seed)
        if not recurrent:
            model.layers[4] = L.Linear(4)
        train = Stopping(train.dataset, 8 if recurrent else 9)
        train.remaining = stop
        trainer = Trainer(model, optimizer, F.softmax_cross_entropy, [F.accuracy])
        return runs.outcome(model, trainer.fit(train, 3, test, tape=True, **options))

    unbroken = fit()
    monkeypatch.setattr(audits, "_MAX_FIRST", 2)  # audits must not change the results either
    for seed, stop in enumerate([1, 2, 2, 4]):
        with pytest.raises(KeyboardInterrupt):
            fit(seed, stop, checkpoint=path)
    assert fit(9, checkpoint=path) == unbroken


def test_fit_checkpoints_outside_the_main_thread(path):
    with ThreadPoolExecutor(1) as pool:
        history = pool.submit(scaling().fit, BATCHES, checkpoint=path).result()
    assert scaling().fit(BATCHES, checkpoint=path) == history


def test_the_checkpoint_of_another_run_is_refused_and_kept(path):
    scaling().fit(BATCHES, 2, checkpoint=path)
    before = path.read_bytes()
    for call, match in [
        (lambda: scaling().fit(BATCHES, 1, checkpoint=path), "at least 2"),
        (lambda: scaling().fit(BATCHES, 3, BATCHES, checkpoint=path), "measured"),
        (lambda: scaling().fit(BATCHES[:1], 3, checkpoint=path), "2 batches, not 1"),
    ]:
        with pytest.raises(ValueError, match=f"{match}.*delete the file"):
            call()
    assert path.read_bytes() == before
    with pytest.warns(UserWarning, match=r"rate of 0\.25, not with 0\.1"):
        scaling(lr=0.1).fit(BATCHES, 3, checkpoint=path)
    save_checkpoint(path)
    with pytest.raises(ValueError, match="not written by fit"):
        scaling().fit(BATCHES, checkpoint=path)


def test_history_draws_a_panel_for_each_quantity(tmp_path):
    history = History(loss=[3.0, 1.0], gap=[0.5, 0.7], test_loss=[4.0, 2.0])
    figure = history.plot(tmp_path / "new" / "curves.svg")
    drawn = {a.get_ylabel(): [line.get_xydata().tolist() for line in a.lines] for a in figure.axes}
    assert drawn == {"loss": [[[1, 3], [2, 1]], [[1, 4], [2, 2]]], "gap": [[[1, 0.5], [2, 0.7]]]}
    assert "<svg" in (tmp_path / "new" / "curves.svg").read_text()
    with pytest.raises(ValueError, match="empty"):
        History().plot()
