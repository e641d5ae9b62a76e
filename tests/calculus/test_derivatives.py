import itertools
import math
from contextlib import nullcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

import dezero
import dezero.functions as F
from dezero import Function, Parameter, Variable
from dezero.calculus import gradient, hessian, hvp, jacobian, jvp, value_and_grad, vjp
from dezero.models import MLP

# Seven ways to differentiate a function of one number: the first five once, the last two twice.
FIRST = {
    "gradient": gradient,
    "value_and_grad": lambda f: lambda x: value_and_grad(f)(x)[1],
    "jacobian": jacobian,
    "vjp": lambda f: lambda x: vjp(f, x, 1),
    "jvp": lambda f: lambda x: jvp(f, x, 1),
}
SECOND = {"hessian": hessian, "hvp": lambda f: lambda x: hvp(f, x, 1)}
ORDERS = [(d, 1) for d in FIRST.values()] + [(d, 2) for d in SECOND.values()]

each_first = pytest.mark.parametrize("d", FIRST.values(), ids=FIRST)
each_way = pytest.mark.parametrize(("d", "order"), ORDERS, ids=[*FIRST, *SECOND])
each_mode = pytest.mark.parametrize("mode", [nullcontext, dezero.no_grad])


def rosenbrock(x):
    return F.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


@each_mode
@pytest.mark.parametrize("n", [2, 3, 20])
def test_rosenbrock_matches_scipy(n, mode):
    x, v = np.random.randn(2, n)
    with mode():
        value, gx = value_and_grad(rosenbrock)(x)
        assert_allclose(value, optimize.rosen(x))
        assert_allclose(gx, optimize.rosen_der(x))
        assert_allclose(hessian(rosenbrock)(x), optimize.rosen_hess(x))
        assert_allclose(hvp(rosenbrock, x, v), optimize.rosen_hess_prod(x, v))


def minimum(f, start, method, second):
    options = {"hess": hessian(f), "hessp": lambda x, v: hvp(f, x, v)}
    chosen = {second: options[second]} if second else {}
    result = optimize.minimize(value_and_grad(f), start, jac=True, method=method, **chosen)
    assert result.success
    return result.x


each_method = pytest.mark.parametrize(
    ("method", "second"),
    [
        *[("BFGS", None), ("L-BFGS-B", None), ("trust-exact", "hess")],
        *itertools.product(["trust-ncg", "Newton-CG"], ["hess", "hessp"]),
    ],
)


@each_method
def test_scipy_finds_the_minimum(method, second):
    assert_allclose(minimum(rosenbrock, [1.3, 0.7, 0.8, 1.9, 1.2], method, second), 1, atol=1e-3)


@each_method
def test_under_no_grad_scipy_can_minimize_through_parameters(method, second):
    target = Parameter(np.array([1.0, -2.0]))
    with dezero.no_grad():
        x = minimum(lambda x: F.sum((x - target) ** 2), [0, 0], method, second)
    assert_allclose(x, [1, -2], atol=1e-4)


@each_mode
@pytest.mark.parametrize("kind", [float, Variable, dezero.constant])
def test_an_inner_derivative_is_not_confused_with_an_outer_one(kind, mode):
    for outer, inner in itertools.product(FIRST.values(), repeat=2):
        with mode():
            at_one = outer(lambda x, d=inner: x * d(lambda y: x + y)(1.0))(kind(1.0))
            at_x = outer(lambda x, d=inner: x * d(lambda y: x + y)(x))(kind(1.0))
            of_product = outer(lambda x, d=inner: x * d(lambda y: x * y)(2.0))(kind(3.0))
        assert [float(at_one), float(at_x), float(of_product)] == [1, 1, 6]


@each_mode
def test_any_three_nest(mode):
    for chosen in itertools.product(ORDERS, repeat=3):
        f, order = lambda x: x**7, 0
        for d, k in chosen:
            f, order = d(f), order + k
        with mode():
            result = f(2)
        assert type(result) is np.float64
        assert result == pytest.approx(math.perm(7, order) * 2 ** (7 - order))


def test_a_variable_passed_twice_or_captured_gets_partial_derivatives():
    x = Variable(3.0)
    _, (ga, gb) = value_and_grad(lambda a, b: a * b**2 * x, (0, 1))(x, x)
    assert [float(ga), float(gb)] == [27, 54]
    assert float(dezero.grad(ga, x)[0]) == 27  # ga is x**3 in all


@each_way
def test_results_are_differentiable_by_captured_parameters(d, order):
    w = Parameter(2.0)
    result = d(lambda x: (w * x) ** 3)(1.0)
    assert w.grad is None
    result.backward()
    assert float(w.grad) == math.perm(3, order) * 12


@pytest.mark.parametrize("outputs", [1, 4])
def test_a_loss_made_of_a_jacobian_trains_the_model(outputs):
    model, x = MLP((8, outputs), F.tanh), np.array([0.3, -0.2])
    model(x)
    trainer = dezero.Trainer(model, dezero.optimizers.SGD(0.05))
    for _ in range(100):
        trainer.step(F.sum((jacobian(model)(x) - 0.5) ** 2))
    slopes = [(model(x + h).data - model(x - h).data) / 2e-4 for h in 1e-4 * np.eye(2)]
    assert_allclose(slopes, 0.5, atol=1e-3)


@pytest.mark.parametrize("product", [vjp, jvp, hvp])
def test_products_are_differentiable_by_the_vector(product):
    v = Variable(5.0)
    assert float(dezero.grad(product(lambda x: x**3, 2.0, v), v)[0]) == 12


@pytest.mark.parametrize("product", [vjp, jvp, hvp])
def test_the_point_and_the_vector_may_be_plain_gradients(product):
    x = Variable(1.0)
    (x**2).backward()
    assert float(product(lambda x: x**3, x.grad, x.grad)) == 24


@each_way
def test_return_types(d, order):
    f, w = d(lambda x: x**3), Parameter(2.0)
    assert type(f(1.0)) is np.float64
    assert f(Variable(1.0)).creator is not None
    assert f(dezero.constant(1.0)).creator is None
    with dezero.no_grad():
        assert type(d(lambda x: w * x**3)(1.0)) is np.float64
        result = f(Variable(1.0))
    assert float(result) == math.perm(3, order)
    with pytest.raises(RuntimeError, match="without a graph"):
        result.backward()


@each_way
def test_no_grad_attribute_is_read_or_written(d, order):
    x, w = Variable(1.0), Parameter(1.0)
    x.grad = before = Variable(100.0)
    assert float(d(lambda x: w * x**3)(x)) == math.perm(3, order)
    assert x.grad is before and float(before) == 100 and w.grad is None


@each_way
@pytest.mark.parametrize("x", [2, np.uint8(2), np.array(2), Variable(2)])
def test_integers_are_differentiated_as_real_numbers(d, order, x):
    assert float(d(lambda x: x**-1 * 200 * 200)(x)) == [-10_000, 10_000][order - 1]


@each_way
def test_float32_stays_float32(d, order):
    assert d(F.tanh)(np.array(1, np.float32)).dtype == np.float32


@each_mode
@pytest.mark.parametrize("kind", [np.array, Variable])
def test_constant_and_linear_functions(kind, mode):
    x, w = kind([1.0, 2.0]), np.array([3.0, 4.0])
    for f, slope in [(lambda x: 7, [0, 0]), (lambda x: x @ w, w), (F.sum, [1, 1])]:
        with mode():
            assert_array_equal(np.asarray(value_and_grad(f)(x)[1]), slope)
            assert np.asarray(jvp(f, x, w)) == w @ slope
            assert_array_equal(np.asarray(hessian(f)(x)), np.zeros((2, 2)), strict=True)
            assert_array_equal(np.asarray(hvp(f, x, w)), np.zeros(2), strict=True)
    assert_array_equal(np.asarray(jacobian(lambda x: x)(x)), np.eye(2))
    assert_array_equal(np.asarray(jacobian(lambda x: np.ones(3))(x)), np.zeros((3, 2)))


def test_empty_sides():
    assert jacobian(lambda x: x[:0])(np.ones(3)).shape == (0, 3)
    assert jacobian(lambda x: x.sum() + np.ones(3))(np.ones(0)).shape == (3, 0)


@pytest.mark.parametrize("rows", [1, 9])
def test_several_arguments_of_any_shape(rows):
    A, W, b = np.random.randn(rows, 2), np.random.randn(2, 3), np.random.randn(3)
    dW, db, u = np.random.randn(2, 3), np.random.randn(3), np.random.randn(rows, 3)
    slope = 2 * np.cos(A @ W + b)
    JW, Jb = np.einsum("ij,ik,jl->ijkl", slope, A, np.eye(3)), slope[..., None] * np.eye(3)

    def f(W, b, scale=2):
        return scale * F.sin(A @ W + b)

    for found, expected in zip(jacobian(f, (-1, 0))(W, b, scale=4), [Jb, JW], strict=True):
        assert_allclose(found, 2 * expected, strict=True)
    for found, J in zip(vjp(f, (W, b), u), [JW, Jb], strict=True):
        assert_allclose(found, np.tensordot(u, J))
    assert_allclose(jvp(f, (W, b), (dW, db)), np.tensordot(JW, dW) + Jb @ db)


def test_the_hessian_of_several_arguments_comes_in_blocks():
    def f(x, label, s):
        return s**2 * (x @ x)

    x = np.array([1.0, 2.0])
    (xx, xs), (sx, ss) = hessian(f, (0, 2))(x, "unused", 3.0)
    assert_allclose(xx, 18 * np.eye(2))
    assert_allclose([xs, sx], [12 * x, 12 * x])
    assert ss == 10
    by_x, by_s = hvp(lambda x, s: f(x, None, s), (x, 3.0), (x, 1.0))
    assert_allclose(by_x, 30 * x)
    assert by_s == 70


class Counted(Function):
    """The identity, which counts its calls. vmap makes one for each example, and one more."""

    def __init__(self, calls):
        self.calls = calls

    def forward(self, x):
        self.calls.append(self)
        return x

    def backward(self, gy):
        return Counted(self.calls)(gy)


@pytest.mark.parametrize("shape", [(2, 50), (50, 2)])
def test_jacobian_takes_its_passes_along_the_smaller_side(shape):
    A, calls = np.random.randn(*shape), []
    assert_allclose(jacobian(lambda x: Counted(calls)(A @ x))(np.ones(shape[1])), A)
    assert len(calls) <= 2 + 3  # f and its transposition, and then a batch of two passes


@pytest.mark.parametrize("wrap", [np.asarray, Variable])
def test_a_backward_on_arrays_gives_a_jacobian_but_no_jvp(wrap):
    class Double(Function):
        def forward(self, x):
            return 2 * x

        def backward(self, gy):
            return wrap(2 * gy.data)

    def f(x):
        return Double()(x * np.arange(3))

    assert_array_equal(jacobian(f)(1.0), [0, 2, 4])
    with pytest.raises(TypeError, match=r"\.data"):
        jvp(f, 1.0, 1.0)


@each_way
@pytest.mark.parametrize("f", [math.sin, lambda x: np.asarray(2 * x) ** 2, lambda x: F.sin(x.data)])
def test_a_function_that_leaves_the_graph_is_refused(d, order, f):
    with pytest.raises(TypeError, match="took the data out"):
        d(f)(1.0)


@each_first
def test_a_function_may_branch(d):
    assert [d(lambda x: 0 if x < 0 else x**2)(x) for x in (-1, 3)] == [0, 6]
    assert d(lambda x: x**2 if float(x) > 0 else -x)(3) == 6


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: value_and_grad(F.sin)(x), ValueError, r"shape \(2,\), not one number"),
        (lambda x: hessian(F.sin)(x), ValueError, "not one number"),
        (lambda x: hvp(F.sin, x, x), ValueError, "not one number"),
        (lambda x: jacobian(lambda x: (x, "a"))(x), TypeError, r"f\(x\)\[1\] is a str"),
        (lambda x: jacobian(lambda x: None)(x), TypeError, "NoneType"),
        (lambda x: jacobian(F.sin, 1)(x), ValueError, "given 1 positional"),
        (lambda x: jacobian(F.add, (1, -1))(x, x), ValueError, "only once"),
        (lambda x: jacobian(F.sin)({"a": [x, "b"]}), TypeError, r"args\[0\]\['a'\]\[1\] is a str"),
        (lambda x: jacobian(F.sin)(Parameter(None)), ValueError, "no value"),
        (lambda x: vjp(F.sum, x, x), ValueError, r"shape of f\(x\) there, \(\)"),
        (lambda x: jvp(F.sum, x, 1.0), ValueError, r"shape of x there, \(2,\)"),
        (lambda x: jvp(F.add, (x, x), x), ValueError, "tuple of length 2"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones(2))
    assert dezero.Config.enable_backprop and dezero.Config._watcher is None


@pytest.mark.parametrize(
    ("derivative", "f", "alternative"),
    [(dezero.jacobian, F.sin, "jvp or vjp"), (dezero.hessian, F.sum, "hvp")],
)
def test_a_matrix_too_large_for_memory_is_refused_at_once(derivative, f, alternative):
    with pytest.raises(MemoryError, match=f"4,000,000 x 4,000,000 .* 128,000.0 GB.*{alternative}"):
        derivative(f)(np.zeros(4_000_000))
