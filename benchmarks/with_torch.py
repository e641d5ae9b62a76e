"""The workloads in PyTorch, with fused Adam and its own layers.

`compiled` says what `torch.compile` gets: nothing, the "loss", or the whole "step".
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from benchmarks import problems
from benchmarks.problems import RATE, RESNET_RATE, Step

Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]  # of an input and a target


def forms(workload: str, compiled: bool) -> dict[str, dict[str, Any]]:
    """The options of each form of a workload, in eager mode or with `torch.compile`."""
    name, _ = problems.parse(workload)
    has_images = name in ("cnn", "resnet")
    if not compiled:
        layouts = {"channels first": {}, "channels last": {"channels_last": True}}
        return layouts if has_images else {"": {}}
    if name in ("rosenbrock", "tanh6"):
        return {"torch.func, whole step": {"compiled": "step"}}
    # Channels last is the layout that Inductor prefers for convolutions on a CPU.
    layout = {"channels_last": True} if has_images else {}
    loss_only = {"loss only": {"compiled": "loss", **layout}}
    if name == "whole_lstm":
        return loss_only  # nn.LSTM breaks the graph. With Dynamo's allow_rnn, compiling it fails.
    if name in ("lstm", "resnet"):
        return loss_only  # Each form takes a minute to compile, and Adam is a small part of a step.
    return loss_only | {"whole step": {"compiled": "step", **layout}}


def load(params: Iterable[nn.Parameter], weights: Iterable[np.ndarray]) -> None:
    """PyTorch keeps its matrices as (out, in)."""
    with torch.no_grad():
        for param, weight in zip(params, weights, strict=True):
            param.copy_(torch.from_numpy(weight.T if weight.ndim == 2 else weight))


def eager_update(params: list[nn.Parameter], loss: Loss, rate: float) -> Loss:
    optimizer = torch.optim.Adam(params, rate, fused=True)

    def update(x: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
        value = loss(x, t)
        value.backward()
        optimizer.step()
        optimizer.zero_grad()
        return value

    return update


def compiled_update(params: list[nn.Parameter], loss: Loss, rate: float) -> Loss:
    """The loss, its gradients and Adam in one graph. `torch.optim` would break the graph."""
    torch._dynamo.config.trace_autograd_ops = True
    moments = [(torch.zeros_like(p), torch.zeros_like(p)) for p in params]
    count = torch.zeros(())

    @torch.compile(fullgraph=True)
    def update(x: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
        value = loss(x, t)
        gs = torch.autograd.grad(value, params, materialize_grads=True)  # pinn has an unused bias
        with torch.no_grad():
            count.add_(1)
            size = rate * torch.sqrt(1 - 0.999**count) / (1 - 0.9**count)
            for p, g, (m, v) in zip(params, gs, moments):
                m.copy_(0.9 * m + 0.1 * g)
                v.copy_(0.999 * v + 0.001 * g * g)
                p.sub_(size * m / (v.sqrt() + 1e-8))
        return value.detach()

    return update


def training(
    params: Iterable[nn.Parameter],
    loss: Loss,
    data: Iterable[Any],
    compiled: str,
    rate: float = RATE,
) -> Step:
    """Adam on `loss(x, t)`, over the batches in turn."""
    if compiled == "loss":
        loss = torch.compile(loss)
    update = (compiled_update if compiled == "step" else eager_update)(list(params), loss, rate)
    batches = itertools.cycle(data)
    return lambda: update(*next(batches)).item()


def relu() -> nn.Module:
    return nn.ReLU(inplace=True)


def perceptron(sizes: Sequence[int], activation: Callable[[], nn.Module]) -> nn.Sequential:
    layers = [(nn.Linear(m, n), activation()) for m, n in itertools.pairwise(sizes)]
    return nn.Sequential(*itertools.chain(*layers))[:-1]


def compiled_rosenbrock() -> Step:
    point = torch.tensor([0.0, 2.0], dtype=torch.float64)

    @torch.compile(fullgraph=True)
    def descend(x: torch.Tensor) -> torch.Tensor:
        g, y = torch.func.grad_and_value(lambda x: 100 * (x[1] - x[0] ** 2) ** 2 + (x[0] - 1) ** 2)(
            x
        )
        x.sub_(g, alpha=0.001)
        return y

    return lambda: descend(point).item()


def rosenbrock(compiled: str = "") -> Step:
    if compiled:
        return compiled_rosenbrock()
    x0, x1 = (torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in (0.0, 2.0))

    def step() -> float:
        y = 100 * (x1 - x0**2) ** 2 + (x0 - 1) ** 2
        x0.grad = x1.grad = None
        y.backward()
        with torch.no_grad():  # faster than torch.optim.SGD
            x0.sub_(x0.grad, alpha=0.001)
            x1.sub_(x1.grad, alpha=0.001)
        return y.item()

    return step


def compiled_tanh6() -> Step:
    f, x = lambda x: torch.tanh(x), torch.tensor(1.0, dtype=torch.float64)
    for _ in range(6):
        f = torch.func.grad(f)
    derivative = torch.compile(f, fullgraph=True)
    return lambda: derivative(x).item()


def tanh6(compiled: str = "") -> Step:
    if compiled:
        return compiled_tanh6()
    x = torch.tensor(1.0, dtype=torch.float64, requires_grad=True)

    def step() -> float:
        y = torch.tanh(x)
        for order in range(1, 7):
            (y,) = torch.autograd.grad(y, [x], create_graph=order < 6)
        return y.item()

    return step


def loaded_lstm(
    cell: nn.Module,
) -> tuple[torch.Tensor, torch.Tensor, nn.Linear, list[nn.Parameter]]:
    """The inputs, targets, head and trainable parameters, after loading `cell`'s weights."""
    xs, ts, (Wx, b, Wh, *head_weights) = problems.lstm()
    gates = np.arange(400).reshape(4, 100)[[1, 0, 3, 2]].ravel()  # PyTorch's order: i, f, u, o
    *params, second_bias = cell.parameters()
    second_bias.requires_grad_(False).zero_()
    head = nn.Linear(100, 1)
    params += head.parameters()
    load(params, [Wx[:, gates], Wh[:, gates], b[gates], *head_weights])
    return torch.from_numpy(xs), torch.from_numpy(ts), head, params


def lstm(compiled: str = "") -> Step:
    cell = nn.LSTMCell(1, 100)
    xs, ts, head, params = loaded_lstm(cell)

    def loss(xs: torch.Tensor, ts: torch.Tensor) -> torch.Tensor:
        total, state = 0, None
        for x, t in zip(xs, ts):
            state = cell(x, state)
            total = total + functional.mse_loss(head(state[0]), t)
        return total

    return training(params, loss, [(xs, ts)], compiled)


def whole_lstm(compiled: str = "") -> Step:
    layer = nn.LSTM(1, 100)
    xs, ts, head, params = loaded_lstm(layer)

    def loss(xs: torch.Tensor, ts: torch.Tensor) -> torch.Tensor:
        return len(xs) * functional.mse_loss(head(layer(xs)[0]), ts)

    return training(params, loss, [(xs, ts)], compiled)


def pinn(compiled: str = "") -> Step:
    points, target, weights = problems.pinn()
    points, target = torch.from_numpy(points), torch.from_numpy(target)
    model = perceptron([1, 64, 64, 64, 1], nn.Tanh)
    load(model.parameters(), weights)

    def by_autograd(points: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        x = points.detach().requires_grad_()
        (slope,) = torch.autograd.grad(model(x).sum(), [x], create_graph=True)
        (curvature,) = torch.autograd.grad(slope.sum(), [x], create_graph=True)
        return functional.mse_loss(curvature, target)

    def by_func(points: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        slope = torch.func.grad(lambda x: model(x).sum())
        return functional.mse_loss(torch.func.grad(lambda x: slope(x).sum())(points), target)

    # torch.compile has no double backward through autograd.grad, but it can trace torch.func.
    loss = by_func if compiled else by_autograd
    return training(model.parameters(), loss, [(points, target)], compiled)


def classifier(
    model: nn.Module,
    problem: problems.Problem,
    compiled: str,
    channels_last: bool = False,
    rate: float = RATE,
) -> Step:
    load(model.parameters(), problem.weights)
    xs = torch.from_numpy(problem.x)
    if channels_last:  # the images too, before the timing
        model.to(memory_format=torch.channels_last)
        xs = [x.contiguous(memory_format=torch.channels_last) for x in xs]

    def loss(x: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
        return functional.cross_entropy(model(x).flatten(0, -2), t.flatten())

    return training(model.parameters(), loss, zip(xs, torch.from_numpy(problem.t)), compiled, rate)


def head_sizes(weights: Sequence[np.ndarray]) -> list[int]:
    """The layer sizes of the perceptron that has these weights and biases."""
    return [*(len(W) for W in weights[::2]), len(weights[-1])]


def mlp(compiled: str = "") -> Step:
    problem = problems.mlp()
    return classifier(perceptron(head_sizes(problem.weights), relu), problem, compiled)


def cnn(compiled: str = "", channels_last: bool = False) -> Step:
    problem = problems.cnn()
    model = nn.Sequential(
        *(nn.Conv2d(1, 32, 3, padding=1), relu(), nn.MaxPool2d(2)),
        *(nn.Conv2d(32, 64, 3, padding=1), relu(), nn.MaxPool2d(2)),
        *(nn.Flatten(), *perceptron(head_sizes(problem.weights[4:]), relu)),
    )
    return classifier(model, problem, compiled, channels_last)


def conv_and_norm(inputs: int, outputs: int, size: int, stride: int) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = conv_and_norm(inputs, outputs, 3, stride)
        self.second = conv_and_norm(outputs, outputs, 3, 1)
        self.shortcut = conv_and_norm(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.second(self.first(x).relu_()).add_(self.shortcut(x)).relu_()


def resnet(compiled: str = "", channels_last: bool = False, stem: str = "cifar") -> Step:
    shape, problem = problems.resnet_shape(stem), problems.resnet(stem)
    model = nn.Sequential(
        *(conv_and_norm(3, *shape.stem), relu()),
        *([nn.MaxPool2d(3, stride=2, padding=1)] if shape.pooled else []),
        *(ResidualBlock(*block) for block in shape.blocks),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(*problem.weights[-2].shape)),
    )
    return classifier(model, problem, compiled, channels_last, RESNET_RATE)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1, self.qkv = nn.LayerNorm(width), nn.Linear(width, 3 * width)
        self.out, self.norm2 = nn.Linear(width, width), nn.LayerNorm(width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = self.qkv(self.norm1(x)).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)
        heads = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(heads.transpose(1, 2).flatten(2))
        return x + self.down(functional.gelu(self.up(self.norm2(x)), approximate="tanh"))


def gpt(compiled: str = "", width: int = 256) -> Step:
    xs, ts, (table, *weights) = problems.gpt(width)
    width = table.shape[1]
    weights[2:8] = np.concatenate(weights[2:8:2], 1), np.concatenate(weights[3:8:2])
    model = nn.Sequential(nn.Embedding(512, width), Block(width), nn.Linear(width, 512))
    return classifier(model, problems.Problem(xs, ts, [table.T, *weights]), compiled)


def gelu(compiled: str = "", width: int = 512) -> Step:
    xs, ts, weights = problems.gelu(width)
    first, second = (nn.Linear(width, width, bias=False) for _ in range(2))
    model = nn.Sequential(first, nn.GELU("tanh"), second)
    load(model.parameters(), weights)

    def loss(x: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
        return functional.mse_loss(model(x), t, reduction="sum") / len(x)

    batches = zip(torch.from_numpy(xs), torch.from_numpy(ts))
    return training(model.parameters(), loss, batches, compiled)
