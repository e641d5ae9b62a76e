"""Each workload's data and first weights as NumPy arrays, so that both sides start alike."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

Step = Callable[[], float]  # one training step, which returns its loss

# For checking results rather than time: another dtype, and the same layers at a smaller size.
DTYPE: Any = np.float32
SMALL = False


class Problem(NamedTuple):
    x: Any
    t: Any
    weights: list[np.ndarray]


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
