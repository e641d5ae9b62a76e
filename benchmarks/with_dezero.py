"""The workloads, written as a user of dezero would.

Each function builds one step. `wrap` is `dezero.Tape`, or does nothing for the eager step.
"""

import itertools
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

import dezero
import dezero.functions as F
import dezero.layers as L
from benchmarks import problems
from benchmarks.problems import RATE, RESNET_RATE, Problem, Step
from dezero import Parameter, Trainer, Variable
from dezero.models import MLP, Sequential
from dezero.optimizers import SGD, Adam

Wrap = Callable[[Callable[..., Any]], Callable[..., Any]]


def eager(step: Callable[..., Any]) -> Callable[..., Any]:
    return step


def load(params: Iterable[Parameter], weights: Iterable[np.ndarray]) -> None:
    for param, weight in zip(params, weights, strict=True):
        param.data = weight.copy()


def rosenbrock(wrap: Wrap = eager) -> Step:
    x0, x1 = Variable(0.0), Variable(2.0)
    optimizer = SGD(0.001).setup([x0, x1])
    by_hand = wrap is eager  # as on PyTorch's side; a tape cannot see a change to .data

    @wrap
    def step() -> Variable:
        y = 100 * (x1 - x0**2) ** 2 + (x0 - 1) ** 2
        y.backward()
        if by_hand:
            x0.data -= 0.001 * x0.grad.data
            x1.data -= 0.001 * x1.grad.data
        else:
            optimizer.update()
        x0.cleargrad()
        x1.cleargrad()
        return y

    return lambda: float(step())


def tanh6(wrap: Wrap = eager) -> Step:
    x = Variable(1.0)

    @wrap
    def step() -> Variable:
        y = F.tanh(x)
        for order in range(1, 7):
            (y,) = dezero.grad(y, [x], create_graph=order < 6)
        return y

    return lambda: float(step())


def loaded_lstm() -> tuple[np.ndarray, np.ndarray, Sequential]:
    xs, ts, (Wx, b, Wh, *head) = problems.lstm()
    model = Sequential(L.LSTM(100), L.Linear(1))
    from_x = itertools.chain(*zip(np.split(Wx, 4, axis=1), np.split(b, 4)))
    load(model.params(), [*from_x, *np.split(Wh, 4, axis=1), *head])
    return xs, ts, model


def lstm(wrap: Wrap = eager) -> Step:
    xs, ts, model = loaded_lstm()
    trainer = Trainer(model, Adam(RATE))

    @wrap
    def step(xs: np.ndarray, ts: np.ndarray) -> float:
        model.reset_state()
        return trainer.step(sum(F.mean_squared_error(model(x), t) for x, t in zip(xs, ts)))

    return partial(step, xs, ts)


def whole_lstm(wrap: Wrap = eager) -> Step:
    xs, ts, model = loaded_lstm()
    trainer = Trainer(model, Adam(RATE))

    @wrap
    def step(xs: np.ndarray, ts: np.ndarray) -> float:
        model.reset_state()
        return trainer.step(F.mean_squared_error(model.l1(model.l0.sequence(xs)), ts))

    return partial(step, xs.swapaxes(0, 1), ts.swapaxes(0, 1))


def pinn(wrap: Wrap = eager) -> Step:
    points, target, weights = problems.pinn()
    model = MLP((64, 64, 64, 1), F.tanh)
    load(model.params(), weights)
    trainer = Trainer(model, Adam(RATE))

    @wrap
    def step(points: np.ndarray, target: np.ndarray) -> float:
        x = Variable(points)
        (slope,) = dezero.grad(model(x), [x], create_graph=True)
        (curvature,) = dezero.grad(slope, [x], create_graph=True)
        return trainer.step(F.mean_squared_error(curvature, target))

    return partial(step, points, target)


def supervised(
    model: dezero.Layer, loss: Callable[..., Any], problem: Problem, wrap: Wrap, rate: float = RATE
) -> Step:
    learned = (param for param in model.params() if param.name not in ("avg_mean", "avg_var"))
    load(learned, problem.weights)
    trainer = Trainer(model, Adam(rate))
    batches = itertools.cycle(zip(problem.x, problem.t))
    step = wrap(lambda x, t: trainer.step(loss(model(x), t)))
    return lambda: step(*next(batches))


def mlp(wrap: Wrap = eager) -> Step:
    return supervised(MLP((1000, 1000, 10), F.relu), F.softmax_cross_entropy, problems.mlp(), wrap)


def cnn(wrap: Wrap = eager) -> Step:
    pool = partial(F.pooling, kernel_size=2, stride=2)
    model = Sequential(
        *(L.Conv2d(32, 3, pad=1), F.relu, pool),
        *(L.Conv2d(64, 3, pad=1), F.relu, pool),
        *(F.flatten, L.Linear(128), F.relu, L.Linear(10)),
    )
    return supervised(model, F.softmax_cross_entropy, problems.cnn(), wrap)


def conv_and_norm(channels: int, size: int, stride: int) -> Sequential:
    conv = L.Conv2d(channels, size, stride, pad=size // 2, nobias=True)
    return Sequential(conv, L.BatchNorm(eps=1e-5))


class ResidualBlock(dezero.Layer):
    def __init__(self, channels: int, stride: int) -> None:
        self.first = conv_and_norm(channels, 3, stride)
        self.second = conv_and_norm(channels, 3, 1)
        self.shortcut = conv_and_norm(channels, 1, stride) if stride > 1 else None

    def forward(self, x: Variable) -> Variable:
        h = self.second(F.relu(self.first(x)))
        return F.relu(h + (x if self.shortcut is None else self.shortcut(x)))


def resnet(wrap: Wrap = eager, stem: str = "cifar") -> Step:
    shape = problems.resnet_shape(stem)
    model = Sequential(
        *(conv_and_norm(*shape.stem), F.relu),
        *([partial(F.pooling, kernel_size=3, stride=2, pad=1)] if shape.pooled else []),
        *(ResidualBlock(channels, stride) for _, channels, stride in shape.blocks),
        *(partial(F.mean, axis=(2, 3)), L.Linear(10)),
    )
    return supervised(model, F.softmax_cross_entropy, problems.resnet(stem), wrap, RESNET_RATE)


def gpt(wrap: Wrap = eager, width: int = 256) -> Step:
    problem = problems.gpt(width)
    width = problem.weights[0].shape[1]
    block = L.TransformerBlock(width, 4, causal=True)
    model = Sequential(L.EmbedID(512, width), block, L.Linear(512))
    return supervised(model, F.softmax_cross_entropy, problem, wrap)


def gelu(wrap: Wrap = eager, width: int = 512) -> Step:
    model = Sequential(L.Linear(width, nobias=True), F.gelu, L.Linear(width, nobias=True))
    return supervised(model, F.mean_squared_error, problems.gelu(width), wrap)
