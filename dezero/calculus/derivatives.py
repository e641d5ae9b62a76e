"""Gradients, Jacobians and Hessians of functions."""

import contextlib
from functools import partial
from typing import Any

from dezero import backend
from dezero.backend import array_module
from dezero.calculus.batching.seeds import chunks, unit_vectors
from dezero.calculus.evaluation import AnyFunction, Argnums, Evaluation, safe_to_modify
from dezero.calculus.forward import (
    jvp as jvp,
)  # stored pickles look for it here, as for hvp and vjp
from dezero.calculus.holomorphy import is_holomorphic
from dezero.calculus.passes import columns, rows
from dezero.calculus.products import complex_vjp, hvp as hvp, vjp as vjp
from dezero.calculus.sparse.derivative import SparseDerivative
from dezero.core import Variable, constant, extend, grad, using_config
from dezero.core.complex_parts import is_complex
from dezero.functions import concat
from dezero.numpy_rules.shapes import moveaxis


def gradient(f: AnyFunction, argnums: Argnums = 0, has_aux: bool = False) -> AnyFunction:
    """A function that returns the gradient of f, whose value must be one number.

    The gradient has the structure of the argument at position `argnums`. For a tuple of positions,
    it is a tuple of gradients. With `has_aux`, f returns `(value, aux)`, and the function returns
    `(gradient, aux)`. Of a complex value, the real part is differentiated.
    """

    def gradient_of_f(*args: Any, **options: Any) -> Any:
        call = _evaluate("gradient", f, argnums, args, options, scalar=True, has_aux=has_aux)
        return call.returned((_gradient(call), call.aux) if has_aux else _gradient(call))

    return gradient_of_f


def value_and_grad(f: AnyFunction, argnums: Argnums = 0, has_aux: bool = False) -> AnyFunction:
    """Like `gradient`, but the function returns `(value, gradient)`.

    With `has_aux`, it returns `((value, aux), gradient)`.
    """

    def value_and_grad_of_f(*args: Any, **options: Any) -> tuple[Any, Any]:
        call = _evaluate("value_and_grad", f, argnums, args, options, scalar=True, has_aux=has_aux)
        gxs, value = _gradient(call), (call.outputs, call.aux) if has_aux else call.outputs
        return call.returned(value), call.returned(gxs)

    return value_and_grad_of_f


def jacobian(f: AnyFunction, argnums: Argnums = 0, *, sparse: bool = False) -> AnyFunction:
    """A function that returns the derivatives of y = f(x), in the shape y.shape + x.shape.

    For containers, the outer structure is that of y, and the inner one that of x. A tuple of
    `argnums` makes x a tuple. It batches one backward pass for each element of y, or one forward
    pass for each element of x if x has fewer.

    With `sparse`, the result is one `scipy.sparse.csr_array` of shape (y.size, x.size). The
    sparsity pattern is found automatically.
    """

    def results(*args: Any, **options: Any) -> tuple[Evaluation, list[Variable]]:
        call = _evaluate("jacobian", f, argnums, args, options)
        _check_holomorphic(call, [y for y in call.ys if is_complex(y)])
        return call, call.ys

    def jacobian_of_f(*args: Any, **options: Any) -> Any:
        call, ys = results(*args, **options)
        _check_memory(
            call, _size(ys), "Use sparse=True, or jvp or vjp for a product with a vector."
        )
        # For a real y of a complex x, a column would have only the derivative by x's real part.
        needs_rows = any(map(is_complex, call.xs)) and not all(map(is_complex, ys))
        blocks = None
        with using_config("enable_backprop", call.create_graph):
            if 0 < _size(call.xs) < _size(ys) and not needs_rows:
                # A user's backward that works on arrays has no forward mode, but it can give rows.
                with contextlib.suppress(TypeError):
                    blocks = _jacobian_by_columns(call)
            blocks = safe_to_modify(blocks or _jacobian_by_rows(call, ys), ())
        return call.returned(call.like_outputs(blocks))

    return SparseDerivative(results, is_hessian=False) if sparse else jacobian_of_f


def hessian(f: AnyFunction, argnums: Argnums = 0, *, sparse: bool = False) -> AnyFunction:
    """A function that returns the second derivatives of a scalar f, in the shape x.shape + x.shape.

    For a container or a tuple of `argnums`, it returns blocks: [i][j] is for x[i] and x[j]. With
    `sparse`, the result is one `scipy.sparse.csr_array` of shape (x.size, x.size).
    """

    def gradients(*args: Any, **options: Any) -> tuple[Evaluation, list[Variable]]:
        call = _evaluate("hessian", f, argnums, args, options, scalar=True)
        _check_holomorphic(call, call.ys)
        return call, complex_vjp(call.outputs, call.xs, None, create_graph=True)

    def hessian_of_f(*args: Any, **options: Any) -> Any:
        call, gxs = gradients(*args, **options)
        _check_memory(call, _size(gxs), "Use sparse=True, or hvp for a product with a vector.")
        with using_config("enable_backprop", call.create_graph):
            blocks = safe_to_modify(_jacobian_by_rows(call, gxs), ())
        return call.returned(call.like_inputs(blocks))

    return SparseDerivative(gradients, is_hessian=True) if sparse else hessian_of_f


def _evaluate(
    name: str, f: AnyFunction, argnums: Argnums, args: Any, options: dict[str, Any], **kind: bool
) -> Evaluation:
    return Evaluation(name, partial(f, **options), argnums, args, options.values(), **kind)


def _gradient(call: Evaluation) -> Any:
    return call.like_inputs(grad(call.outputs, call.xs, create_graph=call.create_graph))


def _size(xs: list[Variable]) -> int:
    return sum(x.size for x in xs)


def _check_holomorphic(call: Evaluation, ys: list[Variable]) -> None:
    if not is_holomorphic(ys, call.xs):
        raise TypeError(
            f"{call.name}: f has no complex derivative, because it uses a step that is not "
            "holomorphic, such as abs, conj, real or imag. Pass the real and imaginary parts as "
            "two real arguments, and compute a + 1j * b inside f."
        )


def _check_memory(call: Evaluation, count: int, alternative: str) -> None:
    """Refuse a matrix that cannot be allocated now, instead of after hours of backward passes."""
    width = _size(call.xs)
    nbytes = count * width * max((x.dtype.itemsize for x in call.ys + call.xs), default=0)
    if nbytes > 1 << 26:
        try:  # the rows and their stack exist together; memory that is not written costs nothing
            array_module(extend.is_on_gpu(call.xs[0])).empty(2 * nbytes, "uint8")
        except (MemoryError, ValueError):
            raise MemoryError(
                f"{call.name}: the result would have {count:,} x {width:,} elements, which is "
                f"{nbytes / 1e9:,.1f} GB, and computing it takes twice that much memory. "
                f"{alternative} For the derivative at each point of a batch, use dezero.grad."
            ) from None


def _jacobian_by_rows(call: Evaluation, ys: list[Variable]) -> list[Any]:
    """For each of ys, its blocks in the structure of the arguments."""
    results = []
    for y in ys:
        parts = [rows(call, y, unit_vectors(y, part)) for part in chunks(call, y.size, [y])]
        blocks = [_block([part[i] for part in parts], y, x) for i, x in enumerate(call.xs)]
        results.append(call.like_inputs(blocks))
    return results


def _jacobian_by_columns(call: Evaluation) -> list[Any]:
    """The same as `_jacobian_by_rows(call, call.ys)`."""
    blocks = []
    for x in call.xs:
        parts = [columns(call, {x: unit_vectors(x, part)}) for part in chunks(call, x.size)]
        transposed = [_block([part[i] for part in parts], x, y) for i, y in enumerate(call.ys)]
        blocks.append([moveaxis(J, range(x.ndim), range(-x.ndim, 0)) for J in transposed])
    return [call.like_inputs(blocks_of_y) for blocks_of_y in zip(*blocks)]


def _block(parts: list[Variable], outer: Variable, inner: Variable) -> Variable:
    """Batches like `inner`, with an item for each element of `outer`, as one array."""
    shape = outer.shape + inner.shape
    if not parts:
        return constant(backend.zeros(extend.array_of(inner), shape))
    return (parts[0] if len(parts) == 1 else concat(parts)).reshape(shape)
