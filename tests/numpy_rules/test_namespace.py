"""`dezero.numpy`, and the methods that a Variable shares with an array."""

import numpy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.numpy as np
import dezero.numpy.random as random
from dezero import Variable
from dezero.numpy.linalg import LinAlgError, solve
from tests.tape.twins import check


def test_without_variables_it_is_numpy():
    assert (np.pi, np.float32, np.ndarray, random) == (
        numpy.pi,
        numpy.float32,
        numpy.ndarray,
        numpy.random,
    )
    assert np.random is numpy.random and LinAlgError is numpy.linalg.LinAlgError
    assert set(numpy.__all__) <= set(dir(np)) and np.sin.nin == 1 and np.sin.__name__ == "sin"
    assert type(np.array([1.0])) is type(np.r_[1, 2:4]) is type(np.fft.fftfreq(4)) is numpy.ndarray
    assert np.add.reduce([1, 2]) == 3
    with pytest.raises(AttributeError, match="no_such_function"):
        np.no_such_function  # noqa: B018


def test_import_star_does_not_hide_numpy():
    assert "numpy" not in dezero.__all__


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda a, b: np.array([[a, 1], (b * b, 2.5)]), [1, 6]),
        (lambda a, b: np.array([a, b], np.float32, ndmin=2), [1, 1]),
        (lambda a, b: np.sum([a, a * b]), [4, 2]),
        (lambda a, b: np.mean([[a], [b]], axis=0), [0.5, 0.5]),
        (lambda a, b: np.exp([a - 2, b - 3]), [1, 1]),
        (lambda a, b: np.dot([a, b], [5, 7]), [5, 7]),
        (lambda a, b: np.concatenate([[a, b], [a]]), [2, 1]),
        (lambda a, b: solve([[a, 0], [0, b]], [1, 1]), [-1 / 4, -1 / 9]),
        (lambda a, b: np.r_[a, 0:3, [b, b]], [1, 2]),
        (lambda a, b: np.c_[[a, b], numpy.eye(2) * a], [3, 1]),
        (lambda a, b: np.full((2, 2), a) * b, [12, 8]),
        (lambda a, b: np.zeros_like([a, b]).at[1].set(a * b), [3, 2]),
    ],
)
def test_lists_keep_the_graph(f, expected):
    assert_allclose(dezero.gradient(lambda *xs: f(*xs).sum(), (0, 1))(2.0, 3.0), expected)


@pytest.mark.parametrize(
    "name", ["sin", "sum", "sort", "argmax", "argsort", "isnan", "zeros_like", "asarray", "nansum"]
)
def test_a_variable_in_gives_a_variable_out(name):
    data = numpy.array([2.0, 1.0])
    with dezero.no_grad():
        y = getattr(np, name)(Variable(data))
    assert isinstance(y, Variable)
    assert_array_equal(y.data, getattr(numpy, name)(data), strict=True)


def test_a_function_without_a_rule_still_warns():
    x = Variable([1.0, 2.0])
    for argument in (x, [x[0], x[1]]):
        with pytest.warns(UserWarning, match="np.nansum") as caught:
            assert float(np.nansum(argument)) == 3
        assert caught[0].filename == __file__


def test_a_tape_replays_it():
    def program(wrap):
        step = wrap(dezero.gradient(lambda x: np.prod(np.array([x[0], x[np.argsort(x)[0]], 2]))))
        return [step(numpy.random.randn(3)) for _ in range(8)]

    check(program)


def test_assignment_names_the_alternatives():
    x = Variable([1.0, 2.0])
    with pytest.raises(TypeError, match=r"at\[index\]\.set\(v\).*at\[index\]\.add\(v\)"):
        x[0] += 1
    assert_array_equal(x.data, [1, 2])


def test_an_update_keeps_the_original_and_loses_nothing():
    x = Variable([numpy.nan, 2.0, numpy.inf])
    assert_array_equal(x.at[[0, 2, 0]].set([numpy.inf, 5, 7]).data, [7, 2, 5])
    assert_array_equal(x.at[~np.isfinite(x)].set(0).data, [0, 2, 0])
    assert_array_equal(x.data, [numpy.nan, 2, numpy.inf])
    assert_array_equal(Variable([1, 2]).at[0].set(0.5).data, [0.5, 2])
    assert_array_equal(Variable([1.0, 2]).at[0].set(1j).data, [1j, 2])
    assert Variable(numpy.float32([1])).at[0].set(0.1).dtype == numpy.float32
    with pytest.raises(IndexError, match="out of bounds"):
        x.at[3].set(0)
    with pytest.raises(ValueError, match=r"shape \(3,\)"):
        x.at[:2].add(x)


def test_a_masked_update_is_replayed_with_other_masks():
    def program(wrap):
        step = wrap(
            dezero.value_and_grad(lambda x: np.sum(x.at[x < 0].set(1.0).at[x > 1].add(2) ** 2))
        )
        return [step(numpy.random.randn(5)) for _ in range(6)]

    check(program)


def test_conversions_to_python_numbers():
    x = Variable([0.5, 2.75])
    assert (x[1].item(), int(x[1]), complex(x[0] * 1j)) == (2.75, 2, 0.5j)
    assert ["a", "b"][x.argmax()] == "b"
    with pytest.raises(TypeError, match="one integer"):
        range(x[1])


def test_item_inside_a_differentiated_function_warns():
    with pytest.warns(UserWarning, match="converts a Variable"):
        dezero.gradient(lambda x: x * x.item())(2.0)


def test_astype_returns_the_gradient_in_the_inputs_precision():
    x = Variable(numpy.float32([1.5]))
    assert dezero.grad(x.astype(float) ** 2, x)[0].dtype == numpy.float32
    assert dezero.grad(x * x.astype(int) * x.detach(), x)[0].data == 1.5
    with pytest.raises(TypeError, match=r"z\.real"):
        (x * 1j).astype(float)


def test_copies_do_not_share_memory():
    x = Variable([1.0, 2.0])
    for y in (x.copy(), x.flatten(), +x, np.array(x), np.tile(x, 1), x.at[0].add(0)):
        assert not numpy.shares_memory(x.data, y.data)


@pytest.mark.parametrize(
    "f",
    [
        lambda s: np.array([s, s], order="F", subok=True),
        lambda s: np.asarray([s, s], None, "C"),
        lambda s: np.full(2, s, order="F"),
    ],
)
def test_a_memory_order_keeps_the_graph(f):
    assert dezero.gradient(lambda s: f(s).sum())(1.5) == 2


@pytest.mark.parametrize("f", [lambda s: np.nansum((s, s)), lambda s: np.nansum(a=[s, s])])
def test_a_function_without_a_rule_sees_into_tuples_and_keywords(f):
    with pytest.warns(UserWarning, match="cannot differentiate np.nansum"):
        assert float(f(Variable(1.5))) == 3


def test_an_update_drops_leading_axes_of_length_one():
    x, row = Variable(numpy.zeros((2, 2))), numpy.array([[1.0, 2]])
    for y in (x.at[0].set(row), x.at[0].add(row), x.at[0, [0, 1]].set(row)):
        assert_array_equal(y.data, [[1, 2], [0, 0]])


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x: x.ravel("K"), "Variable.ravel does not support order='K'"),
        (lambda x: x.astype(str), "Variable.astype does not support the dtype"),
        (lambda x: iter(x.at), "not iterable"),
    ],
)
def test_what_the_methods_refuse(f, message):
    with pytest.raises(TypeError, match=message):
        f(Variable([1.0, 2.0]))
