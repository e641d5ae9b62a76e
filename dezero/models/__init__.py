"""Complete networks."""

from dezero.models.base import MLP as MLP, Model as Model, Sequential as Sequential
from dezero.models.gpt import GPT as GPT
from dezero.models.resnet import (
    BottleneckA as BottleneckA,
    BottleneckB as BottleneckB,
    BuildingBlock as BuildingBlock,
    ResNet as ResNet,
    ResNet50 as ResNet50,
    ResNet101 as ResNet101,
    ResNet152 as ResNet152,
)
from dezero.models.timm_resnet import ResNet18 as ResNet18, TimmResNet as TimmResNet
from dezero.models.vgg import VGG16 as VGG16

__all__ = [name for name, x in globals().items() if callable(x)]

# The book's module imports this, so programs can import it from here. It is not in __all__.
from dezero.layers import Layer as Layer
