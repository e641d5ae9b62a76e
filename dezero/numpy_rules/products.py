"""Products of vectors, matrices and tensors."""

import math
import string
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from dezero import functions as F
from dezero.core import Variable
from dezero.core.complex_parts import conj
from dezero.core.rules import NoRule
from dezero.functions.shape import unstack
from dezero.numpy_rules.casting import with_dtype
from dezero.numpy_rules.registry import as_operand, rule
from dezero.numpy_rules.shapes import moveaxis


@rule("numpy.matmul")
def matmul(x1: Variable, x2: Variable, /) -> Variable:
    return x1 @ x2


@rule("numpy.dot")
def dot(a: Variable, b: Variable) -> Variable:
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return a @ b if b.ndim <= 2 else tensordot(a, b, (-1, -2))


@rule("numpy.vdot")
def vdot(a: Variable, b: Variable, /) -> Variable:
    return conj(a.reshape(-1)) @ b.reshape(-1)


@rule("numpy.inner")
def inner(a: Variable, b: Variable, /) -> Variable:
    return a * b if a.ndim == 0 or b.ndim == 0 else tensordot(a, b, (-1, -1))


@rule("numpy.outer")
def outer(a: Variable, b: Variable) -> Variable:
    return a.reshape(-1, 1) * b.reshape(-1)


@rule("numpy.tensordot")
def tensordot(a: Variable, b: Variable, axes: Any = 2) -> Variable:
    axes_a, axes_b = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    axes_a, axes_b = normalize_axis_tuple(axes_a, a.ndim), normalize_axis_tuple(axes_b, b.ndim)
    sizes = [a.shape[i] for i in axes_a]
    if sizes != [b.shape[i] for i in axes_b]:
        raise ValueError(
            f"The product of shapes {a.shape} and {b.shape} sums over their axes {axes_a} and "
            f"{axes_b}, which differ in length. Transpose an input, or name other axes."
        )
    k, n = len(sizes), math.prod(sizes)
    a, b = moveaxis(a, axes_a, range(-k, 0)), moveaxis(b, axes_b, range(k))
    rows, columns = a.shape[: a.ndim - k], b.shape[k:]
    y = a.reshape(math.prod(rows), n) @ b.reshape(n, math.prod(columns))
    return F.reshape(y, rows + columns)


@rule("numpy.kron")
def kron(a: Variable, b: Variable) -> Variable:
    pairs = list(zip((1,) * (b.ndim - a.ndim) + a.shape, (1,) * (a.ndim - b.ndim) + b.shape))
    a = F.reshape(a, [size for m, _ in pairs for size in (m, 1)])
    b = F.reshape(b, [size for _, n in pairs for size in (1, n)])
    return F.reshape(a * b, [m * n for m, n in pairs])


@rule("numpy.cross")
def cross(
    a: Variable,
    b: Variable,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> Variable:
    if axis is not None:
        axisa = axisb = axisc = axis
    if (a.shape[axisa], b.shape[axisb]) != (3, 3):  # NumPy has deprecated two elements
        raise NoRule("vectors that do not have 3 elements")
    (a0, a1, a2), (b0, b1, b2) = unstack(a, axisa), unstack(b, axisb)
    return F.stack([a1 * b2 - a2 * b1, a2 * b0 - a0 * b2, a0 * b1 - a1 * b0], axisc)


@rule("numpy.einsum")
def einsum(*operands: Any, optimize: Any = False, dtype: Any = None) -> Variable:
    """`F.einsum` always chooses the order of the products, so `optimize` changes nothing."""
    if isinstance(operands[0], str):
        subscripts, *xs = operands
    else:  # einsum(a, [0, 1], b, [1, 2], [0, 2])
        xs = list(operands[: len(operands) - 1 : 2])
        subscripts = ",".join(map(_letters, operands[1::2]))
        subscripts += "->" + _letters(operands[-1]) if len(operands) % 2 else ""
    return F.einsum(subscripts, *[with_dtype(as_operand(x, xs), dtype) for x in xs])


def _letters(labels: Any) -> str:
    letters = string.ascii_uppercase + string.ascii_lowercase  # in the order in which they sort
    if not all(label is ... or 0 <= label < len(letters) for label in labels):
        raise ValueError(
            f"np.einsum got the labels {labels}. Give integers from 0 to 51, or `...`."
        )
    return "".join("..." if label is ... else letters[label] for label in labels)
