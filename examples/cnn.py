"""Train a small convolutional network on Fashion-MNIST, and draw its learning curves."""

import argparse
import sys
from pathlib import Path

import numpy as np

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero.datasets import FashionMNIST
from dezero.optimizers import Adam, CosineSchedule
from dezero.transforms import Compose, Normalize, ToFloat


class CNN(dezero.Model):
    """Two rounds of convolution and pooling, and then two fully connected layers."""

    def __init__(self) -> None:
        # Batch norm takes the mean away, so a bias before it would do nothing.
        self.conv1, self.bn1 = L.Conv2d(32, 3, pad=1, nobias=True), L.BatchNorm()
        self.conv2, self.bn2 = L.Conv2d(64, 3, pad=1, nobias=True), L.BatchNorm()
        self.fc3, self.bn3 = L.Linear(128, nobias=True), L.BatchNorm()
        self.fc4 = L.Linear(10)

    def forward(self, x: np.ndarray) -> dezero.Variable:
        # Pooling comes first, which leaves batch norm and relu a quarter of the pixels.
        h = F.relu(self.bn1(F.pooling(self.conv1(x), 2, stride=2)))  # (N, 32, 14, 14)
        h = F.relu(self.bn2(F.pooling(self.conv2(h), 2, stride=2)))  # (N, 64, 7, 7)
        h = F.relu(self.bn3(self.fc3(F.flatten(h))))
        return self.fc4(h)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("--folder", help="where the four IDX files are (default: find or download them)")
    option("--epochs", type=int, default=2, help="passes over the training set (default: 2)")
    option("--seed", type=int, default=0, help="of weights and shuffling (default: 0)")
    option("--checkpoint", type=Path, help="a file to save the run to, and to resume it from")
    args = parser.parse_args()
    if args.epochs < 1:
        parser.error("--epochs must be at least 1")
    if not 0 <= args.seed < 2**32:
        parser.error("--seed must be from 0 to 2**32 - 1")
    return args


def main() -> None:
    args = parse_options()
    np.random.seed(args.seed)
    scaled = Compose([ToFloat(), Normalize(0, 255)])  # unlike the default, it keeps (1, 28, 28)
    try:
        train = dezero.DataLoader(FashionMNIST(True, scaled, folder=args.folder), 100)
        test = dezero.DataLoader(FashionMNIST(False, scaled, folder=args.folder), 100, False)
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot load the data. {error}")

    model, optimizer = CNN(), Adam(alpha=0.003)
    optimizer.set_schedule(CosineSchedule(args.epochs * len(train)))
    trainer = dezero.Trainer(model, optimizer, F.softmax_cross_entropy, [F.accuracy])
    print(f"Training on {train.data_size:,} images", flush=True)
    try:
        if args.checkpoint:
            args.checkpoint.parent.mkdir(parents=True, exist_ok=True)
        history = trainer.fit(train, args.epochs, test, checkpoint=args.checkpoint)
    except (OSError, ValueError) as error:  # as from the checkpoint of another run
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped. Run the same command to resume." if args.checkpoint else "Stopped.")

    print(f"Training accuracy: {history['accuracy'][-1]:.2%}")
    print(f"Test accuracy: {history['test_accuracy'][-1]:.2%}")
    picture, weights = Path("out/cnn.png"), Path("out/cnn.safetensors")
    history.plot(picture)
    model.save_weights(weights)
    print(f"The learning curves are drawn in {picture.resolve()}")
    print(f"The weights are saved in {weights.resolve()}")


if __name__ == "__main__":
    main()
