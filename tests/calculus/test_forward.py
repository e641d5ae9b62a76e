"""Taylor mode and Laplacians, and all the transformations nested in each other."""

import functools
import math

import numpy as np
import pytest
import scipy.special
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose

import dezero
import dezero.functions as F
from dezero import Function, Variable, jet, laplacian, vmap
from dezero.models import MLP
from dezero.tracing.watcher import Watcher
from tests.calculus.test_vmap import Cube, CubeOnArrays
from tests.tape.twins import check

randn = np.random.randn


def test_the_twentieth_derivative_matches_mpmath():
    mpmath = pytest.importorskip("mpmath", reason="mpmath is not installed (extra: test)")

    def f(x, m=np):
        return m.tanh(m.sin(x) * m.exp(x) / (1 + x * x))

    with mpmath.workdps(80):
        expected = [float(d) for d in mpmath.diffs(lambda x: f(x, mpmath), 0.5, 20)]
    assert_allclose(jet(f, 0.5, 1.0, 20), expected, 1e-8)


class Counting(Watcher):
    calls = 0

    def apply(self, f, inputs):
        self.calls += 1
        return super().apply(f, inputs)


@pytest.mark.parametrize(
    "f",
    [
        *(np.sin, np.tanh, np.sqrt, np.arcsin, scipy.special.gamma, F.gelu, F.logsumexp, F.norm),
        *(lambda x: x**x, lambda x: np.arctan2(x, 1 + x), lambda x: Cube()(x)),
        lambda x: np.linalg.cholesky(np.outer(x, x) + np.eye(2)),
        lambda x: np.linalg.eigh(np.outer(x, x) + np.diag(x))[1],
    ],
)
def test_the_work_is_polynomial_in_the_order(f):
    counts = []
    for order in (8, 16):
        with Counting() as counting:
            jet(f, [0.3, 0.6], [1.0, 0.5], order)
        counts.append(counting.calls)
    assert counts[1] < 2**4 * counts[0]  # twice as much for each order would be 256 times


@pytest.mark.parametrize(
    ("f", "x", "expected"),
    [
        (lambda x: x**3, 0.0, [0, 0, 0, 6, 0]),
        (lambda x: 2.0, 1, [2, 0, 0]),
        (lambda x: x * dezero.constant(x), 3.0, [9, 3, 0]),
        (lambda x: np.exp(1j * x), 0.0, [1, 1j, -1, -1j]),
        (lambda z: abs(z) ** 2, 3 + 4j, [25, 6, 2, 0]),
        (lambda x: F.relu(-1 / x), 1e-200, [0, 0]),
        (
            lambda x: 1 / (1 - x),
            np.float32(-9),
            [np.float32(math.factorial(k) / 10 ** (k + 1)) for k in range(37)],
        ),
        (lambda x: np.concatenate([x[None], [5]]).sum(), 1.0, [6, 1, 0]),
    ],
)
def test_closed_forms(f, x, expected):
    with np.errstate(over="ignore"):
        assert_allclose(jet(f, x, 1, len(expected) - 1), expected, 1e-5, 1e-14, equal_nan=False)


def test_containers_and_results_that_are_safe_to_modify():
    v = np.array([1.0, 2.0])
    _, first, second = jet(
        lambda p: {"a": p["x"], "b": p["x"] * p["y"]}, {"x": v, "y": 3}, {"y": 1, "x": v}, 2
    )
    assert_allclose([first["a"], first["b"], second["a"], second["b"]], [v, 4 * v, 0 * v, 2 * v])
    assert not np.shares_memory(first["a"], v) and not np.shares_memory(
        dezero.jvp(lambda x: x, v, v), v
    )
    assert laplacian(lambda p: (p["a"] ** 2 * p["b"] ** 3).sum())({"a": v, "b": 1.0}) == 4 + 30


@pytest.mark.parametrize("order", [-1, 1.5, True, None])
def test_a_bad_order(order):
    with pytest.raises(ValueError, match="whole number, 0 or more"):
        jet(F.sin, 1.0, 1.0, order)


def test_a_backward_that_reads_data_never_gives_a_wrong_derivative():
    class FirstOrderCube(Cube):
        def backward(self, gy):
            return gy * 3 * self.inputs[0].data ** 2

    assert jet(FirstOrderCube(), 2.0, 1.0, 1) == [8, 12]
    for kind in (FirstOrderCube, CubeOnArrays):
        with pytest.raises(TypeError, match=rf"{kind.__name__}\.backward"):
            jet(kind(), 2.0, 1.0, 2)


def test_a_declared_kind_is_used():
    class Reverse(Function, kind="linear"):
        def forward(self, x):
            return x[::-1]

    found = jet(lambda x: Reverse()(x**2), [1.0, 2.0], [1.0, 3.0], 2)
    assert_allclose(found, [[4, 1], [12, 2], [18, 2]])


def test_a_bilinear_function_keeps_a_third_input():
    class Weighted(Function, kind="bilinear"):
        def forward(self, a, b, weight=1):
            return a * b * weight

        def backward(self, gy):
            a, b, weight = self.inputs
            return gy * b * weight, gy * a * weight, None

    assert jet(lambda x: Weighted()(x, x, 5), 3.0, 1.0, 2) == [45, 30, 10]


def test_the_laplacian_of_known_fields():
    points = randn(5, 3)
    assert_allclose(vmap(laplacian(lambda x: 1 / np.linalg.norm(x)))(points), 0, atol=1e-12)
    biharmonic = laplacian(laplacian(lambda x: np.sum(x**2) ** 2))
    assert_allclose(vmap(biharmonic)(points), 120)
    assert_allclose(laplacian(lambda x, k: np.sin(k * x))(points, 2), -4 * np.sin(2 * points))


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.exp(F.log_softmax(x * x, 0))[
            0
        ],  # the backward of log_softmax has this exp too
        lambda x: np.sin(x).sum() + np.sin(x) @ x,
        lambda x: F.linear(x[None], np.tanh(np.outer(x, x)), np.cos(x))[0, 0],
    ],
)
def test_the_laplacian_keeps_the_first_derivatives_that_it_needs(f):
    x = randn(3)
    assert_allclose(laplacian(f)(x), np.trace(dezero.hessian(f)(x)))


def test_a_loss_with_a_laplacian_and_a_jet_trains_a_model_also_on_the_tape():
    def program(wrap):
        model, xs = MLP((8, 1), activation=F.tanh), randn(16, 2)
        optimizer = dezero.optimizers.Adam(0.03).setup(model)

        @wrap
        def step(xs):
            model.cleargrads()
            third = jet(model, xs, np.ones((16, 2)), 3)[3]
            loss = F.mean((vmap(laplacian(model))(xs) - 1) ** 2) + 0.01 * F.mean(third**2)
            loss.backward()
            optimizer.update()
            return loss

        losses = [step(xs + 0.001 * i) for i in range(60)]
        assert float(losses[-1]) < 0.2 * float(losses[0])
        return losses

    check(program, tolerance=1e-4)


# Each nesting makes a function of a vector from another one: by a transformation, and by plain
# backward passes. Several close over x, which they must keep apart from their own argument.
_V = np.array([0.7, -0.4])


def _by_rows(f, x):
    x = x + Variable(np.zeros(2))
    y = f(x)
    return F.stack([dezero.grad(y[i], x, create_graph=True)[0] for i in range(2)])


def _along(f, x, v):
    return _by_rows(f, x) @ v


NESTINGS = {
    "vmap": (
        lambda f, x: vmap(f)(F.stack([x, x[::-1] * x])).sum(0),
        lambda f, x: f(x) + f(x[::-1] * x),
    ),
    "vmap of a closure": (
        lambda f, x: vmap(lambda s: f(x * s)[0])(x),
        lambda f, x: F.stack([f(x * s)[0] for s in x]),
    ),
    "gradient": (
        lambda f, x: dezero.gradient(lambda z: f(z) @ x)(x),
        lambda f, x: x @ _by_rows(f, x),
    ),
    "jvp": (lambda f, x: dezero.jvp(f, x, x), lambda f, x: _along(f, x, x)),
    "jet": (
        lambda f, x: jet(lambda z: f(z) * x, x, _V, 2)[2],
        lambda f, x: _along(lambda z: _along(f, z, _V), x, _V) * x,
    ),
    "jacobian": (lambda f, x: dezero.jacobian(f)(x)[0] * x, lambda f, x: _by_rows(f, x)[0] * x),
    "laplacian": (
        lambda f, x: laplacian(lambda z: f(z) * x)(x),
        lambda f, x: sum(_along(lambda z, e=e: _along(f, z, e), x, e) for e in np.eye(2)) * x,
    ),
}
INNERMOST = [
    lambda x: np.tanh(x * x[::-1]) + np.sin(x),
    lambda x: F.softmax(x * x, 0) / (2 + x[0] ** 2),
    lambda x: np.linalg.solve(np.outer(x, x) + np.eye(2), Cube()(x)),
]


@pytest.mark.slow
@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(sorted(NESTINGS)), min_size=2, max_size=3), st.sampled_from(INNERMOST)
)
def test_random_nestings_agree_with_the_plain_forms(names, f):
    results = []
    for side in range(2):
        g = f
        for name in names:
            g = functools.partial(NESTINGS[name][side], g)
        results.append(g(Variable([0.3, 0.8])).data)
    assert_allclose(*results, 1e-8, 1e-10, equal_nan=False)


class SquareTimes(Function, kind="elementwise"):
    def forward(self, a, b):
        return a * a * b

    def backward(self, gy):
        a, b = self.inputs
        return F.sum_to(2 * gy * a * b, a.shape), F.sum_to(gy * a * a, b.shape)


@pytest.mark.parametrize(
    ("f", "second"),
    [
        (lambda x, c: c / x, lambda x, c: 2 * c / x**3),
        (lambda x, c: x**c, lambda x, c: c * (c - 1) * x ** (c - 2)),
        (np.hypot, lambda x, c: c**2 / np.hypot(x, c) ** 3),
        (lambda x, c: SquareTimes()(x, c), lambda x, c: 2 * c),
    ],
)
def test_an_elementwise_operation_that_broadcasts_x(f, second):
    c = np.array([1.0, 2.0, 3.0])
    assert_allclose(laplacian(f)(0.7, c), second(0.7, c))
    assert_allclose(jet(lambda x: f(x, c), 0.7, 1.0, 2)[2], second(0.7, c))


@pytest.mark.parametrize(
    "derivative",
    [
        lambda f, x: dezero.jvp(f, x, x),
        lambda f, x: jet(f, x, x, 2),
        lambda f, x: laplacian(f)(x),
        lambda f, x: dezero.jacobian(f)(x),
        lambda f, x: dezero.jacobian(f, sparse=True)(x),
    ],
)
def test_a_missing_graph_is_reported(derivative):
    def predict(x):
        with dezero.no_grad():
            return F.stack([x, x * x])

    with pytest.raises(RuntimeError, match="without a graph"):
        derivative(predict, np.ones(2))
    with pytest.warns(UserWarning, match="create_graph=True"):
        derivative(lambda x: F.stack([x, dezero.grad(x**3, x)[0]]), np.ones(2))


@pytest.mark.parametrize(("dtype", "order"), [(np.float32, 50), (np.float64, 200)])
def test_high_orders_do_not_underflow(dtype, order):
    found = np.concatenate(jet(np.exp, np.zeros(1, dtype), np.ones(1, dtype), order))
    assert_allclose(found, np.ones(order + 1, dtype), 1e-5, strict=True)


def test_an_omitted_input():
    class Square(Function, kind="elementwise"):
        def forward(self, x, bias):
            return x * x

        def backward(self, gy):
            return 2 * gy * self.inputs[0], None

    x = np.array([-1.0, 2.0])
    assert_allclose(dezero.jvp(lambda x: F.clip(x, 0, None), x, x), [0, 2])
    assert_allclose(laplacian(lambda x: Square()(x, None))(x), [2, 2])
