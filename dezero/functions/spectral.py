"""Gradients of eigenvalue and singular value decompositions at repeated values.

These gradients contain fractions such as N[i, j] / (w[j] - w[i]), where N comes from the gradient
of the vectors. If w[i] = w[j], the vectors i and j can be rotated into each other freely.

- If that changes the result, then N[i, j] is not 0, and no derivative exists. We warn.
- Otherwise the fraction is 0 / 0, and its limit need not be 0: for V @ diag(f(w)) @ V.T it is a
  multiple of f'(w). L'Hopital's rule gives it as dN / dw, along a direction that separates the
  values. That takes second derivatives of the graph between the decomposition and the result.

So first derivatives are exact, and so are second derivatives of functions of the values alone.
The limit itself has no derivative here, and asking for one raises an error.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.linalg import LinAlgError

from dezero.backend import Array, xp
from dezero.core import Config, Function, Grads, Variable, constant, convert, extend
from dezero.core.complex_parts import conj, is_complex
from dezero.core.config import BackwardPass
from dezero.functions.factorization import Factorization, checked, skew
from dezero.functions.selection import Gate, where
from dezero.functions.transfer import constant_like
from dezero.functions.triangular import diagonal_part
from dezero.tracing.partials import vector_jacobian
from dezero.tracing.watcher import all_values

_REMEDY = (
    "Separate the values by a small random change of the matrix, or write the formula with "
    "np.linalg.solve, cholesky, slogdet or pinv."
)
NOT_DIFFERENTIABLE = (
    "{}: some values are repeated (or a singular value is zero), and the result depends on which "
    "of them, or which of their vectors, is which. It has no derivative here, so the gradient is "
    f"not reliable. {_REMEDY}"
)
ARBITRARY_PHASE = (
    "{}: the result depends on the phase of a complex vector, which is arbitrary, so its gradient "
    "is not defined. Use the vectors in forms such as abs(v) or np.outer(v, v.conj())."
)
NOT_COMPUTABLE = (
    "{}: some values are repeated (or a singular value is zero). At such a matrix, dezero has the "
    "first derivatives, and the second derivatives of functions of the values alone. It has none "
    "that use both values and vectors inside recompute, before another such decomposition, "
    f"or on a tape that was recorded at another kind of matrix. {_REMEDY}"
)


class Fraction(NamedTuple):
    """Two stacks of matrices. The denominator is real, and depends on the values alone."""

    numerator: Variable
    denominator: Variable


Gradients: TypeAlias = Sequence[Variable | None]


class Spectral(Factorization):
    """A factorization with the outputs (values, vectors, ...). Each vector is a column."""

    _operation: str

    def value_fractions(self, g: Variable) -> list[Fraction]:
        """Fractions that are finite if a function of the values alone is differentiable."""
        raise NotImplementedError

    def vector_fractions(self, *Gs: Variable) -> list[Fraction]:
        """The fractions in the gradient. The first has the `gaps` as its denominator."""
        raise NotImplementedError


def differences(w: Variable) -> Variable:
    """w[j] - w[i] at [i, j]."""
    return w[..., None, :] - w[..., :, None]


def gaps(w: Variable) -> Variable:
    """`differences`, except on the diagonal, where the numerators are 0 and any number serves."""
    return differences(w) + (1 + _largest(w)) * constant_like(w, np.eye(w.shape[-1]))


def _largest(w: Variable) -> Variable:
    return abs(constant(w)).max(-1)[..., None, None]


class Limits(NamedTuple):
    """What the graph after a decomposition says about the ties."""

    of_fractions: list[Variable]  # dN / dD where D is 0, and 0 elsewhere
    rotation: list[Variable]  # the change of the first N, then of each G, as tied vectors rotate
    is_coupled: bool  # whether the gradient of the values depends on the vectors


def resolve(f: Spectral, gs: Gradients) -> tuple[Variable | None, list[Variable]]:
    """The gradient of the values after its check, and the quotients of `f.vector_fractions`."""
    w, g = f.factors()[0], gs[0]
    of_values, of_vectors = _fractions(f, gs)
    # LAPACK cannot tell values apart that are closer than this.
    tolerance = 8 * max(f.inputs[0].shape[-2:]) * float(np.finfo(w.dtype).eps) * _largest(w)
    ties = [abs(constant(D)) <= tolerance for _, D in of_values + of_vectors]
    # A tape does not see this branch. At any other matrix, each side is still right, or raises.
    limits = _limits(f, gs, ties) if any(all_values(tie).any() for tie in ties) else None

    message = NOT_DIFFERENTIABLE.format(f._operation)
    quotients: list[Variable] = []
    for i, ((N, D), tie) in enumerate(zip(of_values + of_vectors, ties)):
        limit = limits.of_fractions[i] if limits else convert.zeros_like(N)
        residual, sizes = Gate()(N - limit * D, tie), [limit * w[..., None, :]]
        if i < len(of_values):
            if g is not None and not (limits.is_coupled if limits else of_vectors):
                g = checked(g, residual, [g[..., None], *sizes], w.dtype, message)
            continue
        sizes += [G for G in gs[1:] if G is not None]
        N = checked(N, residual, sizes, w.dtype, message)
        if not quotients and is_complex(N):
            N = checked(N, diagonal_part(N), sizes, w.dtype, ARBITRARY_PHASE.format(f._operation))
        if not quotients and limits:  # N can be 0 by chance, but then not after a rotation too
            change, *more = limits.rotation
            N = checked(N, Gate()(change, tie), sizes + more, w.dtype, message)
        quotient = N * Gate()(1 / where(tie, 1, D), ~tie)
        if g is not None and limits:
            quotient = quotient + Limit(f._operation)(limit, w)
        elif g is not None:  # otherwise N does not depend on the values, and its limit is 0
            quotient = RequireNoTie(f._operation)(quotient, tie)
        quotients.append(quotient)
    return g, quotients


def _fractions(f: Spectral, gs: Gradients) -> tuple[list[Fraction], list[Fraction]]:
    g, *gVs = gs
    of_values = [] if g is None else f.value_fractions(g)
    if all(gV is None for gV in gVs):
        return of_values, []
    Gs = [convert.zeros_like(V) if gV is None else conj(gV) for V, gV in zip(f.factors()[1:], gVs)]
    return of_values, f.vector_fractions(*Gs)


def _limits(f: Spectral, gs: Gradients, ties: list[Variable]) -> Limits | None:
    """Repeat this backward pass as far as f, with a graph. Return None if that is not possible."""
    seeds, create_graph = Config._seeds, Config.enable_backprop
    w, *Vs = outputs = [reference() for reference in f.outputs[: len(gs)]]
    # A user's backward may work on arrays. A later decomposition may have ties of its own.
    with suppress(TypeError, LinAlgError), BackwardPass(create_graph=True):
        Config._seeds = None
        found = vector_jacobian(list(seeds), list(seeds.values()), outputs) if seeds else {}
        if any((g is None) == (y in found) for g, y in zip(gs, outputs)):
            return None
        of_values, of_vectors = _fractions(f, [found.get(y) for y in outputs])
        Ns, Ds = zip(*of_values, *of_vectors)
        along = _forward_mode([*Ns, *Ds, *(found[V] for V in Vs if V in found)], outputs)
        is_coupled = w in found and bool(vector_jacobian([found[w]], [found[w]], Vs))

        Config.enable_backprop, n, k = create_graph, len(Ns), w.shape[-1]
        slopes = along({w: convert.zeros_like(w) + constant_like(w, np.arange(1.0, k + 1))})
        limits = [Gate()(dN / where(t, dD, 1), t) for dN, dD, t in zip(slopes, slopes[n:], ties)]
        if not of_vectors:
            return Limits(limits, [], is_coupled)

        Config.enable_backprop = False
        irregular = constant_like(w, np.sin(np.arange(k * k).reshape(k, k) ** 1.5))
        K = Gate()(skew(irregular * (1 + 1j if is_complex(Vs[0]) else 1)), ties[len(of_values)])
        changes = along({V: V @ K for V in Vs})
        return Limits(limits, [changes[len(of_values)], *changes[2 * n :]], is_coupled)
    return None


def _forward_mode(
    ys: list[Variable], xs: list[Variable]
) -> Callable[[dict[Variable, Variable]], list[Variable]]:
    """A function from changes of some xs to the changes of ys: the transpose of a backward pass."""
    us = [Variable(xp.ones_like(extend.array_of(y))) for y in ys]
    gxs = vector_jacobian(ys, us, xs)

    def along(changes: dict[Variable, Variable]) -> list[Variable]:
        used = [x for x in changes if x in gxs]
        found = vector_jacobian([gxs[x] for x in used], [changes[x] for x in used], us)
        return [found[u] if u in found else convert.zeros_like(u) for u in us]

    return along


class Limit(Function, traceable=True):
    """The first input, which must not be differentiated with respect to the second, the values."""

    def __init__(self, operation: str) -> None:
        self._operation = operation

    def forward(self, limit: Array, w: Array) -> Array:
        return limit

    def backward(self, gy: Variable) -> Grads:
        if self.needs[1]:
            raise LinAlgError(NOT_COMPUTABLE.format(self._operation))
        return gy, None


class RequireNoTie(Function, traceable=True):
    """x, or an error if the mask of ties has a True."""

    def __init__(self, operation: str) -> None:
        self._operation = operation

    def forward(self, x: Array, tie: Array) -> Array:
        if tie.any():
            raise LinAlgError(NOT_COMPUTABLE.format(self._operation))
        return x

    def backward(self, gy: Variable) -> Grads:
        return gy, None
