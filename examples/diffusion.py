"""Train a small diffusion model on Fashion-MNIST, and draw its samples.

Training mixes an image with noise, as x = cos(a) * image + sin(a) * noise for a random angle a. A
U-Net learns the velocity dx/da. Sampling starts from pure noise, at a = pi / 2, and follows that
velocity back to a = 0 (DDIM). The network is told the class, so it draws the one that we ask for.
"""

import argparse
import itertools
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Variable
from dezero.datasets import FashionMNIST
from dezero.optimizers import Adam, ClipGrad, CosineSchedule, WarmupSchedule

BATCH, SAMPLES_PER_CLASS = 32, 6
FREQUENCIES = np.geomspace(1, 50, 16, dtype=np.float32)


class Block(dezero.Layer):
    """A residual block. The embedding of the angle and the class shifts each channel."""

    def __init__(self, channels: int) -> None:
        self.norm1, self.conv1 = L.GroupNorm(4), L.Conv2d(channels, 3, pad="same")
        self.norm2, self.conv2 = L.GroupNorm(4), L.Conv2d(channels, 3, pad="same")
        self.shift = L.Linear(channels)

    def forward(self, x: Variable, embedding: Variable) -> Variable:
        h = self.norm2(self.conv1(F.silu(self.norm1(x))))
        return x + self.conv2(F.silu(h + self.shift(embedding)[:, :, None, None]))


class UNet(dezero.Model):
    """Images go down from 28 to 14 and 7 pixels, and up again. Skip connections keep the detail."""

    def __init__(self, width: int) -> None:
        self.angle, self.label = L.Linear(64), L.EmbedID(10, 64, dtype=np.float32)
        self.first, self.last = L.Conv2d(width, 3, pad="same"), L.Conv2d(1, 3, pad="same")
        self.shrink = [L.Conv2d(n * width, 3, stride=2, pad=1) for n in (2, 4)]
        self.down = [Block(2 * width), Block(4 * width)]
        self.middle = Block(4 * width)
        self.merge = [L.Conv2d(n * width, 1) for n in (2, 1)]
        self.up = [Block(2 * width), Block(width)]

    def forward(self, x: NDArray, angles: NDArray, labels: NDArray) -> Variable:
        phases = angles.reshape(-1, 1) * FREQUENCIES
        waves = F.concat([F.sin(phases), F.cos(phases)], axis=1)
        embedding = F.silu(self.angle(waves) + self.label(labels))

        h, skips = self.first(x), []
        for shrink, block in zip(self.shrink, self.down):
            skips.append(h)
            h = block(shrink(h), embedding)
        h = self.middle(h, embedding)
        for merge, block in zip(self.merge, self.up):
            h = block(merge(F.concat([F.upsample(h, 2), skips.pop()], axis=1)), embedding)
        return self.last(F.silu(h))


def train(model: UNet, images: NDArray, labels: NDArray, steps: int) -> None:
    optimizer = Adam(lr=0.003).setup(model)
    optimizer.add_hook(ClipGrad(1.0))
    optimizer.set_schedule(WarmupSchedule(1 + steps // 50, then=CosineSchedule(steps)))
    trainer = dezero.Trainer(model, optimizer)

    @dezero.Tape
    def step(x: NDArray, angles: NDArray, labels: NDArray, velocity: NDArray) -> float:
        prediction = model(x, angles, labels)
        return trainer.step(F.mean_squared_error(prediction, velocity, reduction="mean"))

    losses = []
    for i in range(1, steps + 1):
        chosen = np.random.randint(len(images), size=BATCH)
        image = images[chosen] / np.float32(127.5) - 1
        noise = np.random.randn(*image.shape).astype(np.float32)
        a = np.random.uniform(0, np.pi / 2, (BATCH, 1, 1, 1)).astype(np.float32)
        x, velocity = np.cos(a) * image + np.sin(a) * noise, np.cos(a) * noise - np.sin(a) * image
        losses.append(step(x, a, labels[chosen], velocity))
        if i % 200 == 0 or i == steps:
            print(f"step {i}: loss {np.mean(losses[-50:]):.4f}", flush=True)


def sample(model: UNet, labels: NDArray, steps: int = 40) -> NDArray:
    """One image for each label, with pixels from -1 to 1."""
    x = np.random.randn(len(labels), 1, 28, 28).astype(np.float32)
    for a, next_a in itertools.pairwise(np.linspace(np.pi / 2, 0, steps + 1, dtype=np.float32)):
        with dezero.no_grad():
            velocity = model(x, np.full(len(x), a), labels).data
        image = np.clip(np.cos(a) * x - np.sin(a) * velocity, -1, 1)
        noise = (x - np.cos(a) * image) / np.sin(a)
        x = np.cos(next_a) * image + np.sin(next_a) * noise
    return x


def draw(samples: NDArray, to_file: Path) -> None:
    """One column for each class."""
    figure = Figure(figsize=(10, 6.4), layout="constrained")
    columns = samples.reshape(10, SAMPLES_PER_CLASS * 28, 28)
    for axes, column, name in zip(figure.subplots(1, 10), columns, FashionMNIST.labels().values()):
        axes.imshow(column, cmap="gray", vmin=-1, vmax=1)
        axes.set_title(name, fontsize=10)
        axes.set_axis_off()
    to_file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(to_file, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    option = parser.add_argument
    option("--folder", help="where the four IDX files are (default: find or download them)")
    option("--steps", type=int, default=3000, help=f"of {BATCH} images each (default: 3000)")
    option("--width", type=int, default=16, help="channels at full size (default: 16)")
    args = parser.parse_args()
    if args.steps < 1 or args.width < 4 or args.width % 4:
        parser.error("give at least 1 step, and a width that is a positive multiple of 4")
    try:
        data = FashionMNIST(train=True, folder=args.folder)
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot load the data. {error}")

    np.random.seed(0)
    model = UNet(args.width)
    train(model, data.data, data.label, args.steps)
    picture, weights = Path("out/diffusion.png"), Path("out/diffusion.safetensors")
    draw(sample(model, np.arange(10).repeat(SAMPLES_PER_CLASS)), picture)
    model.save_weights(weights)
    print(f"The samples are drawn in {picture.resolve()}")
    print(f"The weights are saved in {weights.resolve()}")


if __name__ == "__main__":
    main()
