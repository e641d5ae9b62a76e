"""Mistakes that would give a wrong gradient quietly get an error or a warning instead."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Variable, optimizers


def penalised(create_graph, wrap=lambda g: g):
    x = Variable(2.0)
    y = x**3
    (g,) = dezero.grad(y, [x], create_graph=create_graph)
    return x, y + wrap(g) ** 2


def test_a_penalty_on_a_gradient_without_a_graph_warns_once():
    x, loss = penalised(create_graph=False)
    for differentiate in (loss.backward, lambda: dezero.grad(loss, [x])):
        with pytest.warns(UserWarning, match="create_graph=True") as caught:
            differentiate()
        assert [warning.filename for warning in caught] == [__file__]


def test_both_remedies_end_the_warning():
    x, loss = penalised(create_graph=True)
    assert float(dezero.grad(loss, [x])[0]) == 300
    x, loss = penalised(create_graph=False, wrap=dezero.constant)
    assert float(dezero.grad(loss, [x])[0]) == 12


def test_descent_written_in_variables_does_not_warn():
    x = Variable(1.0)
    for _ in range(3):
        x = x - 0.25 * dezero.grad(x * x, [x])[0]
    assert float(x) == 0.125


def test_an_update_without_gradients_warns():
    optimizer = optimizers.SGD().setup(L.Linear(2, in_size=2))
    with pytest.warns(UserWarning, match=r"no gradients.*backward\(\)"):
        optimizer.update()


@pytest.mark.parametrize("ufunc", [np.spacing, np.add.reduce, lambda v: np.sin(v, dtype=float)])
def test_a_ufunc_that_would_cut_the_graph_is_refused(ufunc):
    with pytest.raises(TypeError, match=r"dezero.Function.*np.asarray"):
        ufunc(Variable([1.0, 2.0]))


@pytest.mark.parametrize(
    "function",
    [np.nansum, np.cov, np.unique, lambda v: np.sum(v, initial=1), lambda v: np.ravel(v, "K")],
)
def test_a_numpy_function_that_cuts_the_graph_warns_and_gives_numpys_result(function):
    with pytest.warns(UserWarning, match=r"dezero.Function.*np.asarray") as caught:
        result = function(Variable([1.0, 2.0]))
    assert [warning.filename for warning in caught] == [__file__]
    assert_array_equal(result, function(np.array([1.0, 2.0])))


def test_numpy_is_free_to_use_where_no_gradient_is_lost():
    v = Variable([1.0, 4.0])
    assert np.argmax(v) == 1 and np.shape(v) == (2,) and np.allclose(v, [1, 4])
    assert not np.isnan(v).any() and not np.zeros_like(v).any()
    assert_array_equal(np.sqrt(np.asarray(v)), [1, 2])
    assert_array_equal(np.sqrt(dezero.constant(v)), [1, 2])
    with dezero.no_grad():
        assert np.sum(v) == 5


def test_numpys_operators_keep_the_graph():
    v, a = Variable([1.0, 4.0]), np.array([2.0, 3.0])
    y = np.multiply(a, v) + np.subtract(v, a)
    assert_array_equal(dezero.grad(y, [v])[0].data, [3, 4])
    assert_array_equal((a < v).data, [False, True])
    with pytest.raises(TypeError, match=r"a = a \+ v"):
        a += v


def test_a_masked_array_is_refused():
    with pytest.raises(TypeError, match="mask"):
        Variable(np.ma.array([1.0, 2.0], mask=[0, 1]))


@pytest.mark.parametrize("dtype", [np.uint8, bool])
def test_an_unsigned_starting_gradient_does_not_wrap(dtype):
    x = Variable([1.0, 2.0])
    assert_array_equal(dezero.grad(-x - x, [x], np.ones(2, dtype))[0].data, [-2, -2])


def test_yes_or_no_scores_are_not_taken_for_one_row_of_classes():
    assert float(F.accuracy([0.2, 0.9, 0.1], [0, 1, 0])) == 1 / 3
    with pytest.raises(ValueError, match="last axis holds the classes"):
        F.softmax_cross_entropy([0.2, 0.9, 0.1], [0, 1, 0])


def test_a_variable_of_one_number_can_be_formatted():
    assert f"{Variable([[0.125]]):.2f} {Variable(2.0)}" == "0.12 variable(2.0)"


def test_a_used_function_can_be_pickled():
    f = F.LeakyReLU(0.5)
    f(Variable(2.0))
    assert float(pickle.loads(pickle.dumps(f))(Variable(-2.0))) == -1


def test_a_loss_on_a_prediction_made_without_a_graph_warns():
    layer = L.Linear(2)
    with dezero.no_grad():
        y = layer(np.ones((1, 3)))
    with pytest.warns(UserWarning, match="outside no_grad") as caught:
        F.softmax_cross_entropy(y, [0]).backward()
    assert [warning.filename for warning in caught] == [__file__]
    layer(F.concat([y, y[:, :1]], 1)).backward()  # as fixed features it is no mistake


@pytest.mark.parametrize("by_name", [False, True])
def test_a_replaced_layer_is_the_one_that_runs_and_is_saved(by_name, tmp_path):
    model, x = dezero.models.MLP((3, 2)), np.ones((1, 4))
    model(x)
    head = L.Linear(2, in_size=3)
    setattr(model, "l1", head) if by_name else model.layers.__setitem__(-1, head)
    expected = head(F.sigmoid(model.l0(x))).data
    assert_array_equal(model(x).data, expected)
    model.save_weights(tmp_path / "w.npz")
    fresh = dezero.models.MLP((3, 2))
    fresh.load_weights(tmp_path / "w.npz")
    assert_array_equal(fresh(x).data, expected)


def test_a_sublayer_named_outputs_is_refused_and_not_overwritten():
    model = dezero.models.Sequential(F.tanh)
    model.outputs = L.Linear(1)
    with pytest.raises(TypeError, match="another name"):
        model(np.ones(1))
    assert len(list(model.params())) == 2


def test_a_slope_can_be_learned_and_an_eps_cannot():
    slope = dezero.Parameter(0.1)
    F.leaky_relu([-2.0, 3.0, -4.0], slope).backward()
    assert float(slope.grad) == -6
    with pytest.raises(ValueError, match="eps"):
        F.layer_norm(np.ones(2), eps=slope)


def test_an_array_in_place_of_a_gradient_is_used():
    p = dezero.Parameter(np.zeros(2))
    p.grad = np.array([1.0, 2.0])
    optimizers.SGD(1.0).setup([p]).update()
    assert_array_equal(p.data, [-1, -2])


def test_threads_with_graphs_of_their_own_lose_no_gradient():
    p = dezero.Parameter(np.zeros(5000))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: (p * 1).backward(), range(800)))
    assert_array_equal(p.grad.data, 800)


def test_an_output_that_was_not_called_is_named_as_a_weak_reference():
    y = F.exp(Variable(1.0))
    with pytest.raises(TypeError, match=r"weak reference\. Call it .* self\.outputs\[0\]\(\)"):
        y * y.creator.outputs[0]
