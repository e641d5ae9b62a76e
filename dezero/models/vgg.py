"""VGG-16 (Simonyan and Zisserman, 2014), with the book's names for its layers."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from dezero.backend import Array
from dezero.core import Operand, Variable
from dezero.files import get_file
from dezero.functions import dropout, flatten, pooling, relu
from dezero.layers import Conv2d, Linear
from dezero.models.base import Model
from dezero.transforms.images import Convert, Resize, ToArray
from dezero.transforms.pixels import on_white

if TYPE_CHECKING:
    from PIL.Image import Image

_GROUPS = (64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512)  # channels
_MEAN_BGR = 103.939, 116.779, 123.68


class VGG16(Model):
    """Convolutions `conv1_1` to `conv5_3`, and then `fc6`, `fc7` and `fc8`, with 1000 logits.

    `pretrained=True` downloads the book's ImageNet weights, which take 224 x 224 images.
    """

    WEIGHTS_PATH = "https://github.com/koki0702/dezero-models/releases/download/v0.1/vgg16.npz"

    def __init__(self, pretrained: bool = False) -> None:
        for i, group in enumerate(_GROUPS, 1):
            for j, channels in enumerate(group, 1):
                setattr(self, f"conv{i}_{j}", Conv2d(channels, 3, pad=1))
        self.fc6, self.fc7, self.fc8 = Linear(4096), Linear(4096), Linear(1000)
        if pretrained:
            self.load_weights(get_file(self.WEIGHTS_PATH))

    def forward(self, x: Operand) -> Variable:
        for i, group in enumerate(_GROUPS, 1):
            for j in range(1, len(group) + 1):
                x = relu(getattr(self, f"conv{i}_{j}")(x))
            x = pooling(x, 2, stride=2)
        x = dropout(relu(self.fc6(flatten(x))))
        x = dropout(relu(self.fc7(x)))
        y: Variable = self.fc8(x)
        return y

    @staticmethod
    def preprocess(
        image: Image, size: tuple[int, int] | None = (224, 224), dtype: DTypeLike = np.float32
    ) -> Array:
        """A Pillow image as the book's weights expect it: (3, H, W) in BGR order, minus the mean.

        `size` is (width, height), or None to keep the image's own.
        """
        from PIL.Image import Resampling

        if np.dtype(dtype).kind != "f":
            raise TypeError(f"VGG16.preprocess: dtype is {np.dtype(dtype)}. Give a float dtype.")
        image = Convert("BGR")(on_white(image))
        if size is not None:
            image = Resize(size, Resampling.BICUBIC)(image)
        return np.asarray(ToArray(dtype)(image) - np.array(_MEAN_BGR, dtype)[:, None, None])
