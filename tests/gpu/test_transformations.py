"""vmap, Taylor mode, Laplacians and sparse matrices give on the GPU what they give with NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dezero
import dezero.functions as F
from dezero import cuda


def f(x):
    return F.logsumexp(np.tanh(x[1:] * x[:-1]) + F.gelu(x[np.argmax(x)])) + np.linalg.norm(x) ** 3


TRANSFORMED = {
    "vmap": dezero.vmap(dezero.gradient(f)),
    "jet": lambda xs: dezero.jet(f, xs[0], xs[1], 3)[3],
    "laplacian": dezero.vmap(dezero.laplacian(f)),
    "hessian": lambda xs: dezero.hessian(f)(xs[0]),
    "columns": lambda xs: dezero.jacobian(lambda x: np.outer(x, x))(xs[0]),
}


@pytest.mark.parametrize("name", TRANSFORMED)
@pytest.mark.parametrize("wrap", [lambda step: step, dezero.Tape], ids=["eager", "tape"])
def test_transformations(name, wrap, cupy):
    step = wrap(TRANSFORMED[name])
    for xs in np.random.randn(4, 3, 4):
        found = step(cupy.asarray(xs))
        assert isinstance(found, cupy.ndarray)
        assert_allclose(cuda.as_numpy(found), TRANSFORMED[name](xs), 1e-9, 1e-12)


def test_batched_labels_on_the_host_are_uploaded(cupy):
    scores, labels = np.random.randn(4, 2, 3), np.random.randint(3, size=(4, 2))
    losses = dezero.vmap(F.softmax_cross_entropy)(cupy.asarray(scores), labels)
    assert_allclose(
        cuda.as_numpy(losses), [*map(float, map(F.softmax_cross_entropy, scores, labels))]
    )


def test_a_sparse_matrix_comes_to_the_host(cupy):
    x = np.random.randn(5)
    J = dezero.jacobian(lambda x: np.triu(x[:, None] * x), sparse=True)(cupy.asarray(x))
    assert_allclose(J.toarray(), dezero.jacobian(lambda x: np.triu(np.outer(x, x)).ravel())(x))
