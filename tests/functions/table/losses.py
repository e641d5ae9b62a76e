"""Losses and scores."""

import numpy as np
from scipy import special

import dezero.functions as F
from tests.functions.table.row import Row, normal, probability, torch


def squared_error(x0, x1):
    return ((x0 - x1) ** 2).sum() / 4


def yes_or_no(p, t):
    return -(special.xlogy(t, p) + special.xlog1py(1 - t, -p)).sum() / len(p)


def cross_entropy(case, t, shape, **options):
    ignored = options.get("ignore_label", -100)
    labels = t.ravel().astype(np.int64)

    def reference(x):
        log_p = special.log_softmax(x.reshape(len(labels), -1), -1)
        return -np.mean([row[label] for row, label in zip(log_p, labels) if label != ignored])

    def peer(x):
        x = x.reshape(len(labels), -1)
        return torch.nn.functional.cross_entropy(x, torch.tensor(labels), ignore_index=ignored)

    def ours(x):
        return F.softmax_cross_entropy(x, t, **options)

    return Row(
        f"softmax_cross_entropy:{case}",
        ours,
        reference,
        peer,
        [normal(*shape)],
        opaque="CheckRange",
    )


LABELS = np.array([2, 0, 1, 2])

ROWS = [
    Row(
        "mean_squared_error",
        F.mean_squared_error,
        squared_error,
        squared_error,
        [normal(4, 3), normal(4, 3)],
    ),
    Row(
        "mean_squared_error:broadcast",
        F.mean_squared_error,
        squared_error,
        squared_error,
        [normal(3), normal(4, 3)],
    ),
    cross_entropy("labels", LABELS, (4, 3)),
    cross_entropy("uint8 column", LABELS.astype(np.uint8)[:, None], (4, 3)),
    cross_entropy("sequences", LABELS.reshape(2, 2), (2, 2, 3)),
    cross_entropy("one row", np.array(1), (3,)),
    cross_entropy("padding", np.array([[2, -1], [1, -1]]), (2, 2, 3), ignore_label=-1),
    cross_entropy("padding is a class", LABELS, (4, 3), ignore_label=0),
    Row(
        "softmax_cross_entropy:soft",
        F.softmax_cross_entropy,
        lambda x, t: -(t * special.log_softmax(x, -1)).sum() / 4,
        lambda x, t: torch.nn.functional.cross_entropy(x.reshape(4, 3), t.reshape(4, 3)),
        [normal(2, 2, 3), probability(2, 2, 3)],
        opaque="CheckProbabilities",
    ),
    Row(
        "sigmoid_cross_entropy",
        F.sigmoid_cross_entropy,
        lambda x, t: yes_or_no(special.expit(x), t),
        lambda x, t: 3 * torch.nn.functional.binary_cross_entropy_with_logits(x, t),
        [normal(4, 3), probability(4, 3)],
        opaque="CheckProbabilities",
    ),
    Row(
        "sigmoid_cross_entropy:integer labels in a row",
        lambda x: F.sigmoid_cross_entropy(x, LABELS % 2),
        lambda x: yes_or_no(special.expit(x), LABELS[:, None] % 2),
        lambda x: torch.nn.functional.binary_cross_entropy_with_logits(
            x[:, 0], x.new_tensor(LABELS % 2)
        ),
        [normal(4, 1)],
        opaque="CheckProbabilities",
    ),
    Row(
        "binary_cross_entropy",
        F.binary_cross_entropy,
        yes_or_no,
        lambda p, t: -(t * p.log() + (1 - t) * (1 - p).log()).sum() / 4,
        [probability(4, 3), probability(4, 3)],
        opaque="CheckProbabilities",
    ),
    Row(
        "accuracy",
        lambda y: F.accuracy(y, LABELS),
        lambda y: 0.75,
        lambda y: (y.argmax(1) == torch.tensor(LABELS)).double().mean(),
        [np.eye(3)[[2, 0, 0, 2]]],
        differentiable=False,
        opaque="CheckRange Accuracy",
    ),
]
