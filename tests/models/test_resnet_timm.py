"""timm's ResNets, with made-up weights from a folder and with the real ones from the hub."""

import json

import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from safetensors.numpy import load_file, save_file

import dezero
import dezero.functions as F
from dezero.models import ResNet18, ResNet50, TimmResNet
from dezero.models.hub import locate
from dezero.optimizers import SGD
from tests.models.test_resnet import random_arrays

NORM = "running_mean", "running_var", "weight", "bias"
MODELS = {18: ResNet18, 50: ResNet50}
PHOTO = get_sample_data("grace_hopper.jpg", asfileobj=False)


def timm_arrays(depth, classes=7):
    """Made-up weights with the names and shapes of timm's."""
    shapes, channels = {}, 64

    def add(conv, norm, *shape):
        shapes[f"{conv}.weight"] = (*shape, shape[-1])
        shapes.update({f"{norm}.{name}": shape[:1] for name in NORM})

    add("conv1", "bn1", 64, 3, 7)
    for i, count in enumerate((2, 2, 2, 2) if depth == 18 else (3, 4, 6, 3)):
        for j in range(count):
            at, n = f"layer{i + 1}.{j}", 64 << i
            basic = [(n, channels, 3), (n, n, 3)]
            kernels = basic if depth == 18 else [(n, channels, 1), (n, n, 3), (4 * n, n, 1)]
            for k, shape in enumerate(kernels, 1):
                add(f"{at}.conv{k}", f"{at}.bn{k}", *shape)
            if kernels[-1][0] != channels:
                add(f"{at}.downsample.0", f"{at}.downsample.1", kernels[-1][0], channels, 1)
            channels = kernels[-1][0]
    shapes |= {"fc.weight": (classes, channels), "fc.bias": (classes,)}
    arrays = random_arrays(shapes, ("weight", "running_var"))
    return arrays | {"bn1.num_batches_tracked": np.array(5)}


def torch_logits(arrays, x):
    """timm's network in test mode, with its shape taken from the arrays alone."""
    torch = pytest.importorskip("torch")
    ops, w = torch.nn.functional, {key: torch.tensor(array) for key, array in arrays.items()}

    def conv(x, name, norm, stride=1):
        W = w[f"{name}.weight"]
        h = ops.conv2d(x, W, stride=stride, padding=W.shape[2] // 2)
        return ops.batch_norm(h, *(w[f"{norm}.{part}"] for part in NORM))

    x = ops.max_pool2d(conv(torch.tensor(x), "conv1", "bn1", 2).relu(), 3, 2, 1)
    for at in sorted({key[:8] for key in w if key.startswith("layer")}):
        stride = 2 if at in ("layer2.0", "layer3.0", "layer4.0") else 1
        h, strides = x, (1, stride, 1) if f"{at}.conv3.weight" in w else (stride, 1)
        for k, step in enumerate(strides, 1):
            h = conv(h.relu() if k > 1 else h, f"{at}.conv{k}", f"{at}.bn{k}", step)
        if f"{at}.downsample.0.weight" in w:
            x = conv(x, f"{at}.downsample.0", f"{at}.downsample.1", stride)
        x = (h + x).relu()
    return ops.linear(x.mean((2, 3)), w["fc.weight"], w["fc.bias"]).numpy()


def from_hub(name, file_name="model.safetensors"):
    """The path of a file on the hub. Without one, the test is skipped."""
    pytest.importorskip("huggingface_hub")
    try:
        return locate(name, file_name)
    except OSError as error:
        pytest.skip(f"the Hugging Face hub cannot be reached: {error.__cause__!r}"[:200])


@pytest.fixture(scope="module")
def arrays():
    return timm_arrays(18)


@pytest.fixture
def folder(tmp_path):
    """A function that writes a model's folder. Its large files do not outlive the test."""

    def write(arrays, config=None):
        save_file(arrays, tmp_path / "model.safetensors")
        if config is not None:
            (tmp_path / "config.json").write_text(config)
        return tmp_path

    yield write
    for path in tmp_path.glob("*.safetensors"):
        path.unlink()


def predict(model, x):
    with dezero.test_mode(), dezero.no_grad():
        return model(x).data


def images():
    return np.random.randn(2, 3, 40, 64).astype(np.float32)


@pytest.mark.parametrize("depth", MODELS)
def test_the_real_weights_give_pytorchs_logits_and_know_a_uniform(depth):
    path = from_hub(f"timm/resnet{depth}.a1_in1k")
    from_hub(f"timm/resnet{depth}.a1_in1k", "config.json")
    model = MODELS[depth].from_pretrained()
    with Image.open(PHOTO) as photo:
        x = model.preprocess(photo)[np.newaxis]
    y = predict(model, x)
    assert {457, 652, 834} <= set(np.argsort(-y[0])[:5])  # bow tie, military uniform, suit
    assert_allclose(y, torch_logits(load_file(path), x), rtol=0, atol=1e-3)


@pytest.mark.parametrize("depth", MODELS)
def test_a_folder_gives_pytorchs_logits_and_draws_nothing(depth, folder):
    arrays = timm_arrays(depth)
    arrays["bn1.running_var"] *= 1e-4  # so that eps matters
    model = MODELS[depth].from_pretrained(folder(arrays))
    assert np.random.rand() == np.random.RandomState(0).rand()
    x = images()
    y, expected = predict(model, x), torch_logits(arrays, x)
    assert (y.shape, y.dtype) == ((2, 7), np.float32)
    assert_allclose(y, expected, rtol=0, atol=1e-4 * expected.std())


def test_half_precision_weights_become_float32(arrays, folder):
    halves = {key: array.astype(np.float16) for key, array in arrays.items()}
    model = ResNet18.from_pretrained(str(folder(halves)))
    assert {param.dtype for param in model.params()} == {np.dtype(np.float32)}
    assert_array_equal(model.fc.W.data, halves["fc.weight"].T)


def test_fine_tuning_with_a_new_head_and_loading_the_result(arrays, folder):
    source = folder({key: a for key, a in arrays.items() if not key.startswith("fc.")})
    model, x, t = ResNet18.from_pretrained(source, num_classes=3), images(), np.array([0, 2])
    assert_array_equal(model.layer4[1].conv2.W.data, arrays["layer4.1.conv2.weight"])
    trainer = dezero.Trainer(model, SGD(1e-3))
    first, second = (trainer.step(F.softmax_cross_entropy(model(x), t)) for _ in range(2))
    assert second < first
    assert (model.conv1.W.data != arrays["conv1.weight"]).any()

    model.save_weights(source / "tuned.safetensors")
    fresh = ResNet18(num_classes=3)
    fresh.load_weights(source / "tuned.safetensors")
    assert_array_equal(predict(fresh, x), predict(model, x))


def test_a_new_head_is_new_even_at_the_same_size(arrays, folder):
    assert not ResNet18.from_pretrained(folder(arrays), num_classes=7).fc.b.data.any()


@pytest.mark.parametrize(
    ("saved", "loading"),
    [(ResNet50(), TimmResNet(50)), (TimmResNet(50), ResNet50()), (ResNet18(), TimmResNet(50))],
)
def test_no_kind_of_resnet_loads_anothers_file(saved, loading, tmp_path):
    saved.save_weights(tmp_path / "other.npz")
    with pytest.raises(KeyError, match=r"other\.npz: it lacks"):
        loading.load_weights(tmp_path / "other.npz")


@pytest.mark.parametrize(
    ("key", "array", "message"),
    [
        ("layer3.1.bn2.running_var", None, "it lacks layer3.1.bn2.running_var"),
        ("fc.bias", None, "it lacks fc.bias"),
        ("layer1.2.conv1.weight", np.ones(1), "it holds layer1.2.conv1.weight"),  # a ResNet-34
        ("conv1.weight", np.ones((64, 1, 7, 7)), r"conv1.weight .* shape \(64, 3, 7, 7\)"),
        ("bn1.bias", np.ones(1), r"bn1.bias .* shape \(64,\)"),
        ("bn1.bias", np.ones(64, np.int8), "bn1.bias is int8"),
        ("fc.bias", np.ones(6), r"fc.weight .* shape \(6, 512\)"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(arrays, folder, key, array, message):
    changed = {name: a for name, a in (arrays | {key: array}).items() if a is not None}
    with pytest.raises(ValueError, match=rf"model\.safetensors: {message}"):
        ResNet18.from_pretrained(folder(changed))


def test_the_wrong_depth_a_truncated_file_and_no_file(arrays, folder):
    source = folder(arrays)
    with pytest.raises(ValueError, match=r"model\.safetensors: it lacks .* for resnet50"):
        ResNet50.from_pretrained(source)
    with open(source / "model.safetensors", "r+b") as file:
        file.truncate(1_000_000)
    with pytest.raises(ValueError, match=r"model\.safetensors: it is truncated"):
        ResNet18.from_pretrained(source)
    with pytest.raises(FileNotFoundError, match="nowhere"):
        ResNet18.from_pretrained(source / "nowhere")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (json.dumps({"architecture": "resnetblur18"}), "its architecture is resnetblur18"),
        (json.dumps({"pretrained_cfg": {"mean": [0.5] * 3}}), "its mean is"),
        (json.dumps({"global_pool": "max"}), "its global_pool is max"),
        ("[]", "it is not a configuration"),
        ("{", "it is not a configuration"),
    ],
)
def test_a_variant_that_only_its_configuration_reveals_is_refused(folder, config, message):
    with pytest.raises(ValueError, match=rf"config\.json: {message}"):
        ResNet18.from_pretrained(folder({"fc.bias": np.ones(3)}, config))


@pytest.mark.parametrize("turn", [False, True])
def test_preprocess_keeps_the_middle_and_standardises_it(turn):
    pixels = np.random.randint(0, 256, (235, 300, 3), np.uint8)  # 235 is 224 / 0.95: no resizing
    middle = pixels[6:230, 38:262]
    if turn:
        pixels, middle = pixels.swapaxes(0, 1), middle.swapaxes(0, 1)
    x = ResNet18.preprocess(Image.fromarray(pixels))
    expected = (middle / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    assert x.dtype == np.float32
    assert_allclose(x, expected.transpose(2, 0, 1), atol=1e-5)


@pytest.mark.parametrize("mode", ["L", "RGBA", "P", "CMYK"])
def test_preprocess_takes_any_mode_and_size_without_padding(mode):
    x = ResNet18.preprocess(Image.new("RGB", (3, 11), "white").convert(mode), size=32)
    white = (1 - np.array([0.485, 0.456, 0.406])) / [0.229, 0.224, 0.225]
    assert_allclose(x, white[:, None, None] * np.ones((3, 32, 32)), atol=1e-5)


def test_bad_arguments():
    with pytest.raises(ValueError, match="Give 18 or 50"):
        TimmResNet(34)
    with pytest.raises(ValueError, match="num_classes is 0"):
        ResNet18(num_classes=0)
    with pytest.raises(ValueError, match="side of the square"):
        ResNet18.preprocess(Image.new("RGB", (3, 3)), (224, 224))
