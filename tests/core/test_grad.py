"""`dezero.grad`, and the constants that it passes over."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero.functions as F
from dezero import Variable, constant, grad, no_grad


def floats(variables):
    return [float(v) for v in variables]


def test_grad_returns_a_list_in_order_and_touches_no_grad():
    a, b = Variable(2.0), Variable(5.0)
    y = a * a * b
    a.grad = y.grad = earlier = Variable(100.0)
    gradients = grad(y, (x for x in (b, a, b)))
    assert type(gradients) is list
    assert floats(gradients) == [4, 20, 4]
    assert (a.grad, y.grad, b.grad, float(earlier)) == (earlier, earlier, None, 100)


def test_one_variable_stands_for_a_list_of_one():
    x = Variable([1.0, 2.0])
    (gx,) = grad(x * x, x)
    assert_array_equal(gx.data, [2, 4])
    assert grad(x * x, []) == []


def test_targets_may_be_intermediate_and_depend_on_each_other():
    x = Variable(2.0)
    a = x * x
    b = 3 * a
    y = a * b  # 3 a**2, or 3 x**4
    assert floats(grad(y, [y, b, a, x])) == [1, 4, 24, 96]
    assert floats(grad(y, [a, b])) == [24, 4]
    with pytest.warns(UserWarning, match="made after the result"):
        assert floats(grad(a, [y])) == [0]


def test_the_target_may_be_one_of_several_outputs():
    a, b = F.split(Variable([2.0, 3.0]), 2)
    assert floats(grad(a * b * b, [b])) == [12]


def test_an_unrelated_target_gets_zeros():
    x = Variable(np.ones((2, 3), np.float32))
    (gx,) = grad(Variable(1.0) * 2, [x])
    assert_array_equal(gx.data, np.zeros((2, 3), np.float32), strict=True)


@pytest.mark.parametrize("wrap", [list, np.array, Variable])
def test_gy_weights_the_outputs(wrap):
    x = Variable([1.0, 2.0])
    assert_array_equal(grad(x * x, [x], wrap([3.0, -1.0]))[0].data, [6, -4])


def test_differentiating_by_gy_gives_a_jacobian_vector_product():
    A, x, v = np.random.randn(3, 2), Variable(np.random.randn(2)), np.random.randn(2)
    gy = Variable(np.zeros(3))
    (gx,) = grad(F.sin(A @ x), [x], gy, create_graph=True)
    assert_allclose(grad(gx, [gy], v)[0].data, np.cos(A @ x.data) * (A @ v))


@pytest.mark.parametrize(("point", "expected"), [(2.0, [12, 12, 6, 0, 0]), (0.0, [0, 0, 6, 0, 0])])
@pytest.mark.parametrize("cube", [lambda x: x**3, lambda x: x * x * x, lambda x: x ** np.array(3)])
def test_a_polynomial_runs_out_of_derivatives(cube, point, expected):
    x = Variable(point)
    y = cube(x)
    for value in expected:
        (y,) = grad(y, [x], create_graph=True)
        assert float(y) == value


def test_the_taylor_series_of_tanh():
    x = Variable(0.0)
    y = F.tanh(x)
    for tangent_number in [1, 0, -2, 0, 16, 0, -272]:
        (y,) = grad(y, [x], create_graph=True)
        assert float(y) == tangent_number


def test_a_nested_derivative_does_not_confuse_its_variables():
    x, y = Variable(1.0), Variable(1.0)
    (inner,) = grad(x + y, [y], create_graph=True)
    assert floats(grad(x * inner, [x])) == [1]


def test_a_constant_shares_its_data_and_stops_the_gradient():
    x = Variable(3.0)
    fixed = constant(x)
    (x * fixed).backward()
    assert fixed.data is x.data
    assert (float(x.grad), fixed.grad, fixed.creator) == (3, None, None)


def test_a_bare_array_gets_no_gradient():
    y = Variable([1.0]) * np.array([2.0])
    y.backward(retain_grad=True)
    assert [x.grad is None for x in y.creator.inputs] == [False, True]


def test_what_comes_from_constants_alone_is_constant():
    c = constant(2.0)
    y = F.sin(c) * np.ones(2) + 1
    y.backward()
    assert (y.creator, y.grad, c.grad) == (None, None, None)


@pytest.mark.parametrize("x", [np.ones(2), constant(1.0), 1.0, Variable(1.0) > 0])
def test_a_constant_is_refused_as_a_target(x):
    w = Variable(1.0)
    with pytest.raises(TypeError, match=r"xs\[1\] is a constant.*Variable\("):
        grad(w * x, [w, x])


def test_a_seed_of_the_wrong_shape_is_refused():
    x = Variable(np.ones(3))
    y = 2 * x
    with pytest.raises(ValueError, match=r"shape \(3, 1\).*shape \(3,\)"):
        grad(y, [x], np.ones((3, 1)))
    y.grad = Variable(1.0)
    with pytest.raises(ValueError, match=r"shape \(\).*shape \(3,\)"):
        y.backward()
    assert x.grad is None


def test_forgetting_create_graph_is_an_error_and_not_a_zero():
    x = Variable(2.0)
    (gx,) = grad(x**3, [x])
    (x**3).backward()
    for attempt in (lambda: grad(gx, [x]), lambda: grad(gx * gx, [x]), x.grad.backward):
        with pytest.raises(RuntimeError, match="create_graph=True"):
            attempt()


def test_a_result_of_no_grad_cannot_be_differentiated():
    x = Variable(2.0)
    with no_grad():
        y = x * x
    for attempt in (y.backward, lambda: grad(y, [x]), lambda: grad(y + 1, [x])):
        with pytest.raises(RuntimeError, match="no_grad"):
            attempt()
    assert floats(grad(constant(y) + 1, [x])) == [0]


def test_a_result_of_no_grad_can_be_a_fixed_target():
    x = Variable(2.0)
    with no_grad():
        target = x * x
    ((x - target) ** 2).backward()
    assert float(x.grad) == -4
