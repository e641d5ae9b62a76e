"""Losses for yes-or-no outputs."""

from typing import Any

import numpy as np

from dezero.core import Operand, Variable
from dezero.core.ops import (
    GetItem,
    Log,
    Mask,
    Reshape,
    Transpose,
)
from dezero.functions.activations import Sigmoid, softplus
from dezero.functions.elementwise import MulNoNaN, as_floating, log
from dezero.functions.losses.multiclass import weighted_log_probs
from dezero.functions.losses.reduction import reduce
from dezero.functions.losses.targets import (
    CheckProbabilities,
    as_weights,
    binary_targets,
    check_smoothing,
)
from dezero.functions.selection import where
from dezero.functions.shape import Concat, Stack


def sigmoid_cross_entropy(
    x: Operand,
    t: Operand,
    *,
    weight: Operand | None = None,
    pos_weight: Operand | None = None,
    label_smoothing: float = 0.0,
    reduction: str = "batchmean",
) -> Variable:
    """`binary_cross_entropy(sigmoid(x), t)`, accurate even if the sigmoid rounds to 0 or 1."""
    name, x = "sigmoid_cross_entropy", as_floating(x)
    yes, no = _coefficients(name, x, t, weight, pos_weight, label_smoothing)
    log_p, log_q = -softplus(-x), -softplus(x)  # p = sigmoid(x), and q = 1 - p
    return -reduce(name, weighted_log_probs(yes, log_p) + weighted_log_probs(no, log_q), reduction)


def binary_cross_entropy(
    p: Operand,
    t: Operand,
    *,
    weight: Operand | None = None,
    pos_weight: Operand | None = None,
    label_smoothing: float = 0.0,
    reduction: str = "batchmean",
) -> Variable:
    """The sum of -t log p - (1 - t) log(1 - p), divided by the batch size.

    `pos_weight` multiplies the first term, which is that of the class "yes", and `weight` both.
    Each broadcasts to p's shape. `label_smoothing` moves t that fraction of the way to 1 / 2.

    p is not clipped, so a wrong prediction of exactly 0 or 1 has an infinite loss, though a finite
    gradient. But if p's graph shows that it is a sigmoid which has rounded to 0 or 1, the loss and
    its derivatives come from the sigmoid's input. Prefer `sigmoid_cross_entropy`.
    """
    name, p = "binary_cross_entropy", as_floating(p)
    x = logits_of(p)
    remedy = "For scores of any size, use sigmoid_cross_entropy."
    p = CheckProbabilities(f"{name}'s predictions", remedy)(p)
    yes, no = _coefficients(name, p, t, weight, pos_weight, label_smoothing)
    if x is None:
        return -reduce(name, _xlogy(yes, p) + _xlogy(no, 1 - p), reduction)
    return -reduce(name, _sigmoid_log_likelihood(yes, no, p, x), reduction)


def _coefficients(
    operation: str, x: Variable, t: Operand, weight: Any, pos_weight: Any, smoothing: float
) -> tuple[Variable, Variable]:
    """The factors of log p and of log(1 - p)."""
    yes = binary_targets(operation, x, t)
    check_smoothing(operation, smoothing)
    if smoothing:
        yes = (1 - float(smoothing)) * yes + float(smoothing) / 2
    no = 1 - yes
    if pos_weight is not None:
        yes = yes * _weights(operation, "pos_weight", pos_weight, x)
    if weight is not None:
        w = _weights(operation, "weight", weight, x)
        yes, no = yes * w, no * w
    return yes, no


def _weights(operation: str, name: str, weights: Operand, x: Variable) -> Variable:
    w = as_weights(weights, x)
    if w.ndim > x.ndim or any(m not in (1, n) for m, n in zip(w.shape[::-1], x.shape[::-1])):
        raise ValueError(
            f"{operation}: {name} has shape {w.shape}, which does not broadcast to {x.shape}. "
            "To weight the class 'yes' against 'no', give a number as pos_weight."
        )
    return w


def logits_of(p: Variable) -> Variable | None:
    """The x for which p = sigmoid(x), if p's graph shows it. p may have been rearranged."""
    f = p.creator
    if f is None or type(f) not in (Sigmoid, Reshape, Transpose, GetItem, Concat, Stack):
        return None
    if type(f) is Sigmoid:
        return f.inputs[0]
    count = 1 if type(f) is GetItem else len(f.inputs)  # its other inputs are indices
    xs = []
    for part in f.inputs[:count]:
        if (x := logits_of(part)) is None:
            return None
        xs.append(x)
    return f(*xs, *f.inputs[count:])


def _sigmoid_log_likelihood(t: Variable, s: Variable, p: Variable, x: Variable) -> Variable:
    """t log p + s log q, for p = sigmoid(x) and q = 1 - p."""
    q, tiny = 1 - p, np.finfo(p.dtype).smallest_normal
    # Where p has vanished, log p is x, to rounding. Where q has, log q is -x.
    no_p, no_q = p < tiny, q < tiny
    from_logits = MulNoNaN()(t * no_p - s * no_q, x)
    return t * log(where(no_p, 1, p)) + s * log(where(no_q, 1, q)) + from_logits


def _xlogy(t: Variable, p: Variable) -> Variable:
    """t * log(p), where 0 * log(0) is 0 and has finite derivatives."""
    return t * LogProbability()(where(Mask("equal")(p, 0) * Mask("equal")(t, 0), 1, p))


class LogProbability(Log, traceable=True, kind="elementwise"):
    """log(p). Where 1 / p would overflow, the derivatives are those at the machine epsilon.

    A softmax that has rounded to 0 has a slope of 0, and 0 times an infinite gradient is NaN.
    """

    def backward(self, gy: Variable) -> Variable:
        p = self.inputs[0]
        limits = np.finfo(p.dtype)
        return gy / where(p <= 1 / limits.max, p + limits.eps, p)
