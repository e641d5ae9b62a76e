"""Sparse Jacobians and Hessians: their patterns, their passes, and their use in SciPy."""

import numpy as np
import pytest
import scipy.integrate
import scipy.optimize
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
from dezero import hessian, jacobian
from dezero.calculus.sparse import assembly
from dezero.core import Mul
from dezero.functions.activations import GELU
from tests.calculus.test_vmap import CubeOnArrays

randn = np.random.randn


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def stored(J):
    """Where J has an entry, even if that is 0."""
    return scipy.sparse.csr_array((np.ones(J.nnz, bool), J.indices, J.indptr), J.shape).toarray()


def num_passes(derivative):
    return sum(colors.max() + 1 for colors in derivative._plan.coloring)


def test_rosenbrocks_hessian_takes_three_passes():
    x, derivative = randn(50), hessian(rosenbrock, sparse=True)
    H = derivative(x)
    assert type(H) is scipy.sparse.csr_array and (H.nnz, num_passes(derivative)) == (148, 3)
    assert_allclose(H.toarray(), scipy.optimize.rosen_hess(x))


_BAND = np.eye(6) - np.eye(6, k=1)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: F.relu(x - np.roll(x, 1)),
        lambda x: np.where(x > 0, x, np.roll(x, 2)),
        lambda x: x * (x > 0) + np.maximum(x[0], x),
        lambda x: x * np.floor(2 * x[::-1]),
        lambda x: x[np.argmax(x[:2])] * x,
        lambda x: np.sort(x.reshape(2, 3)),
        lambda x: _BAND @ x + x @ _BAND,
        lambda x: (_BAND[:2, :2] @ x.reshape(2, 3)) @ _BAND[:3, :3],
        lambda x: np.tril(x.reshape(2, 3)) + np.pad(x[:2], (1, 0)),
        lambda x: x.at[0].set(1.0).at[np.array([2, 2])].add(x[4:] ** 2),
        lambda x: x.at[x > 0].set(0.0),
        lambda x: F.softmax(x.reshape(2, 3)) + np.max(x.reshape(2, 3), 0),
        lambda x: F.conv2d(x.reshape(1, 1, 2, 3), np.ones((1, 1, 1, 2))),
        lambda x: F.pooling(x.reshape(1, 1, 2, 3), 2),
        lambda x: np.convolve(x, [1, 0, 1]),
        lambda x: np.linalg.det(x[:4].reshape(1, 2, 2)) * x[5],
        lambda x: dezero.recompute(lambda x: np.diff(x) ** 2, x),
        lambda x: dezero.vmap(lambda row: row @ row)(x.reshape(3, 2)),
    ],
)
def test_the_pattern_is_the_same_at_every_point_and_has_nothing_extra(f):
    derivative, points = jacobian(f, sparse=True), randn(40, 6)
    dense = np.array([jacobian(f)(x).reshape(-1, 6) for x in points])
    for x, expected in zip(points, dense):
        J = derivative(x)
        assert_allclose(J.toarray(), expected, atol=1e-12)
        # An index that varies could select any element.
        assert (
            stored(J).all()
            if "argmax" in f.__code__.co_names
            else (stored(J) == dense.any(0)).all()
        )


def test_the_pattern_is_found_again_only_if_the_structure_changes(monkeypatch):
    found, find = [], assembly.find_pattern
    monkeypatch.setattr(assembly, "find_pattern", lambda s: found.append(s) or find(s))

    def f(x, index, A, scale):
        y = A @ x[index] * scale
        return y if x[0] > 0 else y[::-1]

    derivative, index, A = jacobian(f, sparse=True), np.array([0, 1, 2]), np.eye(3)
    for change, count in [(None, 1), (None, 1), ("index", 2), ("A", 3), ("branch", 4), ("size", 5)]:
        index[2], A[0, 1] = 2 - (count > 1), count > 2
        x, scale = (
            np.random.rand(3 + (change == "size")) * (1 if count < 4 else -1),
            len(found) * 1.0,
        )
        assert_allclose(derivative(x, index, A, scale).toarray(), jacobian(f)(x, index, A, scale))
        assert len(found) == count


@pytest.mark.parametrize(
    ("kind", "f"),
    [
        (hessian, lambda x: np.sum(np.sin(x[0] * x))),
        (jacobian, lambda x: np.append(x * x[0], x @ x)),
    ],
)
def test_dense_rows_and_columns_take_few_passes(kind, f):
    x, derivative = randn(200), kind(f, sparse=True)
    J = derivative(x)
    assert J.nnz < 3 * 201 and num_passes(derivative) == 3
    assert_allclose(J.toarray(), kind(f)(x), atol=1e-12)


def test_containers_constants_and_complex_results():
    def f(p, q):
        return [p["a"] * p["b"] * 1j, {"c": np.ones(1), "d": q**2}]

    J = jacobian(f, (0, 1), sparse=True)({"a": [2, 3], "b": 5}, 7)
    assert_array_equal(J.toarray(), [[5j, 0, 2j, 0], [0, 5j, 3j, 0], [0, 0, 0, 0], [0, 0, 0, 14]])
    assert hessian(np.sum, sparse=True)(np.ones(3)).nnz == 0


def test_a_backward_on_arrays_falls_back_to_rows():
    x = randn(4)
    J = jacobian(lambda x: np.append(x * x[0], CubeOnArrays()(x[1])), sparse=True)(x)
    assert_allclose(J.toarray()[-1], [0, 3 * x[1] ** 2, 0, 0])


def test_a_matrix_that_is_not_sparse_is_refused_at_once():
    with pytest.raises(MemoryError, match=r"not sparse.*hvp"):
        hessian(lambda x: np.sin(np.sum(x)), sparse=True)(np.ones(100_000))


def test_the_results_work_in_scipy():
    def residuals(x):
        return np.concatenate([10 * (x[1:] - x[:-1] ** 2), 1 - x[:-1]])

    start = np.full(20, 0.9)
    fit = scipy.optimize.least_squares(residuals, start, jacobian(residuals, sparse=True))
    derivatives = {"jac": dezero.gradient(rosenbrock), "hess": hessian(rosenbrock, sparse=True)}
    minimum = scipy.optimize.minimize(rosenbrock, start, method="trust-constr", **derivatives)
    assert_allclose([fit.x, minimum.x], 1, atol=1e-4)

    def heat(t, u):
        return np.diff(u, 2, prepend=0, append=0)

    mode, rate = np.sin(np.pi * np.arange(1, 21) / 21), 2 * np.cos(np.pi / 21) - 2
    solution = scipy.integrate.solve_ivp(
        heat, (0, 50), mode, "BDF", jac=jacobian(heat, 1, sparse=True), rtol=1e-8
    )
    assert solution.njev and np.allclose(solution.y[:, -1], mode * np.exp(50 * rate), atol=1e-4)


def test_a_subclass_does_not_get_the_rules_of_its_base():
    class Gain(Mul, kind="elementwise"):
        def forward(self, x, gain):
            return x * (1 + gain)

        def backward(self, gy):
            return gy * (1 + self.inputs[1]), gy * self.inputs[0]

    class Flip(GELU):
        _num_saved = 0

        def forward(self, x):
            return x[::-1]

        def backward(self, gy):
            return gy[::-1]

    x = np.array([1.0, 2.0])
    J = jacobian(lambda x: Gain()(x, np.zeros(2)), sparse=True)(x)
    assert_array_equal(J.toarray(), np.eye(2))
    assert_array_equal(jacobian(Flip(), sparse=True)(x).toarray(), np.eye(2)[::-1])
    assert_array_equal(dezero.jvp(Flip(), x, x), x[::-1])


def test_the_hessian_of_a_backward_that_is_no_gradient_is_not_taken_as_symmetric():
    class Scale(dezero.Function, kind="elementwise"):
        def forward(self, x, scale):
            return x * scale

        def backward(self, gy):
            return gy * self.inputs[1], None

    x = np.arange(1.0, 7.0)
    expected = 2 * x[0] * np.eye(6)  # the Jacobian of 2 * x * x[0]
    expected[:, 0] += 2 * x
    assert_allclose(
        hessian(lambda x: Scale()(x * x, x[0]).sum(), sparse=True)(x).toarray(), expected
    )
