import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero.functions as F
from dezero import Variable, grad
from tests.derivatives import check_derivatives


def by_the_formula(q, k, v, mask):
    p = np.exp(np.einsum("...id,...jd->...ij", q, k) / np.sqrt(q.shape[-1])) * mask
    return p / p.sum(-1, keepdims=True) @ v


def additive(mask):
    return np.where(mask, 0, -np.inf)


@pytest.mark.parametrize("form", [np.asarray, additive])
@pytest.mark.parametrize("shape", [(), (4,), (3, 4), (2, 1, 4), (2, 1, 3, 4), (5, 1, 1, 3, 4)])
def test_masks_of_every_rank_and_leading_axes_that_broadcast(shape, form):
    arrays = [np.random.randn(*s) for s in ((2, 3, 2), (4, 2), (2, 1, 4, 3))]
    mask = (np.random.rand(*shape) < 0.5) | (np.arange(4) == 1 if shape else True)
    y = F.attention(*arrays, form(mask))
    assert_allclose(y.data, by_the_formula(*arrays, mask), strict=True)
    check_derivatives(lambda *xs: F.attention(*xs, form(mask)), arrays, order=1)


@pytest.mark.parametrize("shape", [(4,), (2, 3, 4)])
def test_an_additive_mask_can_be_learnt(shape):
    arrays = [np.random.randn(*s) for s in ((3, 2), (4, 2), (4, 3), shape)]
    check_derivatives(lambda *xs: F.attention(*xs, causal=True), arrays, order=2)


@pytest.mark.parametrize("queries", [1, 2, 4])
def test_causal_queries_are_the_last_positions(queries):
    q, k, v = np.random.randn(3, 4, 2)
    mask = np.array([True, False, True, True])
    expected = by_the_formula(q, k, v, np.tri(4) * mask)[-queries:]
    assert_allclose(F.attention(q[-queries:], k, v, mask, causal=True).data, expected)


@pytest.mark.parametrize("form", [np.asarray, additive])
@pytest.mark.parametrize("causal", [False, True])
def test_a_row_masked_whole_gives_zeros_at_every_order(form, causal):
    # With `causal`, the first row loses to the mask the only key that it has.
    mask = np.array([[False, causal, causal], [True, True, False], [True, False, True]])
    arrays = list(np.random.randn(3, 3, 2))
    check_derivatives(lambda *xs: F.attention(*xs, form(mask), causal), arrays)
    xs = [Variable(a) for a in arrays]
    y = F.attention(*xs, form(mask), causal)
    for _ in range(4):
        assert_array_equal(y.data[0], 0)
        assert np.isfinite(y.data).all() and y.data[1:].all()
        y = grad(F.sin(y + 1), xs, create_graph=True)[0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_huge_scores_pick_one_key(dtype):
    q, k, v = (Variable(np.array(a, dtype)) for a in ([[1e9]], [[1e9], [-1e9]], [[2], [3]]))
    y = F.attention(q, k, v)
    assert_array_equal(y.data, np.array([[2]], dtype), strict=True)
    for create_graph in (False, True):
        gxs = grad(y, [q, k, v], create_graph=create_graph)
        assert [g.data.ravel().tolist() for g in gxs] == [[0], [0, 0], [1, 0]]


def test_bad_input():
    q, k = np.ones((3, 2)), np.ones((4, 2))
    for args in ((q, k, q), (q, k.T, k), (q, k, k, np.ones((4, 3), bool)), (q[0], k, k)):
        with pytest.raises(ValueError, match="shapes do not fit"):
            F.attention(*args)
    with pytest.raises(TypeError, match="select or to add"):
        F.attention(q, k, k, np.ones((3, 4), int))
