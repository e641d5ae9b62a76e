"""Complete networks."""

from dezero.models.base import MLP, Model, Sequential
from dezero.models.gpt import GPT
from dezero.models.resnet import (
    BottleneckA,
    BottleneckB,
    BuildingBlock,
    ResNet,
    ResNet50,
    ResNet101,
    ResNet152,
)
from dezero.models.timm_resnet import ResNet18, TimmResNet
from dezero.models.vgg import VGG16

__all__ = [
    "GPT",
    "MLP",
    "VGG16",
    "BottleneckA",
    "BottleneckB",
    "BuildingBlock",
    "Model",
    "ResNet",
    "ResNet18",
    "ResNet50",
    "ResNet101",
    "ResNet152",
    "Sequential",
    "TimmResNet",
]
