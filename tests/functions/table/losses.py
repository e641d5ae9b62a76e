"""Losses and scores."""

import warnings
from functools import partial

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


def reduced(values, reduction):
    divisor = {"mean": values.size, "batchmean": len(values), "sum": 1}
    return values if reduction == "none" else values.sum() / divisor[reduction]


def in_torch(name, *xs, reduction, **options):
    """PyTorch has "batchmean" only for kl_div."""
    f = getattr(torch.nn.functional, name)
    if reduction == "batchmean":
        return f(*xs, reduction="sum", **options) / len(xs[0])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "reduction: 'mean' divides")
        return f(*xs, reduction=reduction, **options)


def pointwise(name, theirs, formula, reduction, inputs=None, opaque="", **options):
    return Row(
        f"{name}:{reduction}",
        partial(getattr(F, name), reduction=reduction, **options),
        lambda *xs: reduced(formula(*xs), reduction),
        partial(in_torch, theirs, reduction=reduction, **options),
        inputs or [normal(4, 3), normal(4, 3)],
        opaque=opaque,
        has_new_options=True,
    )


def weighted_cross_entropy(reduction, weight=None, smoothing=0.0, ignored=None, soft=False):
    w = np.ones(3) if weight is None else np.array(weight)
    counted = ignored != LABELS

    def reference(x, p=None):
        target = (1 - smoothing) * (p if soft else np.eye(3)[LABELS]) + smoothing / 3
        values = -(w * target * special.log_softmax(x, -1)).sum(-1) * counted
        if reduction == "mean" and not soft:
            return values.sum() / w[LABELS][counted].sum()
        return reduced(values, reduction)

    def peer(x, p=None):
        options = {"weight": torch.tensor(w), "label_smoothing": smoothing, "reduction": reduction}
        if ignored is not None:
            options["ignore_index"] = ignored
        return in_torch("cross_entropy", x, p if soft else torch.tensor(LABELS), **options)

    def ours(x, p=None):
        options = {"weight": weight, "label_smoothing": smoothing, "reduction": reduction}
        return F.softmax_cross_entropy(x, p if soft else LABELS, ignored, **options)

    return Row(
        f"softmax_cross_entropy:{'soft,' * soft}{reduction},{weight},{smoothing},{ignored}",
        ours,
        reference,
        peer,
        [normal(4, 3), *[probability(4, 3)] * soft],
        opaque=("CheckProbabilities" if soft else "CheckRange") + " CheckWeights" * bool(weight),
        real_only=soft,
        has_new_options=True,
    )


def weighted_yes_or_no(name, reduction):
    weight, pos_weight, has_logits = [[1.0], [2], [0.5], [3]], [0.5, 1, 4], name[0] == "s"

    def reference(x, t):
        p, t = special.expit(x) if has_logits else x, 0.8 * t + 0.1
        return reduced(-(pos_weight * t * np.log(p) + (1 - t) * np.log(1 - p)) * weight, reduction)

    def peer(x, t):
        options = {"weight": x.new_tensor(weight), "pos_weight": x.new_tensor(pos_weight)}
        xs = x if has_logits else x.logit(), 0.8 * t + 0.1
        return in_torch("binary_cross_entropy_with_logits", *xs, reduction=reduction, **options)

    options = {"weight": weight, "pos_weight": pos_weight, "label_smoothing": 0.2}
    return Row(
        f"{name}:weighted,{reduction}",
        partial(getattr(F, name), reduction=reduction, **options),
        reference,
        peer,
        [(normal if has_logits else probability)(4, 3), probability(4, 3)],
        opaque="CheckProbabilities CheckWeights",
    )


def kl_div(reduction):
    def formula(log_p, t):
        return special.rel_entr(t, np.exp(log_p))

    inputs = [np.log(probability(4, 3)), probability(4, 3)]
    return pointwise("kl_div", "kl_div", formula, reduction, inputs, "CheckProbabilities")


def huber(a, b):
    return special.huber(0.8, a - b)


LABELS = np.array([2, 0, 1, 2])
WEIGHT = [0.5, 2.0, 1.25]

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
    Row(
        "accuracy:one logit",
        lambda y: F.accuracy(y, LABELS % 2),
        lambda y: 0.75,
        lambda y: ((y[:, 0] > 0) == torch.tensor(LABELS % 2)).double().mean(),
        [np.array([[-1.0], [2], [3], [-0.5]])],
        differentiable=False,
        opaque="CheckProbabilities Accuracy WarnIf",
    ),
    pointwise("mean_squared_error", "mse_loss", lambda a, b: (a - b) ** 2, "mean"),
    pointwise("mean_squared_error", "mse_loss", lambda a, b: (a - b) ** 2, "none"),
    pointwise("l1_loss", "l1_loss", lambda a, b: abs(a - b), "mean"),
    pointwise("l1_loss", "l1_loss", lambda a, b: abs(a - b), "none"),
    pointwise("huber_loss", "huber_loss", huber, "mean", delta=0.8),
    pointwise("huber_loss", "huber_loss", huber, "sum", delta=0.8),
    pointwise("huber_loss", "huber_loss", huber, "none", delta=0.8),
    *map(kl_div, ["batchmean", "mean", "none"]),
    weighted_cross_entropy("mean", WEIGHT),
    weighted_cross_entropy("mean", None, 0.1),
    weighted_cross_entropy("mean", WEIGHT, 0.2, ignored=1),
    weighted_cross_entropy("none", WEIGHT, 0.2, ignored=0),
    weighted_cross_entropy("batchmean"),
    weighted_cross_entropy("mean", WEIGHT, 0.2, soft=True),
    weighted_cross_entropy("none", soft=True),
    weighted_yes_or_no("sigmoid_cross_entropy", "mean"),
    weighted_yes_or_no("sigmoid_cross_entropy", "none"),
    weighted_yes_or_no("binary_cross_entropy", "batchmean"),
    weighted_yes_or_no("binary_cross_entropy", "none"),
]
