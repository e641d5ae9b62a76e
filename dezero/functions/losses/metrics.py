"""The accuracy of a classifier."""

from typing import Any

from dezero import frames
from dezero.backend import Array, xp
from dezero.core import Operand, Variable, convert, lift
from dezero.core.ops import (
    Mask,
    NonDifferentiable,
    broadcast_to,
    constant,
)
from dezero.core.real_only import real_only
from dezero.functions.elementwise import AsType, as_floating
from dezero.functions.losses.binary import logits_of
from dezero.functions.losses.targets import as_targets, binary_targets, not_ignored
from dezero.functions.selection import where
from dezero.functions.shape import stack
from dezero.functions.transfer import to_device_of

_PROBABILITIES = (
    "accuracy takes logits, and predicts 1 where y > 0, but y {}. Give threshold=0.5 for "
    "probabilities. In a Trainer: metrics={{'accuracy': partial(F.accuracy, threshold=0.5)}}."
)
_ONE_ROW = (
    "accuracy reads these 1-D scores as the classes of one sample, because the targets have a sum "
    "of 1. If so, write y[None] and t[None]. If each is one sample's logit, give threshold=0."
)


class Accuracy(NonDifferentiable, traceable=True):
    def __init__(self, ignore_label: int | None = None) -> None:
        self.ignore_label = ignore_label

    @real_only
    def forward(self, y: Array, t: Array) -> Any:
        t = t.argmax(-1) if t.shape == y.shape else t
        valid = not_ignored(t, self.ignore_label)
        # argmax treats NaN as the maximum, so a diverged model could count as correct.
        correct = valid & (y.argmax(-1) == t) & ~xp.isnan(y).any(-1)
        return correct.sum() / xp.maximum(valid.sum(), 1)


def accuracy(
    y: Operand, t: Operand, ignore_label: int | None = None, *, threshold: float | None = None
) -> Variable:
    """The fraction of y's rows whose highest score is at the label, as a float64 constant.

    t and `ignore_label` are as in `softmax_cross_entropy`.

    With one logit for each label, of shape (N, 1) or (N,), the prediction is 1 where y > 0. With a
    `threshold`, y may have any shape, and each element is a prediction of 1 if it exceeds that.
    For probabilities, give `threshold=0.5`.
    """
    y, t = lift(y), t if isinstance(t, Variable) else constant(t)
    if threshold is not None:
        return _binary_accuracy(y - threshold, t, ignore_label)
    if not (y.shape[-1:] == (1,) or (y.ndim == 1 and t.shape in (y.shape, (len(y), 1)))):
        return _multiclass_accuracy(y, t, ignore_label)
    if logits_of(y) is not None:
        raise ValueError(_PROBABILITIES.format("comes from a sigmoid"))
    binary = _binary_accuracy(y, t, ignore_label)
    is_row = None
    if y.ndim == 1 < y.size and t.shape == y.shape and t.dtype.kind == "f":
        # Float labels have the shape of one row of probabilities. Only their sum tells them apart.
        is_row = to_device_of(WarnIf(_ONE_ROW)(abs(t.sum() - 1) < 0.01), y)
    if y.size > 1:
        # Without a graph, only the values can show a sigmoid. Untrained logits may lie in [0, 1]
        # too, but close together.
        low, high = constant(y).min(), constant(y).max()
        is_likely = (low >= 0) & (high <= 1) & (high > low + (0.25 if y.size >= 16 else 0.9))
        message = _PROBABILITIES.format("lies between 0 and 1") + " For logits, give threshold=0."
        WarnIf(message)(is_likely if is_row is None else is_likely & ~is_row)
    return (
        binary
        if is_row is None
        else where(is_row, _multiclass_accuracy(y, t, ignore_label), binary)
    )


def _multiclass_accuracy(y: Variable, t: Variable, ignore_label: int | None) -> Variable:
    return Accuracy(ignore_label)(y, to_device_of(as_targets("accuracy", y, t, ignore_label), y))


def _binary_accuracy(y: Variable, t: Variable, ignore_label: int | None) -> Variable:
    """The accuracy of the two scores (0, y), of which the first wins a tie."""
    y, ignored = constant(y), None
    if ignore_label is not None:
        ignored = Mask("equal")(t, ignore_label)
        t = where(ignored, 0, t)
    labels = AsType(xp.int64)(binary_targets("accuracy", as_floating(y), t) > 0.5)
    if ignored is not None:
        labels = where(to_device_of(ignored, y).reshape(labels.shape), -1, labels)
    return Accuracy(-1)(stack([convert.zeros_like(y), y], -1), broadcast_to(labels, y.shape))


class WarnIf(NonDifferentiable, traceable=True):
    """Return booleans unchanged, and warn if any is True."""

    def __init__(self, message: str) -> None:
        self.message = message

    def forward(self, condition: Array) -> Array:
        if condition.any():
            frames.warn(self.message)
        return condition
