"""Gradients, Jacobians and Hessians of functions, and their products with vectors."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from dezero.backend import xp
from dezero.calculus.evaluation import DataReads, Evaluation, comes_from, stand_in
from dezero.core import Variable, constant, grad, using_config
from dezero.core.extend import array_of
from dezero.functions import concat, stack
from dezero.functions.elementwise import floating

AnyFunction: TypeAlias = Callable[..., Any]
Argnums: TypeAlias = int | Sequence[int]


def value_and_grad(f: AnyFunction, argnums: Argnums = 0) -> AnyFunction:
    """A function that returns f's value, which must be one number, and its gradient.

    The gradient is with respect to the argument at position `argnums`. For a tuple of positions,
    it is a tuple of gradients.
    """

    def value_and_grad_of_f(*args: Any, **options: Any) -> tuple[Any, Any]:
        call = _evaluate("value_and_grad", f, argnums, args, options)
        gxs = grad(call.scalar(), call.xs, create_graph=call.create_graph)
        return call.returned(call.y), _like(argnums, [call.returned(gx) for gx in gxs])

    return value_and_grad_of_f


def jacobian(f: AnyFunction, argnums: Argnums = 0) -> AnyFunction:
    """A function that returns the derivatives of y = f(x), in the shape y.shape + x.shape.

    For a tuple of `argnums`, it returns a tuple. It takes a sweep for each element of y, or for
    each element of x if those are fewer.
    """

    def jacobian_of_f(*args: Any, **options: Any) -> Any:
        call = _evaluate("jacobian", f, argnums, args, options)
        blocks = _jacobian(call.y, call.xs, call.create_graph)
        return _like(argnums, [call.returned(block) for block in blocks])

    return jacobian_of_f


def hessian(f: AnyFunction, argnums: Argnums = 0) -> AnyFunction:
    """A function that returns the second derivatives of a scalar f, in the shape x.shape + x.shape.

    For a tuple of `argnums`, it returns blocks: [i][j] is for the i-th and the j-th of them.
    """

    def hessian_of_f(*args: Any, **options: Any) -> Any:
        call = _evaluate("hessian", f, argnums, args, options)
        gxs = grad(call.scalar(), call.xs, create_graph=True)
        rows = [map(call.returned, _by_rows(gx, call.xs, call.create_graph)) for gx in gxs]
        return _like(argnums, [_like(argnums, list(row)) for row in rows])

    return hessian_of_f


def vjp(f: AnyFunction, x: Any, v: Any) -> Any:
    """v times the Jacobian of f at x. v has the shape of f(x), and the result that of x.

    A tuple x holds several arguments of f, and gives a tuple.
    """
    call = _evaluate_at("vjp", f, x, [v])
    gxs = grad(call.y, call.xs, _vector("vjp", v, call.y, "f(x)"), call.create_graph)
    results = tuple(map(call.returned, gxs))
    return results if isinstance(x, tuple) else results[0]


def jvp(f: AnyFunction, x: Any, v: Any) -> Any:
    """The Jacobian of f at x times v. v has the shape of x, and the result that of f(x).

    A tuple x holds several arguments of f, and v is then a tuple too.
    """
    vs = _directions("jvp", x, v)
    call = _evaluate_at("jvp", f, x, vs)
    u, gxs = _transposed(call.y, call.xs)
    (product,) = _along(call, vs, gxs, [u])
    return product


def hvp(f: AnyFunction, x: Any, v: Any) -> Any:
    """The Hessian of a scalar f at x times v, in two sweeps. v and the result have x's shape.

    A tuple x holds several arguments of f, and v and the result are then tuples too.
    """
    vs = _directions("hvp", x, v)
    call = _evaluate_at("hvp", f, x, vs)
    results = _along(call, vs, grad(call.scalar(), call.xs, create_graph=True), call.xs)
    return results if isinstance(x, tuple) else results[0]


def _along(
    call: Evaluation, vs: Sequence[Any], gxs: list[Variable], by: list[Variable]
) -> tuple[Any, ...]:
    """The derivatives of the dot product of `gxs` with `vs`, with respect to each of `by`."""
    v = concat([_vector(call.operation, v, gx, "x").reshape(-1) for v, gx in zip(vs, gxs)])
    with using_config("enable_backprop", True):
        g = concat([gx.reshape(-1) for gx in gxs])
    return tuple(map(call.returned, grad(g, by, v, call.create_graph)))


def _transposed(y: Variable, xs: list[Variable]) -> tuple[Variable, list[Variable]]:
    """A placeholder u, and u times each Jacobian.

    Those products are linear in u, so a sweep from them back to u multiplies by the Jacobian from
    the other side. That is forward mode, without a second rule for each operation.
    """
    u = stand_in(constant(xp.ones_like(array_of(y))))
    with DataReads() as reads:
        gxs = grad(y, xs, u, create_graph=True)
    if any(comes_from(x, [u]) for x in reads.variables):
        raise TypeError(
            "jvp differentiates the backward pass, but a Function's backward used gy.data. "
            "Compute with gy itself there, or use vjp or jacobian."
        )
    return u, gxs


def _jacobian(y: Variable, xs: list[Variable], create_graph: bool) -> list[Variable]:
    if 0 < sum(x.size for x in xs) < y.size:
        # A user's backward that works on arrays cannot be transposed, but it can still give rows.
        with contextlib.suppress(TypeError):
            return _by_columns(y, xs, create_graph)
    return _by_rows(y, xs, create_graph)


def _by_rows(y: Variable, xs: list[Variable], create_graph: bool) -> list[Variable]:
    rows = [grad(y, xs, unit, create_graph) for unit in _units(y)]
    return [_block([row[i] for row in rows], 0, y, x) for i, x in enumerate(xs)]


def _by_columns(y: Variable, xs: list[Variable], create_graph: bool) -> list[Variable]:
    u, gxs = _transposed(y, xs)
    return [
        _block([grad(gx, u, unit, create_graph)[0] for unit in _units(x)], -1, y, x)
        for x, gx in zip(xs, gxs)
    ]


def _units(x: Variable) -> Iterator[Variable]:
    """For each element of x, zeros with a one in its place."""
    for i in range(x.size):
        unit = xp.zeros_like(array_of(x), shape=x.size)
        unit[i] = 1
        yield constant(unit.reshape(x.shape))


def _block(parts: list[Variable], axis: int, y: Variable, x: Variable) -> Variable:
    if not parts:
        return constant(xp.zeros_like(array_of(x), shape=y.shape + x.shape))
    return stack(parts, axis).reshape(y.shape + x.shape)


def _evaluate(
    operation: str, f: AnyFunction, argnums: Argnums, args: Sequence[Any], options: dict[str, Any]
) -> Evaluation:
    numbers = list(argnums) if isinstance(argnums, Sequence) else [argnums]
    n = len(args)
    if not numbers or not all(isinstance(i, int | np.integer) and -n <= i < n for i in numbers):
        raise ValueError(
            f"{operation}: argnums is {argnums!r}, and f was given {n} positional argument(s). "
            "Give the position of one, counting from 0, or a tuple of positions."
        )
    positions = [i % n for i in numbers]
    if len(set(positions)) < len(positions):
        raise ValueError(f"{operation}: argnums is {argnums!r}. Name each argument only once.")
    return Evaluation(operation, functools.partial(f, **options), args, positions, options.values())


def _evaluate_at(operation: str, f: AnyFunction, x: Any, vs: Sequence[Any]) -> Evaluation:
    args = x if isinstance(x, tuple) else (x,)
    if not args:
        raise ValueError(f"{operation}: x is an empty tuple. Give the arguments of f.")
    return Evaluation(operation, f, args, range(len(args)), vs)


def _like(argnums: Argnums, results: list[Any]) -> Any:
    return tuple(results) if isinstance(argnums, Sequence) else results[0]


def _directions(operation: str, x: Any, v: Any) -> Sequence[Any]:
    if not isinstance(x, tuple):
        return [v]
    if not isinstance(v, tuple | list) or len(v) != len(x):
        raise ValueError(
            f"{operation}: x is a tuple of {len(x)} argument(s). Give v as a tuple of as many."
        )
    return v


def _vector(operation: str, v: Any, like: Variable, name: str) -> Variable:
    vector = None if v is None else floating(v, like)
    if vector is None or vector.shape != like.shape:
        found = "is None" if vector is None else f"has shape {vector.shape}"
        raise ValueError(f"{operation}: v {found}. Give it the shape of {name}, {like.shape}.")
    return vector
