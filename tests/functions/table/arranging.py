"""Shapes, indexing and products."""

import operator

import numpy as np

import dezero.functions as F
from tests.functions.table.row import Row, normal, torch


def alike(name, ours, theirs, *inputs, **options):
    """A row whose spelling is the same for NumPy and for PyTorch."""
    return Row(name, ours, theirs, theirs, list(inputs), **options)


def affine(x, W, b):
    return x @ W + b


ROWS = [
    alike("reshape", lambda x: F.reshape(x, (-1, 2)), lambda x: x.reshape(-1, 2), normal(2, 3)),
    alike("flatten", F.flatten, lambda x: x.reshape(2, 12), normal(2, 3, 4)),
    alike("expand_dims", lambda x: F.expand_dims(x, -1), lambda x: x[..., None], normal(2, 3)),
    alike("swapaxes", lambda x: F.swapaxes(x, 0, -1), lambda x: x.swapaxes(0, 2), normal(2, 3, 4)),
    alike("transpose:reverse", F.transpose, lambda x: x.swapaxes(0, 2), normal(2, 3, 4)),
    alike(
        "get_item",
        lambda x: F.get_item(x, [1, 1]),
        lambda x: x[[1, 1]],
        normal(2, 3),
        opaque="GetItem Scatter",
    ),
    alike("matmul", F.matmul, operator.matmul, normal(2, 3), normal(3, 4)),
    alike("linear", F.linear, affine, normal(2, 3), normal(3, 4), normal(4)),
    alike("linear:no bias", F.linear, operator.matmul, normal(2, 3), normal(3, 4)),
    alike("linear:vector", F.linear, affine, normal(3), normal(3, 4), normal(4)),
    alike("linear:stack", F.linear, affine, normal(2, 2, 3), normal(3, 4), normal(4)),
    alike("linear:wide bias", F.linear, affine, normal(2, 3), normal(3, 4), normal(1, 4)),
    Row(
        "transpose",
        lambda x: F.transpose(x, (-1, 0, 1)),
        lambda x: x.transpose(2, 0, 1),
        lambda x: x.permute(2, 0, 1),
        [normal(2, 3, 4)],
    ),
    Row(
        "broadcast_to",
        lambda x: F.broadcast_to(x, (2, 3, 4)),
        lambda x: np.broadcast_to(x, (2, 3, 4)),
        lambda x: x.expand(2, 3, 4),
        [normal(3, 1)],
    ),
    Row(
        "concat",
        lambda a, b: F.concat([a, b, a], -1),
        lambda a, b: np.concatenate([a, b, a], -1),
        lambda a, b: torch.cat([a, b, a], -1),
        [normal(2, 3), normal(2, 1)],
    ),
    alike("concat:one", lambda x: F.concat([x]), lambda x: x + 0, normal(2, 3)),
    Row(
        "stack",
        lambda a, b: F.stack([a, b], -1),
        lambda a, b: np.stack([a, b], -1),
        lambda a, b: torch.stack([a, b], -1),
        [normal(2, 3), normal(2, 3)],
    ),
    Row(
        "stack:0-d",
        lambda a, b: F.stack([a, b, 2.0]),
        lambda a, b: np.stack([a, b, 2.0]),
        lambda a, b: torch.stack([a, b, a.new_tensor(2.0)]),
        [normal(), normal()],
    ),
    alike("split", lambda x: F.split(x, 2, 1), lambda x: [x[:, :2], x[:, 2:]], normal(3, 4)),
    alike("split:one kept", lambda x: F.split(x, [1, 3])[1], lambda x: x[1:3], normal(5, 2)),
]
