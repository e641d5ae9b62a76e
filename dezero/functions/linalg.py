"""Linear systems, inverses, determinants and norms. Matrices may be stacked: (..., n, n)."""

from typing import Any

from numpy.linalg import LinAlgError

from dezero import backend
from dezero.backend import Array, Axis, raise_if_singular, xp
from dezero.backend.accumulation import in_float32
from dezero.core import Broadcasting, Function, Grads, Operand, Reduction, Variable, lift
from dezero.core.complex_parts import conj
from dezero.core.ops import _transposed
from dezero.functions.elementwise import as_floating
from dezero.functions.selection import divide_no_nan


def checked_square(operation: str, A: Variable) -> Variable:
    if A.ndim < 2 or A.shape[-1] != A.shape[-2]:
        raise ValueError(
            f"{operation}: A has shape {A.shape}. Give a square matrix, or a stack (..., n, n)."
        )
    return A


def checked_system(operation: str, A: Operand, b: Operand) -> tuple[Variable, Variable]:
    A, b = checked_square(operation, lift(A)), lift(b)
    A, b = as_floating(A, like=b), as_floating(b, like=A)
    if b.ndim == 0 or b.shape[-min(b.ndim, 2)] != A.shape[-1]:
        raise ValueError(
            f"{operation}: A has shape {A.shape} and b has shape {b.shape}. For A of shape "
            "(..., n, n), give b of shape (n,) or (..., n, k). A stack of vectors goes in as "
            "b[..., None]."
        )
    return A, b


def _singular_error(operation: str) -> LinAlgError:
    return LinAlgError(
        f"{operation}: the matrix, or one in the stack, is singular: some row is a combination of "
        "the others. If it is a covariance or a Hessian, add a little to its diagonal, as in "
        "A + 1e-6 * np.eye(n)."
    )


def adjoint(A: Variable) -> Variable:
    """The conjugate transpose of each matrix."""
    return conj(_transposed(A))


def solve_stacks(A: Array, b: Array) -> Any:
    if A.shape[:-2] != b.shape[:-2]:  # CuPy's `solve` does not broadcast
        stack = xp.broadcast_shapes(A.shape[:-2], b.shape[:-2])
        A, b = (xp.broadcast_to(x, stack + x.shape[-2:]) for x in (A, b))
    return xp.linalg.solve(A, b)


class Solve(Broadcasting, traceable=True, kind="stacked"):
    _remedy = "The leading axes of A and b, which number the systems, must broadcast."

    def forward(self, A: Array, b: Array) -> Any:
        try:
            with raise_if_singular(A):
                return solve_stacks(A, b)
        except LinAlgError:
            raise _singular_error("solve") from None

    def backward(self, gy: Variable) -> Grads:
        A, y = self.inputs[0], self.outputs[0]()
        gb = Solve()(_transposed(A), gy)
        return -gb @ _transposed(y) if self.needs[0] else None, gb


def solve(A: Operand, b: Operand) -> Variable:
    """The y for which A @ y = b. As in NumPy, b is one vector (n,), or matrices (..., n, k).

    A matrix that elimination finds to be singular raises `np.linalg.LinAlgError`.
    """
    A, b = checked_system("solve", A, b)
    return Solve()(A, b[:, None])[..., 0] if b.ndim == 1 else Solve()(A, b)


class Inv(Function, traceable=True, kind="stacked"):
    def forward(self, A: Array) -> Any:
        try:
            with raise_if_singular(A):
                return xp.linalg.inv(A)
        except LinAlgError:
            raise _singular_error("inv") from None

    def backward(self, gy: Variable) -> Variable:
        yT = _transposed(self.outputs[0]())
        return -yT @ gy @ yT


def inv(A: Operand) -> Variable:
    """The inverse of A. `solve(A, b)` is faster and more accurate than `inv(A) @ b`.

    A matrix that elimination finds to be singular raises `np.linalg.LinAlgError`.
    """
    return Inv()(checked_square("inv", as_floating(A)))


class LogDet(Function, traceable=True, kind="stacked"):
    def forward(self, A: Array) -> Any:
        sign, y = xp.linalg.slogdet(A)
        if (sign == 0).any():
            raise _singular_error("logdet")
        if sign.dtype.kind == "c":  # det A = sign * exp(y), where |sign| = 1
            return y + xp.log(sign)
        if (sign < 0).any():
            raise LinAlgError(
                "logdet: the determinant is negative, so it has no logarithm. Build a covariance "
                "as L @ L.T, which keeps it positive. For log|det A|, write logdet(A @ A) / 2."
            )
        return y

    def backward(self, gy: Variable) -> Variable:
        return gy[..., None, None] * _transposed(Inv()(self.inputs[0]))


def logdet(A: Operand) -> Variable:
    """The logarithm of A's determinant, even where the determinant itself would overflow.

    A determinant of zero, or a negative one of a real matrix, raises `np.linalg.LinAlgError`.
    For a complex matrix, the result is the principal value of the complex logarithm.
    """
    return LogDet()(checked_square("logdet", as_floating(A)))


class Norm(Reduction, traceable=True):
    @in_float32
    def forward(self, x: Array) -> Any:
        x = xp.abs(x)
        if x.size == 0:
            return x.sum(self.axis, keepdims=self.keepdims)
        # Squares overflow and underflow long before the norm does, so scale x to about 1 first.
        scale = x.max(self.axis, keepdims=True)
        scale = xp.where((scale == 0) | xp.isinf(scale), 1, scale)
        y = xp.sqrt(backend.sum((x / scale) ** 2, self.axis, self.keepdims))
        return y * scale.reshape(y.shape)

    def backward(self, gy: Variable) -> Variable:
        x, y = self.inputs[0], self._with_axes(self.outputs[0]())
        return self._with_axes(gy) * divide_no_nan(conj(x), y)


def norm(x: Operand, *, axis: Axis = None, keepdims: bool = False) -> Variable:
    """The Euclidean (L2) norm over `axis`, or over all axes. Its derivatives at 0 are 0."""
    return Norm(axis, keepdims)(as_floating(x))
