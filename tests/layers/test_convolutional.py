import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import convolve2d, correlate2d

import dezero.layers as L

both = pytest.mark.parametrize("kind", [L.Conv2d, L.Deconv2d])


def images(channels=3):
    return np.random.RandomState(1).rand(2, channels, 5, 6).astype(np.float32)


@pytest.mark.parametrize(("kind", "shape"), [(L.Conv2d, (4, 3, 2, 5)), (L.Deconv2d, (3, 4, 2, 5))])
@pytest.mark.parametrize("in_channels", [None, np.int64(3)])
def test_w_is_one_draw_made_as_soon_as_its_size_is_known(kind, shape, in_channels):
    layer, rng = kind(4, (2, 5), in_channels=in_channels), np.random.RandomState(0)
    assert (layer.W.data is None) == (in_channels is None)
    assert layer(images()).dtype == layer(images()).dtype == np.float32
    expected = rng.randn(*shape).astype(np.float32) * (1 / 30) ** 0.5
    assert_array_equal(layer.W.data, expected, strict=True)
    assert_array_equal(layer.b.data, np.zeros(4, np.float32), strict=True)
    assert np.random.rand() == rng.rand()
    assert (layer.in_channels, layer.out_channels, layer.kernel_size) == (3, 4, (2, 5))


def test_weights_set_by_hand_stride_and_pad_as_scipy_has_them():
    x, W = images(1), np.random.randn(1, 1, 3, 3)
    conv, deconv = L.Conv2d(1, 3, (2, 1), 1, dtype=float), L.Deconv2d(1, 3, pad=1, nobias=True)
    conv.W.data = deconv.W.data = W
    conv.b.data += 7
    assert_allclose(conv(x).data[0, 0], correlate2d(x[0, 0], W[0, 0], "same")[::2] + 7)
    assert_allclose(deconv(x).data[0, 0], convolve2d(x[0, 0], W[0, 0], "same"))
    assert deconv.b is None
    assert list(deconv.params()) == [deconv.W]


@both
def test_uint8_images_give_float32(kind):
    layer, x = kind(2, 3), (255 * images()).astype(np.uint8)
    assert_allclose(layer(x).data, layer(x.astype(np.float32)).data, atol=1e-3, strict=True)


@both
@pytest.mark.parametrize("name", ["w.npz", "w.safetensors"])
def test_weights_load_before_the_first_call(kind, name, tmp_path):
    saved, loaded = kind(4, 3, 2, 1), kind(4, 3, 2, 1)
    y = saved(images())
    saved.save_weights(tmp_path / name)
    loaded.load_weights(tmp_path / name)
    assert_array_equal(loaded(images()).data, y.data)
    assert loaded.in_channels == 3
    for other in (kind(4, 5), kind(4, 3, in_channels=2), kind(3, 3)):
        with pytest.raises(ValueError, match=rf"{name}: W has shape"):
            other.load_weights(tmp_path / name)


@both
def test_a_layer_that_was_never_called_is_saved_and_copied_with_its_size_open(kind, tmp_path):
    layer, loaded = kind(4, 3), kind(4, 3)
    layer.save_weights(tmp_path / "w.npz")
    loaded.load_weights(tmp_path / "w.npz")
    for twin in (loaded, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        assert twin(images(2)).shape[1] == 4
    assert layer.W.data is None


@both
def test_errors(kind):
    for arguments, message in [((0, 3), "out_channels is 0"), ((4, 3, 0), "stride is 0")]:
        with pytest.raises(ValueError, match=f"{kind.__name__}: {message}"):
            kind(*arguments)
    with pytest.raises(TypeError, match="nobias is 1"):
        kind(3, 64, 3, 1, 1)  # PyTorch's order
    layer = kind(4, 3)
    with pytest.raises(ValueError, match="keeping a batch axis"):
        layer(images()[0])
    assert layer.W.data is None
    layer(images())
    with pytest.raises(ValueError, match=r"x is \(2, 1, 5, 6\)"):
        layer(images(1))
