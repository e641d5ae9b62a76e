import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import dezero
from dezero.models import VGG16

CONVOLUTIONS = {
    **dict.fromkeys(["conv1_1", "conv1_2"], 64),
    **dict.fromkeys(["conv2_1", "conv2_2"], 128),
    **dict.fromkeys(["conv3_1", "conv3_2", "conv3_3"], 256),
    **dict.fromkeys(["conv4_1", "conv4_2", "conv4_3", "conv5_1", "conv5_2", "conv5_3"], 512),
}
MEAN = np.array([103.939, 116.779, 123.68])[:, None, None]


@pytest.fixture(scope="module")
def weights():
    """Arrays under the book's keys, for 32 x 64 images: fc6 is then a 25th of its full size."""
    rng, arrays, channels = np.random.default_rng(0), {}, 3
    shapes = {"fc6": (1024, 4096), "fc7": (4096, 4096), "fc8": (4096, 1000)}
    for name, width in CONVOLUTIONS.items():
        shapes[name], channels = (width, channels, 3, 3), width
    for name, shape in shapes.items():
        fan_in, width = shape if len(shape) == 2 else (9 * shape[1], shape[0])
        arrays[f"{name}/W"] = (rng.random(shape, np.float32) - 0.5) * (24 / fan_in) ** 0.5
        arrays[f"{name}/b"] = (rng.random(width, np.float32) - 0.5) / 10
    return arrays


@pytest.fixture
def model(weights, cache):
    cache.mkdir()
    np.savez(cache / "vgg16.npz", **weights)
    yield VGG16(pretrained=True)
    (cache / "vgg16.npz").unlink()


def test_the_books_file_gives_pytorchs_logits_with_and_without_dropout(model, weights):
    torch = pytest.importorskip("torch")
    ops, w = torch.nn.functional, {key: torch.from_numpy(a) for key, a in weights.items()}
    x = np.random.randn(2, 3, 32, 64).astype(np.float32)
    h = torch.from_numpy(x)
    for name in CONVOLUTIONS:
        h = ops.conv2d(h, w[f"{name}/W"], w[f"{name}/b"], padding=1).relu()
        if name in ("conv1_2", "conv2_2", "conv3_3", "conv4_3", "conv5_3"):
            h = ops.max_pool2d(h, 2)

    for train in (False, True):
        np.random.seed(1)
        expected = h.flatten(1)
        for name in ("fc6", "fc7"):
            expected = (expected @ w[f"{name}/W"] + w[f"{name}/b"]).relu()
            if train:
                expected = 2 * expected * torch.from_numpy(np.random.rand(2, 4096) > 0.5)
        np.random.seed(1)
        with dezero.using_config("train", train):
            y = model(x)
        assert y.dtype == np.float32
        assert_allclose(y.data, expected @ w["fc8/W"] + w["fc8/b"], atol=1e-3)
        assert y.data.std() > 0.5


def test_the_last_feature_map_and_its_gradient_can_be_read_as_grad_cam_does(model):
    y = model(np.random.randn(1, 3, 32, 64).astype(np.float32))
    y[0, 7].backward(retain_grad=True)
    features = model.conv5_3.outputs[0]()
    assert features.shape == features.grad.shape == (1, 512, 2, 4)
    assert features.grad.data.any()


def test_there_are_32_parameters_and_building_draws_nothing():
    assert len(list(VGG16().params())) == 32
    assert np.random.rand() == np.random.RandomState(0).rand()


def test_a_failed_download_names_the_address():
    with pytest.raises(OSError, match=r"dezero-models/releases/download/v0\.1/vgg16\.npz"):
        VGG16(pretrained=True)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P"])
def test_preprocess_resizes_as_pillow_does_and_gives_bgr_less_the_mean(mode):
    image = Image.fromarray(np.random.randint(0, 256, (30, 40, 3), np.uint8)).convert(mode)
    x = VGG16.preprocess(image)
    assert (x.shape, x.dtype) == ((3, 224, 224), np.float32)
    rgb = np.asarray(image.convert("RGB").resize((224, 224))).transpose(2, 0, 1)
    assert_allclose(x, rgb[::-1] - MEAN, atol=1e-4)


def test_preprocess_options():
    image = Image.new("RGB", (5, 4), (10, 20, 30))
    x = VGG16.preprocess(image, None, np.float64)
    assert_array_equal(x, np.array([30, 20, 10])[:, None, None] - MEAN + np.zeros((3, 4, 5)))
    assert VGG16.preprocess(image, (8, 6)).shape == (3, 6, 8)
    with pytest.raises(TypeError, match="float dtype"):
        VGG16.preprocess(image, dtype=np.uint8)
    with pytest.raises(TypeError, match="Pillow images"):
        VGG16.preprocess(np.zeros((4, 5, 3)))
