"""The workloads in PyTorch's best eager form: fused Adam and its own layers."""

import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from benchmarks import problems
from benchmarks.problems import Step


def load(params: Iterable[nn.Parameter], weights: Iterable[np.ndarray]) -> None:
    """PyTorch keeps its matrices as (out, in)."""
    with torch.no_grad():
        for param, weight in zip(params, weights, strict=True):
            param.copy_(torch.from_numpy(weight.T if weight.ndim == 2 else weight))


def training(params: Iterable[nn.Parameter], compute_loss: Callable[[], torch.Tensor]) -> Step:
    optimizer = torch.optim.Adam(params, fused=True)

    def step() -> float:
        loss = compute_loss()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    return step


def perceptron(sizes: Sequence[int], activation: type[nn.Module]) -> nn.Sequential:
    layers = [(nn.Linear(m, n), activation()) for m, n in itertools.pairwise(sizes)]
    return nn.Sequential(*itertools.chain(*layers))[:-1]


def rosenbrock() -> Step:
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


def tanh6() -> Step:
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


def lstm() -> Step:
    cell = nn.LSTMCell(1, 100)
    xs, ts, head, params = loaded_lstm(cell)

    def loss() -> torch.Tensor:
        total, state = 0, None
        for x, t in zip(xs, ts):
            state = cell(x, state)
            total = total + functional.mse_loss(head(state[0]), t)
        return total

    return training(params, loss)


def whole_lstm() -> Step:
    layer = nn.LSTM(1, 100)
    xs, ts, head, params = loaded_lstm(layer)
    return training(params, lambda: len(xs) * functional.mse_loss(head(layer(xs)[0]), ts))


def pinn() -> Step:
    points, target, weights = problems.pinn()
    points, target = torch.from_numpy(points), torch.from_numpy(target)
    model = perceptron([1, 64, 64, 64, 1], nn.Tanh)
    load(model.parameters(), weights)

    def loss() -> torch.Tensor:
        x = points.detach().requires_grad_()
        (slope,) = torch.autograd.grad(model(x).sum(), [x], create_graph=True)
        (curvature,) = torch.autograd.grad(slope.sum(), [x], create_graph=True)
        return functional.mse_loss(curvature, target)

    return training(model.parameters(), loss)


def classifier(model: nn.Module, xs: torch.Tensor, ts: np.ndarray) -> Step:
    batches = itertools.cycle(zip(xs, torch.from_numpy(ts)))

    def loss() -> torch.Tensor:
        x, t = next(batches)
        return functional.cross_entropy(model(x).flatten(0, -2), t.flatten())

    return training(model.parameters(), loss)


def mlp() -> Step:
    xs, ts, weights = problems.mlp()
    model = perceptron([784, 1000, 1000, 10], nn.ReLU)
    load(model.parameters(), weights)
    return classifier(model, torch.from_numpy(xs), ts)


def cnn() -> Step:
    xs, ts, weights = problems.cnn()
    model = nn.Sequential(
        *(nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), *perceptron([64 * 7 * 7, 128, 10], nn.ReLU)),
    )
    load(model.parameters(), weights)
    return classifier(model, torch.from_numpy(xs), ts)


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


def gpt(width: int = 256) -> Step:
    xs, ts, (table, *weights) = problems.gpt(width)
    weights[2:8] = np.concatenate(weights[2:8:2], 1), np.concatenate(weights[3:8:2])
    model = nn.Sequential(nn.Embedding(512, width), Block(width), nn.Linear(width, 512))
    load(model.parameters(), [table.T, *weights])
    return classifier(model, torch.from_numpy(xs), ts)


def gelu(width: int = 512) -> Step:
    xs, ts, weights = problems.gelu(width)
    first, second = (nn.Linear(width, width, bias=False) for _ in range(2))
    model = nn.Sequential(first, nn.GELU("tanh"), second)
    load(model.parameters(), weights)
    batches = itertools.cycle(zip(torch.from_numpy(xs), torch.from_numpy(ts)))

    def loss() -> torch.Tensor:
        x, t = next(batches)
        return functional.mse_loss(model(x), t, reduction="sum") / len(x)

    return training(model.parameters(), loss)
