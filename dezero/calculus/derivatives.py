"""Gradients, Jacobians and Hessians of functions."""

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import Any

from dezero.backend import array_module, xp
from dezero.calculus.evaluation import AnyFunction, Argnums, Evaluation
from dezero.calculus.holomorphy import is_holomorphic
from dezero.calculus.products import (
    complex_vjp,
    hvp as hvp,  # stored pickles look for hvp, jvp and vjp in this module
    jvp as jvp,
    symbolic_vjp,
    vjp as vjp,
)
from dezero.core import Variable, constant, extend, grad
from dezero.core.complex_parts import is_complex
from dezero.functions import stack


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


def jacobian(f: AnyFunction, argnums: Argnums = 0) -> AnyFunction:
    """A function that returns the derivatives of y = f(x), in the shape y.shape + x.shape.

    For containers, the outer structure is that of y, and the inner one that of x. A tuple of
    `argnums` makes x a tuple. It takes one backward pass for each element of y, or for each element
    of x if x has fewer.
    """

    def jacobian_of_f(*args: Any, **options: Any) -> Any:
        call = _evaluate("jacobian", f, argnums, args, options)
        _check_holomorphic(call, [y for y in call.ys if is_complex(y)])
        _check_memory(call, _size(call.ys), "Use jvp or vjp for its product with a vector.")
        # For a real y of a complex x, a column would have only the derivative by x's real part.
        needs_rows = any(map(is_complex, call.xs)) and not all(map(is_complex, call.ys))
        if 0 < _size(call.xs) < _size(call.ys) and not needs_rows:
            # A user's backward that works on arrays cannot be transposed, but it can give rows.
            with contextlib.suppress(TypeError):
                return call.returned(call.like_outputs(_jacobian_by_columns(call)))
        return call.returned(call.like_outputs(_jacobian_by_rows(call, call.ys)))

    return jacobian_of_f


def hessian(f: AnyFunction, argnums: Argnums = 0) -> AnyFunction:
    """A function that returns the second derivatives of a scalar f, in the shape x.shape + x.shape.

    For a container or a tuple of `argnums`, it returns blocks: [i][j] is for x[i] and x[j].
    """

    def hessian_of_f(*args: Any, **options: Any) -> Any:
        call = _evaluate("hessian", f, argnums, args, options, scalar=True)
        _check_holomorphic(call, call.ys)
        _check_memory(call, _size(call.xs), "Use hvp for its product with a vector.")
        gxs = complex_vjp(call.outputs, call.xs, None, create_graph=True)
        return call.returned(call.like_inputs(_jacobian_by_rows(call, gxs)))

    return hessian_of_f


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


def _check_memory(call: Evaluation, rows: int, alternative: str) -> None:
    """Refuse a matrix that cannot be allocated now, instead of after hours of backward passes."""
    columns = _size(call.xs)
    nbytes = rows * columns * max((x.dtype.itemsize for x in call.ys + call.xs), default=0)
    if nbytes > 1 << 26:
        try:  # the rows and their stack exist together; memory that is not written costs nothing
            array_module(extend.is_on_gpu(call.xs[0])).empty(2 * nbytes, "uint8")
        except (MemoryError, ValueError):
            raise MemoryError(
                f"{call.name}: the result would have {rows:,} x {columns:,} elements, which is "
                f"{nbytes / 1e9:,.1f} GB, and computing it takes twice that much memory. "
                f"{alternative} For the derivative at each point of a batch, use dezero.grad."
            ) from None


def _jacobian_by_rows(call: Evaluation, ys: list[Variable]) -> list[Any]:
    """For each of ys, its blocks in the structure of the arguments."""
    results = []
    for y in ys:
        rows = [complex_vjp(y, call.xs, unit, call.create_graph) for unit in _unit_vectors(y)]
        blocks = [_block([row[i] for row in rows], 0, y, x) for i, x in enumerate(call.xs)]
        results.append(call.like_inputs(blocks))
    return results


def _jacobian_by_columns(call: Evaluation) -> list[Any]:
    """The same as `_jacobian_by_rows(call, call.ys)`."""
    us, gxs = symbolic_vjp(call)
    blocks = []
    for x, gx in zip(call.xs, gxs):
        columns = [grad(gx, us, unit, call.create_graph) for unit in _unit_vectors(x)]
        blocks.append([_block([c[i] for c in columns], -1, y, x) for i, y in enumerate(call.ys)])
    return [call.like_inputs(blocks_of_y) for blocks_of_y in zip(*blocks)]


def _unit_vectors(x: Variable) -> Iterator[Variable]:
    """For each element of x, an array of x's shape that is 1 there and 0 elsewhere."""
    for i in range(x.size):
        unit = xp.zeros_like(extend.array_of(x), shape=x.size)
        unit[i] = 1
        yield constant(unit.reshape(x.shape))


def _block(parts: list[Variable], axis: int, y: Variable, x: Variable) -> Variable:
    if not parts:
        return constant(xp.zeros_like(extend.array_of(x), shape=y.shape + x.shape))
    return stack(parts, axis).reshape(y.shape + x.shape)
