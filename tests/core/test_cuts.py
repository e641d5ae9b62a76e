"""A graph that is cut in part gives a warning. Logging and plotting give none."""

import gc
import inspect
import logging
import math
import weakref
from math import cos as cosine

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.optimize
import scipy.sparse.linalg
import scipy.special
from numpy.testing import assert_allclose

import dezero
import dezero.functions as F
from dezero import Parameter, Variable

X = np.array([2.0, 3.0])


def array_of_variables(x):
    return F.sum(np.array([x[0] * x[1], x[1]])) + x[0] ** 2


def matrix_of_variables(x):
    c, s = F.cos(x[0]), F.sin(x[0])
    return F.sum(np.array([[c, -s], [s, c]]) @ x)


def filled_array(x):
    u = np.zeros((2, 50))
    for i in range(2):
        u[i] = F.sin(x[i])
    return F.sum(u * x[:, None])


def filled_whole(x):
    u = np.zeros(2)
    u[:] = 2 * x
    return F.sum(u * x)


def math_module(x):
    s = math.sin(x[0])
    return x[1] * s


def math_exponent(x):
    return x[1] ** math.sin(x[0])


def math_in_arithmetic(x):
    return x[1] + 2 * math.exp(x[0])


def scipy_function(x):
    return F.sum(scipy.linalg.expm(x[:, None] * x) * x)


def array_method(x):
    return F.sum(np.eye(2).dot(x) * x)


def explicit_float(x):
    return x[1] * float(x[0])


def wrapped_again(x):
    return F.sum(Variable(np.array([x[0] * 2, x[0] * 3])) * x)


def imported_function(x):
    return x[1] * cosine(x[0])


def refilled_array(x):
    u, y = np.zeros(2), 0
    for i in range(3):
        u[0] = F.sin(x[0] + i)
        y = y + F.sum(u * x)
    return y


def euler_step(x):
    return F.sum(x + 0.1 * np.array([x[1], -x[0]]))


def mean_of_a_list(x):
    loss = np.mean([x[0] ** 2, x[1] ** 2])
    scaled = loss / 2
    return scaled + F.sum(x)


def diagonal_matrix(x):
    return F.sum(np.diag([x[0], x[1]]) @ x)


def rotation_by_zero(x):
    angle = x[0] - 2
    c = math.cos(angle)
    R = np.array([[c, 0, 0], [0, c, 0], [0, 0, 1]])
    return F.sum(R[:2, :2] @ x)


def in_a_helper(x):
    def rotation(angle):
        c = math.cos(angle)
        return np.array([[c, 0, 0], [0, c, 0], [0, 0, 1]])

    return F.sum(rotation(x[0]) * x[1])


IN_ANY_PASS = [array_of_variables, matrix_of_variables, filled_array, filled_whole, math_module]
IN_ANY_PASS += [wrapped_again, imported_function, refilled_array, math_in_arithmetic]
IN_ANY_PASS += [scipy_function, array_method, euler_step, mean_of_a_list, diagonal_matrix]
IN_ANY_PASS += [rotation_by_zero, in_a_helper]
IN_CALCULUS = [math_exponent, explicit_float]
CALCULUS = {
    "value_and_grad": lambda f: dezero.value_and_grad(f)(X),
    "jacobian": lambda f: dezero.jacobian(f)(X),
    "hessian": lambda f: dezero.hessian(f)(X),
    "vjp": lambda f: dezero.vjp(f, X, 1.0),
    "jvp": lambda f: dezero.jvp(f, X, X),
    "hvp": lambda f: dezero.hvp(f, X, X),
}


def assert_one_warning_inside(f, caught):
    (warning,) = caught
    source, first = inspect.getsourcelines(f)
    assert warning.filename == __file__ and first <= warning.lineno < first + len(source)


@pytest.mark.parametrize("name", CALCULUS)
@pytest.mark.parametrize("f", IN_ANY_PASS + IN_CALCULUS)
def test_the_calculus_functions_warn_at_the_users_line(f, name):
    with pytest.warns(UserWarning, match=rf"{name}: .*F\.stack.*v\.data") as caught:
        CALCULUS[name](f)
    assert_one_warning_inside(f, caught)


@pytest.mark.parametrize("run", [lambda y, x: y.backward(), dezero.grad], ids=["backward", "grad"])
@pytest.mark.parametrize("f", IN_ANY_PASS)
def test_a_backward_pass_warns_when_a_converted_value_returns(f, run):
    x = Variable(X)
    y = f(x)
    with pytest.warns(UserWarning, match="part of its gradient is missing") as caught:
        run(y, x)
    assert_one_warning_inside(f, caught)


MASKED = np.ma.array([1.0, 2.0], mask=[False, True])


def add_in_place(x):
    total = MASKED.copy()
    total += x
    return total


FOREIGN_OPERATORS = {
    "masked": lambda x: MASKED - x,
    "masked power": lambda x: MASKED**x,
    "masked in place": add_in_place,
    "Series": lambda x: pd.Series([1.0, 2.0]) * x,
    "DataFrame": lambda x: pd.DataFrame(np.eye(2)) @ x,
    "sparse": lambda x: scipy.sparse.csr_array(np.eye(2)) * x[0],
    "LinearOperator": lambda x: scipy.sparse.linalg.aslinearoperator(np.eye(2)) @ x,
}


@pytest.mark.parametrize("f", FOREIGN_OPERATORS.values(), ids=FOREIGN_OPERATORS)
def test_an_operator_of_another_library_warns_unless_no_gradient_is_wanted(f):
    with pytest.warns(UserWarning, match="left operand.*to_numpy.*v.data") as caught:
        f(Variable(X))
    assert {warning.filename for warning in caught} == {__file__}
    with pytest.warns(UserWarning, match="gradient is missing"):
        dezero.value_and_grad(lambda x: F.sum(x) + f(x).sum())(X)

    assert f(dezero.constant(X)).sum() == f(X).sum()
    with dezero.no_grad():
        assert f(Variable(X)).sum() == f(X).sum()


def test_comparing_with_a_masked_array_and_masking_for_a_plot_are_silent():
    x = Variable(X)
    assert (MASKED < x).tolist() == [True, None]  # noqa: SIM300
    assert np.ma.masked_where(X > 2, x).tolist() == [2, None]


def test_a_backward_method_that_uses_math_warns_at_the_second_order():
    class Sin(dezero.Function):
        def forward(self, x):
            return np.sin(x)

        def backward(self, gy):
            return gy * math.cos(self.inputs[0])

    x = Variable(0.5)
    dezero.grad(Sin()(x * x), x)
    with pytest.warns(UserWarning, match="gradient is missing"):
        dezero.grad(dezero.grad(Sin()(x * x), x, create_graph=True)[0], x)


def test_data_and_logging_are_silent_in_the_calculus_functions():
    log, scale = [], Parameter(0.5)

    def f(x):
        log.append(f"{x[0]:.3f} {float(x[1]):.3f}")
        log.append("%.3f" % x[1])  # noqa: UP031
        log.append(math.isnan(x[0]))
        y = F.sum(x * x.data) * math.exp(scale) if x[0] > 0 else x[0]
        log.append(float(y))
        return y

    assert_allclose(dezero.jacobian(f)(X).data, X * math.exp(0.5))


def test_logging_plotting_and_detaching_are_silent_in_a_training_loop():
    w, data = Parameter(np.array([0.0, 2.0])), np.arange(20.0).reshape(10, 2)
    path, losses, figure = np.zeros((5, 2)), np.zeros(5), plt.figure()
    for i in range(5):
        path[i] = w
        y = data @ w
        plt.plot(y)
        loss = F.mean((y - 0.5 * np.asarray(y)) ** 2 + np.array(y)) * 1e-3 + 0 * float(w[1])
        losses[i] = loss
        perplexity = math.exp(loss)
        w.cleargrad()
        (2 * loss).backward()
        w.data -= 0.01 * w.grad.data
    plt.close(figure)
    assert losses[-1] < losses[0] and perplexity == math.exp(losses[-1])


def test_tests_indices_and_loggers_are_silent_in_the_calculus_functions():
    def root(a):
        x = a
        while abs(float(x * x - a)) > 1e-14:
            logging.getLogger(__name__).warning("x is %.3f", x)
            x = (x + a / x) / 2
        return x * X[math.floor(x)]

    assert_allclose(dezero.jacobian(root)(2.0), 3 / (2 * math.sqrt(2)))


def test_a_name_that_no_longer_holds_a_converted_number_is_silent():
    a, b = Variable(0.123456), Variable(0.654321)
    y = 2 * np.array([a * 3, b * 3])
    start, best, is_small = Parameter(y / 3), np.argmax([a, b]), math.exp(a) < 2
    y = np.ones(2)
    F.sum((start - 1) * y * is_small + start[best] * 0.5).backward()
    assert_allclose(start.grad.data, [1, 2])


def test_random_draws_indices_and_lengths_are_silent():
    mu, rng = Parameter(np.array([0.123456, 0.654321])), np.random.default_rng(0)
    drawn = rng.normal(mu, 0.5)
    order = scipy.optimize.linear_sum_assignment(mu[:, None] * mu)[1]
    logged = np.array([mu[0] * 3, mu[1] * 3])
    info = {"perplexity": math.exp(mu[0]), "weight": 0.5}
    weight, target = info["weight"], X[order]
    (F.sum((drawn - mu) ** 2 + mu * target) * weight / len(logged) * logged.size).backward()
    assert_allclose(mu.grad.data, mu.data - drawn + X[::-1] / 2)


def test_a_suspected_cut_is_no_error_for_an_unused_variable():
    x, unused = Variable(0.123456), Variable(1.0)
    with pytest.warns(UserWarning, match="gradient is missing"):
        assert float(dezero.grad(x * math.sin(x), unused)[0]) == 0


def test_detaching_one_variable_is_silent_whatever_follows():
    w, log = Parameter(np.array([[0.123456, 0.654321]])), np.zeros((1, 1, 2))
    y = F.sin(w)
    target = np.asarray(2 * w).max(1)
    log[0] = y
    F.sum(w * target + w * y.data).backward()
    assert_allclose(w.grad.data, np.sin(w.data) + 2 * 0.654321)


def test_a_variable_may_have_a_mask_attribute_of_its_own():
    w = Parameter(X)
    assert not hasattr(w, "_mask")
    w._mask = X > 2
    assert F.sum(w * w._mask).data == 3


def test_round_numbers_and_copies_of_leaves_are_no_evidence():
    start = np.array([0.123456, 3.0])
    w, path = Variable(start), np.zeros((1, 2))
    path[0] = w
    assert math.exp(F.relu(-w[1])) + math.sqrt(w[1] + 1) == 3
    (F.sum((w - start) ** 2 + w) * 1.0 / 2).backward()
    assert_allclose(w.grad.data, 0.5)


def test_a_noted_conversion_keeps_no_graph_alive():
    h = F.sin(Variable(1.0))
    y, reference = h * h, weakref.ref(h)
    math.exp(y)
    del h, y
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize(
    "later", [lambda x: x[:, :1], lambda x: x.reshape(-1), lambda x: Variable(x.data)]
)
def test_grad_warns_of_a_variable_that_was_made_after_the_result(later):
    x = Variable(np.ones((2, 2)))
    y = F.sum(x**2)
    with pytest.warns(UserWarning, match="made after the result"):
        dezero.grad(y, [x, later(x)])


@pytest.mark.parametrize(
    "part", [lambda x: x[:, :1], lambda x: x.T[0], lambda x: F.split(x, 2, 1)[0]]
)
def test_grad_warns_of_a_part_if_the_result_uses_the_whole(part):
    x = Variable(np.ones((2, 2)))
    column = part(x)
    with pytest.warns(UserWarning, match="computed from the original"):
        dezero.grad(F.sum(x**2), column)
    assert not dezero.grad(F.sum(x[:, 1:] ** 2), column)[0].data.any()


def test_an_unused_variable_is_no_mistake():
    x, unused = Variable(2.0), Variable(3.0)
    y = x * x
    assert float(dezero.grad(y, unused)[0]) == 0
    assert float(dezero.jacobian(lambda z: y)(1.0)) == 0
