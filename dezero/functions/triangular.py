"""Triangular matrices: the two triangles, triangular systems and the Cholesky factor."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from dezero import backend
from dezero.backend import Array, raise_if_singular, xp
from dezero.core import Broadcasting, Function, Grads, Operand, Variable
from dezero.core.complex_parts import conj, real
from dezero.functions.linalg import adjoint, checked_system, solve_stacks
from dezero.functions.selection import Gate
from dezero.functions.transfer import constant_like

_BLOCK = 64  # rows of a system that is small enough for a general solver


def _up_to_diagonal(A: Variable, k: int) -> Array:
    return np.tri(A.shape[-2:][0], A.shape[-1], int(k), bool)


def tril(A: Variable, k: int = 0) -> Variable:
    """A with zeros above diagonal k. A vector is first repeated as the rows of a square."""
    return Gate()(A, constant_like(A, _up_to_diagonal(A, k)))


def triu(A: Variable, k: int = 0) -> Variable:
    """A with zeros below diagonal k."""
    return Gate()(A, constant_like(A, ~_up_to_diagonal(A, k - 1)))


def diagonal_part(A: Variable) -> Variable:
    """A with zeros everywhere but on its diagonal."""
    return Gate()(A, constant_like(A, np.eye(*A.shape[-2:], dtype=bool)))


def hermitian_from_lower(A: Variable) -> Variable:
    """The Hermitian matrix that has A's lower triangle, and the real part of its diagonal."""
    below = tril(A, -1)
    return below + adjoint(below) + diagonal_part(real(A))


def gradient_of_triangle(gA: Variable, lower: bool) -> Variable:
    """The gradient of the triangle that LAPACK reads, from the Hermitian one of the whole matrix.

    An element off the diagonal stands for its mirror image too, so it counts twice.
    """
    return 2 * (tril(gA, -1) if lower else triu(gA, 1)) + diagonal_part(real(gA))


class SolveTriangular(Broadcasting, traceable=True, kind="stacked"):
    """y = inv(T) @ b, where T is the lower or the upper triangle of A."""

    _remedy = "The leading axes of A and b, which number the systems, must broadcast."

    def __init__(self, lower: bool) -> None:
        self.lower = lower

    def forward(self, A: Array, b: Array) -> Any:
        if (xp.diagonal(A, 0, -2, -1) == 0).any():
            raise LinAlgError(
                "solve_triangular: the matrix, or one in the stack, has a zero on its diagonal, so "
                "it is singular. Give a matrix of full rank."
            )
        if self.lower:  # reversing the rows and the columns makes it upper triangular
            return _back_substitution(A[..., ::-1, ::-1], b[..., ::-1, :])[..., ::-1, :].copy()
        return _back_substitution(A, b)

    def backward(self, gy: Variable) -> Grads:
        A, y = self.inputs[0], self.outputs[0]()
        gb = SolveTriangular(not self.lower)(A.mT, gy)
        triangle = tril if self.lower else triu
        return triangle(-gb @ y.mT) if self.needs[0] else None, gb


def _back_substitution(U: Array, b: Array) -> Any:
    """Solve by halves, in O(n**2) for each column of b. NumPy has no triangular solver."""
    half = U.shape[-1] // 2
    if U.shape[-1] <= _BLOCK:  # elimination exchanges no rows of an upper triangle
        return solve_stacks(xp.triu(U), b)
    last = _back_substitution(U[..., half:, half:], b[..., half:, :])
    rest = b[..., :half, :] - backend.matmul(U[..., :half, half:].copy(), last)
    return xp.concatenate([_back_substitution(U[..., :half, :half], rest), last], -2)


def solve_triangular(
    A: Operand, b: Operand, trans: int | str = 0, lower: bool = False, unit_diagonal: bool = False
) -> Variable:
    """The y for which A @ y = b, where only the upper (or the `lower`) triangle of A is read.

    The arguments are those of `scipy.linalg.solve_triangular`. `trans="T"` solves with A's
    transpose, and "C" with its conjugate transpose. `unit_diagonal` takes the diagonal to be 1.
    """
    A, b = checked_system("solve_triangular", A, b)
    if trans not in (0, 1, 2, "N", "T", "C"):
        raise ValueError(
            f'solve_triangular: trans is {trans!r}. Give "N", "T" or "C" (or 0, 1 or 2).'
        )
    if isinstance(trans, bool):
        raise TypeError("solve_triangular: the third argument is `trans`. Write lower=True.")
    if unit_diagonal:
        A = (tril(A, -1) if lower else triu(A, 1)) + constant_like(A, np.eye(A.shape[-1]))
    if trans not in (0, "N"):
        A, lower = A.mT if trans in (1, "T") else adjoint(A), not lower
    solver = SolveTriangular(bool(lower))
    return solver(A, b[:, None])[..., 0] if b.ndim == 1 else solver(A, b)


class Cholesky(Function, traceable=True, kind="stacked"):
    """The lower triangular L for which L @ adjoint(L) = A. It reads A's lower triangle."""

    _holomorphic = False

    def forward(self, A: Array) -> Any:
        try:
            with raise_if_singular(A):
                return xp.linalg.cholesky(A)
        except LinAlgError:
            raise LinAlgError(
                "cholesky: the matrix, or one in the stack, is not positive definite. If it is a "
                "covariance, add a little to its diagonal, as in A + 1e-6 * np.eye(n)."
            ) from None

    def backward(self, gy: Variable) -> Variable:
        # gA = conj(inv(L^H) @ M @ inv(L)) / 2, where M has the lower triangle of L^H @ conj(gy).
        LH = adjoint(self.outputs[0]())
        M = hermitian_from_lower(LH @ conj(gy))
        G = SolveTriangular(False)(LH, adjoint(SolveTriangular(False)(LH, M)))
        return gradient_of_triangle(0.5 * conj(G), lower=True)
