"""Losses for a choice among several classes, which are on the last axis."""

import math
from typing import Any

from dezero import backend
from dezero.backend import Array, arange_like, xp
from dezero.backend.accumulation import in_float32
from dezero.core import Config, Function, Operand, Variable, lift
from dezero.core.ops import (
    Grads,
    Mask,
    NonDifferentiable,
)
from dezero.core.real_only import require_real
from dezero.functions.elementwise import AsType, as_floating, log
from dezero.functions.embedding import nan_if_invalid
from dezero.functions.losses.reduction import reduce
from dezero.functions.losses.targets import (
    CheckProbabilities,
    as_targets,
    as_weights,
    check_smoothing,
    not_ignored,
)
from dezero.functions.selection import Gate, divide_no_nan, where
from dezero.functions.softmax import log_softmax, shifted, softmax
from dezero.functions.transfer import to_device_of


class OneHot(NonDifferentiable, traceable=True):
    """One-hot rows for labels t, with x's width and dtype. A label out of range gives zeros."""

    def forward(self, t: Array, x: Array) -> Any:
        return (t[..., None] == arange_like(x, x.shape[-1])).astype(x.dtype)


class SoftmaxCrossEntropy(Function, traceable=True):
    """The mean of -log softmax(x)[t], for scores x (..., classes) and integer labels t (...)."""

    _num_saved = 2

    def __init__(self, ignore_label: int | None = None) -> None:
        self.ignore_label = ignore_label

    @in_float32
    def forward(self, x: Array, t: Array) -> tuple[Any, ...]:
        valid = not_ignored(t, self.ignore_label)[..., None]
        z = shifted(x if self.ignore_label is None else xp.where(valid, x, 0), -1)
        z_label = xp.take_along_axis(z, t[..., None] * valid, -1)
        p = xp.exp(z, out=z)
        total = backend.sum(p, -1, keepdims=True)
        p /= total
        weight = (valid / xp.maximum(valid.sum(), 1)).astype(p.dtype)  # of each row in the mean
        return backend.sum(xp.where(valid, xp.log(total) - z_label, 0) * weight, None), p, weight

    def backward(self, gy: Variable) -> Grads:
        (x, t), (p, weight) = self.inputs, self._saved
        if Config.enable_backprop:  # the saved p is a constant, so it would give a zero Hessian
            if self.ignore_label is not None:
                x = Gate()(x, Mask("not_equal")(weight, 0))
            p = softmax(x, -1)
        return (p - OneHot()(t, p)) * (gy * weight), None


def softmax_cross_entropy(
    x: Operand,
    t: Operand,
    ignore_label: int | None = None,
    *,
    weight: Operand | None = None,
    label_smoothing: float = 0.0,
    reduction: str = "mean",
) -> Variable:
    """The mean of -log softmax(x)[t] over the rows of x, whose shape is (..., classes).

    t holds an integer label for each row, or has x's shape and holds probabilities. Rows labelled
    `ignore_label` (padding) are left out of the mean. If all rows are ignored, the loss is 0.

    `weight` has a factor for each class. With labels, the mean is then a weighted one, as in
    PyTorch. `label_smoothing` spreads that fraction of each target evenly over all the classes.
    """
    name, x = "softmax_cross_entropy", lift(x)
    t = as_targets(name, x, t, ignore_label)
    has_labels, classes = t.shape != x.shape, x.shape[-1]
    check_smoothing(name, label_smoothing)
    if has_labels and weight is None and not label_smoothing and reduction == "mean":
        return nan_if_invalid(SoftmaxCrossEntropy(ignore_label)(x, t), t, classes, ignore_label)
    if x.dtype == xp.float16:  # the sums could overflow, and the smoothing would be rounded away
        options: Any = {"weight": weight, "label_smoothing": label_smoothing}
        wide = AsType(xp.float32)(x)
        y = softmax_cross_entropy(wide, t, ignore_label, reduction=reduction, **options)
        return AsType(xp.promote_types(x.dtype, x.dtype if has_labels else t.dtype))(y)

    log_p, p = (_from_labels if has_labels else _from_probabilities)(x, t, ignore_label)
    w = None if weight is None else _class_weights(weight, log_p)
    target = p
    if label_smoothing:
        uniform = p.sum(-1, keepdims=True) / classes if has_labels else 1 / classes  # 0 if ignored
        target = (1 - float(label_smoothing)) * p + float(label_smoothing) * uniform
    values = -weighted_log_probs(target if w is None else target * w, log_p).sum(-1)
    if not has_labels:
        return reduce(name, values, reduction)
    values = nan_if_invalid(values, t, classes, ignore_label)
    if reduction == "mean":
        return divide_no_nan(values.sum(), (p if w is None else p * w).sum())
    return reduce(name, values, reduction)


def _from_labels(x: Variable, t: Variable, ignore_label: int | None) -> tuple[Variable, Variable]:
    """The log-probabilities, and one-hot targets, which are all zeros in an ignored row."""
    x = as_floating(x)
    if ignore_label is None:
        return log_softmax(x, -1), OneHot()(t, x)
    valid = Mask("not_equal")(t, ignore_label)[..., None]
    return log_softmax(Gate()(x, valid), -1), Gate()(OneHot()(t, x), valid)  # x may hold anything


def _from_probabilities(
    x: Variable, t: Variable, ignore_label: int | None
) -> tuple[Variable, Variable]:
    if ignore_label is not None:
        raise ValueError(
            "softmax_cross_entropy: ignore_label needs integer labels, but the targets have the "
            f"scores' shape {x.shape}. Give labels of shape {x.shape[:-1]}."
        )
    remedy = "Give labels or probabilities."
    t = CheckProbabilities("softmax_cross_entropy's soft targets", remedy)(t)
    log_p = log_softmax(x, -1)
    return log_p, as_floating(to_device_of(t, x), like=log_p)


def _class_weights(weight: Operand, x: Variable) -> Variable:
    w = as_weights(weight, x)
    if w.shape != x.shape[-1:]:
        raise ValueError(
            f"softmax_cross_entropy: weight has shape {w.shape}. Give one weight for each of the "
            f"{x.shape[-1]} classes. To weight the samples, use reduction='none'."
        )
    return w


def weighted_log_probs(t: Variable, log_p: Variable) -> Variable:
    """t * log_p, where 0 * log 0 counts as 0."""
    both_zero = Mask("equal")(log_p, -math.inf) * Mask("equal")(t, 0)
    return t * Gate()(log_p, Mask("logical_not")(both_zero))


def kl_div(log_p: Operand, t: Operand, *, reduction: str = "batchmean") -> Variable:
    """The Kullback-Leibler divergence: the sum of t * (log t - log_p), over the batch size.

    As in PyTorch, the prediction comes as log-probabilities, such as those of `log_softmax`, and
    the target t as probabilities. PyTorch's default reduction, "mean", is not this divergence.
    """
    log_p, t = as_floating(log_p), lift(t)
    require_real("kl_div", log_p)
    if t.shape != log_p.shape:
        raise ValueError(
            f"kl_div: the targets have shape {t.shape}, and the predictions {log_p.shape}. Give "
            "one probability for each log-probability. For labels, use softmax_cross_entropy."
        )
    remedy = "Give log-probabilities first, and the target's probabilities second."
    t = as_floating(to_device_of(CheckProbabilities("kl_div's targets", remedy)(t), log_p), log_p)
    log_t = log(where(Mask("equal")(t, 0), 1, t))  # 0 * log 0 counts as 0
    return reduce("kl_div", -weighted_log_probs(t, log_p - log_t), reduction)
