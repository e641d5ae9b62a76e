"""When NumPy's functions give a Variable, when an array, and when a warning."""

import collections
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.special
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
from dezero import Function, Parameter, Variable
from tests.tape.twins import check

A = np.array([[1.0, 4.0], [9.0, 2.0]])
CALLS = [np.sqrt, np.sum, np.linalg.inv, np.fft.fft, scipy.special.erf, lambda x: np.stack([x, A])]


def assert_plain(found, expected):
    assert type(found) is type(expected)
    assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("f", CALLS)
def test_without_a_wanted_gradient_the_result_is_numpys_own(f):
    frozen, x = Parameter(A), Variable(A)
    frozen.requires_grad = False
    (gradient,) = dezero.grad(x * x / 2, [x])
    for v in (dezero.constant(A), frozen, gradient):
        assert_plain(f(v), f(A))
    with dezero.no_grad():
        assert_plain(f(x), f(A))
    assert f(x).creator is not None


@pytest.mark.parametrize(
    "f",
    [
        *(np.argmax, np.argsort, np.isnan, np.any, np.count_nonzero, np.logical_not, np.asarray),
        *(np.zeros_like, np.ones_like, np.signbit, np.iscomplexobj, np.ndim),
        lambda x: np.full_like(x, 0.5),
        lambda x: np.where(x)[0],
        lambda x: np.astype(x, int),
        lambda x: (x > 2) & (A < 5),
        lambda x: (A < 5) | (x > 2),
    ],
)
def test_a_result_that_has_no_gradient_stays_plain(f):
    assert_plain(f(Variable(A)), f(A))


def test_integer_variables_stay_plain_unless_the_result_has_floats():
    labels = Variable([3, 1, 2])
    for f in (np.sum, np.sort, np.cumsum, lambda t: np.concatenate([t, t])):
        assert_plain(f(labels), f(labels.data))
    assert_allclose(dezero.grad(np.sin(labels), labels)[0].data, np.cos([3, 1, 2]))


@pytest.mark.parametrize(
    ("f", "name"),
    [
        (np.linalg.eigvals, "np.linalg.eigvals,"),
        (np.emath.sqrt, "scimath.sqrt,"),
        (lambda x: np.sum(x, where=A > 1), "np.sum with the argument where="),
        (lambda x: np.sum(x, 0, None, np.zeros(2)), "np.sum with the argument out="),
        (lambda x: np.pad(x, 1, "mean"), "np.pad with mode='mean'"),
        (lambda x: np.pad(x, 1, "reflect", reflect_type="odd"), "argument reflect_type="),
        (lambda x: np.linalg.pinv(x, hermitian=True), "pinv with the argument hermitian="),
    ],
)
def test_a_function_or_keyword_without_a_rule_warns_under_its_name(f, name):
    with pytest.warns(UserWarning, match=name):
        assert_plain(f(Variable(A)), f(A))


@pytest.mark.parametrize(
    ("f", "name"),
    [
        (scipy.special.j0, r"scipy\.special\.j0,"),
        (np.maximum.accumulate, r"np\.maximum\.accumulate,"),
        (lambda x: np.exp(x, dtype=np.float32), r"np\.exp with the argument dtype="),
    ],
)
def test_a_ufunc_without_a_rule_raises_under_its_name(f, name):
    with pytest.raises(TypeError, match=name):
        f(Variable(A))


def test_numpys_defaults_may_be_spelled_out():
    x = Variable(A)
    for y in (
        np.sum(x, axis=None, dtype=None, out=None, where=True),
        np.sum(np.linalg.pinv(np.linalg.inv(x), hermitian=False)),
        np.sum(np.broadcast_to(array=x, shape=(2, 2), subok=False)),
        np.sum(np.concatenate(collections.deque([x[0], x[1]]), casting="same_kind")),
    ):
        assert_allclose(dezero.grad(y, x)[0].data, np.ones((2, 2)))


@pytest.mark.parametrize(
    "change",
    [
        lambda x: np.fill_diagonal(2 * x, 0),
        lambda x: np.add.at(np.zeros((2, 2)), [0, 0], x),
        lambda x: np.copyto(np.zeros((2, 2)), 2 * x),
        lambda x: np.full_like(A, x),
    ],
)
def test_a_change_in_place_warns(change):
    with pytest.warns(UserWarning, match=r"in place.*\.at\[index\]"):
        change(Variable(A.copy()))


def test_a_weight_can_still_be_set_in_place():
    W = Parameter(np.zeros((2, 2)))
    np.copyto(W, A)
    assert_array_equal(W.data, A)


@pytest.mark.parametrize(
    "plot",
    [
        *(plt.plot, plt.hist, plt.boxplot, plt.semilogy, plt.stairs),
        *(lambda y, f=f: f(y, y) for f in (plt.plot, plt.scatter, plt.bar, plt.fill_between)),
        *(lambda y, f=f: f(np.outer(y, y)) for f in (plt.imshow, plt.contourf, plt.pcolormesh)),
        lambda y: plt.errorbar(y, y, y / 9),
        lambda y: plt.scatter(y, y, c=y),
        lambda y: plt.plot([y[0], y[1]]),
    ],
)
def test_a_variable_can_be_plotted(plot):
    figure = plt.figure(figsize=(1, 1))
    plot(np.exp(Variable([0.1, 0.5, 0.9, 1.2])))
    figure.canvas.draw()
    assert figure.axes[0].has_data()
    plt.close(figure)


def test_libraries_that_need_arrays_still_get_them():
    target = Parameter([1.0, 2.0])
    f = dezero.value_and_grad(lambda x: np.sum((x - target) ** 2))  # which returns Variables
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = scipy.optimize.minimize(f, np.zeros(2), jac=True)
        assert pd.Series(np.asarray(target)).sum() == 3
    assert_allclose(result.x, [1, 2], atol=1e-6)


class Cube(Function):
    def forward(self, x):
        return x**3

    def backward(self, gy):
        return gy * 3 * np.square(self.inputs[0])


def test_a_backward_may_be_written_with_numpys_functions():
    assert dezero.gradcheck(lambda x: Cube()(x), A, order=3)


def test_a_tape_follows_plain_results():
    def program(wrap):
        W = Parameter(A.copy())

        @wrap
        def step(x):
            W.cleargrad()
            y = np.tanh(W @ x) + np.zeros_like(W)[0]
            with dezero.no_grad():
                scale = np.max(np.abs(y))
            Cube()(y[np.argmin(y)] * scale * np.floor(3 * y).sum()).backward()
            return np.argmax(y), np.linalg.norm(W.grad), W.grad, np.sort(dezero.constant(W))

        for i in range(8):
            if i == 5:
                W.data = -W.data
            yield step(np.random.randn(2) / 9)

    check(program)


def test_a_tape_accumulates_numbers_in_place():
    def step(x):
        total = 2 * np.sum(x)
        total -= x[0]
        return total

    check(lambda wrap: list(map(wrap(step), np.random.randn(6, 2))))


@pytest.mark.parametrize(
    "f", [lambda s: s * np.linalg.norm([s, s]), lambda s: abs(s * np.array([s * 1j, 1])).sum()]
)
def test_a_list_that_numpy_converts_warns_in_backward(f):
    y = f(Variable(0.7) / 3)
    with pytest.warns(UserWarning, match="converts a Variable"):
        y.backward()


@pytest.mark.parametrize("f", [np.sum, np.max, np.prod])
def test_a_scalar_can_be_reduced_along_axis_0(f):
    assert dezero.gradient(lambda x: f(x, 0))(2.0) == 1


def test_recompute_follows_numpys_functions():
    x = Variable(A)
    y = dezero.recompute(lambda x: np.sin(x) * np.sign(x - 3) * np.max(dezero.constant(x)), x)
    assert_allclose(dezero.grad(y, x)[0].data, np.cos(A) * np.sign(A - 3) * 9)


def test_indices_are_no_cut_of_the_graph_but_floats_are():
    def f(x):
        return x[np.argsort(x)[0]] * int(x[1]) + x[np.argmax(x)]

    x = np.array([1.5, 2.5])
    assert_array_equal(dezero.gradient(f)(x), [2, 1])
    assert_array_equal(dezero.jacobian(dezero.gradient(f))(x), np.zeros((2, 2)))
    with pytest.raises(TypeError, match="took the data out"):
        dezero.gradient(dezero.no_grad()(np.sum))(x)


def test_grad_of_a_function_names_the_alternative():
    for arguments in ([F.sin], [F.sin, 0]):
        with pytest.raises(TypeError, match=r"dezero\.gradient\(f\)"):
            dezero.grad(*arguments)
