"""Where the operation table does not go: kinks, ties, infinities, empty and integer data."""

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

import dezero.functions as F
from dezero import Variable, grad

LOG2 = np.log(2)

# The function, its input, its value, and the gradient of the sum of that.
POINTS = {
    "relu": (F.relu, [-inf, 0, inf], [0, 0, inf], [0, 0, 1]),
    "leaky_relu": (F.leaky_relu, [-inf, 0, inf], [-inf, 0, inf], [0.2, 0.2, 1]),
    "abs": (abs, [-inf, 0, 2], [inf, 0, 2], [-1, 0, 1]),
    "sigmoid": (F.sigmoid, [-inf, -1e4, 0, 1e4, inf], [0, 0, 0.5, 1, 1], [0, 0, 0.25, 0, 0]),
    "sigmoid's tail": (F.sigmoid, -50, np.exp(-50), np.exp(-50)),
    "softplus": (F.softplus, [-inf, 0, 1e4], [0, LOG2, 1e4], [0, 0.5, 1]),
    "softplus's tail": (F.softplus, -50, np.exp(-50), np.exp(-50)),
    "tanh": (F.tanh, [-inf, 0, 1e4], [-1, 0, 1], [0, 1, 0]),
    "exp": (F.exp, [-inf, 0], [0, 1], [0, 1]),
    "power 0": (lambda x: x**0, [0, -2], [1, 1], [0, 0]),
    "power 1": (lambda x: x**1, [0, -2], [0, -2], [1, 1]),
    "powers of 0": (lambda x: x ** np.arange(3, dtype=x.dtype), [0, 0, 0], [1, 0, 0], [0, 1, 0]),
    "0 as the base": (lambda c: 0**c, [0.5, 2], [0, 0], [0, 0]),
    "a negative base": (lambda x: x ** np.array(3, x.dtype), -2, -8, 12),
    "a huge divisor": (lambda x: 1e30 / x, 1e30, 1, -1e-30),
    "clip": (lambda x: F.clip(x, 0, 1), [-inf, 0, 1, inf], [0, 0, 1, 1], [0, 1, 1, 0]),
    "clip below": (lambda x: F.clip(x, 0, None), [-1, 0, inf], [0, 0, inf], [0, 1, 1]),
    "tied max": (F.max, [3, 1, 3, 3, 3], 3, [0.25, 0, 0.25, 0.25, 0.25]),
    "infinite max": (F.max, [inf, 1, inf], inf, [0.5, 0, 0.5]),
    "tied min": (lambda x: x.min(-1), [[1, 1], [2, 0]], [1, 0], [[0.5, 0.5], [0, 1]]),
    "tied maximum": (lambda x: F.maximum(x, 1), [-inf, 1, 2], [1, 1, 2], [0, 0.5, 1]),
    "minimum with itself": (lambda x: F.minimum(x, x), [1, inf], [1, inf], [1, 1]),
    "where": (lambda x: F.where(x > 0, x, 0), [nan, -inf, 2], [0, 0, 2], [0, 0, 1]),
    "softmax": (lambda x: F.softmax(x)[0, 0], [[1e4, 1e4, -inf]], 0.5, [[0.25, -0.25, 0]]),
    "log_softmax": (lambda x: F.log_softmax(x)[0, 0], [[-1e4, 0]], -1e4, [[1, -1]]),
    "logsumexp": (F.logsumexp, [1e4, 1e4, -inf], 1e4 + LOG2, [0.5, 0.5, 0]),
    "unclipped cross entropy": (
        lambda x: F.softmax_cross_entropy(x, [0]),
        [[-1e4, 0]],
        1e4,
        [[-1, 1]],
    ),
    "a masked class": (
        lambda x: F.softmax_cross_entropy(x, [1]),
        [[-inf, 1, 1]],
        LOG2,
        [[0, -0.5, 0.5]],
    ),
    "a masked class, soft targets": (
        lambda x: F.softmax_cross_entropy(x, [[0, 1, 0]]),
        [[-inf, 1, 1]],
        LOG2,
        [[0, -0.5, 0.5]],
    ),
    "every label ignored": (
        lambda x: F.softmax_cross_entropy(x, [-1], ignore_label=-1),
        [[1, 2]],
        0,
        [[0, 0]],
    ),
    "var far from 0": (F.var, [1e6 + 1, 1e6 - 1], 1, [1, -1]),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", POINTS)
def test_special_points(name, dtype):
    f, data, value, slope = POINTS[name]
    x = Variable(np.array(data, dtype))
    y = f(x)
    assert_allclose(y.data, np.array(value, dtype), rtol=1e-6, strict=True)
    for create_graph in (False, True):
        (gx,) = grad(y, [x], create_graph=create_graph)
        assert_allclose(gx.data, np.array(slope, dtype), rtol=1e-6, strict=True)


def test_a_pole_gives_infinity_and_numpys_warning():
    x = Variable(0.0)
    for f in (F.log, F.sqrt):
        with pytest.warns(RuntimeWarning, match="divide by zero"):
            assert float(grad(f(x), [x])[0]) == inf


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize(
    ("f", "slope"),
    [
        (lambda x: 1 / (1 + F.exp(x)), [-0.25, 0]),
        (lambda x: F.where(x > 1, x, F.exp(x) - 1), [1, 1]),
        (lambda x: F.clip(F.exp(x), 0, 2), [1, 0]),
    ],
    ids=["sigmoid", "ELU", "clipped ratio"],
)
def test_an_exponential_that_overflows_where_it_has_no_effect(f, slope, create_graph):
    x = Variable(np.float32([0, 200]))
    with pytest.warns(RuntimeWarning, match="overflow"):
        y = f(x)
    assert_array_equal(grad(y, [x], create_graph=create_graph)[0].data, slope)


def test_relu_blocks_even_an_infinite_gradient():
    x = Variable([-1.0, 1.0])
    assert_array_equal(grad(F.relu(x), [x], [inf, inf])[0].data, [0, inf])


@pytest.mark.parametrize(
    "f", [F.relu, F.leaky_relu, F.sigmoid, F.max, F.logsumexp, lambda x: F.clip(x, 0, 1)]
)
def test_a_nan_is_not_hidden(f):
    assert np.isnan(f(np.array([nan, 1.0])).data.sum())


def test_a_row_of_nans_is_never_a_right_answer():
    assert float(F.accuracy([[nan, nan], [1, 0]], [0, 0])) == 0.5


@pytest.mark.parametrize("axis", [-1, -3, (0, -1), (-1, -2), (2, 0, 1), ()])
@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("name", ["sum", "mean", "max", "min", "var"])
def test_negative_and_tuple_axes(name, axis, keepdims):
    x = Variable(np.random.randn(3, 3, 3))  # equal sizes, so that a wrong axis raises nothing
    y = getattr(F, name)(x, axis, keepdims)
    assert_allclose(y.data, getattr(np, name)(x.data, axis, keepdims=keepdims), strict=True)
    kept = getattr(np, name)(x.data, axis, keepdims=True)
    n, gy = x.size / kept.size, np.random.randn(*kept.shape)
    slopes = {"sum": 1, "mean": 1 / n, "var": 2 * (x.data - x.data.mean(axis, keepdims=True)) / n}
    expected = np.broadcast_to(gy * slopes.get(name, x.data == kept), x.shape)
    assert_allclose(grad(y, [x], gy.reshape(y.shape))[0].data, expected, strict=True)


@pytest.mark.parametrize(
    ("f", "shape"),
    [
        (F.tanh, (0, 3)),
        (F.dropout, (0, 3)),
        (F.softmax, (0, 3)),
        (F.flatten, (0, 3)),
        (F.sum, ()),
        (lambda x: x.sum(0), (3,)),
        (lambda x: x.mean(1), (0,)),
        (lambda x: x.max(1), (0,)),
        (lambda x: x[[]], (0, 3)),
        (lambda x: x.T @ x, (3, 3)),
        (lambda x: F.concat([x, np.zeros((2, 3))]), (2, 3)),
        (lambda x: F.linear(x[:, None], np.ones((3, 2)), np.ones(2)), (0, 1, 2)),
    ],
)
def test_an_empty_batch(f, shape):
    x = Variable(np.zeros((0, 3)))
    y = f(x)
    assert_array_equal(y.data, np.zeros(shape), strict=True)
    assert grad(y, [x])[0].shape == (0, 3)


def test_weights_get_zeros_from_an_empty_batch():
    W, b = Variable(np.ones((3, 2))), Variable(np.ones(2))
    F.linear(np.zeros((0, 3)), W, b).backward()
    assert_array_equal(W.grad.data, np.zeros((3, 2)), strict=True)
    assert_array_equal(b.grad.data, np.zeros(2), strict=True)


FLOATING = {
    **{f.__name__: f for f in (F.sin, F.cos, F.tanh, F.exp, F.sigmoid, F.softplus, F.leaky_relu)},
    **{f.__name__: f for f in (F.softmax, F.log_softmax, F.logsumexp, F.mean, F.var, F.max)},
    "log": lambda x: F.log(x + 1),
    "sqrt": lambda x: F.sqrt(x + 1),
    "inverse": lambda x: (x + 1) ** -1,
    "division": lambda x: x / 3,
    "squared error": lambda x: F.mean_squared_error(x, x.data[::-1]),
    "cross entropy": lambda x: F.softmax_cross_entropy(x, [0, 1]),
}


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, np.int64])
@pytest.mark.parametrize("name", FLOATING)
def test_whole_numbers_give_what_the_same_floats_give(name, dtype):
    whole = Variable(np.array([[0, 120, 3], [120, 0, 100]]).astype(dtype))
    real = Variable(whole.data.astype(float))
    y, expected = FLOATING[name](whole), FLOATING[name](real)
    assert_allclose(y.data, expected.data, rtol=1e-14)
    assert_allclose(grad(y, [whole])[0].data, grad(expected, [real])[0].data, rtol=1e-14)


def test_the_gradient_of_unsigned_data_can_be_negative_and_large():
    x = Variable(np.uint8([1, 200]))
    assert_array_equal(grad(5 - x, [x])[0].data, [-1, -1])
    assert_array_equal(grad(x * x, [x])[0].data, [2, 400])
    assert_array_equal((x * 1000).data, [1000, 200_000])
    assert_array_equal((x * -1).data, [-1, -200])


def test_a_mask_keeps_float32_and_passes_no_gradient():
    x = Variable(np.float32([-1, 2]))
    assert_array_equal(grad(x * (x > 0), [x])[0].data, np.float32([0, 1]), strict=True)
    assert_array_equal(grad(x[x > 0], [x])[0].data, np.float32([0, 1]), strict=True)


def test_integer_targets_do_not_widen_float32():
    assert F.mean_squared_error(np.float32([1, 2]), np.int64([0, 0])).dtype == np.float32


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int32, np.uint64])
@pytest.mark.parametrize("shape", [(2,), (2, 1)])
def test_labels_of_any_integer_type_even_with_more_classes_than_it_can_count(dtype, shape):
    x, t = Variable(np.zeros((2, 300))), Variable(np.array([127, 0], dtype).reshape(shape))
    loss = F.softmax_cross_entropy(x, t)
    loss.backward()
    assert float(loss) == pytest.approx(np.log(300))
    assert_allclose(x.grad.data, (1 / 300 - np.eye(300)[[127, 0]]) / 2)
    assert t.grad is None
    assert float(F.accuracy(x, t)) == 0.5


def test_an_index_may_be_a_variable_of_integers():
    x, i = Variable([1.0, 2.0, 3.0]), Variable([2, 2, 0])
    x[i].backward()
    assert_array_equal(x.grad.data, [1, 0, 2])
    assert i.grad is None


def test_the_product_of_two_integer_vectors():
    assert str(F.matmul(np.array([1, 2, 3]), np.array([4, 5, 6]))) == "variable(32)"
