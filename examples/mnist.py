"""Train a perceptron on Fashion-MNIST or MNIST, and draw its learning curves."""

import argparse
import sys
from pathlib import Path

import numpy as np

import dezero
import dezero.functions as F
from dezero.datasets import MNIST, FashionMNIST
from dezero.models import MLP
from dezero.optimizers import Adam, CosineSchedule

DATASETS = {"fashion": FashionMNIST, "digits": MNIST}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("--dataset", choices=DATASETS, default="fashion", help="(default: fashion)")
    option("--folder", help="where the four IDX files are (default: find or download them)")
    option("--epochs", type=int, default=12, help="passes over the training set (default: 12)")
    option("--seed", type=int, default=0, help="of weights and shuffling (default: 0)")
    args = parser.parse_args()
    if args.epochs < 1:
        parser.error("--epochs must be at least 1")
    if not 0 <= args.seed < 2**32:
        parser.error("--seed must be from 0 to 2**32 - 1")
    return args


def main() -> None:
    args = parse_options()
    np.random.seed(args.seed)
    dataset = DATASETS[args.dataset]
    try:
        train = dezero.DataLoader(dataset(train=True, folder=args.folder), 128)
        test = dezero.DataLoader(dataset(train=False, folder=args.folder), 1000, shuffle=False)
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot load the data. {error}")

    model = MLP((256, 128, 10), activation=F.relu)
    optimizer = Adam(alpha=0.002)
    optimizer.set_schedule(CosineSchedule(args.epochs * len(train)))
    trainer = dezero.Trainer(model, optimizer, F.softmax_cross_entropy, [F.accuracy])
    print(f"Training on {train.data_size:,} images of {dataset.__name__}", flush=True)
    history = trainer.fit(train, args.epochs, test)

    print(f"Training accuracy: {history['accuracy'][-1]:.2%}")
    print(f"Test accuracy: {history['test_accuracy'][-1]:.2%}")
    picture = Path(f"out/mnist_{args.dataset}.png")
    history.plot(picture)
    print(f"The learning curves are drawn in {picture.resolve()}")


if __name__ == "__main__":
    main()
