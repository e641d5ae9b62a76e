"""ResNet-18 and ResNet-50 as the timm library builds them, and the loading of its weights.

The layers have timm's names, and the stages' names all differ from the book's. So each kind of
ResNet rejects the other's weight files, which would give wrong results if they were loaded.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from dezero.backend import Array, to_device
from dezero.core import Operand, Parameter, Variable
from dezero.files import StrPath
from dezero.functions import pooling, relu
from dezero.layers import BatchNorm, Conv2d, Layer, Linear
from dezero.layers.init import check_sizes
from dezero.models.base import Model
from dezero.models.hub import locate
from dezero.storage.arrays import ArrayFile, LoadError, MissingKeyError, open_arrays, some
from dezero.storage.keys import index
from dezero.transforms.arrays import Normalize
from dezero.transforms.images import ToArray
from dezero.transforms.pixels import on_white

if TYPE_CHECKING:
    from PIL.Image import Image

_BLOCKS = {18: (2, 2, 2, 2), 50: (3, 4, 6, 3)}  # depth: blocks per stage
_MEAN, _STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]  # of ImageNet's red, green and blue
_CROP = 0.95  # the fraction of an image's shorter side that the center crop keeps


def _conv_and_norm(
    in_channels: int, out_channels: int, kernel_size: int, stride: int = 1
) -> tuple[Conv2d, BatchNorm]:
    conv = Conv2d(out_channels, kernel_size, stride, pad=kernel_size // 2, nobias=True)
    conv.in_channels = in_channels  # set afterwards, to avoid drawing weights before a load
    return conv, BatchNorm(eps=1e-5)


class _Block(Layer):
    """relu(branch(x) + x), where the branch is two convolutions, or three as a bottleneck."""

    def __init__(self, in_channels: int, width: int, stride: int, bottleneck: bool) -> None:
        self.bottleneck = bottleneck
        self.out_channels = 4 * width if bottleneck else width
        if bottleneck:
            self.conv1, self.bn1 = _conv_and_norm(in_channels, width, 1)
            self.conv2, self.bn2 = _conv_and_norm(width, width, 3, stride)
            self.conv3, self.bn3 = _conv_and_norm(width, self.out_channels, 1)
        else:
            self.conv1, self.bn1 = _conv_and_norm(in_channels, width, 3, stride)
            self.conv2, self.bn2 = _conv_and_norm(width, width, 3)
        self.downsample: tuple[Layer, ...] = ()  # projects x to the branch's shape
        if stride != 1 or in_channels != self.out_channels:
            self.downsample = _conv_and_norm(in_channels, self.out_channels, 1, stride)

    def forward(self, x: Variable) -> Variable:
        h = self.bn2(self.conv2(relu(self.bn1(self.conv1(x)))))
        if self.bottleneck:
            h = self.bn3(self.conv3(relu(h)))
        for layer in self.downsample:
            x = layer(x)
        return relu(h + x)


class TimmResNet(Model):
    """timm's ResNet of 18 or 50 layers: `conv1`, lists of blocks `layer1` to `layer4`, and `fc`.

    It starts untrained. `ResNet18.from_pretrained` and `ResNet50.from_pretrained` give it weights.
    """

    def __init__(self, n_layers: int, num_classes: int = 1000) -> None:
        if n_layers not in _BLOCKS:
            raise ValueError(f"TimmResNet: n_layers is {n_layers!r}. Give 18 or 50.")
        check_sizes(self, num_classes=num_classes)
        self.n_layers, channels = n_layers, 64
        self.conv1, self.bn1 = _conv_and_norm(3, channels, 7, stride=2)
        stages: list[list[_Block]] = [[], [], [], []]
        for i, count in enumerate(_BLOCKS[n_layers]):
            for j in range(count):
                stride = 2 if i > 0 and j == 0 else 1
                stages[i].append(_Block(channels, 64 * 2**i, stride, bottleneck=n_layers == 50))
                channels = stages[i][-1].out_channels
        self.layer1, self.layer2, self.layer3, self.layer4 = stages
        self.fc = Linear(num_classes)
        self.fc.in_size = channels

    def features(self, x: Operand) -> Variable:
        """The pooled features of images (N, 3, H, W): (N, 512) for 18 layers, (N, 2048) for 50."""
        h = pooling(relu(self.bn1(self.conv1(x))), 3, stride=2, pad=1)
        for block in (*self.layer1, *self.layer2, *self.layer3, *self.layer4):
            h = block(h)
        return h.mean((2, 3))

    def forward(self, x: Operand) -> Variable:
        y: Variable = self.fc(self.features(x))
        return y

    @staticmethod
    def crop(image: Image, size: int = 224) -> Image:
        """The part of a Pillow image that `preprocess` keeps: a center square, in RGB."""
        from PIL.Image import Resampling

        if not isinstance(size, int | np.integer) or size < 1:
            raise ValueError(f"size is {size!r}. Give the side of the square, such as 224.")
        image = on_white(image)
        width, height = (int(size / _CROP) * side // min(image.size) for side in image.size)
        left, top = round((width - size) / 2), round((height - size) / 2)  # as timm rounds
        image = image.resize((width, height), Resampling.BICUBIC)
        return image.crop((left, top, left + size, top + size))

    @staticmethod
    def preprocess(image: Image, size: int = 224) -> Array:
        """A Pillow image as timm's weights expect it: (3, size, size) float32, normalized."""
        return np.asarray(Normalize(_MEAN, _STD)(ToArray()(TimmResNet.crop(image, size)) / 255))


class ResNet18(TimmResNet):
    """timm's ResNet of 18 layers, untrained. `from_pretrained` builds one with weights."""

    def __init__(self, *, num_classes: int = 1000) -> None:
        super().__init__(18, num_classes)

    @classmethod
    def from_pretrained(
        cls, source: StrPath = "timm/resnet18.a1_in1k", *, num_classes: int | None = None
    ) -> ResNet18:
        """The network with the weights of a folder, or of a name on the Hugging Face hub.

        `num_classes` gives it a new, untrained classification head.
        """
        return load_resnet(lambda classes: cls(num_classes=classes), source, num_classes)


Network = TypeVar("Network", bound=TimmResNet)
_Target = tuple[Parameter, tuple[Any, ...]]


def load_resnet(
    build: Callable[[int], Network], source: StrPath, num_classes: int | None
) -> Network:
    """`build(classes)` with timm's weights from `source`, except the head's if it is replaced."""
    with open_arrays(locate(source, "model.safetensors")) as file:
        head = file.entries["fc.bias"].shape if "fc.bias" in file.entries else ()
        stored_classes = head[0] if head and head[0] else 1000  # a bad head is reported below
        model = build(stored_classes if num_classes is None else num_classes)
        if not os.path.isdir(source) or Path(source, "config.json").exists():
            _check_config(locate(source, "config.json"), model.n_layers)
        targets = dict(_targets(model, with_head=num_classes is None))
        _check_entries(file, targets, model.n_layers)
        for name, (param, _) in targets.items():
            array = file.read(name).T if name == "fc.weight" else file.read(name)
            param.data = to_device(np.ascontiguousarray(array, np.float32))
    return model


def _targets(model: TimmResNet, with_head: bool) -> Iterator[tuple[str, _Target]]:
    """timm's name for each array, with its Parameter and its shape in timm's file."""
    channels = 0
    for key, layer in index(model)[1].items():
        name = key.replace("/", ".")
        if isinstance(layer, Conv2d):
            channels, size = layer.out_channels, layer.kernel_size
            yield f"{name}.weight", (layer.W, (channels, layer.in_channels, size, size))
        elif isinstance(layer, BatchNorm):  # it has the channels of the convolution before it
            theirs = "weight", "bias", "running_mean", "running_var"
            ours = layer.gamma, layer.beta, layer.avg_mean, layer.avg_var
            for suffix, param in zip(theirs, ours):
                yield f"{name}.{suffix}", (param, (channels,))
        elif isinstance(layer, Linear) and layer.b is not None and with_head:
            yield f"{name}.weight", (layer.W, (layer.out_size, layer.in_size))
            yield f"{name}.bias", (layer.b, (layer.out_size,))


def _check_entries(file: ArrayFile, targets: dict[str, _Target], n_layers: int) -> None:
    remedy = f"Give timm's weights for resnet{n_layers}. Files of save_weights go to load_weights."
    if missing := [name for name in targets if name not in file.entries]:
        raise MissingKeyError(f"Cannot load {file.path}: it lacks {some(missing)}. {remedy}")
    # A ResNet-34 has every array of a ResNet-18, so extra arrays must be an error.
    unused = ("fc.weight", "fc.bias", ".num_batches_tracked")
    if extra := [key for key in file.entries if key not in targets and not key.endswith(unused)]:
        raise file.error(f"it holds {some(extra)}, which belong to another network. {remedy}")
    for name, (_, shape) in targets.items():
        entry = file.entry(name)
        if entry.shape != shape or not entry.dtype.startswith("float"):
            raise file.error(
                f"{name} is {entry.dtype} of shape {entry.shape}, but the model needs floats of "
                f"shape {shape}. {remedy}"
            )


def _check_config(path: Path, n_layers: int) -> None:
    """Reject a variant that has the same arrays, but another computation or preprocessing."""
    needed = {"architecture": f"resnet{n_layers}", "global_pool": "avg", "mean": _MEAN, "std": _STD}
    try:
        config = json.loads(path.read_text(encoding="utf-8"))
        settings = {**config.get("pretrained_cfg", {}), **config}
    except (ValueError, TypeError, AttributeError) as error:
        raise LoadError(
            f"Cannot load {path}: it is not a configuration of timm's ({error}). Replace it."
        ) from error
    for name, value in needed.items():
        if settings.get(name, value) != value:
            raise LoadError(
                f"Cannot load {path}: its {name} is {settings[name]}, but this network's is "
                f"{value}. Give weights such as timm/resnet{n_layers}.a1_in1k."
            )
