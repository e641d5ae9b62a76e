"""The eigenvalue, singular value and QR decompositions, and the pseudo-inverse."""

from typing import Any

from numpy.linalg import LinAlgError

from dezero.backend import Array, raise_if_singular, xp
from dezero.core import Function, Variable, constant, convert
from dezero.core.complex_parts import conj
from dezero.functions.factorization import Factorization, checked, skew
from dezero.functions.linalg import adjoint
from dezero.functions.selection import where
from dezero.functions.spectral import Fraction, Spectral, differences, gaps, resolve
from dezero.functions.triangular import SolveTriangular, gradient_of_triangle, hermitian_from_lower


class Eigh(Spectral, traceable=True, kind="stacked"):
    """w and V for which V @ diag(w) @ V^H is the Hermitian matrix with one triangle of A."""

    _operation = "eigh"

    def __init__(self, lower: bool) -> None:
        self.lower = lower

    def forward(self, A: Array) -> tuple[Any, ...]:
        with raise_if_singular(A):
            return tuple(xp.linalg.eigh(A, "L" if self.lower else "U"))

    def value_fractions(self, g: Variable) -> list[Fraction]:
        return [Fraction(differences(g), gaps(self.factors()[0]))]

    def vector_fractions(self, *Gs: Variable) -> list[Fraction]:
        w, V = self.factors()
        return [Fraction(skew(adjoint(V) @ Gs[0]), gaps(w))]

    def backward(self, *gs: Variable | None) -> Variable:
        V, (gw, quotients) = self.factors()[1], resolve(self, gs)
        terms = [V @ quotient for quotient in quotients]
        terms += [] if gw is None else [V * gw[..., None, :]]
        return gradient_of_triangle(conj(_total(terms) @ adjoint(V)), self.lower)


class SVD(Spectral, traceable=True, kind="stacked"):
    """s, U and V for which U @ diag(s) @ V^H = A, with k = min(m, n) vectors each.

    If `full`, a last output has the other vectors of U or of V. It is not differentiated.
    """

    _operation = "svd"

    def __init__(self, full: bool) -> None:
        self.full = full

    def forward(self, A: Array) -> tuple[Any, ...]:
        with raise_if_singular(A):
            U, s, Vh = xp.linalg.svd(A, self.full)
        V, k = xp.conjugate(Vh).swapaxes(-2, -1), s.shape[-1]
        if not self.full:
            return s, U, V
        return s, U[..., :k], V[..., :k], (U if A.shape[-2] > k else V)[..., k:]

    def value_fractions(self, g: Variable) -> list[Fraction]:
        s = self.factors()[0]
        return [Fraction(differences(g), gaps(s)), Fraction(g[..., None, :], s[..., None, :])]

    def vector_fractions(self, *Gs: Variable) -> list[Fraction]:
        (s, U, V, *_), (GU, GV) = self.factors(), Gs
        P, Q = adjoint(U) @ GU, adjoint(V) @ GV
        sums = s[..., None, :] + s[..., :, None]
        fractions = [Fraction(skew(P + Q), gaps(s)), Fraction(skew(P - Q), sums)]
        if U.shape != V.shape:  # the longer vectors can also leave the space that they span
            outside = GU - U @ P if U.shape[-2] > V.shape[-2] else GV - V @ Q
            fractions.append(Fraction(outside, s[..., None, :]))
        return fractions

    def backward(self, *gs: Variable | None) -> Variable:
        (_, U, V, *_), (g, quotients) = self.factors(), resolve(self, gs[:3])
        terms = [U @ _total(quotients[:2])] if quotients else []
        terms += [] if g is None else [U * g[..., None, :]]
        G = _total(terms) @ adjoint(V)
        for outside in quotients[2:]:
            G += outside @ adjoint(V) if U.shape[-2] > V.shape[-2] else U @ adjoint(outside)
        return conj(G)


def _total(terms: list[Variable]) -> Variable:
    return sum(terms[1:], terms[0])


class QR(Factorization, traceable=True, kind="stacked"):
    """Q and R for which Q @ R = A, where A has no more columns than rows.

    If `full`, a last output has the other columns of a square Q. It is not differentiated.
    """

    def __init__(self, full: bool) -> None:
        self.full = full

    def forward(self, A: Array) -> tuple[Any, ...]:
        Q, R = xp.linalg.qr(A, "complete" if self.full else "reduced")
        n = A.shape[-1]
        return (Q[..., :n], R[..., :n, :], Q[..., n:]) if self.full else (Q, R)

    def backward(self, *gs: Variable | None) -> Variable:
        Q, R, *_ = self.factors()
        GQ, GR = (convert.zeros_like(X) if g is None else conj(g) for X, g in zip((Q, R), gs))
        G = GQ + Q @ hermitian_from_lower(R @ adjoint(GR) - adjoint(GQ) @ Q)
        try:
            return SolveTriangular(lower=False)(R, adjoint(G)).mT  # conj(G @ inv(R^H))
        except LinAlgError:
            raise LinAlgError(
                "qr: the first min(m, n) columns of the matrix are linearly dependent, so its "
                "factors have no derivative. For least squares, use np.linalg.lstsq or pinv."
            ) from None


class Pinv(Function, traceable=True, kind="stacked"):
    """The pseudo-inverse. Its derivative holds for changes of A that keep its rank."""

    _holomorphic = False

    def __init__(self, rcond: float) -> None:
        self.rcond = rcond

    def forward(self, A: Array) -> Any:
        with raise_if_singular(A):
            return xp.linalg.pinv(A, self.rcond)

    def backward(self, gy: Variable) -> Variable:
        # Golub and Pereyra's formula has no singular vectors, so repeated values do no harm.
        A, P = self.inputs[0], self.outputs[0]()
        if A.size and self.rcond > 8 * max(A.shape[-2:]) * xp.finfo(A.dtype).eps:
            gy = self._check_cutoff(gy)  # a smaller cutoff drops only rounding errors
        PH, GH = adjoint(P), gy.mT
        left, right = (GH @ P) @ PH, PH @ (P @ GH)
        return conj(-(PH @ conj(gy)) @ PH + left - A @ (P @ left) + right - (right @ P) @ A)

    def _check_cutoff(self, gy: Variable) -> Variable:
        """The formula's relative error is the largest dropped value over the smallest kept one."""
        s = SVD(full=False)(constant(self.inputs[0]))[0][..., None, :]
        is_kept = s > self.rcond * s[..., :1]
        smallest = where(is_kept, s, s[..., :1]).min(-1, keepdims=True)
        message = (
            f"pinv or lstsq: the cutoff {self.rcond:g} drops singular values that are not zero, so "
            "the gradient for the matrix is only approximate. Use a smaller cutoff, or build the "
            "truncated inverse from np.linalg.svd."
        )
        return checked(gy, where(is_kept, 0, s), [smallest], s.dtype, message)
