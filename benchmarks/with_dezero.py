"""The workloads, written as a user of dezero would. Each function builds one step."""

import itertools
from collections.abc import Iterable

import numpy as np

import dezero
import dezero.functions as F
import dezero.layers as L
from benchmarks import problems
from benchmarks.problems import Step
from dezero import Parameter, Trainer, Variable
from dezero.models import MLP, Sequential
from dezero.optimizers import Adam


def load(params: Iterable[Parameter], weights: Iterable[np.ndarray]) -> None:
    for param, weight in zip(params, weights, strict=True):
        param.data = weight.copy()


def rosenbrock() -> Step:
    x0, x1 = Variable(0.0), Variable(2.0)

    def step() -> float:
        y = 100 * (x1 - x0**2) ** 2 + (x0 - 1) ** 2
        x0.cleargrad()
        x1.cleargrad()
        y.backward()
        x0.data -= 0.001 * x0.grad.data
        x1.data -= 0.001 * x1.grad.data
        return float(y)

    return step


def tanh6() -> Step:
    x = Variable(1.0)

    def step() -> float:
        y = F.tanh(x)
        for order in range(1, 7):
            (y,) = dezero.grad(y, [x], create_graph=order < 6)
        return float(y)

    return step


def lstm() -> Step:
    xs, ts, (Wx, b, Wh, *head) = problems.lstm()
    model = Sequential(L.LSTM(100), L.Linear(1))
    from_x = itertools.chain(*zip(np.split(Wx, 4, axis=1), np.split(b, 4)))
    load(model.params(), [*from_x, *np.split(Wh, 4, axis=1), *head])
    trainer = Trainer(model, Adam())

    def step() -> float:
        model.reset_state()
        return trainer.step(sum(F.mean_squared_error(model(x), t) for x, t in zip(xs, ts)))

    return step


def pinn() -> Step:
    points, target, weights = problems.pinn()
    model = MLP((64, 64, 64, 1), F.tanh)
    load(model.params(), weights)
    trainer = Trainer(model, Adam())

    def step() -> float:
        x = Variable(points)
        (slope,) = dezero.grad(model(x), [x], create_graph=True)
        (curvature,) = dezero.grad(slope, [x], create_graph=True)
        return trainer.step(F.mean_squared_error(curvature, target))

    return step


def classifier(model: dezero.Layer, problem: problems.Problem) -> Step:
    load(model.params(), problem.weights)
    trainer = Trainer(model, Adam())
    batches = itertools.cycle(zip(problem.x, problem.t))

    def step() -> float:
        x, t = next(batches)
        return trainer.step(F.softmax_cross_entropy(model(x), t))

    return step


def mlp() -> Step:
    return classifier(MLP((1000, 1000, 10), F.relu), problems.mlp())
