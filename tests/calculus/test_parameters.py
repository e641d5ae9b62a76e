from collections import namedtuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Layer, Parameter, Variable
from dezero.calculus import flatten_params, functional_call, unflatten_params, value_and_grad
from dezero.models import MLP, Sequential
from tests.derivatives import check_derivatives

Pair = namedtuple("Pair", "first second")


class Scattered(Layer):
    """a * b**2 * c**3 * d**4 * x + a, with Parameters in each kind of place, and `a` tied."""

    def __init__(self):
        self.a = self.tied = Parameter(1.0)
        self.listed = [Parameter(1.0)]
        self.named = {"pair": Pair(Parameter(1.0), ([Parameter(1.0)],))}

    def forward(self, x, fail=False):
        if fail:
            raise KeyError("on purpose")
        pair = self.named["pair"]
        return self.a * self.listed[0] ** 2 * pair.first**3 * pair.second[0][0] ** 4 * x + self.tied


def test_a_list_reaches_every_place_and_gets_the_gradients():
    model, values = Scattered(), [Variable(float(n)) for n in (2, 3, 1, 2)]
    y = functional_call(model, values, 1.0)
    y.backward()
    assert float(y) == 290
    assert [float(value.grad) for value in values] == [145, 192, 864, 576]
    assert all(param.grad is None for param in model.params())
    assert float(model(1.0)) == 2


def test_a_dict_may_name_only_some():
    model = Scattered()
    y = functional_call(model, {"tied": 2, "named/pair/0": 3}, 1.0)
    assert float(y) == 56
    assert float(dezero.grad(y, model.listed)[0]) == 108


def test_the_keys_are_those_of_saved_weights(tmp_path):
    saved = Scattered()
    saved.a.data = np.array(5.0)
    saved.save_weights(tmp_path / "weights.npz")
    with np.load(tmp_path / "weights.npz") as file:
        assert float(functional_call(Scattered(), dict(file), 2.0)) == 15


def test_the_models_own_parameters_may_change_places():
    model = Scattered()
    a, b, c, d = model.params()
    a.data = np.array(3.0)
    assert float(functional_call(model, [b, a, c, d], a)) == 28


def test_the_model_is_restored_after_an_exception():
    model = Scattered()
    params, pair = list(model.params()), model.named["pair"]
    with pytest.raises(KeyError, match="on purpose"):
        functional_call(model, [2, 2, 2, 2], 1.0, fail=True)
    assert list(model.params()) == params
    assert model.named["pair"] is pair and model.tied is model.a


def test_forward_finds_the_values_among_its_params():
    class Penalized(Scattered):
        def forward(self):
            return sum(param**2 for param in self.params())

    assert float(functional_call(Penalized(), [1, 2, 3, 4])) == 30


def test_lazy_weights_are_replaced_without_being_drawn():
    layer, W = L.Linear(2), np.arange(6.0).reshape(3, 2)
    assert_array_equal(functional_call(layer, {"W": W}, np.eye(3)).data, W)
    assert layer.W.data is None


def test_running_averages_move_only_where_the_model_keeps_its_own():
    layer, x = L.BatchNorm(), np.array([[1.0], [3.0]])
    vector = np.array([2.0, 0.0, 5.0, 1.0])
    with dezero.test_mode():
        layer(x)
        y = functional_call(layer, unflatten_params(vector, layer), x)
    assert_allclose(y.data, 2 * (x - 5), rtol=1e-4)

    functional_call(layer, unflatten_params(vector, layer), x)
    assert_array_equal(vector, [2, 0, 5, 1])
    assert_array_equal(layer.avg_mean.data, [0])
    functional_call(layer, {"gamma": [2.0]}, x)
    assert_allclose(layer.avg_mean.data, [0.2])
    functional_call(layer, layer.params(), x)
    assert_allclose(layer.avg_mean.data, [0.38])


def test_derivatives_by_one_vector_to_third_order():
    model, x = Sequential(MLP((3, 2), F.tanh), L.BatchNorm()), np.random.randn(4, 2)
    model(x)
    vector = np.random.randn(flatten_params(model).size)
    check_derivatives(lambda v: functional_call(model, unflatten_params(v, model), x), [vector])


def test_scipy_fits_a_model():
    layer, x, t = L.Linear(1, in_size=2), np.random.randn(9, 2), np.random.randn(9, 1)

    def loss(vector):
        return F.mean_squared_error(functional_call(layer, unflatten_params(vector, layer), x), t)

    start = flatten_params(layer).data.astype(float)
    result = optimize.minimize(value_and_grad(loss), start, jac=True)
    assert_allclose(result.x, np.linalg.lstsq(np.c_[x, np.ones(9)], t)[0][:, 0], atol=1e-4)


def test_flattening_is_differentiable_and_unflattening_undoes_it():
    params = {"W": Variable(np.arange(6.0).reshape(2, 3)), "s": Variable(6.0)}
    vector = flatten_params(params)
    assert_array_equal(vector.data, np.arange(7))
    assert float(dezero.grad(vector**2, params["s"])[0]) == 12
    for key, part in unflatten_params(vector, params).items():
        assert_array_equal(part.data, params[key].data, strict=True)
    (only,) = unflatten_params([1.0], [params["s"]])
    assert only.shape == ()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m: functional_call(F.sin, [], 1), TypeError, "Give a Layer"),
        (lambda m: functional_call(m, [1], 1), ValueError, "has 4 parameter"),
        (lambda m: functional_call(m, np.ones(4), 1), TypeError, "unflatten_params"),
        (lambda m: functional_call(m, [1, [1, 2], 1, 1], 1), ValueError, r"params\[1\] has shape"),
        (lambda m: functional_call(m, {"b": 1}, 1), ValueError, "no parameter 'b'.*listed/0"),
        (lambda m: functional_call(m, {"a": 1, "tied": 2}, 1), ValueError, "one tied"),
        (lambda m: functional_call(m, {"a": None}, 1), ValueError, "no values yet"),
        (lambda m: flatten_params(MLP((1,))), ValueError, "Call the model once"),
        (lambda m: flatten_params([]), ValueError, "no parameters"),
        (lambda m: flatten_params(m.a), TypeError, "a model, a list or a dict"),
        (lambda m: unflatten_params(np.ones(5), m), ValueError, r"shape \(4,\)"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(Scattered())
