"""Small synthetic datasets."""

import numpy as np

from dezero.backend import Array
from dezero.datasets.dataset import Dataset


def get_spiral(train: bool = True) -> tuple[Array, Array]:
    """Return 300 points on three spiral arms, and the number of each one's arm.

    This reseeds `np.random`, which is what makes the book's spiral programs repeatable.
    """
    np.random.seed(1984 if train else 2020)
    arm, step = np.divmod(np.arange(300), 100)
    radius = step / 100
    angle = 4 * arm + 4 * radius + 0.2 * np.random.randn(300)
    points = np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])
    order = np.random.permutation(300)
    return points[order].astype(np.float32), arm[order]


class Spiral(Dataset):
    """The points of `get_spiral`: three classes that no straight line separates."""

    def prepare(self) -> None:
        self.data, self.label = get_spiral(self.train)


class SinCurve(Dataset):
    """One period of a noisy sine, or for testing a clean cosine. The label is the next value."""

    def prepare(self) -> None:
        angle = np.linspace(0, 2 * np.pi, 1000)
        # Drawn for the test set too, to keep the book's order of random numbers.
        noise = np.random.uniform(-0.05, 0.05, size=1000)
        curve = np.sin(angle) + noise if self.train else np.cos(angle)
        # Copies, so that scaling one of them in place does not change the other.
        self.data, self.label = curve[:-1, None].copy(), curve[1:, None].copy()
