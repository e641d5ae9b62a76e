"""Teach an LSTM the next value of a noisy sine, and test it on a cosine that it has never seen.

The state is carried through the whole sequence, but gradients go back only a few time steps. That
is truncated backpropagation through time.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero.datasets import SinCurve
from dezero.models import Sequential
from dezero.optimizers import Adam

WINDOW = 10  # the time steps that a gradient goes back through


def train(model: dezero.Model, epochs: int) -> None:
    loader = dezero.SeqDataLoader(SinCurve(train=True), batch_size=30)
    trainer = dezero.Trainer(model, Adam(alpha=0.01))
    for epoch in range(1, epochs + 1):
        model.reset_state()
        loss, total = 0, 0.0
        for time, (x, t) in enumerate(loader, 1):
            loss += F.mean_squared_error(model(x), t)
            if time % WINDOW == 0 or time == len(loader):
                total += trainer.step(loss)
                loss.unchain_backward()  # the state keeps its value, and forgets its past
                loss = 0
        if epoch % 10 == 0 or epoch == epochs:
            print(f"epoch {epoch:3}: training loss {total / len(loader):.5f}")


def predict(model: dezero.Model, sequence: NDArray) -> NDArray:
    """After each value of the sequence, the model's guess at the next."""
    model.reset_state()
    with dezero.no_grad():
        return np.concatenate([model(x[None]).data for x in sequence])


def draw(truth: NDArray, prediction: NDArray, to_file: Path) -> None:
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(truth, color="lightgray", linewidth=5, label="held-out cosine")
    axes.plot(prediction, color="crimson", linewidth=1.2, label="prediction, one step ahead")
    axes.set(title="An LSTM trained on a noisy sine", xlabel="time step", ylabel="value")
    axes.legend()
    to_file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(to_file, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=50, help="passes over the sine (default: 50)")
    parser.add_argument("--seed", type=int, default=0, help="of noise and weights (default: 0)")
    args = parser.parse_args()
    if args.epochs < 1:
        parser.error("--epochs must be at least 1")
    if not 0 <= args.seed < 2**32:
        parser.error("--seed must be from 0 to 2**32 - 1")

    np.random.seed(args.seed)
    model = Sequential(L.LSTM(32), L.Linear(1))
    train(model, args.epochs)

    cosine = SinCurve(train=False)
    prediction = predict(model, cosine.data)
    print(f"Mean squared error on the cosine: {np.mean((prediction - cosine.label) ** 2):.5f}")
    picture = Path("out/sin_lstm.png")
    draw(cosine.label, prediction, picture)
    print(f"The prediction is drawn in {picture.resolve()}")


if __name__ == "__main__":
    main()
