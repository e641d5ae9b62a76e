"""`freeze`, and learning rates for parts of a model."""

import copy
import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Parameter, Trainer, optimizers as opt
from dezero.cuda import as_numpy
from dezero.models import Sequential
from dezero.tracing.watcher import Watcher
from tests.gpu.test_training import BookMomentum

X, T = np.random.RandomState(0).randn(8, 3).astype("f") + 2, np.arange(8) % 2


def network(seed=0):
    np.random.seed(seed)
    body = Sequential(L.Linear(4, in_size=3), L.BatchNorm(), F.tanh)
    return Sequential(body, L.BatchNorm(), L.Linear(2, in_size=4))


def train(model, optimizer, steps):
    for _ in range(steps):
        Trainer(model, optimizer).step(F.softmax_cross_entropy(model(X), T))


def test_a_frozen_part_is_fixed_and_works_as_in_test_mode(mode):
    model, x = network(), mode.put(X)
    trainer = Trainer(model, opt.AdamW(0.1))
    step = mode.wrap(lambda: trainer.step(F.softmax_cross_entropy(model(x), T)))
    for is_frozen in (False, True, False, True):
        assert (model.l0.freeze if is_frozen else model.l0.unfreeze)() is model.l0
        model(x)
        before = model.state_dict()
        for _ in range(6):
            step()
        fixed = {k for k, array in model.state_dict().items() if np.array_equal(array, before[k])}
        assert fixed == {key for key in before if is_frozen and key.startswith("l0/")}
    with dezero.test_mode():
        expected = model.l0(x)
    assert_array_equal(as_numpy(model.l0(x).data), as_numpy(expected.data))
    assert mode.replayed()


def test_a_tape_notices_freeze_where_no_requires_grad_changes(mode):
    layer, x = L.BatchNorm(), mode.put(X)
    for param in layer.params():
        param.requires_grad = False
    step = mode.wrap(lambda: layer(x))
    for _ in range(6):
        step()
    layer.freeze()
    step()
    assert_allclose(as_numpy(layer.avg_mean.data), (1 - 0.9**6) * X.mean(0), rtol=1e-5)


def test_the_backward_pass_does_not_enter_a_frozen_part():
    class Visits(Watcher):
        def backward(self, f, gys):
            visited.append(type(f).__name__)
            return super().backward(f, gys)

    model, visited = network(), []
    model.freeze().l2.unfreeze()
    with Visits():
        F.softmax_cross_entropy(model(X), T).backward()
    assert visited == ["SoftmaxCrossEntropy", "Linear"]


def test_copies_keep_the_freezing_and_weights_do_not_carry_it():
    model, other = network(), network()
    model.l0.freeze()(X)
    other.load_state_dict(model.state_dict())
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model)), other):
        twin(X)
        assert twin.l0.l1.avg_mean.data.any() == twin.l0.l0.W.requires_grad == (twin is other)


@pytest.mark.parametrize("frozen", [True, False])
def test_a_checkpoint_resumes_with_its_frozen_parts_and_its_rates(tmp_path, frozen):
    model, twin = network(), network(seed=1)
    optimizer = opt.MomentumSGD(0.1, nesterov=True).setup(model).set_lr_scale(model.l2, 0.3)
    resumed = opt.MomentumSGD().setup(twin).set_lr_scale(twin.l1, 7)
    (model.l0.freeze if frozen else model.l0.unfreeze)()
    model.l0.l0.b.requires_grad = frozen
    if not frozen:
        twin.freeze()
    train(model, optimizer, 2)
    dezero.save_checkpoint(tmp_path / "run", model, optimizer)
    dezero.load_checkpoint(tmp_path / "run", twin, resumed)
    train(model, optimizer, 2)
    train(twin, resumed, 2)
    assert_equal(twin.state_dict(), model.state_dict())


def test_a_checkpoint_without_the_new_settings_means_their_defaults(tmp_path):
    p = Parameter(0.0)
    dezero.save_checkpoint(tmp_path / "run", [p], opt.MomentumSGD(1, 0.5).setup([p]))
    optimizer = opt.MomentumSGD(nesterov=True).setup([p]).set_lr_scale(p, 3)
    dezero.load_checkpoint(tmp_path / "run", [p], optimizer)
    Trainer([p], optimizer).step(p * 1)
    assert float(p) == -1


@pytest.mark.parametrize("unfrozen", [False, True])
def test_fit_resumes_frozen_unless_the_program_says_otherwise(tmp_path, unfrozen):
    def fit(model, epochs):
        trainer = Trainer(model, opt.SGD(0.1), F.softmax_cross_entropy)
        trainer.fit([(X, T)], epochs, checkpoint=tmp_path / "run")

    first, second = network(), network(seed=1)
    first.l0.freeze()
    fit(first, 1)
    fit(second.unfreeze() if unfrozen else second, 2)
    assert np.array_equal(second.l0.l0.W.data, first.l0.l0.W.data) != unfrozen


@pytest.mark.parametrize(
    "rule", [opt.SGD, partial(opt.MomentumSGD, nesterov=True), opt.AdaGrad, opt.RMSprop, opt.AdamW]
)
def test_a_scaled_part_moves_as_with_an_optimizer_of_its_own(mode, rule):
    a, b, c, d = (Parameter(np.array([1.0, -2.0])) for _ in range(4))
    together = rule(0.1).setup([a, b]).set_lr_scale(b, 0.25)
    apart = [rule(0.1).setup([c]), rule(0.025).setup([d])]
    for optimizer in (together, *apart):
        optimizer.set_schedule(opt.CosineSchedule(20))
    trainer = Trainer([a, b], together)
    step = mode.wrap(lambda: trainer.step(F.sum(a**2 + b**2)))
    for i in range(12):
        if i == 6:
            together.set_lr_scale([a], 0.5)
            setattr(apart[0], apart[0]._rate, 0.5 * getattr(apart[0], apart[0]._rate))
        step()
        for optimizer, p in zip(apart, (c, d)):
            Trainer([p], optimizer).step(F.sum(p**2))
    for found, expected in ((a, c), (b, d)):
        assert_allclose(as_numpy(found.data), as_numpy(expected.data), rtol=1e-12)
    assert mode.replayed()


def test_a_scale_needs_a_rate_and_a_part_of_what_is_trained(tmp_path):
    model = network()
    for optimizer, part, scale, message in [
        (opt.SGD(), model, 1, r"Call setup\(model\)"),
        (opt.SGD().setup(model.l0), model.l2, 1, "does not train"),
        (opt.SGD().setup(model), model.l2, -1, "scale is -1"),
        (opt.AdaDelta().setup(model), model.l2, 1, "an optimizer of its own"),
        (BookMomentum().setup(model), model.l2, 1, "an optimizer of its own"),
    ]:
        with pytest.raises((RuntimeError, TypeError, ValueError), match=message):
            optimizer.set_lr_scale(part, scale)


def test_fit_warns_when_its_checkpoint_overrides_a_scale(tmp_path):
    model = network()
    trainer = Trainer(model, opt.SGD(), F.softmax_cross_entropy)
    trainer.fit([(X, T)], 1, checkpoint=tmp_path / "run")
    trainer.optimizer.set_lr_scale(model.l0, 0.1)
    with pytest.warns(UserWarning, match="not with those that set_lr_scale has set"):
        trainer.fit([(X, T)], 2, checkpoint=tmp_path / "run")
