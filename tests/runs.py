"""A training run with every kind of state, for tests that stop it and carry on elsewhere.

`python -m tests.runs MODE CHECKPOINT RESULT` runs a part of it in a process of its own.
"""

import signal
import sys

import numpy as np

import dezero.functions as F
import dezero.layers as L
from dezero import DataLoader, Trainer, optimizers
from dezero.checkpoint import load_checkpoint, save_checkpoint
from dezero.datasets import ArrayDataset
from dezero.models import Sequential

EPOCHS, BATCHES = 3, 5


def build(seed=0):
    data = np.random.RandomState(0)
    x, t = data.randn(50, 3).astype(np.float32), data.randint(0, 2, 50)
    np.random.seed(seed)
    model = Sequential(L.Linear(6), L.BatchNorm(), F.relu, F.dropout, L.LSTM(4), L.Linear(2))
    optimizer = optimizers.Adam(0.05).setup(model)
    optimizer.add_hook(optimizers.ClipGrad(0.5))
    optimizer.set_schedule(optimizers.WarmupSchedule(3, optimizers.CosineSchedule(15)))
    train, test = ArrayDataset(x[:40], t[:40]), ArrayDataset(x[40:], t[40:])
    return model, optimizer, DataLoader(train, 8), DataLoader(test, 5)


def outcome(model, history=()):
    """Bytes that are equal only if two runs ended alike."""
    numbers = [param.data for param in model.params()]
    numbers += [np.array(history[name]) for name in history]
    return b"".join(array.tobytes() for array in [*numbers, np.random.rand(2)])


def by_hand(path, stop=None, resume=False):
    """A loop of the book's kind, which saves and returns after `stop` updates."""
    model, optimizer, loader, _ = build(seed=int(resume))
    first = load_checkpoint(path, model=model, optimizer=optimizer, loader=loader) if resume else 0
    for epoch in range(first, EPOCHS):
        for x, t in loader:
            loss = F.softmax_cross_entropy(model(x), t)
            model.cleargrads()
            loss.backward()
            loss.unchain_backward()
            optimizer.update()
            if optimizer.t == stop:
                save_checkpoint(path, model=model, optimizer=optimizer, loader=loader, extra=epoch)
                return None
    return outcome(model)


def by_fit(path, seed=0, in_update=None, **options):
    """The run by `fit`, which calls `in_update(t)` when update t has changed only some weights."""
    model, optimizer, train, test = build(seed)
    update_one = optimizer.update_one

    def watched(param):
        if in_update and param is model.l4.x2f.W:
            in_update(optimizer.t)
        update_one(param)

    optimizer.update_one = watched
    trainer = Trainer(model, optimizer, F.softmax_cross_entropy, [F.accuracy])
    return outcome(model, trainer.fit(train, EPOCHS, test, checkpoint=path, **options))


def wait_for_the_parent(t):
    if t == 7:
        print("in the middle", flush=True)
        sys.stdin.readline()


if __name__ == "__main__":
    mode, checkpoint, result = sys.argv[1:]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    if mode == "by_hand":
        ended = by_hand(checkpoint, resume=True)
    else:
        ended = by_fit(checkpoint, in_update=wait_for_the_parent)
    with open(result, "wb") as file:
        file.write(ended)
