"""The residual networks of He et al. (2015), with the book's names for their layers."""

from typing import Any, NoReturn

from dezero.core import Operand, Variable, lift
from dezero.files import StrPath, get_file
from dezero.functions import pooling, relu
from dezero.layers import BatchNorm, Conv2d, Layer, Linear
from dezero.layers.init import check_sizes
from dezero.models.base import Model
from dezero.models.timm_resnet import TimmResNet, load_resnet

_BLOCKS = {50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}  # depth: blocks per stage


class _Bottleneck(Layer):
    """The residual branch of both kinds of block: convolutions of size 1x1, 3x3 and 1x1."""

    def __init__(self, mid_channels: int, out_channels: int, strides: tuple[int, int]) -> None:
        self.conv1, self.bn1 = Conv2d(mid_channels, 1, strides[0], nobias=True), BatchNorm()
        self.conv2, self.bn2 = Conv2d(mid_channels, 3, strides[1], 1, nobias=True), BatchNorm()
        self.conv3, self.bn3 = Conv2d(out_channels, 1, nobias=True), BatchNorm()

    def _branch(self, x: Operand) -> Variable:
        h = relu(self.bn1(self.conv1(x)))
        h = relu(self.bn2(self.conv2(h)))
        y: Variable = self.bn3(self.conv3(h))
        return y


class BottleneckA(_Bottleneck):
    """A block that changes the size or the channels, so that its shortcut is a convolution too.

    The stride is in `conv1`, or with `downsample_fb` in `conv2`. `in_channels` is ignored: the
    first call infers the number of input channels.
    """

    def __init__(
        self,
        in_channels: int | None,
        mid_channels: int,
        out_channels: int,
        stride: int = 2,
        downsample_fb: bool = False,
    ) -> None:
        super().__init__(mid_channels, out_channels, (1, stride) if downsample_fb else (stride, 1))
        self.conv4, self.bn4 = Conv2d(out_channels, 1, stride, nobias=True), BatchNorm()

    def forward(self, x: Operand) -> Variable:
        return relu(self._branch(x) + self.bn4(self.conv4(x)))


class BottleneckB(_Bottleneck):
    """A block that keeps the shape of its input, and so has an identity shortcut."""

    def __init__(self, in_channels: int, mid_channels: int) -> None:
        super().__init__(mid_channels, in_channels, (1, 1))

    def forward(self, x: Operand) -> Variable:
        x, h = lift(x), self._branch(x)
        if h.shape != x.shape:  # an x with one channel would broadcast without an error
            raise ValueError(
                f"BottleneckB was built for {h.shape[1]} channels, but got shape {x.shape}. "
                "Use a BottleneckA to change the number of channels."
            )
        return relu(h + x)


class BuildingBlock(Layer):
    """A stage of `n_layers` blocks: a BottleneckA named `a`, and BottleneckBs `b1`, `b2`, ...

    Only `in_channels` and `downsample_fb` are optional.
    """

    def __init__(
        self,
        n_layers: Any = None,
        in_channels: int | None = None,
        mid_channels: Any = None,
        out_channels: Any = None,
        stride: Any = None,
        downsample_fb: bool | None = None,
    ) -> None:
        check_sizes(self, n_layers=n_layers, mid_channels=mid_channels, out_channels=out_channels)
        self.n_layers = n_layers
        self.a = BottleneckA(in_channels, mid_channels, out_channels, stride, bool(downsample_fb))
        for i in range(1, n_layers):
            setattr(self, f"b{i}", BottleneckB(out_channels, mid_channels))

    def forward(self, x: Operand) -> Variable:
        y: Variable = self.a(x)
        for i in range(1, self.n_layers):
            y = getattr(self, f"b{i}")(y)
        return y


class ResNet(Model):
    """The book's ResNet of 50, 101 or 152 layers: `conv1`, stages `res2` to `res5`, and `fc6`.

    `pretrained=True` downloads the book's ImageNet weights.
    """

    WEIGHTS_PATH = "https://github.com/koki0702/dezero-models/releases/download/v0.1/resnet{}.npz"

    def __init__(self, n_layers: int = 152, pretrained: bool = False) -> None:
        if n_layers not in _BLOCKS:
            raise ValueError(
                f"ResNet: n_layers is {n_layers!r}. Give 50, 101 or 152, or use ResNet18."
            )
        blocks = _BLOCKS[n_layers]
        self.conv1, self.bn1 = Conv2d(64, 7, stride=2, pad=3), BatchNorm()
        self.res2 = BuildingBlock(blocks[0], 64, 64, 256, stride=1)
        self.res3 = BuildingBlock(blocks[1], 256, 128, 512, stride=2)
        self.res4 = BuildingBlock(blocks[2], 512, 256, 1024, stride=2)
        self.res5 = BuildingBlock(blocks[3], 1024, 512, 2048, stride=2)
        self.fc6 = Linear(1000)
        if pretrained:
            self.load_weights(get_file(self.WEIGHTS_PATH.format(n_layers)))

    def forward(self, x: Operand) -> Variable:
        h = pooling(relu(self.bn1(self.conv1(x))), 3, stride=2)
        h = self.res5(self.res4(self.res3(self.res2(h))))
        y: Variable = self.fc6(h.mean((2, 3)))
        return y


class ResNet50(ResNet):
    """The book's ResNet of 50 layers. `from_pretrained` builds the timm library's variant."""

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__(50, pretrained)

    @staticmethod
    def from_pretrained(
        source: StrPath = "timm/resnet50.a1_in1k", *, num_classes: int | None = None
    ) -> TimmResNet:
        """A `TimmResNet(50)` with the weights of a folder, or of a name on the Hugging Face hub.

        That network differs from the book's, and neither can load the other's files.
        `num_classes` gives it a new, untrained classification head.
        """
        return load_resnet(lambda classes: TimmResNet(50, classes), source, num_classes)

    @staticmethod
    def preprocess(*args: Any, **options: Any) -> NoReturn:
        """Raise an error: this class builds two networks, which expect different inputs."""
        raise TypeError(
            "ResNet50.preprocess cannot know which weights you use. After "
            "model = ResNet50.from_pretrained(), call model.preprocess. For the book's "
            "ResNet50(pretrained=True), call VGG16.preprocess."
        )


class ResNet101(ResNet):
    """The book's ResNet of 101 layers."""

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__(101, pretrained)


class ResNet152(ResNet):
    """The book's ResNet of 152 layers."""

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__(152, pretrained)
