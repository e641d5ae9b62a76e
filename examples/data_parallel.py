"""Train a perceptron on three spirals, with as many processes as the launcher starts.

    python examples/data_parallel.py
    mpiexec -n 2 python examples/data_parallel.py

Both print the same results. docs/distributed.md has more on launching.
"""

import argparse
from pathlib import Path

import numpy as np

import dezero
import dezero.functions as F
from dezero import distributed
from dezero.datasets import ArrayDataset
from dezero.models import MLP
from dezero.optimizers import Adam


def spirals(size: int, seed: int) -> ArrayDataset:
    """Points on three noisy arms. The seed is fixed, since every process needs the same data."""
    random = np.random.default_rng(seed)
    arm, radius = random.integers(3, size=size), random.uniform(0.2, 2, size)
    angle = 2 * np.pi * arm / 3 + 2 * radius + random.normal(0, 0.2, size)
    points = radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], axis=1)
    return ArrayDataset(points.astype(np.float32), arm)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    option = parser.add_argument
    option("--epochs", type=int, default=10, help="passes over the training set (default: 10)")
    option("--checkpoint", help="a file to save the run to, and to resume from")
    option("--tape", action="store_true", help="record the step, and replay it")
    args = parser.parse_args()
    if args.epochs < 1:
        parser.error("--epochs must be at least 1")
    return args


def main() -> None:
    args = parse_options()
    np.random.seed(0)
    train = dezero.DataLoader(spirals(5000, seed=1), 256)
    test = dezero.DataLoader(spirals(1000, seed=2), 500, shuffle=False)
    model, optimizer = MLP((64, 64, 3), activation=F.tanh), Adam(alpha=0.01)

    # The two lines that spread the work.
    train = distributed.parallelize(model, optimizer, train)
    test = distributed.shard(test)

    trainer = dezero.Trainer(model, optimizer, F.softmax_cross_entropy, [F.accuracy])
    history = trainer.fit(train, args.epochs, test, checkpoint=args.checkpoint, tape=args.tape)
    print(f"Processes: {distributed.size()}")
    print(f"Test loss: {history['test_loss'][-1]:.4f}")
    print(f"Test accuracy: {history['test_accuracy'][-1]:.2%}")
    if distributed.rank() == 0:
        Path("out").mkdir(exist_ok=True)
        model.save_weights("out/data_parallel.npz")
        print(f"The weights are in {Path('out/data_parallel.npz').resolve()}")


if __name__ == "__main__":
    main()
