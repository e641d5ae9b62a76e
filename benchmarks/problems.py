"""Each workload's data and first weights as NumPy arrays, so that all sides start alike."""

import itertools
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, NamedTuple, SupportsFloat

import numpy as np

Step = Callable[[], SupportsFloat]  # one training step, which returns its loss

# For checking results rather than time: another dtype, and the same layers at a smaller size.
DTYPE: Any = np.float32
SMALL = False

RATE = 1e-3  # Adam's learning rate
# At the usual rate, rounding errors grow to 10% of ResNet's loss in five steps, even between two
# memory layouts in one library. The sides could not be compared then. At a much lower rate, the
# losses would hardly depend on the updates.
RESNET_RATE = 1e-4


class Problem(NamedTuple):
    x: Any
    t: Any
    weights: list[np.ndarray]


def parse(workload: str) -> tuple[str, dict[str, Any]]:
    """A workload's function name and options. After a hyphen comes a width, or ResNet's stem."""
    name, _, suffix = workload.partition("-")
    if not suffix:
        return name, {}
    return name, {"width": int(suffix)} if suffix.isdigit() else {"stem": suffix}


def build(module: ModuleType, workload: str, **form: Any) -> Step:
    """A library's step for a workload, with the same data and weights at every call."""
    name, options = parse(workload)
    np.random.seed(0)
    return getattr(module, name)(**options, **form)


def normal(*shape: int, fan_in: int = 1) -> np.ndarray:
    return (np.random.randn(*shape) / np.sqrt(fan_in)).astype(DTYPE)


def dense(sizes: Sequence[int]) -> list[np.ndarray]:
    """W of shape (in, out), then b, for each layer of a perceptron."""
    pairs = itertools.pairwise(sizes)
    return [a for m, n in pairs for a in (normal(m, n, fan_in=m), normal(n, fan_in=100))]


def lstm() -> Problem:
    """30 time steps of batch 30. The gates lie side by side in the order f, i, o, u."""
    weights = [*dense([1, 400]), normal(100, 400, fan_in=100), *dense([100, 1])]
    shape = (10, 3, 1) if SMALL else (30, 30, 1)
    return Problem(normal(*shape), normal(*shape), weights)


def pinn() -> Problem:
    x = np.linspace(-1, 1, 256, dtype=DTYPE)[:, None]
    return Problem(x, np.sin(3 * x), dense([1, 64, 64, 64, 1]))


def mlp() -> Problem:
    """50 batches, taken in turn. One alone is soon learned, and its gradients turn denormal."""
    labels, width = np.random.randint(10, size=(50, 100)), 20 if SMALL else 1000
    return Problem(normal(50, 100, 784), labels, dense([784, width, width, 10]))


def cnn() -> Problem:
    """Kernels are (out, in, 3, 3)."""
    batch, side = (2, 8) if SMALL else (100, 28)
    weights = [
        *(normal(32, 1, 3, 3, fan_in=9), normal(32, fan_in=100)),
        *(normal(64, 32, 3, 3, fan_in=288), normal(64, fan_in=100)),
        *dense([64 * (side // 4) ** 2, 128, 10]),
    ]
    labels = np.random.randint(10, size=(50, batch))
    return Problem(normal(50, batch, 1, side, side), labels, weights)


class ResNetShape(NamedTuple):
    stem: tuple[int, int, int]  # output channels, kernel size and stride
    pooled: bool  # whether 3x3 max pooling with stride 2 follows the stem
    blocks: list[tuple[int, int, int]]  # input channels, output channels and stride


def resnet_shape(stem: str) -> ResNetShape:
    """ResNet-18. The "imagenet" stem reduces the image four times, and the "cifar" stem not."""
    # With fewer channels than a SIMD vector holds, PyTorch 2.13 can hang in the gradient of a
    # strided 1 x 1 convolution in the channels-last layout. AVX-512 holds 16.
    width = 16 if SMALL else 64
    size, stride = {"cifar": (3, 1), "imagenet": (7, 2)}[stem]
    channels = [width * factor for factor in (1, 1, 1, 2, 2, 4, 4, 8, 8)]
    blocks = [(m, n, n // m) for m, n in itertools.pairwise(channels)]
    return ResNetShape((width, size, stride), stem == "imagenet", blocks)


def resnet(stem: str) -> Problem:
    """A kernel, gamma and beta for each convolution, and then the head.

    A block has two convolutions. With stride 2, it has a third one in its shortcut.
    """
    batch, side = (8, 16) if SMALL else (32, 32)
    (width, size, _), _, blocks = resnet_shape(stem)
    kernels = [(width, 3, size)]
    for m, n, stride in blocks:
        kernels += [(n, m, 3), (n, n, 3), *[(n, m, 1)] * (stride > 1)]
    weights = []
    for n, m, k in kernels:
        weights += [normal(n, m, k, k, fan_in=m * k * k), np.ones(n, DTYPE), np.zeros(n, DTYPE)]
    labels = np.random.randint(10, size=(50, batch))
    return Problem(normal(50, batch, 3, side, side), labels, weights + dense([8 * width, 10]))


def gpt(width: int) -> Problem:
    """The embedding; norm, query, key, value, out, norm, up and down of the block; the head."""
    width, batch, length = (16, 2, 8) if SMALL else (width, 8, 128)
    norm = [np.ones(width, DTYPE), np.zeros(width, DTYPE)]
    attention = [a for _ in range(4) for a in dense([width, width])]
    block = [*norm, *attention, *norm, *dense([width, 4 * width, width])]
    ids, labels = np.random.randint(512, size=(2, 50, batch, length))
    return Problem(ids, labels, [normal(512, width), *block, *dense([width, 512])])


def gelu(width: int) -> Problem:
    """Batch 256, and two square layers without biases."""
    weights = [normal(width, width, fan_in=width) for _ in range(2)]
    return Problem(normal(8, 256, width), normal(8, 256, width), weights)
