"""Learn to learn sine waves: model-agnostic meta-learning (MAML).

Each task is a sine with an amplitude and a phase of its own. We look for weights from which one
step of gradient descent, on ten points, fits a new task. The loss is measured after that step, so
its gradient goes through a gradient.
"""

import argparse
import copy
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import dezero
import dezero.functions as F
from dezero import Model, Variable, functional_call
from dezero.models import MLP
from dezero.optimizers import Adam

SHOTS = 10  # the points that a task is learned from
RATE = 0.01  # of the steps that learn it
TASKS = 5  # in each step of meta-learning
GRID = np.linspace(-5, 5, 100)[:, None]

Wave = Callable[[NDArray], NDArray]


def random_wave() -> Wave:
    amplitude, phase = np.random.uniform(0.1, 5), np.random.uniform(0, np.pi)
    return lambda x: amplitude * np.sin(x + phase)


def random_points() -> NDArray:
    return np.random.uniform(-5, 5, (SHOTS, 1))


def error(model: Model, params: list[Variable], wave: Wave, x: NDArray) -> Variable:
    return F.mean_squared_error(functional_call(model, params, x), wave(x))


def adapted(model: Model, wave: Wave, x: NDArray, steps: int = 1) -> list[Variable]:
    """The parameters after gradient descent on the points x, as a function of the model's own."""
    params = list(model.params())
    for _ in range(steps):
        grads = dezero.grad(error(model, params, wave, x), params, create_graph=True)
        params = [param - RATE * g for param, g in zip(params, grads)]
    return params


def meta_loss(model: Model) -> Variable:
    """The error on some random tasks after adapting to each, at points that it has not seen."""
    waves = [random_wave() for _ in range(TASKS)]
    errors = [error(model, adapted(model, w, random_points()), w, random_points()) for w in waves]
    return F.stack(errors).mean()


def train(model: Model, steps: int) -> None:
    trainer, losses = dezero.Trainer(model, Adam()), []
    for step in range(1, steps + 1):
        trainer.optimizer.alpha = 0.005 * (1 - (step - 1) / steps)
        losses.append(trainer.step(meta_loss(model)))
        if step % 500 == 0 or step == steps:
            print(f"step {step:5}: error after adapting {np.mean(losses[-500:]):.3f}")


def draw(models: dict[str, Model], to_file: Path) -> None:
    figure = Figure(figsize=(11, 6), layout="constrained")
    for column in figure.subplots(len(models), 3, sharex=True, sharey=True).T:
        wave, x = random_wave(), random_points()
        for axes, (name, model) in zip(column, models.items()):
            axes.plot(GRID, wave(GRID), color="lightgray", linewidth=5, label="a new task")
            axes.plot(x, wave(x), "ko", markersize=4, label="its ten points")
            for steps, color in [(0, "gray"), (1, "crimson"), (10, "royalblue")]:
                y = functional_call(model, adapted(model, wave, x, steps), GRID)
                axes.plot(GRID, y.data, color=color, linewidth=1.2, label=f"steps: {steps}")
            axes.set(title=name, ylim=(-5.5, 5.5))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    to_file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(to_file, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=5000, help="of meta-learning (default: 5000)")
    parser.add_argument("--seed", type=int, default=0, help="of tasks and weights (default: 0)")
    args = parser.parse_args()
    if args.steps < 1:
        parser.error("--steps must be at least 1")
    if not 0 <= args.seed < 2**32:
        parser.error("--seed must be from 0 to 2**32 - 1")

    np.random.seed(args.seed)
    model = MLP((40, 40, 1), activation=F.relu)
    model(GRID)  # draws the weights
    models = {"From random weights": copy.deepcopy(model), "From meta-learned weights": model}
    train(model, args.steps)

    tasks = [(random_wave(), random_points()) for _ in range(100)]
    for name, start in models.items():
        before = np.mean([error(start, list(start.params()), w, GRID).data for w, _ in tasks])
        after = np.mean([error(start, adapted(start, w, x), w, GRID).data for w, x in tasks])
        print(f"{name}: error on new tasks {before:.3f}, and after one step {after:.3f}")
    picture = Path("out/maml.png")
    draw(models, picture)
    print(f"Three new tasks are drawn in {picture.resolve()}")


if __name__ == "__main__":
    main()
