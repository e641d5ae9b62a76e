import json
import subprocess
import sys
from collections import defaultdict, deque
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dezero.functions as F
import dezero.layers as L
from dezero import DataLoader, Layer, Parameter, Trainer, Variable, optimizers
from dezero.checkpoint import load_checkpoint, read_extra, save_checkpoint
from dezero.models import MLP, Sequential
from tests import runs

X = np.arange(6, dtype=np.float32).reshape(2, 3) / 6


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.ckpt"


def train(model, optimizer, steps):
    for _ in range(steps):
        loss = F.sum((model(X) - 1) ** 2)
        Trainer(model, optimizer).step(loss)
        loss.unchain_backward()


def assert_resumes(path, build, before=2, meddle=lambda optimizer: None):
    """A copy built under another seed, and loaded, must end as the original does."""
    model, optimizer = build()
    train(model, optimizer, before)
    meddle(optimizer)
    save_checkpoint(path, model, optimizer)
    train(model, optimizer, 3)
    expected = runs.outcome(model)
    np.random.seed(1)
    model, optimizer = build()
    for _ in range(2):  # into fresh objects, and then into used ones
        load_checkpoint(path, model, optimizer)
        train(model, optimizer, 3)
        assert runs.outcome(model) == expected


def rewrite(path, change):
    with np.load(path) as file:
        arrays = dict(file)
    manifest = json.loads(arrays["manifest"].tobytes())
    change(manifest, arrays)
    arrays["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    with open(path, "wb") as file:
        np.savez(file, **arrays)


def test_a_run_stopped_in_mid_epoch_resumes_in_a_new_process(path, tmp_path):
    runs.by_hand(path, stop=7)
    command = [sys.executable, "-m", "tests.runs", "by_hand", path, tmp_path / "result"]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
    assert (tmp_path / "result").read_bytes() == runs.by_hand(None)


@pytest.mark.parametrize("name", ["run.npz", "run.safetensors"])
@pytest.mark.parametrize("stop", [1, runs.BATCHES, runs.BATCHES + 1])
def test_stopping_at_the_edges_of_an_epoch(tmp_path, name, stop):
    runs.by_hand(tmp_path / name, stop=stop)
    assert runs.by_hand(tmp_path / name, resume=True) == runs.by_hand(None)


class Bookish(optimizers.Optimizer):
    """Keeps state in every way that a user might."""

    def __init__(self):
        super().__init__()
        self.lr, self.vs, self.counts, self.seen = np.float32(0.01), {}, defaultdict(int), set()
        self.recent, self.noise, self.squash = deque(maxlen=2), np.random.default_rng(), np.tanh

    def update_one(self, param):
        key = id(param)
        if key not in self.seen:
            self.seen.add(key)
            self.vs[key] = {"v": np.zeros_like(param.data)}
        self.counts[param] += 1
        self.calls = getattr(self, "calls", 0) + 1
        self.recent.append(param.grad.data.mean())
        self.vs[key]["v"] += self.squash(param.grad.data) / self.counts[param] + sum(self.recent)
        param.data -= self.lr * self.vs[key]["v"] + self.noise.normal() / self.calls


class Fading:
    def __init__(self):
        self.calls = 0

    def __call__(self, params):
        self.calls += 1
        for param in params:
            param.grad.data /= self.calls


@pytest.mark.parametrize("rule", ["SGD", "MomentumSGD", "AdaGrad", "AdaDelta", "Adam", "AdamW"])
@pytest.mark.parametrize("before", [0, 2])
def test_every_rule_resumes_with_its_hooks(path, rule, before):
    def build():
        model = MLP((4, 2))
        optimizer = getattr(optimizers, rule)().setup(model)
        for hook in (Fading(), optimizers.FreezeParam(model.l0.b), lambda params: None):
            optimizer.add_hook(hook)
        return model, optimizer

    assert_resumes(path, build, before)


@pytest.mark.parametrize("as_list", [False, True])
def test_a_users_optimizer_resumes(path, as_list):
    def build():
        model = MLP((4, 2))
        return model, Bookish().setup(model.params() if as_list else model)

    assert_resumes(path, build)


def test_convolution_and_attention_resume(path):
    def build():
        model = Sequential(
            lambda x: np.tile(x, 16).reshape(2, 3, 4, 4),
            *(L.Conv2d(4, 3, pad=1), L.BatchNorm(), F.relu, L.Deconv2d(2, 2, stride=2)),
            lambda x: x.reshape(2, 16, 8),
            L.TransformerBlock(8, 2, dropout=0.2),
        )
        return model, optimizers.Adam().setup(model)

    assert_resumes(path, build)


def test_changed_rates_resume(path):
    def build():
        model = MLP((4, 2))
        optimizer = optimizers.SGD(0.1).setup(model).set_schedule(optimizers.StepSchedule(2, 0.5))
        optimizer.add_hook(optimizers.WeightDecay(0.1))
        return model, optimizer

    def meddle(optimizer):
        optimizer.lr *= 3
        optimizer.hooks[0].rate = 0.5

    assert_resumes(path, build, 3, meddle)


@pytest.mark.parametrize("state", [object(), {id(X): 1.0}, {Parameter(1.0): 1.0}, [[len, 1]]])
def test_state_that_cannot_be_kept_refuses_the_save(path, state):
    optimizer = optimizers.SGD().setup(MLP((2,)))
    optimizer.memory = state
    with pytest.raises(TypeError, match=r"SGD\.memory"):
        save_checkpoint(path, optimizer=optimizer)
    assert not path.exists()


class Remembering(Layer):
    """State in plain attributes: a learned first state, a tuple, an array and a generator."""

    def __init__(self, h_starts_as_none):
        self.h = None
        self.h0, self.fc = Parameter(np.random.randn(2, 3)), L.Linear(3)
        self.h = None if h_starts_as_none else self.h0
        self.pair, self.mean, self.noise = None, np.zeros(3), np.random.default_rng()

    def forward(self, x):
        self.mean += x.mean(0)
        older = 0 if self.pair is None else self.pair[0]
        h = self.h0 if self.h is None else self.h
        self.h = F.tanh(self.fc(x + h + older) + self.mean * self.noise.random())
        self.pair = (self.h * 2, None)
        return self.h + self.pair[0]


@pytest.mark.parametrize("h_starts_as_none", [False, True])
@pytest.mark.parametrize("moment", ["new", "running", "reset"])
def test_state_in_plain_attributes_resumes(path, h_starts_as_none, moment):
    def build():
        model = Remembering(h_starts_as_none)
        return model, optimizers.Adam().setup(model)

    def meddle(optimizer):
        if moment == "reset":
            optimizer.target.h, optimizer.target.pair = optimizer.target.h0, None

    assert_resumes(path, build, 0 if moment == "new" else 2, meddle)


def test_what_is_trained_beside_the_models_parameters_resumes(path):
    class Scaled(Layer):
        def forward(self, x):
            return self.fc(x) * self.scale

    def build():
        model = Scaled()
        model.fc, model.scale = L.Linear(2), Variable(np.random.randn(2))
        return model, optimizers.Adam(0.1).setup([*model.params(), model.scale])

    assert_resumes(path, build)


def test_each_part_is_optional(path):
    p, q = Parameter([1.0]), Parameter([0.0])
    p.grad = Variable([2.0])
    optimizer = optimizers.MomentumSGD(0.5, 0.5).setup([p])
    optimizer.update()  # v = -1, p = 0
    p.data += 7
    save_checkpoint(path, [p], optimizer)
    other = optimizers.MomentumSGD().setup([q])
    load_checkpoint(path, optimizer=other)
    q.grad = Variable([0.0])
    other.update()
    assert q.data == -0.5
    load_checkpoint(path, model=[q])
    assert q.data == 7 and q.grad is None
    with pytest.raises(ValueError, match="without a loader"):
        load_checkpoint(path, loader=DataLoader([(0, 0)], 1))


def test_extra_comes_back_as_it_was(path):
    extra = {"ids": {0: "é", 1: "\ud800"}, "sizes": (2, [3.5, None]), "best": np.float32(0.1)}
    save_checkpoint(path, extra=extra)
    drawn = np.random.randn()
    assert read_extra(path) == extra and read_extra(path)["best"].dtype == np.float32
    assert np.random.randn() != drawn
    assert load_checkpoint(path) == extra
    assert np.random.randn() == drawn


def test_other_architectures_are_named(path):
    for saved, other, cause in [
        (MLP((4, 2, 2)), MLP((4, 2)), "the file has l2"),
        (MLP((4, 2)), MLP((4, 2, 2)), "the file lacks l2"),
        (L.Linear(2), L.Linear(2, nobias=True), "the file has b"),
        (MLP((4, 2)), MLP((4, 3)), r"l1/b has shape \(2,\)"),
        (L.TransformerBlock(4, 2), L.TransformerBlock(4, 1), "attention .* heads=1"),
    ]:
        save_checkpoint(path, saved)
        with pytest.raises(ValueError, match=cause) as raised:
            load_checkpoint(path, other)
        assert "another architecture" in str(raised.value)


def test_a_list_in_another_order_is_refused(path):
    model = Sequential(L.Linear(2, in_size=2), L.Linear(2, in_size=2))
    save_checkpoint(path, model, optimizers.Adam().setup([model.l0.W, model.l1.W]))
    with pytest.raises(ValueError, match="was the model's l0/W"):
        load_checkpoint(path, model, optimizers.Adam().setup([model.l1.W, model.l0.W]))


DAMAGE = {
    "version 2, which is newer": lambda m, _: m.update(version=2),
    "manifest is damaged": lambda m, _: m.pop("extra"),
    "lacks model/l5/b": lambda _, a: a.pop("model/l5/b"),
    "state for l5/b has shape": lambda _, a: a.update({"optimizer/state/l5/b/m": np.zeros(1)}),
    "optimizer SGD, not Adam": lambda m, _: m["optimizer"]["classes"].update(optimizer="SGD"),
    r"hooks \[\], not": lambda m, _: m["optimizer"]["classes"].update(hooks=[]),
    "schedule None, not": lambda m, _: m["optimizer"]["classes"].update(schedule=None),
    "loader's saved iteration": lambda m, _: m.update(loader={"dict": []}),
    "unknown kind": lambda m, _: m.update(random={"code": "print"}),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_refused_load_changes_nothing(path, cause):
    runs.by_hand(path, stop=2)
    rewrite(path, DAMAGE[cause])
    model, optimizer, loader, _ = runs.build(seed=1)
    random = np.random.get_state()[1]
    with pytest.raises(ValueError, match=cause) as raised:
        load_checkpoint(path, model, optimizer, loader)
    assert str(path) in str(raised.value)
    assert model.l0.W.data is None and model.l4.h is None
    assert optimizer.t == loader.iteration == 0
    assert_array_equal(np.random.get_state()[1], random)


def test_wrong_arguments(tmp_path):
    path, model = tmp_path / "w.npz", MLP((2,))
    model.save_weights(path)
    with pytest.raises(ValueError, match="not a checkpoint"):
        load_checkpoint(path, model)
    with pytest.raises(ValueError, match="setup"):
        save_checkpoint(path, model, optimizers.SGD())
    with pytest.raises(TypeError, match="Give a DataLoader"):
        save_checkpoint(path, loader=[])
