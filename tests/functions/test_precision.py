"""Narrow dtypes and long sums, where a plain formula would lose digits or wrap around."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Variable


def channels_last(*shape):
    """Images that are mostly one value, as a convolution of a plain background leaves them."""
    x = 0.7 + (np.random.rand(*shape) < 0.1) * np.random.randn(*shape)
    return x.astype(np.float32).transpose(0, 3, 1, 2)


def test_a_sum_over_a_batch_of_images_keeps_its_digits():
    x = channels_last(500, 28, 28, 2)
    assert_allclose(F.sum(x, (0, 2, 3)).data, x.astype(float).sum((0, 2, 3)), rtol=2e-5)


def test_batch_norm_keeps_its_digits_after_a_convolution():
    x = channels_last(500, 28, 28, 2)
    wide = x.astype(float)
    deviation = wide - wide.mean((0, 2, 3), keepdims=True)
    expected = deviation / np.sqrt(wide.var((0, 2, 3), keepdims=True) + 2e-5)
    assert_allclose(L.BatchNorm()(x).data, expected, atol=2e-4)


def test_the_norms_do_not_overflow_in_float16():
    x = np.float16([[-300, 0, 300]])
    expected = np.sqrt(1.5) * np.array([[-1, 0, 1]])
    for y in (F.layer_norm(x), L.BatchNorm()(x.T).T):
        assert y.dtype == np.float16
        assert_allclose(y.data, expected, atol=2e-3)


def test_a_batch_with_a_nan_leaves_that_channels_averages_alone():
    mean, var = np.zeros(2), np.ones(2)
    F.batch_norm(np.array([[np.nan, 1], [0, 3]]), np.ones(2), np.zeros(2), mean, var)
    assert_allclose([mean, var], [[0, 0.2], [1, 1.1]])


def test_float64_averages_do_not_widen_float32_in_test_mode():
    x, gamma = np.ones((2, 3), np.float32), np.ones(3, np.float32)
    with dezero.test_mode():
        assert F.batch_norm(x, gamma, gamma, np.zeros(3), np.ones(3)).dtype == np.float32


def test_bytes_do_not_wrap_around_where_windows_add_up():
    x = np.full((1, 1, 3, 3), 200, np.uint8)
    assert_array_equal(
        F.conv2d(x, np.ones((1, 1, 2, 2), np.uint8)).data, np.full((1, 1, 2, 2), 800)
    )
    overlaps = np.outer([1, 2, 1], [1, 2, 1])
    assert_array_equal(F.col2im(F.im2col(x, 2), x.shape, 2).data[0, 0], 200 * overlaps)


@pytest.mark.parametrize("at", [0.0, 3.0])
def test_a_polynomials_derivatives_end_in_zeros_and_never_in_none(at):
    x = Variable(at)
    y, found = x**2, []
    for _ in range(6):
        x.cleargrad()
        y.backward(create_graph=True)
        y = x.grad
        found.append(float(y))
    assert found == [2 * at, 2, 0, 0, 0, 0]


def test_attention_refuses_a_mask_for_a_memory_and_a_cache_with_a_memory():
    layer, x = L.MultiHeadAttention(4, 2), np.ones((1, 4, 4), np.float32)
    with pytest.raises(ValueError, match="mask="):
        layer(x, np.tri(4, dtype=bool))
    with pytest.raises(ValueError, match="self-attention"):
        layer(x, x, cache=[])


def test_the_mean_of_many_float16_values():
    assert_allclose(F.mean(np.full(90_000, 0.5, np.float16)).data, 0.5)


@pytest.mark.parametrize("create_graph", [False, True])
def test_a_row_of_minus_infinity_that_does_not_count_has_no_gradient(create_graph):
    x, p = Variable([[0.0, 1.0], [-np.inf, -np.inf]]), 1 / (1 + np.e)
    losses = F.softmax_cross_entropy(x, [0, -1], ignore_label=-1), F.logsumexp(F.logsumexp(x, 1))
    for loss, first in zip(losses, ([p - 1, 1 - p], [p, 1 - p])):
        assert_allclose(dezero.grad(loss, [x], create_graph=create_graph)[0].data, [first, [0, 0]])
