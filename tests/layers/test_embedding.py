import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero.functions as F
import dezero.layers as L
from dezero import Variable


def test_w_is_one_unscaled_float64_draw():
    expected = np.random.RandomState(0).randn(5, 3)
    assert_array_equal(L.EmbedID(5, 3).W.data, expected, strict=True)


@pytest.mark.parametrize("shape", [(), (0,), (40,), (2, 0), (3, 4, 5)])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.uint64])
def test_ids_of_any_shape_and_dtype_pick_rows_and_add_up_their_gradients(shape, dtype):
    layer = L.EmbedID(300, 7)  # in 8 bits, neither 300 nor 7 * id would fit
    ids = np.random.randint(120, 128, shape).astype(dtype).T
    one_hot, gy = np.eye(300)[ids], np.random.randn(*ids.shape, 7)
    y = layer(ids)
    (y * gy).sum().backward()
    assert_array_equal(y.data, one_hot @ layer.W.data, strict=True)
    assert_allclose(layer.W.grad.data, one_hot.reshape(-1, 300).T @ gy.reshape(-1, 7), atol=1e-12)


def test_ids_may_be_a_variable_and_float32_is_kept():
    layer, ids = L.EmbedID(3, 1, dtype=np.float32), Variable(np.array([2, 0, 2]))
    layer(ids).backward()
    assert_array_equal(layer.W.grad.data, np.array([[1], [0], [2]], np.float32), strict=True)
    assert ids.grad is None


def test_a_result_is_not_a_view_of_the_table():
    W = np.ones((3, 2))
    assert not np.shares_memory(F.embed_id(1, W).data, W)


@pytest.mark.parametrize("shape", [(3,), (3, 2, 2)])
def test_a_table_may_have_any_number_of_axes(shape):
    W = Variable(np.random.randn(*shape))
    F.embed_id([2, 2, 0], W).backward()
    assert_array_equal(W.grad.data.T, np.ones(shape).T * [1, 0, 2])


@pytest.mark.parametrize("bad", [-1, 3])
def test_an_id_outside_the_table_is_named(bad):
    with pytest.raises(ValueError, match=f"id {bad} is outside 0 to 2"):
        L.EmbedID(3, 2)(np.array([0, bad]))


@pytest.mark.parametrize("ids", [[1.0], [True, False, True]])
def test_ids_must_be_integers(ids):
    with pytest.raises(TypeError, match="Give integer ids"):
        L.EmbedID(3, 2)(np.array(ids))


def test_sizes_are_checked():
    with pytest.raises(ValueError, match="EmbedID: in_size is 0"):
        L.EmbedID(0, 2)
