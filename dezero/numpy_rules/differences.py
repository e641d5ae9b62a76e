"""Finite differences, the trapezoidal rule, polynomials and convolution of vectors."""

from typing import Any

from dezero import functions as F
from dezero.backend import Array, Axis, shapes, xp
from dezero.core import Function, Grads, Variable, convert
from dezero.functions.elementwise import as_floating
from dezero.numpy_rules.axes import along, shape_along
from dezero.numpy_rules.casting import with_dtype
from dezero.numpy_rules.registry import rule
from dezero.numpy_rules.shapes import atleast_1d


@rule("numpy.diff")
def diff(
    a: Variable,
    n: int = 1,
    axis: int = -1,
    prepend: Variable | None = None,
    append: Variable | None = None,
) -> Variable:
    if n < 0:
        raise ValueError(f"np.diff: n is {n}. Give the number of differences, 0 or more.")
    if n and not (prepend is None and append is None):
        edge = shapes.kept_shape(a.shape, axis)
        parts = [
            x if x.ndim else F.broadcast_to(x, edge) for x in (prepend, a, append) if x is not None
        ]
        a = F.concat(parts, axis)
    for _ in range(n):
        later, earlier = along(a, axis, slice(1, None)), along(a, axis, slice(-1))
        a = later ^ earlier if a.dtype == bool else later - earlier
    return a


@rule("numpy.gradient")
def gradient(f: Variable, *varargs: Variable, axis: Axis = None, edge_order: int = 1) -> Any:
    f, axes = as_floating(f), shapes.reduced_axes(axis, f.ndim)
    spacings = [as_floating(h) for h in varargs or [convert.lift(1.0, [f])]]
    if len(spacings) == 1 and spacings[0].ndim == 0:
        spacings *= len(axes)
    if len(spacings) != len(axes) or edge_order not in (1, 2):
        raise ValueError(
            f"np.gradient got {len(spacings)} spacings for {len(axes)} axes, and edge_order="
            f"{edge_order}. Give one spacing, or one for each axis, and an order of 1 or 2."
        )
    ys = tuple(_derivative(f, h, i, edge_order) for h, i in zip(spacings, axes))
    return ys[0] if len(ys) == 1 else ys


def _derivative(f: Variable, spacing: Variable, axis: int, edge_order: int) -> Variable:
    """The slope at each point of the parabola through it and its two nearest neighbours."""
    n = f.shape[axis]
    if n <= edge_order or spacing.shape not in ((), (n,)):
        raise ValueError(
            f"np.gradient: axis {axis} has {n} points, and its spacing has shape {spacing.shape}. "
            "Give more points than edge_order, and one number or a coordinate for each point."
        )
    h = diff(spacing) if spacing.ndim else F.broadcast_to(spacing, n - 1)
    h = F.reshape(with_dtype(h, f.dtype), shape_along(f.ndim, axis))  # round only the differences

    def part(x: Variable, start: int | None, stop: int | None) -> Variable:
        return along(x, axis, slice(start, stop))

    slopes = diff(f, axis=axis) / h
    curvatures = diff(slopes, axis=axis) / (part(h, None, -1) + part(h, 1, None))  # f'' / 2
    inside = part(slopes, None, -1) + curvatures * part(h, None, -1)
    first, last = part(slopes, None, 1), part(slopes, -1, None)
    if edge_order == 2:
        first = first - part(curvatures, None, 1) * part(h, None, 1)
        last = last + part(curvatures, -1, None) * part(h, -1, None)
    return F.concat([first, inside, last], axis)


@rule("numpy.trapezoid")
def trapezoid(
    y: Variable, x: Variable | None = None, dx: Variable | None = None, axis: int = -1
) -> Variable:
    if x is not None:
        dx = F.reshape(diff(x), shape_along(y.ndim, axis)) if x.ndim == 1 else diff(x, axis=axis)
    heights = (along(y, axis, slice(1, None)) + along(y, axis, slice(-1))) / 2
    return (heights if dx is None else dx * heights).sum(axis)


@rule("numpy.polyval")
def polyval(p: Variable, x: Variable) -> Variable:
    y = convert.zeros_like(x)
    for coefficient in p:
        y = y * x + coefficient
    return y


class Convolve(Function, traceable=True, kind="bilinear"):
    """The convolution of two vectors: all of it, or only where the shorter is inside the longer."""

    def __init__(self, full: bool) -> None:
        self.full = full

    def forward(self, a: Array, v: Array) -> Any:
        return xp.convolve(a, v, "full" if self.full else "valid")

    def backward(self, gy: Variable) -> Grads:
        # Each gradient is a convolution with the other input reversed, in the mode that fits.
        return tuple(
            Convolve(len(x) == len(gy) + len(other) - 1)(gy, other[::-1]) if needed else None
            for x, other, needed in zip(self.inputs, self.inputs[::-1], self.needs)
        )


@rule("numpy.convolve")
def convolve(a: Variable, v: Variable, mode: str = "full") -> Variable:
    a, v = atleast_1d(a, v)
    if a.ndim != 1 or v.ndim != 1 or mode not in ("full", "same", "valid"):
        raise ValueError(
            f"np.convolve got shapes {a.shape} and {v.shape}, and mode={mode!r}. Give two vectors, "
            'and "full", "same" or "valid". For images, use F.conv2d.'
        )
    y = Convolve(full=mode != "valid")(a, v)
    start = (min(len(a), len(v)) - 1) // 2
    return y[start : start + max(len(a), len(v))] if mode == "same" else y
