"""Files of each format as they were first released. They must open for ever: never rewrite them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import dezero.functions as F
import dezero.layers as L
from dezero import DataLoader, Parameter, Trainer, Variable, optimizers
from dezero.checkpoint import load_checkpoint
from dezero.models import Sequential
from dezero.storage import load_params

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("name", ["weights.npz", "weights.safetensors"])
def test_weights(name):
    model = Sequential(L.Linear(2), F.relu, L.Linear(1, nobias=True))
    model.load_weights(FIXTURES / name)
    assert model.l0.W.data.tolist() == [[1, 2], [3, 4], [5, 6]]
    assert model.l0.b.data.tolist() == [0.5, -0.5]
    assert (model.l0.W.dtype, model.l0.b.dtype) == (np.float32, np.float64)
    assert model.l2.W.data is None


@pytest.mark.parametrize("name", ["params.npz", "params.safetensors"])
def test_params(name):
    params = [Parameter(None), Parameter(None)]
    load_params(FIXTURES / name, params)
    assert [param.data.tolist() for param in params] == [[1, 2], 3]


def test_checkpoint_version_1():
    """Saved after one batch, and one update of x2h/W from 1 by a gradient of 2."""
    model = L.RNN(1)
    optimizer = optimizers.MomentumSGD().setup(model).set_schedule(optimizers.StepSchedule(1, 0.5))
    optimizer.add_hook(optimizers.ClipGrad(1))
    loader = DataLoader([(i, 0) for i in range(4)], 2)
    np.random.seed(1)
    extra = load_checkpoint(FIXTURES / "checkpoint-1.npz", model, optimizer, loader)

    assert extra == {"epoch": 3, "sizes": (1, 2), "chars": {0: "é"}}
    assert np.random.rand() == np.random.RandomState(0).rand()
    assert model.x2h.W.data == 1 - 0.125 * 2 and model.h2h.W.data is None
    assert model.h.data.tolist() == [[0.25], [-0.25]]
    assert [x.tolist() for x, _ in loader] == [[1, 0]]  # of the order 2, 3, 1, 0
    assert (optimizer.lr, optimizer.momentum, optimizer.hooks[0].max_norm) == (0.0625, 0.5, 100)
    model.x2h.W.grad = Variable([[0.0]])
    optimizer.update()
    assert model.x2h.W.data == 0.75 + 0.5 * -0.25 and optimizer.lr == 0.125 / 4


def test_checkpoint_version_1_of_fit(tmp_path):
    """y = w x learns t = 4 from w = 0, halving the gap with each batch. Saved after three."""
    path = shutil.copy(FIXTURES / "fit-1.npz", tmp_path)
    trainer = Trainer(L.Linear(1, nobias=True), optimizers.SGD(0.25), F.mean_squared_error)
    batches = [(np.ones((1, 1)), np.full((1, 1), 4.0))] * 2
    assert trainer.fit(batches, 2, checkpoint=path) == {"loss": [(16 + 4) / 2, (1 + 0.25) / 2]}
    assert trainer.model.W.data == 3.75
