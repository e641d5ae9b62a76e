"""Sparsity patterns: for each element of a value, the elements of x on which it can depend.

A pattern is a sparse boolean matrix, with a row for each element of the value. Each rule gives the
pattern of one operation, and the chain rule is a product of such matrices. Without a rule, every
output depends on every input.
"""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from dezero import core, functions as F, pytree
from dezero.backend import Array, Shape, shapes
from dezero.calculus.sparse.structure import PRODUCTS, Input, Step, Structure
from dezero.core import extend
from dezero.core.indexed import SetItem
from dezero.core.slices import ScatterMany
from dezero.functions import embedding, factorization, fourier, shape, spectral, windows
from dezero.functions.attention import MaskedSoftmax
from dezero.functions.pooling import (
    AveragePooling,
    AveragePoolingGrad,
    GatherAtArgmax,
    Pooling,
    Unpool,
)
from dezero.functions.selection import Where
from dezero.numpy_rules import ordering, reductions

Pattern: TypeAlias = Any
MAX_ENTRIES = 1 << 28

# Each element of their output is one element of an input. The slice leaves out the indices.
_GATHERS: dict[type, slice] = {
    **dict.fromkeys([core.Reshape, core.Transpose, core.BroadcastTo, core.GetItem], slice(1)),
    **dict.fromkeys([shape.Split, shape.Unstack, windows.Im2col, ordering.Permute], slice(1)),
    **dict.fromkeys([shape.Concat, shape.Stack, factorization.KeepAlive], slice(None)),
    embedding.EmbedID: slice(1, 2),
    SetItem: slice(2),
    Where: slice(1, 3),
}
# Each element of their inputs is added to one element of the output.
_SCATTERS = (core.Scatter, ScatterMany, embedding.ScatterAddRows)
_CHECKS = (factorization.WarnUnlessSmall, spectral.RequireNoTie)
_ALONG_AXIS = (F.Softmax, F.LogSoftmax, MaskedSoftmax, reductions.Cumsum, ordering.Permute)
_FROM_WINDOWS = (Pooling, AveragePooling, GatherAtArgmax)
_TO_WINDOWS = (Unpool, AveragePoolingGrad, windows.Col2im)


def find_pattern(structure: Structure) -> Pattern:
    """The pattern of the Jacobian, with all the results and all the inputs flattened and joined."""
    width = sum(structure.sizes)
    identity, ends = (
        sparse.eye_array(width, dtype=bool, format="csr"),
        np.cumsum([0, *structure.sizes]),
    )
    found = {i: identity[ends[i] : ends[i + 1]] for i in range(len(structure.sizes))}
    last_use: dict[Any, Any] = {x.number: step for step in structure.steps for x in step.inputs}
    last_use.update(dict.fromkeys(number for number, _ in structure.results))
    for step in structure.steps:
        patterns = {i: found[x.number] for i, x in enumerate(step.inputs) if x.number is not None}
        for position, output in enumerate(step.outputs):
            if output is not None:
                terms = list(_terms(step, position, output[1], patterns))
                found[output[0]] = sum(terms[1:], terms[0]) if terms else _empty(output[1], width)
        for x in step.inputs:
            if x.number in found and last_use[x.number] is step:
                del found[x.number]
    parts = [_empty((size,), width) if i is None else found[i] for i, size in structure.results]
    result = sparse.vstack(parts or [_empty((0,), width)], format="csr")
    result.sum_duplicates()  # which also sorts each row
    return result


def _terms(
    step: Step, position: int, out: Shape, patterns: dict[int, Pattern]
) -> Iterator[Pattern]:
    """Patterns whose union is that of one output."""
    f: Any = step.function
    kinds, inputs = extend.kinds(f), step.inputs
    if type(f) in _GATHERS and (numbers := _gathered(step, position, patterns)) is not None:
        yield _rows(sparse.vstack(list(patterns.values()), format="csr"), numbers)
        return
    if type(f) in _SCATTERS and (targets := _scattered(step, out)) is not None:
        moved = np.concatenate([targets[i].ravel() for i in patterns])
        yield _merged(sparse.vstack(list(patterns.values()), format="csr"), moved, math.prod(out))
        return
    for i, P in patterns.items():
        x = inputs[i].shape
        if "elementwise" in kinds or type(f) in _CHECKS or (type(f) is SetItem and i == 0):
            factor = inputs[1 - i].fixed if type(f) in PRODUCTS else None
            numbers = np.broadcast_to(_numbers(x), out)
            yield _rows(P, numbers if factor is None else np.where(factor, numbers, -1))
        elif type(f) is core.MatMul:
            yield _product(P, i, inputs[0], inputs[1])
        elif type(f) is core.SumTo:
            yield _reduced(P, x, out)
        elif isinstance(f, core.Reduction) and extend.is_traceable(f):
            yield _reduced(P, x, shapes.kept_shape(x, f.axis))
        elif type(f) in _ALONG_AXIS or (
            isinstance(f, fourier.Transform) and extend.is_traceable(f)
        ):
            kept = shapes.kept_shape(x, f.axis)
            yield _rows(_reduced(P, x, kept), np.broadcast_to(_numbers(kept), out))
        elif type(f) in _FROM_WINDOWS:
            pixels = windows.Im2col(f.windows).forward(_numbers(x) + 1) - 1
            yield _reduced(_rows(P, pixels), pixels.shape, shapes.kept_shape(pixels.shape, (2, 3)))
        elif type(f) in _TO_WINDOWS:
            pixels = windows.Im2col(f.windows).forward(_numbers(out) + 1) - 1
            own = _numbers(x if len(x) == 6 else shapes.kept_shape(pixels.shape, (2, 3)))
            yield _merged(_rows(P, np.broadcast_to(own, pixels.shape)), pixels, math.prod(out))
        elif "stacked" in kinds:
            stack = np.broadcast_shapes(*[other.shape[:-2] for other in inputs])
            matrices = _numbers(x[:-2]).reshape(x[:-2] + (1,) * (len(out) - len(stack)))
            yield _rows(_reduced(P, x, (*x[:-2], 1, 1)), np.broadcast_to(matrices, out))
        else:
            yield _rows(_reduced(P, x, ()), np.zeros(out, int))


def _gathered(step: Step, position: int, patterns: dict[int, Pattern]) -> Array | None:
    """Run the operation on element numbers. Return None if an index is not fixed."""
    data, start, arrays = range(len(step.inputs))[_GATHERS[type(step.function)]], 1, []
    for i, x in enumerate(step.inputs):
        if i in patterns:
            arrays.append(_numbers(x.shape) + start)
            start += arrays[-1].size
        elif i in data or x.fixed is not None:
            arrays.append(np.zeros(x.shape, int) if i in data else x.fixed)
        else:
            return None
    numbers: Array = np.asarray(pytree.leaves(step.function.forward(*arrays))[position])
    return numbers - 1  # so padding and constants, which are 0, become -1


def _scattered(step: Step, out: Shape) -> list[Array] | None:
    """For each input, where its elements go. Return None if an index is not fixed."""
    f: Any = step.function
    arrays: list[Any] = [x.fixed for x in step.inputs]
    if type(f) is embedding.ScatterAddRows:
        return None if arrays[0] is None else [arrays[0], _numbers(out)[arrays[0]]]
    keys = list(f.keys(arrays)) if type(f) is ScatterMany else [(f.index, arrays[1:])]
    if any(array is None for _, own in keys for array in own):
        return None
    numbers = _numbers(out)
    return [np.asarray(numbers[index.join(own)]) for index, own in keys]


def _product(P: Pattern, i: int, x: Input, W: Input) -> Pattern:
    """The pattern of x @ W, through its input i."""
    left, right = x.shape if len(x.shape) > 1 else (1, *x.shape), W.shape
    right = right if len(right) > 1 else (*right, 1)
    own, other = (left, W) if i == 0 else (right, x)
    if other.fixed is not None and other.fixed.ndim <= 2:
        matrix = sparse.csr_array(
            other.fixed.reshape(right).T if i == 0 else other.fixed.reshape(left)
        )
        before, after = (math.prod(left[:-1]), 1) if i == 0 else (math.prod(right[:-2]), right[-1])
        operator = sparse.kron(sparse.eye_array(before, dtype=bool), matrix, "csr")
        return sparse.kron(operator, sparse.eye_array(after, dtype=bool), "csr").astype(bool) @ P
    # An element of the result depends on one row of x, and on one column of W.
    kept = shapes.kept_shape(own, -1 - i)
    full = (*np.broadcast_shapes(left[:-2], right[:-2]), left[-2], right[-1])
    return _rows(_reduced(P, own, kept), np.broadcast_to(_numbers(kept), full))


def _numbers(shape: Shape) -> Array:
    return np.arange(math.prod(shape)).reshape(shape)


def _empty(shape: Shape, width: int) -> Pattern:
    return sparse.csr_array((math.prod(shape), width), dtype=bool)


def _rows(P: Pattern, numbers: Array) -> Pattern:
    """The rows of P with these numbers, and an empty row for each -1."""
    numbers = numbers.ravel()
    lengths = np.diff(P.indptr, append=P.indptr[-1])  # of each row, then 0 for the number -1
    if (entries := lengths[numbers].sum(dtype=np.int64)) > MAX_ENTRIES:
        raise MemoryError(
            f"sparse=True: one step of f makes {entries:,} pairs of elements depend on each other, "
            "so the matrix is not sparse. A sum over all of x inside a nonlinear function does "
            "that. Use jvp, vjp or hvp for products with the matrix instead."
        )
    if numbers.size and numbers.min() < 0:
        P = sparse.vstack([P, _empty((1,), P.shape[1])], format="csr")
    return P[numbers]


def _merged(P: Pattern, targets: Array, count: int) -> Pattern:
    """`count` rows, each the union of the rows of P that have it as their target. -1 is none."""
    (sources,) = np.nonzero(targets.ravel() >= 0)
    entries = np.ones(len(sources), bool), (targets.ravel()[sources], sources)
    return sparse.csr_array(entries, shape=(count, P.shape[0])) @ P


def _reduced(P: Pattern, shape: Shape, to: Shape) -> Pattern:
    """The unions over the axes along which `to` broadcasts to `shape`."""
    return _merged(P, np.broadcast_to(_numbers(to), shape), math.prod(to))
