"""The book's ResNets."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dezero
from dezero import models
from dezero.storage.keys import index

NORM = "gamma", "beta", "avg_mean", "avg_var"


def named(model):
    return {slot.keys[0]: slot.param for slot in index(model)[0]}


def block_names(count):
    return ["a", *[f"b{i}" for i in range(1, count)]]


def book_shapes(blocks):
    """The shape under each key of the book's files."""
    shapes = {"conv1/W": (64, 3, 7, 7), "conv1/b": (64,), "fc6/W": (2048, 1000), "fc6/b": (1000,)}
    shapes |= {f"bn1/{name}": (64,) for name in NORM}
    channels = 64
    for stage, count, mid in zip("2345", blocks, (64, 128, 256, 512)):
        for block in block_names(count):
            kernels = [(mid, channels, 1, 1), (mid, mid, 3, 3), (4 * mid, mid, 1, 1)]
            kernels += [(4 * mid, channels, 1, 1)] * (block == "a")
            for i, shape in enumerate(kernels, 1):
                shapes[f"res{stage}/{block}/conv{i}/W"] = shape
                shapes |= {f"res{stage}/{block}/bn{i}/{name}": shape[:1] for name in NORM}
            channels = 4 * mid
    return shapes


def random_arrays(shapes, positive):
    """Weights that keep a deep network's values in range. `positive` are the endings of scales."""
    rng, arrays = np.random.default_rng(0), {}
    for key, shape in shapes.items():
        array = rng.random(shape, np.float32) - 0.5
        if len(shape) > 1:
            array *= (12 * shape[0] / array.size) ** 0.5
        elif key.endswith(positive):
            array += 1
        arrays[key] = array
    return arrays


class Peer:
    """The book's network in PyTorch, in test mode."""

    def __init__(self, arrays):
        self.torch = pytest.importorskip("torch")
        self.ops = self.torch.nn.functional
        self.w = {key: self.torch.from_numpy(array) for key, array in arrays.items()}

    def conv(self, x, prefix, i, stride=1):
        W, b = self.w[f"{prefix}conv{i}/W"], self.w.get(f"{prefix}conv{i}/b")
        gamma, beta, mean, var = (self.w[f"{prefix}bn{i}/{name}"] for name in NORM)
        h = self.ops.conv2d(x, W, b, stride, padding=W.shape[2] // 2)
        return self.ops.batch_norm(h, mean, var, gamma, beta, eps=2e-5)

    def stage(self, x, prefix, count, stride, late=False):
        for block in block_names(count):
            here, step = f"{prefix}{block}/", stride if block == "a" else 1
            h = self.conv(x, here, 1, 1 if late else step).relu()
            h = self.conv(self.conv(h, here, 2, step if late else 1).relu(), here, 3)
            x = (h + (self.conv(x, here, 4, step) if block == "a" else x)).relu()
        return x

    def logits(self, x):
        h = self.ops.max_pool2d(self.conv(self.torch.from_numpy(x), "", 1, 2).relu(), 3, 2)
        for stage, count, stride in zip("2345", (3, 4, 6, 3), (1, 2, 2, 2)):
            h = self.stage(h, f"res{stage}/", count, stride)
        return h.mean((2, 3)) @ self.w["fc6/W"] + self.w["fc6/b"]


@pytest.mark.parametrize(
    ("build", "blocks", "count"),
    [
        (models.ResNet50, (3, 4, 6, 3), 268),
        (models.ResNet101, (3, 4, 23, 3), 523),
        (models.ResNet152, (3, 8, 36, 3), 778),
        (models.ResNet, (3, 8, 36, 3), 778),
    ],
)
def test_the_keys_are_the_books(build, blocks, count):
    keys = named(build()).keys()
    assert len(keys) == count
    assert keys == book_shapes(blocks).keys()


def test_the_books_file_gives_pytorchs_logits(cache):
    arrays = random_arrays(book_shapes((3, 4, 6, 3)), ("gamma", "avg_var"))
    x = np.random.randn(2, 3, 70, 64).astype(np.float32)
    expected = Peer(arrays).logits(x)
    cache.mkdir()
    np.savez(cache / "resnet50.npz", **arrays)
    model = models.ResNet50(pretrained=True)
    (cache / "resnet50.npz").unlink()
    with dezero.test_mode():
        y = model(x)
    assert y.dtype == np.float32
    assert_allclose(y.data, expected, atol=1e-4 * float(expected.std()))


@pytest.mark.parametrize("late", [False, True])
def test_a_stage_strides_where_it_is_told_to(late):
    stage, x = models.BuildingBlock(3, 5, 2, 6, 2, late), np.random.randn(2, 5, 7, 6)
    x = x.astype(np.float32)
    stage(x).sum().backward()
    assert all((p.grad is None) == ("avg" in key) for key, p in named(stage).items())
    peer = Peer({key: param.data for key, param in named(stage).items()})
    with dezero.test_mode():
        y = stage(x)
    assert_allclose(y.data, peer.stage(peer.torch.from_numpy(x), "", 3, 2, late), atol=1e-5)


def test_the_blocks_defaults():
    x = np.random.randn(2, 4, 6, 6)
    assert models.BottleneckA(4, 2, 8)(x).shape == (2, 8, 3, 3)
    assert models.BottleneckB(4, 2)(x).shape == x.shape


@pytest.mark.parametrize("channels", [1, 3])
def test_a_shortcut_of_other_channels_is_refused_and_not_broadcast(channels):
    with pytest.raises(ValueError, match="BottleneckB was built for 4 channels"):
        models.BottleneckB(4, 2)(np.ones((2, channels, 3, 3)))


def test_errors():
    with pytest.raises(ValueError, match="Give 50, 101 or 152"):
        models.ResNet(34)
    with pytest.raises(ValueError, match="BuildingBlock: n_layers is None"):
        models.BuildingBlock()
    with pytest.raises(OSError, match=r"v0\.1/resnet101\.npz"):
        models.ResNet101(pretrained=True)
    with pytest.raises(TypeError, match=r"model\.preprocess"):
        models.ResNet50.preprocess(None)
