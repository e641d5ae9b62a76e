"""Zeros, ties, infinities and singular matrices, where the plain formula of a derivative fails."""

import itertools
import math

import numpy as np
import pytest
import scipy.linalg
import scipy.special
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
from dezero import Variable


def derivatives(f, at, order):
    x = Variable(at)
    ys = [f(x)]
    for _ in range(order):
        ys += dezero.grad(ys[-1], x, create_graph=True)
    return [y.data for y in ys]


@pytest.mark.parametrize(
    ("f", "at", "expected"),
    [
        (np.sinc, 0.0, [1, 0, -(np.pi**2) / 3, 0, np.pi**4 / 5, 0, -(np.pi**6) / 7]),
        (np.expm1, -50.0, [-1, math.exp(-50), math.exp(-50)]),
        (np.arcsinh, 1e200, [math.log(2e200), 1e-200]),
        (lambda x: np.hypot(x, 0), 0.0, [0, 0, 0]),
        (lambda x: np.hypot(x, 4e200), 3e200, [5e200, 0.6]),
        (lambda x: np.arctan2(x, 0), 0.0, [0, 0, 0]),
        (lambda x: np.logaddexp(x, 1), 1.0, [1 + math.log(2), 0.5, 0.25]),
        (lambda x: np.logaddexp(x, -np.inf), -np.inf, [-np.inf, 0.5, 0]),
        (lambda x: np.logaddexp(x, -np.inf), 2.0, [2, 1, 0]),
        (lambda x: np.fmax(x, np.nan), 2.0, [2, 1]),
        (lambda x: np.std(x * np.ones(3)), 2.0, [0, 0, 0]),
        (lambda x: np.linalg.norm(x * np.ones(3), 3), 0.0, [0, 0]),
        (lambda x: np.linalg.norm(np.stack([x, 1]), 4), 0.0, [1, 0, 0, 0, 6]),
        (lambda x: np.prod(x + np.array([0, 0, 0, 2])), 0.0, [0, 0, 0, 12, 24]),
        (lambda x: np.interp(x, [0, 1], [2, 5]), np.inf, [5, 0]),
        (lambda x: np.interp(x, [0, 1, 1], [2, 5, 7]), 1.0, [7, 0]),
        (lambda x: np.interp(x, [0], [2]), 0.0, [2, 0]),
        (lambda y: scipy.special.xlogy(0, y), 0.0, [0, 0, 0]),
        (scipy.special.log_ndtr, -1e9, [scipy.special.log_ndtr(-1e9), 1e9]),
        (scipy.special.log_ndtr, 50.0, [0, 0, 0]),
    ],
)
def test_closed_forms(f, at, expected):
    assert_allclose(derivatives(f, at, len(expected) - 1), expected, 1e-13, equal_nan=False)


@pytest.mark.parametrize("x", [1e-5, 0.3, 0.32, 0.9, 1.3, 7.7])
def test_sinc_to_eighth_order(x):
    nodes, weights = np.polynomial.legendre.leggauss(60)  # sinc is the mean of cos(pi * u * x)
    u = np.pi * nodes
    expected = [weights @ (u**n * np.cos(u * x + n * np.pi / 2)) / 2 for n in range(9)]
    assert_allclose(derivatives(np.sinc, x, 8), expected, 1e-10, 1e-11)


def test_values_that_are_not_finite():
    data = np.array([np.nan, np.inf, -np.inf, 2.0])
    x = Variable(data)
    for f in (np.nan_to_num, np.median, np.sort, lambda x: np.nan_to_num(x, posinf=5, nan=1)):
        assert_array_equal(f(x).data, f(data))
    assert_array_equal(dezero.grad(np.nan_to_num(x), x)[0].data, [0, 0, 0, 1])


@pytest.mark.parametrize("f", [np.prod, np.cumprod, np.cumsum, np.sort, lambda x: np.roll(x, 1)])
def test_empty_arrays(f):
    assert_array_equal(f(Variable(np.zeros(0))).data, f(np.zeros(0)), strict=True)


def test_a_large_partition_has_numpys_order():
    data = np.random.randn(3, 500)
    assert_array_equal(np.partition(Variable(data), 100).data, np.partition(data, 100))


def leibniz(A):
    n = len(A)
    signs = {p: np.linalg.det(np.eye(n)[list(p)]) for p in itertools.permutations(range(n))}
    return sum(math.prod(A[i, j] for i, j in enumerate(p)) * sign for p, sign in signs.items())


@pytest.mark.parametrize("unit", [1, 1 + 0.5j])
@pytest.mark.parametrize(
    "s", [[2, 1, 1, 0], [2, 1, 0, 0], [2, 0, 0, 0], [0, 0, 0, 0], [3, 1, 1e-7, 1e-12], [0], [1, 0]]
)
@pytest.mark.parametrize("rotated", [False, True])
def test_det_of_a_singular_matrix_to_fifth_order(s, unit, rotated):
    n = len(s)
    U, V = (np.linalg.qr(np.random.randn(n, n))[0] if rotated else np.eye(n) for _ in range(2))
    A = Variable(unit * (U * s) @ V)
    ys = [np.linalg.det(A), leibniz(A)]
    for E in np.random.randn(5, n, n):
        found, expected = (dezero.grad(y, A, create_graph=True)[0] for y in ys)
        assert_allclose(found.data, expected.data, atol=1e-11, equal_nan=False)
        ys = [(g * E).sum() for g in (found, expected)]


def test_a_stack_with_one_singular_matrix():
    A = np.array([[[1.0, 2], [2, 4]], [[1, 2], [3, 4]]])
    gA = dezero.gradient(lambda A: np.linalg.det(A).sum())(A)
    assert_allclose(gA, [[[4, -2], [-2, 1]], [[4, -3], [-2, 1]]])


@pytest.mark.parametrize("lower", [False, True])
def test_a_triangular_system_of_several_blocks(lower):
    A, b = np.random.randn(2, 150, 150) / 20 + np.eye(150), np.random.randn(150, 3)
    expected = [scipy.linalg.solve_triangular(one, b, lower=lower) for one in A]
    assert_allclose(F.solve_triangular(A, b, lower=lower).data, expected, atol=1e-12)


@pytest.mark.parametrize("shape", [(5, 2), (2, 5), (3, 3)])
@pytest.mark.parametrize("rank", [1, 2])
def test_all_results_of_lstsq(shape, rank):
    A = np.random.randn(shape[0], rank) @ np.random.randn(rank, shape[1])
    b = np.random.randn(shape[0])
    for found, expected in zip(np.linalg.lstsq(Variable(A), b), np.linalg.lstsq(A, b), strict=True):
        assert_allclose(found.data, expected, atol=1e-12, strict=True)


@pytest.mark.parametrize(
    ("f", "error", "message"),
    [
        (np.linalg.cholesky, LinAlgError, "not positive definite.*diagonal"),
        (np.linalg.inv, LinAlgError, "singular"),
        (lambda A: np.linalg.det(A[:1]), LinAlgError, "square matrix"),
        (lambda A: np.linalg.qr(0 * A).Q.backward(), LinAlgError, "linearly dependent"),
        (lambda A: F.solve_triangular(A - 1, A), LinAlgError, "zero on its diagonal"),
        (lambda A: F.solve_triangular(A, A, True), TypeError, "lower=True"),
        (lambda A: np.linalg.norm(A, 3), ValueError, "ord=3 is no norm over 2 axes"),
        (lambda A: np.tensordot(A, np.ones(3), 1), ValueError, "differ in length"),
        (lambda A: np.fft.fft(A, norm="unit"), ValueError, '"ortho"'),
        (lambda A: np.sort(A * 1j), TypeError, "complex"),
    ],
)
def test_errors(f, error, message):
    with pytest.raises(error, match=message):
        f(Variable(np.ones((2, 2))))
