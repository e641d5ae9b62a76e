import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero.functions as F
import dezero.layers as L
from dezero import Model, Parameter
from dezero.models import MLP, Sequential
from dezero.optimizers import SGD, Adam


@pytest.mark.parametrize(
    ("options", "formula"),
    [({}, lambda z: 1 / (1 + np.exp(-z))), ({"activation": F.tanh}, np.tanh)],
)
def test_mlp_activates_between_its_layers_and_not_after_the_last(options, formula):
    model, x = MLP((4, 3, 2), **options), np.random.randn(5, 6)
    y = model(x)
    assert model.layers == [model.l0, model.l1, model.l2]
    W0, _, W1, _, W2, _ = (p.data for p in model.params())
    assert_allclose(y.data, formula(formula(x @ W0) @ W1) @ W2, strict=True)


def test_a_seeded_mlp_gives_the_books_loss():
    x = np.array([[0.2, -0.4], [0.3, 0.5], [1.3, -3.2], [2.1, 0.3]])
    loss = F.softmax_cross_entropy(MLP((10, 3))(x), np.array([2, 0, 1, 0]))
    assert float(loss) == pytest.approx(1.496744252405306, rel=1e-7)


def test_an_mlp_learns_exclusive_or():
    x, t = np.float32([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
    model = MLP((8, 2), F.tanh)
    optimizer = Adam(0.1).setup(model)
    for _ in range(100):
        loss = F.softmax_cross_entropy(model(x), t)
        model.cleargrads()
        loss.backward()
        optimizer.update()
    assert float(loss) < 0.01
    assert_array_equal(model(x).data.argmax(1), t)


def test_sequential_applies_any_callables_and_numbers_them_all():
    first, last, x = L.Linear(4), L.Linear(2), np.random.randn(5, 3)
    model = Sequential(first, F.relu, last)
    assert_allclose(model(x).data, np.maximum(x @ first.W.data, 0) @ last.W.data)
    assert (model.layers, model.l0, model.l2) == ([first, F.relu, last], first, last)
    assert list(model.params()) == [first.W, first.b, last.W, last.b]


def test_a_layer_used_twice_is_updated_once_by_both_gradients():
    layer = L.Linear(1, nobias=True)
    layer.W.data = np.array([[3.0]])
    model = Sequential(layer, layer)
    model(np.ones((1, 1))).backward()
    SGD(0.25).setup(model).update()
    assert float(layer.W) == 3 - 0.25 * 6


def test_a_bare_model_can_hold_a_parameter_for_an_optimizer():
    model = Model()
    model.p = Parameter(1.0)
    (3 * model.p).backward()
    SGD(0.5).setup(model).update()
    assert float(model.p) == -0.5


def test_a_copy_made_before_the_first_call_draws_its_own_weights():
    model = MLP((3, 1))
    twin = copy.deepcopy(model)
    twin(np.ones((1, 2)))
    assert twin.layers[0] is twin.l0
    assert (twin.l0.W.shape, model.l0.W.data) == ((2, 3), None)


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="MLP was given no sizes"):
        MLP(())
    with pytest.raises(TypeError, match=r"argument 0 is a list.*Sequential\(\*layers\)"):
        Sequential([L.Linear(2)])


def test_a_layer_replaced_in_the_list_is_named_and_saved_without_a_call(tmp_path):
    model, head = Sequential(L.Linear(3, in_size=2), L.Linear(1, in_size=3)), L.Linear(4, in_size=3)
    model.layers[1] = head
    assert model.l1 is head and list(model.params())[2:] == [head.W, head.b]
    model.save_weights(tmp_path / "w.npz")
    with np.load(tmp_path / "w.npz") as file:
        assert sorted(file) == ["l0/W", "l0/b", "l1/W", "l1/b"]
        assert_array_equal(file["l1/W"], head.W.data)


def test_a_layer_replaced_by_name_is_replaced_in_the_list():
    model = Sequential(F.sin, F.cos)
    model.l1 = F.exp
    assert model.layers == [F.sin, F.exp]
    assert_allclose(model(0.5).data, np.exp(np.sin(0.5)))
    with pytest.raises(AttributeError, match="l2"):
        _ = model.l2


def test_names_are_ordinary_attributes_in_the_order_of_assignment():
    class Net(MLP):
        l3 = 0.0

        def __init__(self):
            super().__init__((3, 3))
            self.skip, self.l2, self.l3 = L.Linear(3), L.Linear(3), 0.01

    model = Net()
    for twin in (model, copy.deepcopy(model)):
        layers = [twin.l0, twin.l1, twin.skip, twin.l2]
        assert list(twin.params()) == [p for layer in layers for p in layer.params()]
        assert [x for x in vars(twin).values() if isinstance(x, L.Linear)] == layers
        assert twin.l3 == 0.01


def test_a_replacement_that_the_first_release_stored_by_position_is_loaded(tmp_path):
    """Before the next call, that release wrote the old layer as l0, and the new as layers/0."""
    np.savez(tmp_path / "w.npz", **{"l0/W": np.zeros((2, 1)), "layers/0/W": np.ones((2, 1))})
    model = Sequential(L.Linear(1, nobias=True))
    model.layers[0] = L.Linear(1, nobias=True)
    model.load_weights(tmp_path / "w.npz")
    assert_array_equal(model(np.array([[1.0, 2.0]])).data, [[3.0]])
