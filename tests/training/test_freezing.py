"""`requires_grad = False` on a Parameter."""

import copy
import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Parameter, Trainer, optimizers as opt
from dezero.cuda import as_numpy
from dezero.models import MLP, Sequential
from tests.gpu.test_training import LAYERS, RULES

X = np.random.RandomState(0).randn(4, 3).astype("f")


def freeze(params):
    for param in params:
        param.requires_grad = False


@pytest.mark.parametrize("rule", RULES)
def test_an_old_gradient_is_neither_applied_nor_shown_to_hooks(rule):
    a, b, seen = Parameter(1.0), Parameter(1.0), []
    optimizer = rule().setup([a, b])
    optimizer.hooks += [seen.append, opt.ClipGrad(1), opt.WeightDecay(1)]
    (100 * a + 0.5 * b).backward()
    a.requires_grad = False
    optimizer.update()
    assert (float(a), float(a.grad), float(b.grad), seen) == (1, 100, 1.5, [[b]])
    assert float(b) < 1


def test_freezing_and_resuming_between_steps(mode):
    a, b = Parameter(0.0), Parameter(0.0)
    a.requires_grad = False
    trainer = Trainer([a, b], opt.MomentumSGD(1, 0.5))
    step = mode.wrap(lambda: trainer.step(a + b))
    # After n steps, the distance is 2n - 2 + 2 / 2**n.
    for trained, count in [(False, 0), (True, 5), (False, 5), (True, 10)]:
        a.requires_grad = trained
        for _ in range(5):
            step()
        assert float(a) == -(2 * count - 2 + 2 / 2**count)
    assert float(b) == -(38 + 2 / 2**20) and mode.replayed()


@pytest.mark.parametrize("call", [lambda f, x: f(x), dezero.recompute], ids=["plain", "recompute"])
@pytest.mark.parametrize("name", LAYERS)
def test_each_parameter_of_each_layer_can_be_frozen_before_it_has_values(name, call):
    build, shape = LAYERS[name]
    x = np.random.randn(*shape)

    def gradients(is_frozen):
        np.random.seed(0)
        layer = build()
        freeze(p for i, p in enumerate(layer.params()) if is_frozen(i))
        for _ in range(2):  # an RNN uses its last weights at the second call
            y = call(layer, x)
        F.sin(y[0] if isinstance(y, tuple) else y).backward()
        return [p.grad for p in layer.params()]

    expected = gradients(lambda i: False)
    for is_frozen in [k.__eq__ for k in range(len(expected))] + [(0).__ne__]:
        for i, (found, wanted) in enumerate(zip(gradients(is_frozen), expected, strict=True)):
            if is_frozen(i) or wanted is None:
                assert found is None
            else:
                assert_allclose(found.data, wanted.data, rtol=1e-6, atol=1e-12)


def loaded(save, load, model, path):
    source = MLP((2, 1))
    source(X)
    save(source, path)
    load(model, path)
    return model


CHANGES = {
    "weights": partial(loaded, MLP.save_weights, MLP.load_weights),
    "checkpoint": partial(
        loaded,
        lambda model, path: dezero.save_checkpoint(path, model),
        lambda model, path: dezero.load_checkpoint(path, model),
    ),
    "state dict": lambda model, _: model.load_state_dict(MLP((2, 1)).state_dict()) or model,
    "devices": lambda model, _: model.to_gpu() or model.to_cpu() or model,
    "copy": lambda model, _: copy.deepcopy(model),
    "pickle": lambda model, _: pickle.loads(pickle.dumps(model)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_parameter_stays_frozen(change, tmp_path):
    model = MLP((2, 1))
    freeze(model.l0.params())
    model = CHANGES[change](model, tmp_path / "file.npz")
    model(X).backward()
    assert [p.grad is None for p in model.params()] == [True, True, False, False]


def test_functional_call():
    layer = L.Linear(1, in_size=3)
    freeze([layer.W])
    values = dezero.unflatten_params(dezero.flatten_params(layer), layer)
    dezero.functional_call(layer, values, X).backward()
    assert (layer.W.requires_grad, layer.W.grad, float(layer.b.grad)) == (False, None, 4)
    # The derivative with respect to another value is not zero.
    f = dezero.value_and_grad(lambda W: F.sum(dezero.functional_call(layer, {"W": W}, X)))
    assert_allclose(as_numpy(f(np.zeros((3, 1)))[1]), X.sum(0)[:, None], rtol=1e-6)


def test_a_frozen_batch_norm_updates_its_statistics(mode):
    model = Sequential(L.BatchNorm(decay=0.5), L.Linear(1))
    freeze(model.l0.params())
    trainer = Trainer(model, opt.AdamW())
    step = mode.wrap(lambda x: trainer.step(F.sum(model(x) ** 2)))
    for _ in range(5):
        step(mode.put(X))
    assert_array_equal(as_numpy(model.l0.gamma), 1)
    assert_allclose(as_numpy(model.l0.avg_mean), X.mean(0) * (1 - 0.5**5), rtol=1e-5)
    assert mode.replayed()


def test_messages_say_that_parameters_are_frozen(mode):
    model = MLP((2, 1))
    trainer = Trainer(model, opt.SGD())
    freeze(model.l0.params())
    with pytest.raises(ValueError, match="2 of the 4 parameters are frozen"):
        mode.wrap(lambda x: trainer.step(F.sum(model.l0(x))))(mode.put(X))
    freeze(model.params())
    with pytest.raises(ValueError, match=r"All the parameters are frozen.*requires_grad = True"):
        mode.wrap(lambda x: trainer.step(F.sum(model(x))))(mode.put(X))
    with pytest.warns(UserWarning, match="All the parameters are frozen"):
        trainer.optimizer.update()


def test_freezing_a_layer_as_a_whole_warns():
    layer = L.Linear(2)
    assert not hasattr(layer, "requires_grad")
    with pytest.warns(UserWarning, match="freezes nothing"):
        layer.requires_grad = False
    assert layer.requires_grad is False
