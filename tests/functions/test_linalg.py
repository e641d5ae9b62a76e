"""What the operation table leaves out of linear algebra and einsum: edges, errors and uses."""

import tracemalloc

import numpy as np
import pytest
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import dezero
import dezero.functions as F
from dezero import Variable

SINGULAR = np.array([[1.0, 2.0], [2.0, 4.0]])
ON_MATRICES = {"solve": lambda A: F.solve(A, np.ones(2)), "inv": F.inv, "logdet": F.logdet}


@pytest.mark.parametrize("name", ON_MATRICES)
@pytest.mark.parametrize("A", [SINGULAR, np.stack([np.eye(2), SINGULAR])])
def test_a_singular_matrix_is_refused(name, A):
    with pytest.raises(LinAlgError, match=f"{name}: .* singular.* diagonal"):
        ON_MATRICES[name](A)


@pytest.mark.parametrize("name", ON_MATRICES)
@pytest.mark.parametrize("shape", [(), (2,), (2, 3)])
def test_a_matrix_must_be_square(name, shape):
    with pytest.raises(ValueError, match=f"{name}: .* square"):
        ON_MATRICES[name](np.ones(shape))


@pytest.mark.parametrize("shape", [(), (2,), (4, 3)])
def test_solve_names_a_right_side_that_does_not_fit(shape):
    with pytest.raises(ValueError, match=r"b\[\.\.\., None\]"):
        F.solve(np.tile(np.eye(3), (4, 1, 1)), np.ones(shape))


def test_solve_names_stacks_that_do_not_broadcast():
    with pytest.raises(ValueError, match="leading axes of A and b"):
        F.solve(np.tile(np.eye(3), (4, 1, 1)), np.ones((2, 3, 1)))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda A: F.solve(A, A[0, :, :1] * 2j), lambda A: np.linalg.solve(A, A[0, :, :1] * 2j)),
        (F.inv, np.linalg.inv),
        (F.logdet, lambda A: np.log(np.linalg.det(A))),
    ],
    ids=["solve", "inv", "logdet"],
)
def test_complex_matrices_have_the_right_values_and_derivatives(ours, theirs):
    A, direction = np.random.randn(2, 6, 3, 3) + 1j * np.random.randn(2, 6, 3, 3)
    t, h = Variable(0j), 1e-5
    y = ours(t * direction + A)
    assert_allclose(y.data, theirs(A), atol=1e-12)
    (slope,) = dezero.grad(y.sum(), t, create_graph=True)
    (curvature,) = dezero.grad(slope, t)
    below, middle, above = (theirs(A + step * direction).sum() for step in (-h, 0, h))
    assert_allclose(slope.data, (above - below) / (2 * h), rtol=1e-6)
    assert_allclose(curvature.data, (above - 2 * middle + below) / h**2, rtol=1e-4)


def test_a_complex_norm_is_real():
    z = Variable(np.array([3j, 4, 12j]))
    y = F.norm(z)
    assert_allclose(y.data, 13.0, strict=True)
    assert_allclose(dezero.grad(y, z)[0].data, z.data.conj() / 13)


def test_integers_take_the_width_of_their_partner():
    assert_allclose(F.solve([[2, 0], [1, 4]], [1, 1]).data, [0.5, 0.125])
    single = np.eye(2, dtype=np.float32)
    assert F.solve(single, [1, 2]).dtype == np.float32
    assert F.solve([[2, 0], [1, 4]], single).dtype == np.float32


def test_a_negative_determinant_is_refused_and_the_remedy_works():
    A = Variable(np.array([[1.0, 2.0], [3.0, 4.0]]))
    with pytest.raises(LinAlgError, match=r"negative.*logdet\(A @ A\) / 2"):
        F.logdet(A)
    assert float(F.logdet(A @ A) / 2) == pytest.approx(np.log(2))


def test_logdet_outlasts_the_determinant():
    assert float(F.logdet(1e200 * np.eye(3))) == pytest.approx(600 * np.log(10))


def test_a_gaussian_likelihood_and_its_gradient():
    root, x = np.random.randn(3, 3), np.random.randn(3)
    S = Variable(root @ root.T + np.eye(3))
    y = -(x @ F.solve(S, x) + F.logdet(2 * np.pi * S)) / 2
    assert float(y) == pytest.approx(stats.multivariate_normal(cov=S.data).logpdf(x))
    P = np.linalg.inv(S.data)
    assert_allclose(dezero.grad(y, S)[0].data, (P @ np.outer(x, x) @ P - P) / 2)


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [(np.float64, 1e300), (np.float64, 1e-300), (np.float32, 1e30), (np.float32, 1e-30)],
)
def test_norm_neither_overflows_nor_underflows(dtype, scale):
    x = Variable(np.array([3 * scale, -4 * scale], dtype))
    y = F.norm(x)
    assert_allclose(y.data, 5 * scale, rtol=1e-6)
    assert_allclose(dezero.grad(y, x)[0].data, [0.6, -0.8], rtol=1e-6)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_float16_norm_of_many_terms(axis):
    x = np.ones((90_000, 2), np.float16)
    y = F.norm(x if axis == 0 else x.T.copy(), axis=axis)
    assert_array_equal(y.data, np.float16([300, 300]), strict=True)


def test_the_derivatives_of_norm_at_zero_are_zero():
    x = Variable(np.array([[0.0, 0.0], [3.0, 4.0]]))
    (gx,) = dezero.grad(F.norm(x, axis=1), x, create_graph=True)
    assert_allclose(gx.data, [[0, 0], [0.6, 0.8]])
    assert_allclose(dezero.grad(gx[:, 0], x)[0].data, [[0, 0], [16 / 125, -12 / 125]])


def test_norm_of_nothing_of_integers_and_of_infinity():
    assert_array_equal(F.norm(np.zeros((2, 0)), axis=1).data, [0, 0])
    assert float(F.norm(np.array([120, 160], np.uint8))) == 200
    assert float(F.norm(-2.0)) == 2
    assert float(F.norm([1.0, -np.inf])) == np.inf


def random_einsum(rng):
    """Subscripts and operands with repeats, ellipses, and axes of length 1 and 0."""
    sizes = dict(zip("abcD", rng.choice([0, 1, 2, 3], 4, p=[0.04, 0.16, 0.4, 0.4])))
    parts, arrays = [], []
    for _ in range(rng.randint(1, 5)):
        own = {c: n if rng.rand() < 0.8 else 1 for c, n in sizes.items()}
        letters = list(rng.choice(list(sizes), rng.randint(4)))
        shape = [own[c] for c in letters]
        if rng.rand() < 0.3:
            at = rng.randint(len(letters) + 1)
            letters.insert(at, "...")
            shape[at:at] = [n if rng.rand() < 0.8 else 1 for n in (3, 2)[rng.randint(3) :]]
        parts.append("".join(letters))
        arrays.append(np.asarray(rng.randn(*shape)))
    subscripts = ",".join(parts)
    if rng.rand() < 0.7:
        kept = [c for c in sizes if c in subscripts and rng.rand() < 0.5]
        subscripts += " -> " + "".join(rng.permutation([*kept, "..."]))
    return subscripts, arrays


def test_einsum_agrees_with_numpy_on_random_subscripts():
    rng = np.random.RandomState(0)
    for _ in range(1000):
        subscripts, arrays = random_einsum(rng)
        y, expected = F.einsum(subscripts, *arrays), np.einsum(subscripts, *arrays)
        assert y.shape == expected.shape, subscripts
        assert_allclose(y.data, expected, atol=1e-10, err_msg=subscripts)


def test_einsum_orders_a_chain_so_that_nothing_large_is_made():
    tall, wide, v = np.random.randn(2000, 2), np.random.randn(2, 2000), np.random.randn(2000)
    tracemalloc.start()
    y = F.einsum("ij,jk,k->i", tall, wide, v)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(y.data, tall @ (wide @ v))
    assert peak < 1e6  # tall @ wide takes 32 MB


@pytest.mark.parametrize(
    ("subscripts", "shapes", "message"),
    [
        ("ij,jk", [(2, 3)], "names 2 operand"),
        ("ij", [(2,)], "one letter"),
        ("...ij", [(2,)], "one letter"),
        ("i", [(2, 2)], "one letter"),
        ("i1", [(2, 2)], "as letters"),
        ("i->i->i", [(2,)], "as letters"),
        ("ij,jk", [(2, 3), (4, 2)], "'j' stands for lengths 3 and 4"),
        ("...,...", [(2,), (3,)], "'...' stands for lengths 2 and 3"),
        ("ii", [(2, 3)], "equal length"),
        ("i->j", [(2,)], "only letters that an operand has"),
        ("i->ii", [(2,)], "only once"),
        ("...i->i", [(2, 3)], "there too"),
    ],
)
def test_einsum_says_what_is_wrong(subscripts, shapes, message):
    with pytest.raises(ValueError, match=f"einsum .*{message}"):
        F.einsum(subscripts, *map(np.ones, shapes))


def test_einsum_wants_the_subscripts_first():
    with pytest.raises(TypeError, match="subscripts first"):
        F.einsum(np.ones(2), [0])
