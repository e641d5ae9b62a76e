"""The base class of datasets that hold small images in one array."""

import os

import numpy as np

from dezero.datasets.dataset import Dataset
from dezero.files import StrPath
from dezero.transforms.arrays import Transform


class ImageArrayDataset(Dataset):
    """A dataset read from files, whose `data` is (N, C, H, W) with values from 0 to 255."""

    def __init__(
        self,
        train: bool,
        transform: Transform | None,
        target_transform: Transform | None,
        folder: StrPath | None,
    ) -> None:
        if isinstance(train, str | os.PathLike):
            raise TypeError(f"train must be True or False, not {train!r}. Pass a path as folder=.")
        self.folder = folder
        super().__init__(train, transform, target_transform)

    def show(self, row: int = 10, col: int = 10) -> None:
        """Plot a grid of randomly chosen images, without the transform."""
        import matplotlib.pyplot as plt

        chosen = self.data[np.random.randint(len(self.data), size=(row, col))]
        _, _, channels, height, width = chosen.shape
        grid = chosen.transpose(0, 3, 1, 4, 2).reshape(row * height, col * width, channels)
        _, axes = plt.subplots()
        axes.imshow(grid, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
        axes.set_axis_off()
        plt.show()
