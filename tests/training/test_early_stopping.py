"""`fit(patience=...)`."""

import math

import numpy as np
import pytest
from numpy.testing import assert_equal

import dezero
import dezero.functions as F
from dezero import Layer, Parameter, Trainer, optimizers as opt
from tests import runs


class Constant(Layer):
    def __init__(self):
        self.w = Parameter(0.0)

    def forward(self, x):
        return self.w * x


def fit(epochs=20, metrics=(), **options):
    """After epoch n, w is n. The held-out loss is |w - 3.2|."""
    model = Constant()
    trainer = Trainer(model, opt.SGD(1), F.l1_loss, metrics)
    train, test = ([(np.ones(1), np.full(1, target))] for target in (100.0, 3.2))
    return trainer.fit(train, epochs, test, **options), float(model.w)


@pytest.mark.parametrize(("epochs", "patience", "run"), [(20, 1, 4), (20, 3, 6), (5, 9, 5)])
@pytest.mark.parametrize("tape", [False, True])
def test_it_stops_after_the_patience_and_restores_the_best(epochs, patience, run, tape):
    history, w = fit(epochs, patience=patience, tape=tape)
    assert (len(history["loss"]), history.best_epoch, w) == (run, 2, 3)
    assert history["test_loss"][history.best_epoch] == pytest.approx(0.2)


def test_without_patience_the_last_weights_stay():
    history, w = fit(6)
    assert (history.best_epoch, w) == (None, 6)


@pytest.mark.parametrize(
    ("scores", "options", "best"),
    [
        ([1, 2, 2, 2, 9], {"mode": "max"}, 2),
        ([5, 6, 4, 7, 7, 0], {"mode": "min"}, 3),
        ([math.nan, 1, math.nan, 0, 9], {}, 2),
    ],
)
def test_a_metric_with_ties_and_nans(scores, options, best):
    metrics = {"accuracy": lambda y, t: scores[int(y.data[0]) - 1]}
    history, w = fit(metrics=metrics, patience=2, monitor="test_accuracy", **options)
    assert (w, len(history["loss"])) == (best, best + 2)


def test_a_stopped_run_stays_stopped_and_more_patience_goes_on_from_its_last_weights(tmp_path):
    for epochs, patience, run in [(4, 2, 4), (20, 2, 5), (20, 2, 5), (20, 4, 7)]:
        history, w = fit(epochs, patience=patience, checkpoint=tmp_path / "run")
        assert history["test_loss"] == pytest.approx(abs(np.arange(1, run + 1) - 3.2))
        assert (history.best_epoch, w) == (2, 3)
    with pytest.raises(ValueError, match="looked for the min of test_loss, not for the max"):
        fit(patience=2, mode="max", checkpoint=tmp_path / "run")


def test_a_run_that_began_without_patience(tmp_path):
    fit(4, checkpoint=tmp_path / "run")
    with pytest.warns(UserWarning, match="restored epoch 4. An earlier one was better"):
        history, w = fit(patience=2, checkpoint=tmp_path / "run")
    assert (len(history["loss"]), history.best_epoch, w) == (6, 3, 4)


def test_a_run_without_patience_keeps_the_best_weights_for_a_later_one(tmp_path):
    for epochs, patience, expected in [(2, 1, 2), (7, None, 7), (20, 1, 3)]:
        assert fit(epochs, patience=patience, checkpoint=tmp_path / "run")[1] == expected


@pytest.mark.parametrize("suffix", [".npz", ".safetensors"])
def test_an_interrupted_run_ends_with_the_same_weights_and_statistics(tmp_path, suffix):
    def run(path, seed=0, stop=None):
        model, optimizer, train, test = runs.build(seed)
        optimizer.add_hook(lambda _: 1 / (optimizer.t != stop))
        trainer = Trainer(model, optimizer, F.softmax_cross_entropy)
        history = trainer.fit(train, 9, test, checkpoint=path, save_every=2, patience=2, mode="max")
        assert trainer.evaluate(test)["loss"] == pytest.approx(max(history["test_loss"]), rel=0.05)
        return model.state_dict(), history

    expected, history = run(tmp_path / f"whole{suffix}")
    with pytest.raises(ZeroDivisionError):
        run(tmp_path / f"parts{suffix}", stop=runs.BATCHES * (history.best_epoch + 1) + 3)
    assert_equal(run(tmp_path / f"parts{suffix}", seed=1), (expected, history))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"patience": 0}, "patience is 0"),
        ({"monitor": "test_error"}, "patience is None"),
        ({"patience": 1, "monitor": "loss"}, r"one of \['test_loss', 'test_error'\]"),
        ({"patience": 1, "monitor": "test_error"}, "mode='min' if a lower test_error is better"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(ValueError, match=message):
        fit(metrics={"error": F.l1_loss}, **options)


def test_it_needs_held_out_data():
    with pytest.raises(ValueError, match="needs held-out data"):
        dezero.Trainer(Constant(), opt.SGD(), F.l1_loss).fit([], patience=1)
