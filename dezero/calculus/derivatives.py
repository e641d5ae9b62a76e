"""Gradients, Jacobians and Hessians of functions, and their products with vectors."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

from dezero.backend import array_module, xp
from dezero.calculus.evaluation import Argnums, DataReads, Evaluation, depends_on, new_input
from dezero.core import Variable, constant, extend, grad, using_config
from dezero.functions import concat, stack
from dezero.functions.elementwise import as_floating

AnyFunction: TypeAlias = Callable[..., Any]


def value_and_grad(f: AnyFunction, argnums: Argnums = 0) -> AnyFunction:
    """A function that returns f's value, which must be one number, and its gradient.

    The gradient is with respect to the argument at position `argnums`. For a tuple of positions,
    it is a tuple of gradients.
    """

    def value_and_grad_of_f(*args: Any, **options: Any) -> tuple[Any, Any]:
        call = Evaluation("value_and_grad", partial(f, **options), argnums, args, options.values())
        gxs = grad(call.scalar(), call.xs, create_graph=call.create_graph)
        return call.convert(call.y), call.pack(map(call.convert, gxs))

    return value_and_grad_of_f


def jacobian(f: AnyFunction, argnums: Argnums = 0) -> AnyFunction:
    """A function that returns the derivatives of y = f(x), in the shape y.shape + x.shape.

    For a tuple of `argnums`, it returns a tuple. It takes one backward pass for each element of y,
    or for each element of x if x has fewer.
    """

    def jacobian_of_f(*args: Any, **options: Any) -> Any:
        call = Evaluation("jacobian", partial(f, **options), argnums, args, options.values())
        _check_memory(call, call.y.size, "Use jvp or vjp for its product with a vector.")
        if 0 < sum(x.size for x in call.xs) < call.y.size:
            # A user's backward that works on arrays cannot be transposed, but it can give rows.
            with contextlib.suppress(TypeError):
                return _jacobian_by_columns(call)
        return _jacobian_by_rows(call, call.y)

    return jacobian_of_f


def hessian(f: AnyFunction, argnums: Argnums = 0) -> AnyFunction:
    """A function that returns the second derivatives of a scalar f, in the shape x.shape + x.shape.

    For a tuple of `argnums`, it returns blocks: [i][j] is for the i-th and the j-th of them.
    """

    def hessian_of_f(*args: Any, **options: Any) -> Any:
        call = Evaluation("hessian", partial(f, **options), argnums, args, options.values())
        y, rows = call.scalar(), sum(x.size for x in call.xs)
        _check_memory(call, rows, "Use hvp for its product with a vector.")
        gxs = grad(y, call.xs, create_graph=True)
        return call.pack(_jacobian_by_rows(call, gx) for gx in gxs)

    return hessian_of_f


def vjp(f: AnyFunction, x: Any, v: Any) -> Any:
    """The vector-Jacobian product of f at x. v has the shape of f(x), and the result that of x.

    A tuple x holds several arguments of f, and gives a tuple.
    """
    call = _evaluate_at("vjp", f, x, [v])
    gxs = grad(call.y, call.xs, _vector("vjp", v, call.y, "f(x)"), call.create_graph)
    return call.pack(map(call.convert, gxs))


def jvp(f: AnyFunction, x: Any, v: Any) -> Any:
    """The Jacobian-vector product of f at x. v has the shape of x, and the result that of f(x).

    A tuple x holds several arguments of f, and v is then a tuple too.
    """
    vs = _directions("jvp", x, v)
    call = _evaluate_at("jvp", f, x, vs)
    u, gxs = _symbolic_vjp(call)
    return _grad_of_dot(call, gxs, vs, [u])[0]


def hvp(f: AnyFunction, x: Any, v: Any) -> Any:
    """The Hessian-vector product of a scalar f at x. v and the result have the shape of x.

    A tuple x holds several arguments of f, and v and the result are then tuples too.
    """
    vs = _directions("hvp", x, v)
    call = _evaluate_at("hvp", f, x, vs)
    gxs = grad(call.scalar(), call.xs, create_graph=True)
    return call.pack(_grad_of_dot(call, gxs, vs, call.xs))


def _check_memory(call: Evaluation, rows: int, alternative: str) -> None:
    """Refuse a matrix that cannot be allocated now, instead of after hours of backward passes."""
    columns = sum(x.size for x in call.xs)
    nbytes = rows * columns * max(x.dtype.itemsize for x in (call.y, *call.xs))
    if nbytes > 1 << 26:
        try:  # the rows and their stack exist together; memory that is not written costs nothing
            array_module(extend.is_on_gpu(call.xs[0])).empty(2 * nbytes, "uint8")
        except (MemoryError, ValueError):
            raise MemoryError(
                f"{call.name}: the result would have {rows:,} x {columns:,} elements, which is "
                f"{nbytes / 1e9:,.1f} GB, and computing it takes twice that much memory. "
                f"{alternative} For the derivative at each point of a batch, use dezero.grad."
            ) from None


def _grad_of_dot(call: Evaluation, gxs: list[Variable], vs: Any, xs: list[Variable]) -> list[Any]:
    """The gradients of the dot product of `gxs` and `vs`, with respect to each of `xs`."""
    v = concat([_vector(call.name, v, gx, "x").reshape(-1) for v, gx in zip(vs, gxs)])
    with using_config("enable_backprop", True):
        g = concat([gx.reshape(-1) for gx in gxs])
    return [call.convert(result) for result in grad(g, xs, v, call.create_graph)]


def _symbolic_vjp(call: Evaluation) -> tuple[Variable, list[Variable]]:
    """A placeholder u, and the vector-Jacobian products u @ J as functions of u.

    They are linear in u, so a backward pass from them to u, starting from v, computes J @ v.
    This gives forward-mode differentiation without a second rule for each operation.
    """
    u = new_input(constant(xp.ones_like(extend.array_of(call.y))))
    with DataReads() as reads:
        gxs = grad(call.y, call.xs, u, create_graph=True)
    if any(depends_on(x, [u]) for x in reads.variables):
        raise TypeError(
            "jvp differentiates the backward pass, but a Function's backward used gy.data. "
            "Compute with gy itself there, or use vjp or jacobian."
        )
    return u, gxs


def _jacobian_by_rows(call: Evaluation, y: Variable) -> Any:
    rows = [grad(y, call.xs, unit, call.create_graph) for unit in _unit_vectors(y)]
    blocks = [_block([row[i] for row in rows], 0, y, x) for i, x in enumerate(call.xs)]
    return call.pack(map(call.convert, blocks))


def _jacobian_by_columns(call: Evaluation) -> Any:
    u, gxs = _symbolic_vjp(call)
    blocks = [
        _block([grad(gx, u, e, call.create_graph)[0] for e in _unit_vectors(x)], -1, call.y, x)
        for x, gx in zip(call.xs, gxs)
    ]
    return call.pack(map(call.convert, blocks))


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


def _evaluate_at(operation: str, f: AnyFunction, x: Any, vs: Sequence[Any]) -> Evaluation:
    if not isinstance(x, tuple):
        return Evaluation(operation, f, 0, [x], vs)
    if not x:
        raise ValueError(f"{operation}: x is an empty tuple. Give the arguments of f.")
    return Evaluation(operation, f, range(len(x)), x, vs)


def _directions(operation: str, x: Any, v: Any) -> Sequence[Any]:
    if not isinstance(x, tuple):
        return [v]
    if not isinstance(v, tuple | list) or len(v) != len(x):
        raise ValueError(
            f"{operation}: x is a tuple of {len(x)} argument(s). Give v as a tuple of as many."
        )
    return v


def _vector(operation: str, v: Any, like: Variable, name: str) -> Variable:
    vector = None if v is None else as_floating(v, like)
    if vector is None or vector.shape != like.shape:
        found = "is None" if vector is None else f"has shape {vector.shape}"
        raise ValueError(f"{operation}: v {found}. Give it the shape of {name}, {like.shape}.")
    return vector
