"""Repeated eigenvalues and singular values: the right derivative, a warning or an error."""

import numpy as np
import pytest
import scipy.linalg
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose

import dezero
from dezero import Variable
from tests.tape.twins import check


def noise(*shape, dtype=float):
    parts = np.random.randn(2, *shape)
    return parts[0] + 1j * parts[1] if dtype is complex else parts[0]


def H(A):
    return A.conj().swapaxes(-2, -1)


def hermitian(A):
    return (A + H(A)) / 2


def with_values(values, rotated, dtype=float, rows=None):
    """A Hermitian matrix with these eigenvalues, or one of `rows` rows with these singular ones."""
    n, m = len(values), rows or len(values)
    if not rotated:
        return np.eye(m, n, dtype=dtype) * values
    V = np.linalg.qr(noise(n, n, dtype=dtype)).Q
    return (np.linalg.qr(noise(m, n, dtype=dtype)).Q if rows else V) * values @ H(V)


def matrix_function(f, A):
    w, V = np.linalg.eigh(hermitian(A))
    return (V * f(w)[..., None, :]) @ H(V)


def polar(A):
    U, _, Vh = np.linalg.svd(A, full_matrices=False)
    return U @ Vh


def assert_slope(f, A, reference=None, h=1e-5):
    """Compare the gradient of a real f with a central difference of `reference`."""
    E, reference = noise(*A.shape, dtype=complex if np.iscomplexobj(A) else float), reference or f
    slope = (reference(A + h * E) - reference(A - h * E)) / (2 * h)
    assert_allclose(np.sum(dezero.gradient(f)(A) * E).real, slope, 1e-6, 1e-7, equal_nan=False)


rotations = pytest.mark.parametrize("rotated", [False, True])
dtypes = pytest.mark.parametrize("dtype", [float, complex])
ties = pytest.mark.parametrize("values", [[1, 1, 1], [1, 1, 3], [1, 1, 2, 2]])


@ties
@dtypes
@rotations
@pytest.mark.parametrize(
    ("f", "reference"), [(np.exp, "expm"), (np.log, "logm"), (np.sqrt, "sqrtm")]
)
def test_functions_of_a_matrix(values, rotated, dtype, f, reference):
    A = with_values(values, rotated, dtype)
    G = noise(*A.shape, dtype=dtype) * (1 - np.eye(len(A)))  # so the values' gradient can be 0
    assert_slope(
        lambda A: np.sum(G * matrix_function(f, A)).real,
        A,
        lambda A: np.sum(G * getattr(scipy.linalg, reference)(hermitian(A))).real,
    )


@ties
@rotations
def test_two_derivatives_of_functions_of_the_eigenvalues(values, rotated):
    A = with_values(values, rotated)

    def ours(A):
        w = np.linalg.eigvalsh(hermitian(A))
        return np.sum(w**2 / 2 - np.log(w)) + np.sum(w) ** 2  # its first terms are least at w = 1

    def without_eigenvalues(A):
        A = hermitian(A)
        return np.sum(A * A) / 2 - np.linalg.slogdet(A)[1] + np.trace(A) ** 2

    for derivative in (dezero.gradient, dezero.hessian):
        assert_allclose(derivative(ours)(A), derivative(without_eigenvalues)(A), atol=1e-11)


@rotations
@pytest.mark.parametrize("rows", [3, 4])
@pytest.mark.parametrize("values", [[1, 1, 1], [2, 2, 1], [2, 1, 0], [2, 0, 0], [0, 0, 0]])
def test_two_derivatives_of_functions_of_the_singular_values(values, rotated, rows):
    def ours(A):
        return np.sum((np.linalg.svdvals(A) ** 2 - 1) ** 2)

    def without_singular_values(A):
        return np.sum((A.T @ A - np.eye(3)) ** 2)

    A = with_values(values, rotated, rows=rows)
    for derivative in (dezero.gradient, dezero.hessian):
        expected = derivative(without_singular_values)(A)
        assert_allclose(derivative(ours)(A), expected, atol=1e-11)
        assert_allclose(derivative(lambda A: ours(A.T))(A), expected, atol=1e-11)


@ties
@dtypes
@rotations
@pytest.mark.parametrize("extra", [0, 2])
def test_functions_of_singular_vectors(values, rotated, dtype, extra):
    A = with_values(values, rotated, dtype, len(values) + extra)
    G = noise(*A.shape, dtype=dtype)

    def shrunk(A):
        U, s, Vh = np.linalg.svd(A)
        return (U[:, : len(s)] * np.tanh(s)) @ Vh[: len(s)]

    for f in (polar, shrunk, lambda A: np.linalg.pinv(A).T):
        assert_slope(lambda A, f=f: np.sum(G * f(A)).real, A)
        assert_slope(lambda A, f=f: np.sum(G * f(A.T).T).real, A)
    assert_slope(lambda A: np.linalg.norm(A, "nuc"), A)


@rotations
def test_a_distinct_eigenvector_beside_repeated_ones(rotated):
    A, b = with_values([0, 0, 0, 2], rotated), noise(4)

    def f(A, power=1):
        w, V = np.linalg.eigh(hermitian(A))
        return (V[:, -1] @ b) ** 2 * (w[-1] if power else 1)

    assert_slope(f, A)
    assert dezero.gradcheck(lambda A: f(A, 0), A, order=2)


def test_a_stack_with_one_tie_and_forward_mode():
    A, E = np.stack([np.eye(2), np.diag([1.0, 2])]), hermitian(noise(2, 2, 2))
    expected = [scipy.linalg.expm_frechet(a, e)[1] for a, e in zip(A, E)]
    assert_allclose(dezero.jvp(lambda A: matrix_function(np.exp, A), A, E), expected)


def test_a_kernel_matrix_whose_small_eigenvalues_are_rounding_errors():
    x = np.linspace(0, 1, 40)

    def loss(scale, solve):
        return (
            np.sin(x)
            @ solve(np.exp(-(np.subtract.outer(x, x) ** 2) / scale) + 0.1 * np.eye(40))
            @ x
        )

    found = dezero.gradient(loss)(0.5, lambda K: matrix_function(np.reciprocal, K))
    assert_allclose(found, dezero.gradient(loss)(0.5, np.linalg.inv), 1e-8)


@rotations
@pytest.mark.parametrize(
    ("f", "values"),
    [
        (lambda A: np.linalg.eigvalsh(A)[-1], [1, 2, 2]),
        (lambda A: np.linalg.eigh(A)[1][:, 0].sum(), [1, 1, 2]),
        (lambda A: np.linalg.eigh(A)[1][:, 0] ** 2 @ [1, 2, 3], [1, 1, 2]),
        (lambda A: np.linalg.eigvalsh(A)[0] + np.linalg.eigh(A)[1][0, 2] ** 2, [1, 1, 2]),
        (lambda A: np.linalg.norm(A, 2), [1, 1, 1]),
        (lambda A: np.linalg.norm(A, "nuc"), [1, 2, 0]),
        (lambda A: np.linalg.svd(A)[0][:, 0] ** 2 @ [1, 2, 3], [2, 2, 1]),
    ],
)
def test_where_no_derivative_exists_there_is_a_warning_and_no_nan(f, values, rotated):
    with pytest.warns(UserWarning, match="no derivative here"):
        assert np.isfinite(dezero.gradient(f)(with_values(values, rotated))).all()


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda A: np.linalg.eigh(A[:2] * (1 + 1j))[1].real.sum(), "phase"),
        (lambda A: np.linalg.svd(A[:2] * (1 + 1j))[0].imag.sum(), "phase"),
        (lambda A: np.linalg.svd(A)[0][:, -1].sum(), "extra vectors"),
        (lambda A: np.linalg.qr(A, "complete")[0][:, -1].sum(), "extra vectors"),
    ],
)
def test_a_result_that_depends_on_an_arbitrary_choice_warns(f, message):
    with pytest.warns(UserWarning, match=message):
        dezero.gradient(f)(noise(4, 2))


def test_the_null_vector_of_a_wide_matrix_is_differentiable():
    assert dezero.gradcheck(lambda A: np.linalg.svd(A)[2][-1], noise(2, 3), order=3)


def exponential(A):
    return matrix_function(np.exp, A)[0, 1]


@pytest.mark.parametrize(
    "derivative",
    [
        dezero.hessian(exponential),
        dezero.jacobian(dezero.hessian(lambda A: np.sum(np.linalg.eigvalsh(A) ** 3))),
        dezero.gradient(lambda A: dezero.recompute(exponential, A)),
        dezero.gradient(lambda A: exponential(matrix_function(np.sqrt, A))),
    ],
)
def test_what_cannot_be_computed_is_an_error(derivative):
    with pytest.raises(LinAlgError, match=r"repeated.*Separate"):
        derivative(np.eye(2))


def test_a_tape_that_meets_a_tie():
    def program(wrap):
        step = wrap(dezero.gradient(exponential))
        return [step(A) for A in (*[np.eye(2)] * 3, np.diag([1.0, 2]), 2 * np.eye(2))]

    check(program)
    step = dezero.Tape(dezero.gradient(exponential))
    for _ in range(3):
        step(np.diag([1.0, 2]))
    with pytest.raises(LinAlgError, match="tape"):
        step(np.eye(2))


def test_dropped_outputs_are_still_there_for_the_backward_pass():
    A = Variable(np.diag([1.0, 2.0]))
    (gA,) = dezero.grad(np.linalg.eigvalsh(A)[1], A, create_graph=True)
    assert_allclose(
        dezero.grad(gA[1, 0], A)[0].data, [[0, 0], [2, 0]]
    )  # w = (3 + sqrt(1 + 4b²)) / 2
