"""State dicts. The reference is the same run without an interruption."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import optimizers
from dezero.datasets import ArrayDataset
from dezero.models import MLP, Sequential


def build(rule="Adam"):
    rng = np.random.RandomState(0)
    data = ArrayDataset(rng.randn(24, 3).astype(np.float32), rng.randn(24, 1).astype(np.float32))
    model = Sequential(L.LSTM(4), L.BatchNorm(), L.Linear(1))
    optimizer = getattr(optimizers, rule)().setup(model).set_schedule(optimizers.CosineSchedule(9))
    optimizer.add_hook(optimizers.WeightDecay(0.01))
    return model, optimizer, dezero.DataLoader(data, 4)


def train(parts, steps):
    model, optimizer, loader = parts
    for _ in range(steps):
        x, t = next(loader)
        loss = F.mean_squared_error(model(x), t)
        yield dezero.Trainer(model, optimizer).step(loss)
        loss.unchain_backward()


@pytest.mark.parametrize("rule", ["MomentumSGD", "AdaGrad", "Adam"])
@pytest.mark.parametrize(
    "carry", [lambda s: s, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_a_run_continues_in_new_objects_and_again_in_the_old_ones(rule, carry):
    parts = build(rule)
    list(train(parts, 2))
    states = [carry(part.state_dict()) for part in parts]
    expected = list(train(parts, 3))  # which must not change the states
    for target in (build(rule), parts):
        for part, state in zip(target, states):
            part.load_state_dict(state)
        assert list(train(target, 3)) == expected


def test_a_layer_gives_copies_by_the_keys_of_its_weight_file():
    model = Sequential(L.Linear(2, in_size=3), L.Linear(1))
    state = model.state_dict()
    assert list(state) == ["l0/W", "l0/b", "l1/W", "l1/b"] and state["l1/W"] is None
    assert_array_equal(state["l0/W"], model.l0.W.data)
    assert not np.shares_memory(state["l0/W"], model.l0.W.data)


def test_a_plain_dict_sets_the_parameters():
    layer, W = L.Linear(1), np.array([[2.0], [3.0]])
    layer.load_state_dict({"W": W, "b": [1.0]})
    W[:] = 0
    assert_array_equal(layer(np.array([[1.0, 10.0]])).data, [[33.0]])


def test_a_tied_parameter_stays_tied_and_needs_equal_values():
    model = Sequential(L.Linear(2, in_size=2), L.Linear(2, in_size=2))
    model.l1.W = model.l0.W
    state = model.state_dict()
    model.load_state_dict(state)
    assert model.l1.W is model.l0.W
    state["l1/W"] += 1
    with pytest.raises(ValueError, match="are one Parameter"):
        model.load_state_dict(state)


@pytest.mark.parametrize("metadata", [True, False])
@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda state: state.pop("l1/b"), "lacks l1/b"),
        (lambda state: state.update(extra=np.ones(1)), "has no extra"),
        (lambda state: state.update({"l1/W": np.ones((3, 3))}), r"l1/W has shape \(3, 3\)"),
        (lambda state: state.update({"l1/b": "text"}), "l1/b has dtype"),
    ],
)
def test_a_bad_state_of_a_layer_changes_nothing(edit, message, metadata):
    model, other = MLP((3, 1)), MLP((3, 1))
    model(np.ones((1, 2))), other(np.ones((1, 2)))
    before, state = model.state_dict(), other.state_dict()
    edit(state)
    with pytest.raises(ValueError, match=f"state dict: .*{message}"):
        model.load_state_dict(state if metadata else dict(state))
    assert_equal(dict(model.state_dict()), dict(before))


def test_a_bad_state_of_an_optimizer_changes_nothing():
    parts = build()
    list(train(parts, 1))
    optimizer = parts[1]
    before, wrong_shape = optimizer.state_dict(), optimizer.state_dict()
    wrong_shape["parameters"][-1]["state"]["m"] = np.ones(7)
    for state, message in [
        (build("SGD")[1].state_dict(), "saved with optimizer SGD"),
        (wrong_shape, r"has shape \(7,\)"),
        ({"classes": before["classes"]}, "damaged"),
    ]:
        with pytest.raises(ValueError, match=message):
            optimizer.load_state_dict(state)
    assert_equal(optimizer.state_dict(), before)


@pytest.mark.parametrize("part", range(3))
def test_a_file_name_is_no_state(part):
    with pytest.raises(TypeError, match="state_dict"):
        build()[part].load_state_dict("weights.npz")


def test_a_checkpoint_ignores_a_users_own_methods_of_the_same_names(tmp_path):
    class Own(L.Linear):
        state_dict = load_state_dict = None

    saved, loaded = Own(2, in_size=2), Own(2, in_size=2)
    dezero.save_checkpoint(tmp_path / "c", saved)
    dezero.load_checkpoint(tmp_path / "c", loaded)
    assert_array_equal(loaded.W.data, saved.W.data)
