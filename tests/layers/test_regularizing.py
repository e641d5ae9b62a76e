import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.layers as L
from dezero.optimizers import SGD, WeightDecay

X = np.array([[1.0, 10.0], [3.0, 30.0]])  # means 2 and 20, unbiased variances 2 and 200


@pytest.mark.parametrize(("given", "kept"), [("f4", "f4"), ("f8", "f8"), ("u1", "f8")])
@pytest.mark.parametrize("train", [True, False])
def test_batch_norm_takes_its_size_and_dtype_from_its_input_and_draws_nothing(given, kept, train):
    layer = L.BatchNorm()
    with dezero.using_config("train", train):
        y = layer(np.arange(24, dtype=given).reshape(2, 3, 2, 2))
    assert y.dtype == kept
    assert [(p.shape, p.dtype) for p in layer.params()] == [((3,), kept)] * 4
    assert np.random.rand() == np.random.RandomState(0).rand()


def test_batch_norm_learns_its_averages_in_training_and_only_reads_them_in_test_mode():
    layer = L.BatchNorm(decay=0.5, eps=0)
    assert_allclose(layer(X).data, [[-1, -1], [1, 1]])
    with dezero.test_mode():
        y = layer(X[:1])
    assert_allclose([layer.avg_mean.data, layer.avg_var.data], [[1, 10], [1.5, 100.5]])
    assert_allclose(y.data, [[0, 0]])


@pytest.mark.parametrize("train", [True, False])
def test_an_optimizer_leaves_the_averages_alone(train):
    layer = L.BatchNorm()
    optimizer = SGD(0.1).setup(layer)
    optimizer.add_hook(WeightDecay(0.5))
    with dezero.using_config("train", train):
        layer(X).sum().backward()
    optimizer.update()
    assert_allclose(layer.beta.data, -0.2)
    assert_allclose(layer.avg_var.data, [1.1, 20.9] if train else [1, 1])
    assert layer.avg_mean.grad is layer.avg_var.grad is None


def test_a_gamma_set_by_hand_survives_the_first_call():
    layer = L.BatchNorm(eps=0)
    layer.gamma.data = np.array([0.0, 5.0])
    assert_allclose(layer(X).data, [[0, -5], [0, 5]])


@pytest.mark.parametrize("name", ["w.npz", "w.safetensors"])
@pytest.mark.parametrize("calls", [0, 1])
def test_a_loaded_or_copied_batch_norm_carries_on_alone(name, calls, tmp_path):
    layer, loaded = L.BatchNorm(), L.BatchNorm()
    for _ in range(calls):
        layer(X)
    layer.save_weights(tmp_path / name)
    loaded.load_weights(tmp_path / name)
    for twin in (loaded, copy.deepcopy(layer), layer):
        twin(X)
        assert_allclose(twin.avg_mean.data, np.array([2, 20]) * (1 - 0.9 ** (calls + 1)))


def test_a_file_whose_four_arrays_disagree_is_refused(tmp_path):
    ones = np.ones(2)
    np.savez(tmp_path / "w.npz", gamma=ones, beta=ones, avg_mean=ones, avg_var=ones[:1])
    with pytest.raises(ValueError, match="avg_var has shape"):
        L.BatchNorm().load_weights(tmp_path / "w.npz")


def test_a_wrong_shape_leaves_batch_norm_as_it_was():
    layer = L.BatchNorm()
    with pytest.raises(ValueError, match=r"BatchNorm got shape \(2,\)"):
        layer(X[0])
    layer(X)
    with pytest.raises(ValueError, match=r"x has shape \(2, 1\)"):
        layer(X[:, :1])
    assert_allclose(layer.avg_mean.data, [0.2, 2])


@pytest.mark.parametrize("size", [None, 2])
def test_layer_norm_treats_each_row_alone_in_either_mode(size):
    layer, x = L.LayerNorm(size, eps=0), np.stack([X, -X]).astype(np.float32)
    assert (layer.gain.data is None) == (size is None)
    expected = np.array([[[-1, 1]] * 2, [[1, -1]] * 2], np.float32)
    assert_allclose(layer(x).data, expected, rtol=1e-6, strict=True)
    with dezero.test_mode():
        assert_allclose(layer(x[:1, :1]).data, expected[:1, :1], rtol=1e-6)
    with pytest.raises(ValueError, match=r"the gain \(2,\)"):
        layer(x[..., :1])


def test_dropout_makes_one_draw_in_training_and_none_otherwise():
    x, rng = np.ones((4, 5), np.float32), np.random.RandomState(0)
    expected = (4 * (rng.rand(4, 5) > 0.75)).astype(np.float32)
    assert_array_equal(L.Dropout(0.75)(x).data, expected, strict=True)
    assert_array_equal(L.Dropout(0)(x).data, x)
    with dezero.test_mode():
        assert_array_equal(L.Dropout()(x).data, x)
    assert np.random.rand() == rng.rand()


@pytest.mark.parametrize("ratio", [-0.1, 1, np.nan])
def test_dropout_refuses_a_bad_ratio_at_once(ratio):
    with pytest.raises(ValueError, match="the ratio is"):
        L.Dropout(ratio)
