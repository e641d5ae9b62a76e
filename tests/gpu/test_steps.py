"""Whole training steps: the GPU's equal the CPU's, and only the batch and the loss cross over."""

from functools import partial

import numpy as np
import pytest

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import DataLoader, Trainer
from dezero.datasets import ArrayDataset
from dezero.models import GPT, MLP, Sequential
from dezero.optimizers import AdamW, ClipGrad, WeightDecay
from tests.gpu.traffic import assert_same, there, traffic

BATCH, STEPS = 4, 6
SETTLED = 4  # the steps before this one may draw weights, or be recorded
WRAPS = {"eager": lambda step: step, "taped": dezero.Tape}


def normal(*shape):
    return np.random.randn(BATCH * STEPS, *shape).astype(np.float32)


def integers(count, *shape):
    return np.random.randint(count, size=(BATCH * STEPS, *shape))


# Each gives a model, its loss on a batch, and the data.


def mlp(dropout=0.0):
    model = Sequential(L.Linear(8), F.relu, L.Dropout(dropout), MLP((8, 3)))
    return model, lambda x, t: F.softmax_cross_entropy(model(x), t), (normal(5), integers(3))


def cnn(dropout=0.0):
    model = Sequential(
        *(L.Conv2d(3, 3, pad=1, nobias=True), L.BatchNorm(), F.relu),
        *(partial(F.pooling, kernel_size=2, stride=2), L.Conv2d(4, 2), F.tanh),
        *(F.flatten, L.Dropout(dropout), L.Linear(3)),
    )
    return model, lambda x, t: F.softmax_cross_entropy(model(x), t), (normal(2, 6, 6), integers(3))


def lstm(dropout=0.0):
    model = Sequential(L.LSTM(5), L.Dropout(dropout), L.Linear(1))

    def loss(xs, ts):  # the state carries on from batch to batch
        return sum(F.mean_squared_error(model(xs[:, i]), ts[:, i]) for i in range(3))

    return model, loss, (normal(3, 2), normal(3, 1))


def gpt(dropout=0.0):
    model, labels = GPT(11, 6, 8, 2, 2, dropout=dropout), integers(11, 6)
    labels[:, -1] = -100

    def loss(ids, t):
        return F.softmax_cross_entropy(model(ids), t, ignore_label=-100)

    return model, loss, (integers(11, 6), labels)


class Run:
    """Training on the current device, a step at a time."""

    def __init__(self, build, wrap):
        np.random.seed(0)
        self.model, loss_of, data = build()
        # A large eps, or Adam would blow up the rounding of gradients that are zero on paper.
        optimizer = AdamW(0.01, eps=1e-3).setup(self.model)
        optimizer.add_hook(WeightDecay(0.01))
        optimizer.add_hook(ClipGrad(0.5))
        self.loader = DataLoader(ArrayDataset(*data), BATCH)

        def step(x, t):
            loss = loss_of(x, t)
            self.model.cleargrads()
            loss.backward()
            optimizer.update()
            loss.unchain_backward()
            return loss

        self._step = WRAPS[wrap](step)

    def step(self):
        return float(self._step(*next(self.loader)))


every_model = pytest.mark.parametrize("build", [mlp, cnn, lstm, gpt])
every_wrap = pytest.mark.parametrize("wrap", WRAPS)


@every_wrap
@every_model
def test_training_equals_that_on_the_cpu(build, wrap):
    cpu = Run(build, "eager")
    expected = [cpu.step() for _ in range(STEPS)]
    with dezero.use_device("gpu"):
        gpu = Run(build, wrap)
        assert [gpu.step() for _ in range(STEPS)] == pytest.approx(expected, rel=1e-4)
    for found, param in zip(gpu.model.params(), cpu.model.params(), strict=True):
        assert_same(found, param, rtol=1e-3, atol=1e-5)


@every_wrap
@every_model
def test_only_the_batch_goes_up_and_only_the_loss_comes_down(build, wrap, gpu):
    run = Run(partial(build, dropout=0.25), wrap)
    for _ in range(SETTLED):
        run.step()
    for _ in range(SETTLED, STEPS):
        with traffic(uploads=2, downloads=1, copies=0):
            assert np.isfinite(run.step())


def test_fit_gives_the_history_that_it_gives_on_the_cpu():
    def fit():
        np.random.seed(0)
        model, _, data = mlp()
        loader = DataLoader(ArrayDataset(*data), 5)
        trainer = Trainer(model, AdamW(eps=1e-3), F.softmax_cross_entropy, [F.accuracy])
        return model, trainer.fit(loader, 2, loader)

    _, expected = fit()
    with dezero.use_device("gpu"):
        model, history = fit()
    assert there(*model.params())
    for name in ("loss", "accuracy", "test_loss", "test_accuracy"):
        assert history[name] == pytest.approx(expected[name], rel=1e-4)
