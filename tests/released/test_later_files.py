"""Files with the state that the first release lacked: frozen parts, scales, best weights, L-BFGS.

`python -m tests.released.test_later_files PATH` wrote the archive. Never write it again.
"""

import pickle
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import optimizers
from dezero.models import Sequential
from tests.released.api import lookup
from tests.released.pickles import functions_and_classes
from tests.released.test_pickles import assert_same_weights

ARCHIVE = Path(__file__).parents[1] / "fixtures" / "pickles-2.zip"
X, T = np.random.RandomState(0).randn(6, 2, 5), np.arange(6) % 2
RULES = {
    "RMSprop": optimizers.RMSprop,
    "Nesterov": lambda: optimizers.MomentumSGD(nesterov=True),
    "LBFGS": lambda: optimizers.LBFGS(max_iter=2),
}


def start(name):
    np.random.seed(0)
    body = Sequential(L.Conv1d(4, 2, pad="same", dilation=2, groups=2), L.BatchNorm(), F.silu)
    model = Sequential(body, L.GroupNorm(2), F.flatten, L.RMSNorm(), L.Linear(2)).astype(float)
    return model, RULES[name]().setup(model)


def train(model, optimizer, steps):
    for _ in range(steps):
        if isinstance(optimizer, optimizers.LBFGS):
            optimizer.step(lambda: F.softmax_cross_entropy(model(X), T))
        else:
            dezero.Trainer(model, optimizer).step(F.softmax_cross_entropy(model(X), T))
    return model


def run(name):
    model, optimizer = start(name)
    model.l0.freeze()
    if name != "LBFGS":
        optimizer.set_lr_scale(model.l4, 0.5)
    return train(model, optimizer, 2), optimizer


def fit(path, epochs):
    """The held-out labels are the opposite ones, so an early epoch is best."""
    model, optimizer = start("Nesterov")
    trainer = dezero.Trainer(model, optimizer, F.softmax_cross_entropy)
    return model, trainer.fit([(X, T)], epochs, [(X, 1 - T)], checkpoint=path, patience=5)


@pytest.fixture
def folder(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", RULES)
def test_a_pickle_and_a_checkpoint_train_on(folder, name):
    expected, loaded = train(*run(name), 2), start(name)
    dezero.load_checkpoint(folder / f"{name}.ckpt", *loaded)
    for pair in (loaded, pickle.loads((folder / f"{name}.pkl").read_bytes())):
        assert_same_weights(train(*pair, 2), expected)


def test_fit_finds_its_best_weights(folder):
    (model, history), (expected, whole) = fit(folder / "fit.ckpt", 20), fit(None, 20)
    assert history.best_epoch == whole.best_epoch < 2
    assert_same_weights(model, expected)


def test_functions_and_classes_are_found_again(folder):
    found = pickle.loads((folder / "names.pkl").read_bytes())
    assert "dezero:export_onnx" in found
    assert [name for name, value in found.items() if value is not lookup(name)] == []


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in RULES:
            Path(scratch, f"{name}.pkl").write_bytes(pickle.dumps(run(name)))
            dezero.save_checkpoint(Path(scratch, f"{name}.ckpt"), *run(name))
        Path(scratch, "names.pkl").write_bytes(pickle.dumps(functions_and_classes()))
        fit(Path(scratch, "fit.ckpt"), 3)
        with zipfile.ZipFile(sys.argv[1], "x", zipfile.ZIP_DEFLATED) as archive:
            for file in sorted(Path(scratch).iterdir()):
                archive.write(file, file.name)
