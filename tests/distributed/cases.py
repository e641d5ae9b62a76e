"""Training runs that work on any number of processes, and return what they ended with.

`python -m tests.distributed.cases NAME...` runs some, and pickles each rank's results to a file.
"""

import os
import pickle
import signal
import sys
import warnings
from functools import partial

import numpy as np

import dezero.functions as F
import dezero.layers as L
from dezero import (
    Config,
    DataLoader,
    Layer,
    Parameter,
    SeqDataLoader,
    Tape,
    Trainer,
    load_checkpoint,
    optimizers,
    save_checkpoint,
)
from dezero.datasets import ArrayDataset
from dezero.distributed import parallelize, rank, shard
from dezero.models import Sequential
from tests import runs

Linear = partial(L.Linear, dtype=np.float64)


def data(size):
    random = np.random.RandomState(size)
    return ArrayDataset(random.randn(size, 3), random.randint(0, 2, size))


def weights(model):
    return [param.data for param in model.params()]


def failure(f, *args, **options):
    try:
        f(*args, **options)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


python_ran = []


def counted_loss(y, t):
    python_ran.append("training" if Config.train else "testing")
    return F.softmax_cross_entropy(y, t)


def fitted(size, tape=False):
    """Lazy weights, a seed for each rank, shuffling, and hooks that were there first."""
    np.random.seed(rank())
    model, optimizer = Sequential(Linear(5), F.tanh, Linear(2)), optimizers.Adam(0.05)
    optimizer.add_hook(optimizers.WeightDecay(0.1))
    optimizer.add_hook(optimizers.ClipGrad(0.3))
    train = parallelize(model, optimizer, DataLoader(data(size), 7))
    test = shard(DataLoader(data(11), 5, shuffle=False))
    trainer = Trainer(model, optimizer, counted_loss, [F.accuracy])
    python_ran.clear()
    history = trainer.fit(train, 4, test, tape=tape)
    assert (python_ran.count("training") < 4 * len(train)) == tape
    return [*weights(model), *history.values(), list(trainer.evaluate(test).values())]


def complex_tree():
    """Real and complex gradients share one all-reduce, and the parameters are in a dict."""
    np.random.seed(0)
    scale, z = Parameter(np.ones(1)), Parameter(np.array([1 + 2j, -1j, 0.5]))
    tree = {"scale": scale, "rest": [z, Linear(3, in_size=3)]}
    optimizer = optimizers.MomentumSGD(0.05).setup(tree)
    for x, t in parallelize(tree, optimizer, DataLoader(data(17), 7)):
        y = F.abs(tree["rest"][1](x) * z + 1j) * scale
        Trainer(tree, optimizer).step(F.softmax_cross_entropy(y, t))
    return [scale.data, z.data, *weights(tree["rest"][1])]


def taped_by_hand():
    """Rank 0 always has 2 rows, and rank 1 has 2 or 1, so they record at different times."""
    np.random.seed(rank())
    model = Sequential(Linear(4, in_size=3), F.tanh, Linear(2, in_size=4))
    optimizer = optimizers.MomentumSGD(0.1).setup(model)
    train = parallelize(model, optimizer, DataLoader(data(11), 4))

    def step(x, t):
        python_ran.append(len(x))
        model.cleargrads()
        F.softmax_cross_entropy(model(x), t).backward()
        optimizer.update()

    tape = Tape(step, fuse=False)
    for _ in range(8):
        python_ran.clear()
        for x, t in train:
            tape(x, t)
    assert tape.plan().calls > 0
    assert python_ran == []
    return weights(model)


def recurrent():
    np.random.seed(rank())
    model, optimizer = (
        Sequential(L.LSTM(3, dtype=np.float64), Linear(2)),
        optimizers.SGD(0.3),
    )
    train = parallelize(model, optimizer, SeqDataLoader(data(18), 3))
    history = Trainer(model, optimizer, F.softmax_cross_entropy).fit(train, 2)
    return [*weights(model), history["loss"]]


def own_loop_without_a_loader():
    """The gradients of (rank + 1) p are 1 and 2."""
    p = Parameter(float(rank()))
    optimizer = optimizers.SGD(1).setup([p])
    parallelize([p], optimizer)
    return Trainer([p], optimizer).step((rank() + 1) * (p + 10)), float(p)


class Branches(Layer):
    def __init__(self):
        self.first = Parameter(np.ones(2, np.float32))
        self.second = Parameter(np.ones(1, np.float64))
        self.half = Parameter(np.ones((), np.float16))
        self.idle = Parameter(np.ones(1))
        self.lazy, self.norm = Linear(1), L.BatchNorm()


def unused():
    """Three rows on rank 0 and two on rank 1, which use different parameters."""
    model = Branches()
    optimizer = optimizers.SGD(1).setup(model)
    optimizer.add_hook(optimizers.WeightDecay(0.25))
    x, _ = next(parallelize(model, optimizer, DataLoader(data(5), 5, shuffle=False)))
    if rank() == 0:
        loss = model.first.sum() + model.half
    else:
        loss = model.second.sum() / 3 + 0 * model.lazy(model.norm(x)).sum()
    loss.backward()
    optimizer.update()
    return {name: vars(model)[name].data for name in ("first", "second", "half", "idle")} | {
        "late": [*weights(model.lazy), *weights(model.norm)]
    }


def reseeded():
    """Seeds that are set too late to agree on lazy weights."""
    model = Linear(2)
    optimizer = optimizers.SGD(0.5).setup(model)
    x, t = next(parallelize(model, optimizer, DataLoader(data(4), 4, shuffle=False)))
    np.random.seed(rank())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        Trainer(model, optimizer).step(F.softmax_cross_entropy(model(x), t))
    return weights(model), [str(warning.message) for warning in caught]


def statistics():
    model, optimizer = Sequential(L.BatchNorm(decay=0.5), Linear(2)), optimizers.SGD(0.1)
    train = parallelize(model, optimizer, DataLoader(data(5), 5, shuffle=False))
    Trainer(model, optimizer, F.softmax_cross_entropy).fit(train)
    return model.l0.avg_mean.data, model.l0.avg_var.data


def randomness():
    """With one seed for all, and weights that exist or do not."""
    results = []
    for in_size in (3, None):
        np.random.seed(0)
        model, optimizer = Linear(2, in_size=in_size), optimizers.SGD()
        rows = ArrayDataset(np.arange(27.0).reshape(9, 3), np.arange(9) % 2)
        train = parallelize(model, optimizer, DataLoader(rows, 9))
        Trainer(model, optimizer, F.softmax_cross_entropy).fit(train, 2)
        results.append((F.dropout(np.ones(64)).data, next(train)[0][:, 0] / 3))
    return results


def stateful(path, seed=0, interrupt=None, **options):
    """Dropout, batch norm and an LSTM. Ctrl-C reaches the last rank only, in update `interrupt`."""
    model, optimizer, train, test = runs.build(seed + rank())
    train = parallelize(model, optimizer, train)
    if interrupt and rank() == 1:
        optimizer.add_hook(Interrupt(lambda: optimizer.t == interrupt))
    else:
        optimizer.add_hook(Interrupt(lambda: False))
    trainer = Trainer(model, optimizer, F.softmax_cross_entropy, [F.accuracy])
    try:
        history = trainer.fit(train, runs.EPOCHS, test, checkpoint=path, **options)
    except KeyboardInterrupt:
        return optimizer.t
    return runs.outcome(model, history)


class Interrupt:
    def __init__(self, now):
        self.now = now

    def __call__(self, params):
        if self.now():
            signal.raise_signal(signal.SIGINT)


def resumed():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    stopped = stateful("fit.ckpt", interrupt=6)
    return stopped, stateful("fit.ckpt", seed=5), stateful(None)


def resumed_with_a_tape():
    def fit(path, epochs, seed=0):
        model, optimizer, *_ = runs.build(seed + rank())
        model.layers[4] = L.Linear(4)  # the shards of the last batch differ, and so do recordings
        train = parallelize(model, optimizer, DataLoader(data(35), 12))
        trainer = Trainer(model, optimizer, F.softmax_cross_entropy)
        return runs.outcome(model, trainer.fit(train, epochs, checkpoint=path, tape=True))

    fit("taped.ckpt", 2)
    return fit("taped.ckpt", 3, seed=5), fit(None, 3)


def resumed_from_the_start():
    """The first checkpoint is written before lazy weights exist."""
    model, optimizer, train, test = runs.build(rank())
    train = parallelize(model, optimizer, train)
    optimizer.add_hook(Interrupt(lambda: False))
    trainer = Trainer(model, optimizer, F.softmax_cross_entropy, [F.accuracy])
    trainer.fit(train, 0, test, checkpoint="start.ckpt")
    return stateful("start.ckpt", seed=5), stateful(None)


def saved_by_hand():
    model, optimizer, train, _ = runs.build()
    train = parallelize(model, optimizer, train)
    Trainer(model, optimizer).step(model(next(train)[0]).sum())
    writes, replace = [], os.replace
    os.replace = lambda *paths: (writes.append(paths), replace(*paths))
    save_checkpoint("hand.ckpt", model, optimizer, train, extra={"mine": np.array([rank()])})
    os.replace = replace
    return len(writes), load_checkpoint("hand.ckpt", model, optimizer, train)["mine"].item()


def not_finite():
    p = Parameter(1.0)
    optimizer = optimizers.SGD(1).setup([p])
    parallelize([p], optimizer)
    step = Trainer([p], optimizer).step
    message = failure(step, p * (np.nan if rank() else 1.0))
    return message, step(p * 3), float(p)


def not_finite_gradient():
    """The slope of sqrt(p + x) is infinite where x is 0: on rank 1, in the first and last step."""
    results = []
    for wrap in (lambda step: step, partial(Tape, fuse=False)):
        model = Layer()
        model.p = Parameter(np.zeros(1, np.float16))
        trainer = Trainer(model, optimizers.Adam(0))
        trainer.optimizer.add_hook(optimizers.ClipGrad(1))
        parallelize(model, trainer.optimizer)
        step = wrap(partial(lambda trainer, x: trainer.step(F.sqrt(trainer.model.p + x)), trainer))
        with np.errstate(all="ignore"):
            messages = [failure(step, np.float16([x])) for x in [1 - rank(), *[1] * 5, 1 - rank()]]
        results.append((messages, trainer.optimizer.t, float(model.p)))
    return results


def frozen():
    model = Sequential(L.BatchNorm(decay=0.5), Linear(2))
    optimizer = optimizers.AdamW(0.1)
    optimizer.setup(model).add_hook(optimizers.WeightDecay(0.1))
    for param in model.l0.params():
        param.requires_grad = False
    x, t = next(parallelize(model, optimizer, DataLoader(data(5), 5, shuffle=False)))
    F.softmax_cross_entropy(model(x), t).backward()
    model.l1.b.requires_grad = False  # it has a gradient already
    optimizer.update()
    model.l1.W.requires_grad = rank() == 0
    model.l1.b.requires_grad = True
    return model.l0.gamma.data, model.l1.b.data, model.l0.avg_mean.data, failure(optimizer.update)


def mistakes():
    def prepared(size=8, **options):
        model = Linear(2, in_size=3)
        optimizer, whole = optimizers.SGD().setup(model), DataLoader(data(size), 4, **options)
        train = parallelize(model, optimizer, whole)
        return Trainer(model, optimizer, F.softmax_cross_entropy), whole, train

    found = {"sizes": failure(prepared, 8 + rank())}
    found["models"] = failure(parallelize, Linear(2 + rank()), optimizers.SGD())
    trainer, whole, train = prepared()
    found["loader"] = failure(trainer.fit, whole)
    found["no batch"] = failure(trainer.step, trainer.model.b.sum())
    found["files"] = failure(trainer.fit, train, checkpoint=__file__ if rank() else "no.ckpt")
    trainer.model.W.data += rank()
    found["weights"] = failure(trainer.fit, train)

    trainer, _, train = prepared()
    for _ in range(1 + rank()):
        next(train)
    found["steps"] = failure(trainer.step, trainer.model.b.sum())

    trainer, _, train = prepared(7)
    next(train), next(train)
    found["accumulation"] = None if rank() else failure(train._weight)

    a, b = params = [Parameter(1.0), Parameter(1.0)]
    trainer = Trainer(params, optimizers.SGD())
    parallelize(params, trainer.optimizer)
    tape = Tape(lambda both: trainer.step(a * b if both else a * a), fuse=False)
    for _ in range(5):
        tape(False)
    # Rank 0 replays, and must not leave b as it is without a word.
    found["tape"] = failure(tape, rank() == 1)
    return found


EQUAL_TO_ONE_PROCESS = {
    "uneven": partial(fitted, 24),  # batches of 7, and a last one of 3
    "a_rank_without_rows": partial(fitted, 22),
    "uneven_taped": partial(fitted, 24, tape=True),
    "a_rank_without_rows_taped": partial(fitted, 22, tape=True),
    "taped_by_hand": taped_by_hand,
    "recurrent": recurrent,
    "complex_tree": complex_tree,
}

if __name__ == "__main__":
    sys.modules["llvmlite"] = None  # compiling on each rank would take most of the time
    cases = globals() | EQUAL_TO_ONE_PROCESS
    results = {name: cases[name]() for name in sys.argv[1:]}
    print("printed by rank", rank())
    with open(f"{rank()}.pickle", "wb") as file:
        pickle.dump(results, file)
