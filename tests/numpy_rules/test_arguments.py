"""Mixed dtypes, unusual arguments and values that are not finite, with NumPy as the reference."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dezero
from dezero import Variable


def assert_as_numpy(f, a, rtol=1e-6):
    found, expected = f(Variable(a)), f(a)
    for y, value in zip(
        *[r if isinstance(r, tuple) else [r] for r in (found, expected)], strict=True
    ):
        assert_allclose(y.data, value, rtol=rtol, strict=True)


def test_lstsq_keeps_the_small_singular_values_of_a_tall_float32_matrix():
    t = np.linspace(0, 1, 10_000, dtype=np.float32)
    A, b = np.stack([np.ones_like(t), t / 1000], 1), 1 + t + np.sin(50 * t)
    assert_as_numpy(lambda A: np.linalg.lstsq(A, b), A)


@pytest.mark.parametrize("solver", [np.linalg.solve, np.linalg.lstsq])
@pytest.mark.parametrize("dtypes", [("f4", "f8"), ("i8", "f4"), ("f4", "i8"), ("c8", "f8")])
def test_a_system_of_two_dtypes_is_solved_in_the_wider_one(solver, dtypes):
    A, b = np.array([[3, 1], [1, 7]], dtypes[0]), np.array([1, 2], dtypes[1])
    assert_as_numpy(lambda b: solver(A, b)[0], b, rtol=1e-12)


@pytest.mark.parametrize("rcond", [-1, 0, 2])
def test_lstsq_replaces_a_cutoff_outside_0_and_1(rcond):
    assert_as_numpy(lambda A: np.linalg.lstsq(A, np.ones(3), rcond), np.diag([1, 0.5, 1e-20]))


@pytest.mark.parametrize(
    "f",
    [lambda A: np.linalg.pinv(A, 0.5), lambda A: np.linalg.lstsq(A, np.ones(2), 0.5)[0]],
)
def test_a_cutoff_that_drops_more_than_zeros_warns(f):
    gradient = dezero.gradient(lambda A: f(A).sum())
    with pytest.warns(UserWarning, match="drops singular values that are not zero"):
        gradient(np.diag([1, 0.3]))
    assert_allclose(gradient(np.diag([1, 0])), [[-1, 1], [1, 0]])
    assert_allclose(gradient(np.eye(2)), -np.ones((2, 2)))


TIMES = 10**9 + np.array([0, 2, 6])


@pytest.mark.parametrize(
    "f",
    [
        lambda y: np.interp(10**9 + 0.5, TIMES, y),
        lambda y: np.interp(TIMES + 1, TIMES, y),
        lambda y: np.interp(0.3, [0, 1, 2], y * 1j, period=2.5),
        lambda y: np.gradient(y, TIMES),
        lambda y: np.gradient(y, TIMES / 2),
    ],
)
def test_positions_do_not_take_the_dtype_of_the_values(f):
    assert_as_numpy(f, np.float32([0, 1, 5]))


@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan])
@pytest.mark.parametrize("place", range(4))
def test_interp_beside_a_value_that_is_not_finite(value, place):
    fp = np.where(np.arange(4) == place, value, [1.0, 2, 4, 8])
    assert_as_numpy(lambda x: np.interp(x, np.arange(4), fp), np.r_[-1:4:0.5, np.nan])


@pytest.mark.parametrize(
    ("axis", "shape"), [(None, (2, 3, 4)), (np.int64(1), (3,)), ((2, 0), (4, 2)), ((0, -2), (2, 3))]
)
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_weighted_average(axis, shape, dtype):
    a, weights = (np.random.randint(1, 256, size).astype(dtype) for size in ((2, 3, 4), shape))
    assert_as_numpy(lambda a: np.average(a, axis, weights), a)


@pytest.mark.parametrize("f", [np.mean, np.var, np.std])
def test_statistics_in_an_integer_dtype(f):
    assert f(Variable([1.0, 4.0]), dtype=int) == {np.mean: 2, np.var: 2, np.std: 1}[f]


@pytest.mark.parametrize("p", [1.0, 2.0, 3.0])
def test_derivative_of_a_norm_by_its_order(p):
    x, h = np.array([1.0, -2, 0]), 1e-6
    expected = (np.linalg.norm(x, p + h) - np.linalg.norm(x, p - h)) / (2 * h)
    found = dezero.gradient(lambda x, p: np.linalg.norm(x, p), 1)(dezero.constant(x), p)
    assert_allclose(found.data, expected, rtol=1e-6)


def test_a_real_transform_along_one_axis_twice():
    assert_as_numpy(lambda x: np.fft.rfftn(x, axes=(0, 0)), np.array([1.0, 2, 4, 9]))


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.pad(x, 1, "reflect", reflect_type="even"),
        lambda x: np.einsum("i,i", x, x, order="K"),
        lambda x: np.sum(x, keepdims=np._NoValue),
    ],
)
def test_a_default_that_is_written_out(f):
    assert_as_numpy(f, np.array([1.0, 2, 4]))
