"""Training Parameters and Layers that are kept in nested dicts, lists and tuples."""

import copy
from collections import namedtuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Parameter, Trainer, Variable, optimizers as opt
from dezero.cuda import as_numpy

Pair = namedtuple("Pair", "first second")


@pytest.mark.parametrize(
    "nest",
    [
        lambda a, b: {"x": [{"a": a}, (b,)], "empty": []},
        lambda a, b: {"a": a, "b": b, "tied": a},
        lambda a, b: Pair(a, [b]),
        lambda a, b: [iter([a]), {"b": b}.values()],
        lambda a, b: iter([a, b, a]),
        lambda a, b: {a, b},
        lambda a, b: dict.fromkeys([a, b]),
    ],
)
def test_each_leaf_takes_one_step(mode, nest):
    a, b = Parameter(np.zeros(2)), Variable(mode.put(np.zeros(())))
    trainer = Trainer(nest(a, b), opt.SGD(1))
    step = mode.wrap(lambda: trainer.step(F.sum(a) + 2 * b))
    for _ in range(5):
        step()
    assert_array_equal([*as_numpy(a), as_numpy(b)], [-5, -5, -10])
    assert mode.replayed()


def test_a_layer_may_gain_parameters_later():
    layer = L.Layer()
    trainer = Trainer([layer, Parameter(1.0)], opt.SGD(1))
    layer.w = Parameter(1.0)
    trainer.step(3 * layer.w)
    assert layer.w.data == -2


@pytest.mark.parametrize(
    "bad", [np.ones(2), 1.0, None, "W", dezero.constant(1.0), 2 * Parameter(1.0), {Parameter(1.0)}]
)
def test_a_leaf_that_cannot_be_trained_is_named(bad):
    with pytest.raises(TypeError, match=rf"item net/1/W \({type(bad).__name__}\) cannot be"):
        opt.SGD().setup({"net": [Parameter(1.0), {"W": bad}]})


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ({}, "There are no parameters"),
        ({"a": [], "b": {}}, "There are no parameters"),
        ({"a": Parameter(1.0), "b": iter([])}, "Item b has no parameters"),
        ({"a/b": Parameter(1.0), "a": {"b": Parameter(1.0)}}, "stored as 'a/b'"),
    ],
)
def test_a_tree_that_would_lose_parameters_is_refused(tree, message):
    with pytest.raises(ValueError, match=message):
        opt.SGD().setup(tree)


def test_the_finite_check_names_the_path():
    w = Parameter(0.0)
    with np.errstate(all="ignore"), pytest.raises(FloatingPointError, match="gradient of net/0 is"):
        Trainer({"net": [w]}, opt.SGD()).step(F.sqrt(w))


def build(order=1):
    np.random.seed(0)
    items = [("a", Parameter(1.0)), ("b", [Variable(2.0)]), ("net", (L.Linear(2), L.RNN(2)))]
    return Trainer(dict(items[::order]), opt.Adam(0.1))


def results(trainer, steps):
    tree, losses = trainer.model, []
    for _ in range(steps):
        linear, rnn = tree["net"]
        loss = F.sum(rnn(linear(np.ones((1, 3)))) * tree["a"] + tree["b"][0] ** 3)
        losses.append(trainer.step(loss))
        loss.unchain_backward()
    return losses


@pytest.mark.parametrize("order", [1, -1])
def test_a_checkpoint_matches_by_path_and_keeps_recurrent_state(tmp_path, order):
    old = build()
    results(old, 2)
    dezero.save_checkpoint(tmp_path / "run", old.model, old.optimizer)
    new = build(order)
    dezero.load_checkpoint(tmp_path / "run", new.model, new.optimizer)
    assert results(new, 3) == results(old, 3)


def test_a_state_dict_matches_by_path():
    old = build()
    results(old, 2)
    tree = dict(reversed(copy.deepcopy(old.model).items()))
    new = Trainer(tree, opt.Adam())
    new.optimizer.load_state_dict(old.optimizer.state_dict())
    assert_allclose(results(new, 3), results(old, 3), rtol=0)
    with pytest.raises(ValueError, match="renamed"):
        opt.Adam().setup({"renamed": tree}).load_state_dict(old.optimizer.state_dict())


def test_a_checkpoint_refuses_a_leaf_that_it_would_not_restore(tmp_path):
    with pytest.raises(TypeError, match="Item b/0 is a ndarray"):
        dezero.save_checkpoint(tmp_path / "run", {"a": Parameter(1.0), "b": [np.ones(2)]})
