"""Functions that depend on the order of values: sorting, medians and interpolation."""

from typing import Any

from dezero import functions as F
from dezero.backend import Array, Axis, shapes, xp
from dezero.core import Function, Grads, Mask, NonDifferentiable, Variable
from dezero.core.real_only import real_only
from dezero.functions.elementwise import as_floating
from dezero.numpy_rules.axes import flat_if_none
from dezero.numpy_rules.reductions import to_rows, with_kept_axes
from dezero.numpy_rules.registry import as_operand, rule


class SortOrder(NonDifferentiable, traceable=True):
    """The indices that sort x along an axis, or partition it at `kth`. Ties keep their order."""

    def __init__(self, axis: int, kth: Any = None) -> None:
        self.axis, self.kth = axis, kth

    @real_only
    def forward(self, x: Array) -> Any:
        order = xp.argsort(x, self.axis, "stable")
        if self.kth is None:
            return order
        # `argpartition` can give another order than `partition`, so match the latter by rank.
        ranks = xp.argsort(xp.argsort(xp.partition(x, self.kth, self.axis), self.axis), self.axis)
        return xp.take_along_axis(order, ranks, self.axis)


class Permute(Function, traceable=True, kind="linear"):
    """x in a given order along an axis. No index repeats, so the gradient needs no additions."""

    def __init__(self, axis: int, inverse: bool = False) -> None:
        self.axis, self.inverse = axis, inverse

    def forward(self, x: Array, order: Array) -> Any:
        order = xp.argsort(order, self.axis) if self.inverse else order
        return xp.take_along_axis(x, order, self.axis)

    def backward(self, gy: Variable) -> Grads:
        return Permute(self.axis, not self.inverse)(gy, self.inputs[1]), None


@rule("numpy.sort")
def sort(a: Variable, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Variable:
    a, axis = flat_if_none(a, axis)
    return Permute(axis)(a, SortOrder(axis)(a))


@rule("numpy.partition")
def partition(a: Variable, kth: Any, axis: int | None = -1) -> Variable:
    a, axis = flat_if_none(a, axis)
    return Permute(axis)(a, SortOrder(axis, shapes.as_shape(kth))(a))


@rule("numpy.median")
def median(a: Variable, axis: Axis = None, *, keepdims: bool = False) -> Variable:
    x = sort(to_rows(as_floating(a), axis))
    n, last = x.shape[-1], x[..., -1]
    middle = x[..., n // 2] if n % 2 else x[..., n // 2 - 1] / 2 + x[..., n // 2] / 2
    return with_kept_axes(
        F.where(Mask("isnan")(last), last, middle), a, axis, keepdims
    )  # NaN is last


class Interval(NonDifferentiable, traceable=True):
    """For each x, the i for which points[i] <= x < points[i + 1], or the nearest such interval."""

    @real_only
    def forward(self, x: Array, points: Array) -> Any:
        return xp.clip(xp.searchsorted(points, x, "right") - 1, 0, len(points) - 2)


@rule("numpy.interp")
def interp(
    x: Any, xp: Variable, fp: Variable, left: Any = None, right: Any = None, period: Any = None
) -> Variable:
    if xp.ndim != 1 or xp.shape != fp.shape or not xp.size:
        raise ValueError(
            f"np.interp: xp has shape {xp.shape} and fp {fp.shape}. Give two equally long vectors."
        )
    # Positions never take the dtype of the values: float32 cannot hold a time stamp.
    xp, fp = as_floating(xp), as_floating(fp)
    x = as_floating(as_operand(x, [xp]))
    if period is not None:
        period, left, right = abs(as_operand(period, [xp])), None, None
        x, xp = x % period, xp % period
        order = SortOrder(0)(xp)
        xp, fp = Permute(0)(xp, order), Permute(0)(fp, order)
        xp = F.concat([xp[-1:] - period, xp, xp[:1] + period])
        fp = F.concat([fp[-1:], fp, fp[:1]])
    elif len(xp) == 1:
        xp, fp = xp.repeat(2), fp.repeat(2)

    inside = F.clip(x, xp[0], xp[-1])  # so that an infinite x does no harm
    i = Interval()(inside, xp)
    x0, x1, f0, f1 = xp[i], xp[i + 1], fp[i], fp[i + 1]
    has_width = Mask("not_equal")(x0, x1)
    y = F.where(has_width, _between(f0, f1, (inside - x0) / F.where(has_width, x1 - x0, 1)), f1)
    y = F.where(x < xp[0], fp[0] if left is None else as_operand(left, [y]), y)
    return F.where(x > xp[-1], fp[-1] if right is None else as_operand(right, [y]), y)


def _between(f0: Variable, f1: Variable, t: Variable) -> Variable:
    """f0 + (f1 - f0) * t. An end that is infinite or NaN does not spoil the value at the other."""
    is_finite = Mask("isfinite")(f0) & Mask("isfinite")(f1)
    start, stop = F.where(is_finite, f0, 0), F.where(is_finite, f1, 0)
    ends = F.where(t == 1, 0, f0) + F.where(t == 0, 0, f1)
    return start + (stop - start) * t + F.where(is_finite, 0, ends)
