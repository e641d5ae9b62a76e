"""Losses for yes-or-no predictions. Neither clips, so a confident mistake keeps its gradient."""

import numpy as np

from dezero.core import Mask, Operand, Variable, lift
from dezero.functions.activations import softplus
from dezero.functions.classification import Probabilities, weighted_logs
from dezero.functions.elementwise import floating, log
from dezero.functions.placing import beside
from dezero.functions.regression import batch_size
from dezero.functions.selection import where


def _targets(operation: str, x: Variable, t: Operand) -> Variable:
    """t in x's dtype, as one target for each element of x, or one for all."""
    t = lift(t, [x]) if isinstance(t, int | float | np.number) else lift(t)
    same = [n for n in t.shape if n != 1] == [n for n in x.shape if n != 1]
    stretches = t.ndim == x.ndim and all(m in (1, n) for m, n in zip(t.shape, x.shape))
    if x.size and t.ndim != x.ndim and (same or (t.ndim == 1 and t.size == x.size)):
        t = t.reshape(x.shape)
    elif x.size == 0 or not (stretches or t.size == 1):
        raise ValueError(
            f"{operation}: targets of shape {t.shape} do not fit predictions of shape {x.shape}. "
            "Give one target for each prediction, and at least one."
        )
    t = Probabilities(f"{operation}'s targets", "Give 1 for yes and 0 for no.")(t)
    return floating(beside(t, x), like=x)


def sigmoid_cross_entropy(x: Operand, t: Operand) -> Variable:
    """`binary_cross_entropy(sigmoid(x), t)`, but exact even where the sigmoid rounds to 0 or 1."""
    x = floating(x)
    t = _targets("sigmoid_cross_entropy", x, t)
    log_yes, log_no = -softplus(-x), -softplus(x)
    return -(weighted_logs(t, log_yes) + weighted_logs(1 - t, log_no)).sum() / batch_size(x)


def binary_cross_entropy(p: Operand, t: Operand) -> Variable:
    """The sum of -t log p - (1 - t) log(1 - p), divided by the batch size.

    A certain prediction that is wrong has an infinite loss: prefer `sigmoid_cross_entropy`.
    """
    remedy = "For scores of any size, use sigmoid_cross_entropy."
    p = Probabilities("binary_cross_entropy's predictions", remedy)(floating(lift(p)))
    t = _targets("binary_cross_entropy", p, t)
    return -(_times_log(t, p) + _times_log(1 - t, 1 - p)).sum() / batch_size(p)


def _times_log(t: Variable, p: Variable) -> Variable:
    """t * log(p), where 0 * log(0) is 0 and has finite derivatives."""
    return t * log(where(Mask("equal")(p, 0) * Mask("equal")(t, 0), 1, p))
