"""What the matrix factorizations share: several outputs, of which some are not unique."""

import math
from collections.abc import Sequence
from typing import Any

from dezero import frames
from dezero.backend import Array, xp
from dezero.core import Function, Grads, Variable, constant
from dezero.core.complex_parts import conj
from dezero.functions.linalg import adjoint
from dezero.functions.shape import concat


class Factorization(Function):
    """A Function whose backward needs all its outputs, also those that the program has dropped.

    Its formulas are written for G = conj(g), as in the literature.
    """

    _accepts_none = True
    _holomorphic = False

    def factors(self) -> list[Variable]:
        return keep_together([reference() for reference in self.outputs])


class KeepAlive(Function, traceable=True, kind="linear"):
    """One of the inputs. The node holds them all, while their creator refers to them weakly."""

    def __init__(self, position: int) -> None:
        self.position = position

    def forward(self, *xs: Array) -> Array:
        return xs[self.position]

    def backward(self, gy: Variable) -> Grads:
        return tuple(gy if i == self.position else None for i in range(len(self.inputs)))


def keep_together(ys: Any) -> list[Variable]:
    return [KeepAlive(i)(*ys) for i in range(len(ys))]


class WarnUnlessSmall(Function, traceable=True):
    """x, with a warning if a matrix of `residual` is not small beside those of `sizes`."""

    def __init__(self, tolerance: float, message: str) -> None:
        self.tolerance, self.message = tolerance, message

    def forward(self, x: Array, *matrices: Array) -> Array:
        residual, *sizes = (xp.abs(A).max((-2, -1)) for A in matrices)
        if (residual > self.tolerance * sum(sizes)).any():
            frames.warn(self.message)
        return x

    def backward(self, gy: Variable) -> Grads:
        return gy, *(None for _ in self.inputs[1:])


def checked(
    x: Variable, residual: Variable, sizes: Sequence[Variable], dtype: Any, message: str
) -> Variable:
    """Warn unless `residual` is a rounding error. x passes through, so a tape keeps the check."""
    check = WarnUnlessSmall(math.sqrt(xp.finfo(dtype).eps), message)
    return check(x, *map(constant, (residual, *sizes)))


def skew(A: Variable) -> Variable:
    return (A - adjoint(A)) / 2


class Complement(Function, traceable=True, kind="stacked"):
    """N, whose columns complete the orthonormal columns of Q to a basis, as a function of Q.

    Any rotation of N would serve too. So the derivative is that of the space which N spans.
    """

    _holomorphic = False

    def forward(self, Q: Array, N: Array) -> Array:
        return N

    def backward(self, gy: Variable) -> Grads:
        Q, N, G = self.inputs[0], self.outputs[0](), conj(gy)
        message = (
            "The result depends on the extra vectors of a complete QR or SVD, which are not "
            "unique, so its gradient is not defined. Use only the first min(m, n) vectors, or the "
            "projection N @ N.conj().T onto all the others."
        )
        G = checked(G, skew(adjoint(N) @ G), [G], N.dtype, message)
        return conj(-N @ (adjoint(G) @ Q)), None


def completed(Q: Variable, N: Variable) -> Variable:
    """The square matrix [Q, N]."""
    return concat([Q, Complement()(Q, constant(N))], -1)
