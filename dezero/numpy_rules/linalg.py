"""`np.linalg`. A matrix may be a stack of matrices, (..., m, n)."""

import functools
import math
import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from dezero import functions as F
from dezero.backend import Axis, shapes
from dezero.core import Variable, constant
from dezero.core.complex_parts import is_complex, real, squared_abs
from dezero.core.rules import NoRule
from dezero.functions import triangular
from dezero.functions.decompositions import QR, SVD, Eigh, Pinv
from dezero.functions.determinant import Det, SLogDet
from dezero.functions.elementwise import as_floating
from dezero.functions.factorization import completed, keep_together
from dezero.functions.linalg import adjoint, checked_square
from dezero.functions.transfer import constant_like
from dezero.numpy_rules.casting import with_dtype
from dezero.numpy_rules.reductions import with_kept_axes
from dezero.numpy_rules.registry import rule
from dezero.numpy_rules.shapes import moveaxis
from dezero.tracing.watcher import all_values


class SlogdetResult(NamedTuple):
    sign: Variable
    logabsdet: Variable


class EighResult(NamedTuple):
    eigenvalues: Variable
    eigenvectors: Variable


class SVDResult(NamedTuple):
    U: Variable
    S: Variable
    Vh: Variable


class QRResult(NamedTuple):
    Q: Variable
    R: Variable


def _square(operation: str, a: Variable) -> Variable:
    try:
        return checked_square(operation, as_floating(a))
    except ValueError as error:
        raise LinAlgError(str(error)) from None  # as in NumPy; it is a ValueError too


def _matrices(operation: str, a: Variable) -> Variable:
    if a.ndim < 2:
        raise LinAlgError(
            f"{operation}: A has shape {a.shape}. Give a matrix, or a stack (..., m, n)."
        )
    return as_floating(a)


@rule("numpy.linalg.solve")
def solve(a: Variable, b: Variable) -> Variable:
    return F.solve(_square("solve", a), as_floating(b))


@rule("numpy.linalg.inv")
def inv(a: Variable) -> Variable:
    return F.inv(_square("inv", a))


@rule("numpy.linalg.det")
def det(a: Variable) -> Variable:
    return Det()(_square("det", a))


@rule("numpy.linalg.slogdet")
def slogdet(a: Variable) -> SlogdetResult:
    sign, logabsdet = SLogDet()(_square("slogdet", a))
    return SlogdetResult(sign if is_complex(a) else constant(sign), logabsdet)


@rule("numpy.linalg.cholesky")
def cholesky(a: Variable, /, *, upper: bool = False) -> Variable:
    a = _square("cholesky", a)
    return triangular.Cholesky()(a.mT).mT if upper else triangular.Cholesky()(a)


@rule("numpy.linalg.eigh")
def eigh(a: Variable, UPLO: str = "L") -> EighResult:
    if UPLO.upper() not in ("L", "U"):
        raise ValueError(f'eigh: UPLO is {UPLO!r}. Give "L" or "U", for the triangle to read.')
    return EighResult(*keep_together(Eigh(UPLO.upper() == "L")(_square("eigh", a))))


@rule("numpy.linalg.eigvalsh")
def eigvalsh(a: Variable, UPLO: str = "L") -> Variable:
    return eigh(a, UPLO).eigenvalues


@rule("numpy.linalg.svd")
def svd(a: Variable, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    m, n = _matrices("svd", a).shape[-2:]
    s, U, V, *rest = keep_together(
        SVD(bool(full_matrices and compute_uv and m != n))(as_floating(a))
    )
    if rest:
        U, V = (completed(U, *rest), V) if m > n else (U, completed(V, *rest))
    return SVDResult(U, s, adjoint(V)) if compute_uv else s


@rule("numpy.linalg.svdvals")
def svdvals(x: Variable, /) -> Variable:
    return svd(x, compute_uv=False)  # type: ignore[no-any-return]


@rule("numpy.linalg.qr")
def qr(a: Variable, mode: str = "reduced") -> Any:
    if mode not in ("reduced", "complete", "r"):
        raise NoRule(f"mode={mode!r}")
    a = _matrices("qr", a)
    m, n = a.shape[-2:]
    Q, R, *rest = keep_together(QR(mode == "complete" and m > n)(a[..., :m] if m < n else a))
    if m < n:  # the first m columns determine Q
        R = F.concat([R, adjoint(Q) @ a[..., m:]], -1)
    if rest:
        zeros = constant_like(R, np.zeros((*a.shape[:-2], m - n, n)))
        Q, R = completed(Q, *rest), F.concat([R, zeros], -2)
    return R if mode == "r" else QRResult(Q, R)


def _default_rcond(a: Variable) -> float:
    return max(a.shape[-2:]) * float(np.finfo(a.dtype).eps)


@rule("numpy.linalg.pinv")
def pinv(a: Variable, rcond: Any = None, *, rtol: Any = 1e-15) -> Variable:
    a, cutoff = _matrices("pinv", a), rtol if rcond is None else rcond
    if np.ndim(cutoff):
        raise NoRule("a cutoff for each matrix")
    return Pinv(_default_rcond(a) if cutoff is None else float(cutoff))(a)


@rule("numpy.linalg.lstsq")
def lstsq(a: Variable, b: Variable, rcond: Any = None) -> tuple[Variable, ...]:
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise LinAlgError(
            f"lstsq: A has shape {a.shape} and b has shape {b.shape}. For A of shape (m, n), give "
            "b of shape (m,) or (m, k)."
        )
    # NumPy solves in double precision, and its default cutoff is that of float64 for any dtype.
    dtype = np.result_type(as_floating(a).dtype, as_floating(b).dtype)
    a, b = (with_dtype(z, np.promote_types(z.dtype, np.float64)) for z in (a, b))
    eps = float(np.finfo(a.dtype).eps)
    rcond = _default_rcond(a) if rcond is None else float(rcond) if 0 < rcond < 1 else eps
    x, s = Pinv(rcond)(a) @ b, svdvals(a)
    rank = with_dtype((s > rcond * s[:1]).sum(), np.int32)
    squares = squared_abs(b - a @ x).sum(0).reshape(-1)
    squares, s = (with_dtype(z, np.finfo(dtype).dtype) for z in (squares, s))
    # NumPy gives no residuals unless a tall A has full rank. In that case, the shape depends on
    # the values, so read them in the way that a tape notices.
    m, n = a.shape
    ranks = all_values(rank)  # several under vmap, which always gives residuals, as in JAX
    has_residuals = m > n and (ranks.ndim or ranks == n or rank.data == n)
    return with_dtype(x, dtype), squares if has_residuals else squares[:0], rank, s


@rule("numpy.linalg.matrix_power")
def matrix_power(a: Variable, n: int) -> Variable:
    n, a = operator.index(n), checked_square("matrix_power", a)
    if n == 0:
        identity = constant_like(a, np.eye(a.shape[-1], dtype=a.dtype))
        return F.broadcast_to(identity, a.shape).copy()
    if n < 0:
        return matrix_power(inv(a), -n)
    if n == 1:
        return a
    half = matrix_power(a @ a, n // 2)
    return half @ a if n % 2 else half


@rule("numpy.linalg.multi_dot")
def multi_dot(arrays: list[Variable]) -> Variable:
    return functools.reduce(operator.matmul, arrays)


@rule("numpy.linalg.norm")
def norm(x: Variable, ord: Any = None, axis: Axis = None, keepdims: bool = False) -> Variable:
    x, axes = as_floating(x), shapes.reduced_axes(axis, x.ndim)
    is_matrix = len(axes) == 2
    if isinstance(ord, Variable) and len(axes) == 1 and ord.requires_grad and ord in (1, 2):
        # The shortcuts below for orders 1 and 2 would lose the derivative by the order.
        return F.sum(abs(x) ** ord, axis, keepdims) ** (1 / ord)
    if ord is None or (ord in ("fro", "f") if is_matrix else len(axes) == 1 and ord == 2):
        return F.norm(x, axis=axis, keepdims=keepdims)
    if is_matrix and ord in ("nuc", 1, -1, 2, -2, math.inf, -math.inf):
        y = _matrix_norm(moveaxis(x, axes, (-2, -1)), ord)
    elif len(axes) == 1 and not isinstance(ord, str):
        y = _vector_norm(x, ord, axes[0])
    else:
        raise ValueError(
            f"np.linalg.norm: ord={ord!r} is no norm over {len(axes)} axes. Give a number for one "
            'axis, and "fro", "nuc", ±1, ±2 or ±inf for two.'
        )
    return with_kept_axes(y, x, axis, keepdims)


def _vector_norm(x: Variable, p: float, axis: int) -> Variable:
    if p == 0:
        return with_dtype((x != 0).sum(axis), real(x).dtype)
    if p in (1, math.inf, -math.inf):
        return (F.sum if p == 1 else F.max if p > 0 else F.min)(abs(x), axis)
    # An even power is a polynomial, with all its derivatives at elements that are 0.
    total = (squared_abs(x) ** (p / 2) if p % 2 == 0 else abs(x) ** p).sum(axis)
    return F.where(total != 0, F.where(total != 0, total, 1) ** (1 / p), 0)


def _matrix_norm(A: Variable, order: Any) -> Variable:
    if order in ("nuc", 2, -2):
        s = svdvals(A)
        return s.sum(-1) if order == "nuc" else s[..., 0 if order == 2 else -1]
    sums = abs(A).sum(-2 if order in (1, -1) else -1)
    return sums.max(-1) if order > 0 else sums.min(-1)
