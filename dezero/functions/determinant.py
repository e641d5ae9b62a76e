"""The determinant, with all its derivatives at singular matrices too."""

import cmath
import functools
import math
from collections.abc import Sequence
from typing import Any

from dezero import backend
from dezero.backend import Array, xp
from dezero.core import Function, Grads, Variable
from dezero.core.complex_parts import imag, is_complex
from dezero.functions.linalg import Inv


class SLogDet(Function, traceable=True, kind="stacked"):
    """det(A) / |det(A)| and log|det(A)|."""

    _accepts_none = True
    _holomorphic = False

    def forward(self, A: Array) -> tuple[Any, ...]:
        return tuple(xp.linalg.slogdet(A))

    def backward(self, gsign: Variable | None, g: Variable | None) -> Variable | None:
        A = self.inputs[0]
        if gsign is not None and is_complex(A):  # sign = exp(i * imag(log(det(A))))
            rotation = 1j * imag(gsign * self.outputs[0]())
            g = rotation if g is None else g + rotation
        return None if g is None else g[..., None, None] * Inv()(A).mT


class Det(Function, traceable=True, kind="stacked"):
    def forward(self, A: Array) -> Any:
        return xp.linalg.det(A)

    def backward(self, gy: Variable) -> Variable:
        return gy[..., None, None] * Cofactors()(self.inputs[0])


class Cofactors(Function, traceable=True, kind="stacked"):
    """The gradient of det(A), differentiated along each of the directions that follow A.

    A derivative is symmetric in its directions. So the gradients of this are more of the same.
    """

    def forward(self, A: Array, *directions: Array) -> Any:
        if not directions:
            det = xp.linalg.det(A)[..., None, None]
            if not (abs(det) < math.sqrt(xp.finfo(A.dtype).tiny)).any():
                return det * xp.linalg.inv(A).swapaxes(-2, -1)
        dtype = xp.result_type(A, *directions)
        if len(directions) >= A.shape[-1]:  # det is a polynomial of degree n
            return backend.zeros(A, A.shape, dtype)
        # With A = U @ diag(s) @ Vh, det(A + E) = phase * det(diag(s) + U^H @ E @ V).
        U, s, Vh = xp.linalg.svd(A)
        UH, V = (xp.conjugate(X).swapaxes(-2, -1) for X in (U, Vh))
        phase = (xp.linalg.det(U) * xp.linalg.det(Vh))[..., None, None]
        y = phase * (V @ _adjugate_of_any(s, [UH @ E @ V for E in directions]) @ UH)
        return (y if dtype.kind == "c" else y.real).swapaxes(-2, -1).astype(dtype)

    def backward(self, gy: Variable) -> Grads:
        A, *directions = self.inputs
        others = [
            directions,
            *(directions[:i] + directions[i + 1 :] for i in range(len(directions))),
        ]
        return tuple(
            Cofactors()(A, *rest, gy) if needed else None
            for rest, needed in zip(others, self.needs)
        )


def _adjugate_of_any(s: Array, directions: Sequence[Array]) -> Any:
    """`_adjugate` for singular values in falling order, which may be small or zero.

    That formula divides by m = len(directions) + 1 values at a time. So move the m smallest away
    from zero, by t times the next one. The result is a polynomial of degree m in t, and its value
    at t = 0 is its mean over m + 1 points on a circle.
    """
    n, m = s.shape[-1], len(directions) + 1
    level = s[..., [max(n - m - 1, 0)]]
    is_zero = (level == 0) & (m < n)  # then every term has a zero factor
    level = xp.where(level == 0, 1, level)
    shift = 2 * level * (backend.arange_like(s, n) >= n - m)
    s = xp.where(is_zero, 1, s)
    points = [cmath.exp(2j * math.pi * i / (m + 1)) for i in range(m + 1)]
    total = sum(_adjugate(s + t * shift, directions) for t in points)
    return xp.where(is_zero[..., None], 0, total / len(points))


def _adjugate(s: Array, directions: Sequence[Array]) -> Any:
    """The derivative of the adjugate of S = diag(s) along the directions, for s without zeros.

    Differentiating S @ adj = det * I gives each derivative of adj from lower ones.
    """
    numbers = backend.arange_like(s, s.shape[-1])
    identity = numbers[:, None] == numbers

    @functools.cache
    def derivative(subset: frozenset[int]) -> Any:
        if not subset:
            return (s.prod(-1, keepdims=True) / s)[..., None] * identity
        terms = [directions[i] @ derivative(subset - {i}) for i in subset]
        det = xp.diagonal(terms[0], 0, -2, -1).sum(-1)[..., None, None]  # Jacobi's formula
        return (det * identity - sum(terms)) / s[..., None]

    return derivative(frozenset(range(len(directions))))
