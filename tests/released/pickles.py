"""The objects in `tests/fixtures/pickles-1.zip`, built with public names only.

Commit 0c90645 wrote that file, by `python -m tests.released.pickles FILE`. Never write it again:
give a later release a file of its own.
"""

import inspect
import pickle
import sys
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import numpy as np

import dezero
import dezero.core_simple
import dezero.functions as F
import dezero.layers as L
from dezero import Variable, models, optimizers, transforms
from dezero.models import MLP, Sequential
from tests.released.api import lookup, public_names

_rng = np.random.RandomState(0)
ROWS, SEQUENCES, IMAGES, PHOTOS = (
    _rng.randn(*shape).astype(np.float32)
    for shape in [(4, 3), (2, 3, 4), (2, 4, 6, 6), (2, 3, 32, 32)]
)
IDS = np.array([[0, 3, 1], [4, 4, 2]])


def edited(edit):
    model = Sequential(L.Linear(3), F.tanh, L.Linear(3), L.Linear(3))
    edit(model)
    return model


EDITS = {
    "appended": lambda model: model.layers.append(L.Linear(3)),
    "inserted": lambda model: model.layers.insert(1, L.Linear(3)),
    "inserted function": lambda model: model.layers.insert(0, F.sin),
    "popped": lambda model: model.layers.pop(),
    "reversed": lambda model: model.layers.reverse(),
    "replaced by name": lambda model: setattr(model, "l3", L.Linear(2)),
}
# For each, a function that builds it, and its input.
MODELS = {
    "Linear": (lambda: L.Linear(2), ROWS),
    "BatchNorm": (lambda: Sequential(L.Linear(3), L.BatchNorm(), F.sin), ROWS),
    "LayerNorm": (lambda: Sequential(L.LayerNorm(), L.Dropout(0.3)), ROWS),
    "RNN": (lambda: L.RNN(3), ROWS),
    "LSTM": (lambda: L.LSTM(3), ROWS),
    "RNNCell": (lambda: L.RNNCell(3), ROWS),
    "LSTMCell": (lambda: L.LSTMCell(3), ROWS),
    "GRUCell": (lambda: L.GRUCell(3), ROWS),
    "EmbedID": (lambda: L.EmbedID(5, 2), IDS),
    "Conv2d": (lambda: Sequential(L.Conv2d(2, 3, 2, 1), L.Deconv2d(2, 2, 2)), IMAGES),
    "MultiHeadAttention": (lambda: L.MultiHeadAttention(4, 2, causal=True), SEQUENCES),
    "TransformerBlock": (lambda: L.TransformerBlock(4, 2, dropout=0.1), SEQUENCES),
    "MLP": (lambda: MLP((4, 2)), ROWS),
    "GPT": (lambda: models.GPT(5, 3, 4, 2, 1), IDS),
    "BuildingBlock": (lambda: models.BuildingBlock(2, 4, 2, 4, 1), IMAGES),
    "Function objects": (
        lambda: Sequential(
            *(L.Linear(3), F.Sigmoid(), F.LeakyReLU(0.1), F.Softmax(1), F.Reshape((2, 6))),
            *(partial(F.softmax, axis=0), F.Max(1), dezero.core.Pow(3)),
        ),
        ROWS,
    ),
    **{name: (partial(edited, edit), ROWS) for name, edit in EDITS.items()},
}
# Pickled before their first call, so that the file holds no weights.
LARGE = {
    name: (build, PHOTOS)
    for name, build in {
        "VGG16": models.VGG16,
        "ResNet": partial(models.ResNet, 50),
        "ResNet50": models.ResNet50,
        "ResNet101": models.ResNet101,
        "ResNet152": models.ResNet152,
        "ResNet18": models.ResNet18,
        "TimmResNet": partial(models.TimmResNet, 18, 3),
    }.items()
}


def with_hooks(model):
    optimizer = optimizers.AdamW(0.05, exempt=[model.l0]).setup(model)
    optimizer.add_hook(optimizers.WeightDecay(0.1))
    optimizer.add_hook(optimizers.ClipGrad(0.5))
    optimizer.add_hook(optimizers.FreezeParam(model.l1.b))
    return optimizer.set_schedule(optimizers.WarmupSchedule(1, optimizers.CosineSchedule(4)))


OPTIMIZERS = {
    "SGD": lambda m: optimizers.SGD(0.1).setup(m).set_schedule(optimizers.StepSchedule(1, 0.5)),
    "MomentumSGD": lambda m: optimizers.MomentumSGD(0.1).setup(m.params()),
    "AdaGrad": lambda m: optimizers.AdaGrad(0.1).setup(m),
    "AdaDelta": lambda m: optimizers.AdaDelta(eps=1e-2).setup(m),
    "Adam": lambda m: optimizers.Adam(0.05).setup(m),
    "AdamW": with_hooks,
}
RUNS = [*MODELS, *OPTIMIZERS]


def train(model, optimizer, x, steps):
    np.random.seed(1)
    for _ in range(steps):
        y = model(x)
        loss = F.mean((F.concat(y) if isinstance(y, tuple) else y) ** 2)
        model.cleargrads()
        loss.backward()
        loss.unchain_backward()
        optimizer.update()


def start(name):
    """A model, its optimizer and its input, before any step."""
    np.random.seed(0)
    build, x = (MODELS | LARGE).get(name, MODELS["MLP"])
    model = build()
    return model, OPTIMIZERS.get(name, OPTIMIZERS["MomentumSGD"])(model), x


def run(name):
    """The same after two steps, with gradients, optimizer state and recurrent state."""
    model, optimizer, x = start(name)
    train(model, optimizer, x, 2)
    return model, optimizer, x


def functions_and_classes():
    found = {name: lookup(name) for name in public_names()}
    return {name: x for name, x in found.items() if inspect.isclass(x) or inspect.isfunction(x)}


def variables():
    x = Variable(3.0, name="x")
    with dezero.no_grad():
        without_graph = x * x
    taped = dezero.Tape(F.sin)
    return {
        "leaf": x,
        "constant": dezero.constant(2.0),
        "without a graph": without_graph,
        "gradient": dezero.grad(x * x, [x])[0],
        "from a tape": [taped(Variable(1.0)) for _ in range(4)][-1],
        "simple": dezero.core_simple.Variable(2.0),
    }


def others():
    """What else a training script may keep beside its model."""
    np.random.seed(0)
    steps = [transforms.ToFloat(), transforms.Normalize(1, 2), transforms.Flatten()]
    data = dezero.datasets.ArrayDataset(ROWS, np.arange(4) % 2, transform=transforms.Compose(steps))
    loader, model = dezero.DataLoader(data, 2), MLP((3, 2))
    trainer = dezero.Trainer(model, optimizers.SGD(), F.softmax_cross_entropy, [F.accuracy])
    history = trainer.fit(loader, 2)
    tape = dezero.Tape(model, fuse=False)
    for _ in range(3):
        tape(ROWS)
    return {"trainer": trainer, "loader": loader, "history": history, "tape": tape}, tape.plan()


def write(path):
    objects = {name: run(name)[:2] for name in RUNS} | {name: start(name)[0] for name in LARGE}
    objects |= {"names": functions_and_classes(), "variables": variables(), "others": others()}
    with zipfile.ZipFile(path, "x", zipfile.ZIP_DEFLATED) as archive:
        for name, value in objects.items():
            archive.writestr(f"{name}.pkl", pickle.dumps(value))
        with tempfile.TemporaryDirectory() as folder:
            for name in RUNS:
                dezero.save_checkpoint(Path(folder, "run"), *objects[name])
                archive.write(Path(folder, "run"), f"{name}.ckpt")
                objects[name][0].save_weights(Path(folder, "weights.npz"))
                archive.write(Path(folder, "weights.npz"), f"{name}.npz")


if __name__ == "__main__":
    write(sys.argv[1])
