"""Elementwise maths, choices and activations."""

import operator

import numpy as np

import dezero.functions as F
from tests.functions.table.row import Row, normal, positive, torch


def in_torch(name):
    return lambda *xs: getattr(torch, name)(*xs)


ROWS = [
    Row(name, getattr(F, name), getattr(np, name), in_torch(name), [make(2, 3)])
    for make, names in ((normal, "sin cos tanh exp abs"), (positive, "log sqrt"))
    for name in names.split()
]
ROWS += [
    Row(name, getattr(F, name), op, op, [positive(2, 3), positive(3)])
    for name, op in {
        "add": operator.add,
        "sub": operator.sub,
        "mul": operator.mul,
        "div": operator.truediv,
        "pow": operator.pow,
    }.items()
]
ROWS += [
    Row(name, getattr(F, name), getattr(np, name), in_torch(name), [normal(3, 4), normal(4)])
    for name in ("maximum", "minimum")
]


def dropout_mask(x):
    return (np.random.rand(*x.shape) > 0.3) / 0.7


ROWS += [
    Row("neg", F.neg, operator.neg, operator.neg, [normal(3)]),
    Row("tanh:0-d", F.tanh, np.tanh, in_torch("tanh"), [normal()]),
    Row("sigmoid", F.sigmoid, lambda x: 1 / (1 + np.exp(-x)), in_torch("sigmoid"), [normal(2, 3)]),
    Row("relu", F.relu, lambda x: x * (x > 0), in_torch("relu"), [normal(3, 4)]),
    Row("relu:0-d", F.relu, lambda x: x, in_torch("relu"), [positive()]),
    Row(
        "leaky_relu",
        F.leaky_relu,
        lambda x: np.maximum(x, 0.2 * x),
        lambda x: torch.nn.functional.leaky_relu(x, 0.2),
        [normal(3, 4)],
    ),
    Row(
        "softplus",
        F.softplus,
        lambda x: np.logaddexp(0, x),
        lambda x: torch.nn.functional.softplus(x),
        [normal(2, 3)],
    ),
    Row(
        "where",
        lambda a, b: F.where(a > 0, a, b),
        lambda a, b: np.where(a > 0, a, b),
        lambda a, b: torch.where(a > 0, a, b),
        [normal(3, 4), normal(4)],
    ),
    Row(
        "where:number",
        lambda a: F.where(a > 0, 2, a),
        lambda a: np.where(a > 0, 2, a),
        lambda a: torch.where(a > 0, 2, a),
        [normal(3, 4)],
    ),
    Row("clip", F.clip, np.clip, in_torch("clamp"), [2 * normal(4, 3), -positive(3), positive()]),
    Row(
        "clip:one bound",
        lambda x: F.clip(x, None, 0.3),
        lambda x: np.minimum(x, 0.3),
        lambda x: x.clamp(max=0.3),
        [normal(8)],
    ),
    Row(
        "dropout",
        lambda x: F.dropout(x, 0.3),
        lambda x: x * dropout_mask(x),
        lambda x: x * x.new_tensor(dropout_mask(x)),
        [normal(3, 4)],
        opaque="DropoutMask",
    ),
]
