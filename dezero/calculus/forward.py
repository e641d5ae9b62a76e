"""Forward mode: derivatives of any order along a direction, and Laplacians."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from dezero.calculus.batching.seeds import chunks, unit_vectors
from dezero.calculus.batching.watcher import Batching
from dezero.calculus.evaluation import AnyFunction, Evaluation, safe_to_modify
from dezero.calculus.loops.body import with_nested
from dezero.calculus.products import evaluate_at, joined, linear_in, vectors
from dezero.calculus.taylor import Expansion
from dezero.core import Function, Variable, autograd, checks, convert, grad, using_config
from dezero.core.complex_parts import is_complex
from dezero.functions.factorization import Complement, Factorization


def jet(f: AnyFunction, x: Any, v: Any, order: int) -> list[Any]:
    """The derivatives of f(x + t * v) with respect to t at 0, from order 0 to `order`.

    The time grows polynomially with the order, where that of nested gradients grows exponentially.
    v is structured like x, and each derivative like f(x). A tuple x holds several arguments of f.
    """
    if type(order) is bool or not isinstance(order, int | np.integer) or order < 0:
        raise ValueError(f"jet: order is {order!r}. Give a whole number, 0 or more.")
    call = evaluate_at("jet", f, x, v)
    vs = vectors(call, "x", v)
    if any(is_complex(v) and not is_complex(x) for v, x in zip(vs, call.xs)):
        raise TypeError("jet: v is complex, but x is real. Give x as complex numbers too.")
    results = [call.outputs]
    # Coefficient k has the factor step**k / k!. With a step of 1, it would underflow in float32
    # from order 35. A power of 2 adds no rounding error.
    step = 1 if order <= 20 else 2 ** (int(order).bit_length() - 2)
    with using_config("enable_backprop", call.create_graph):
        vs = vs if step == 1 else [v * step for v in vs]
        for k, terms in zip(range(1, order + 1), coefficients(call, vs, order)):
            results.append(call.like_outputs(_derivative(y, k, step) for y in terms))
        return call.returned(safe_to_modify(results, (x, v)))  # type: ignore[no-any-return]


def _derivative(x: Variable, k: int, step: int) -> Variable:
    """x * k! / step**k, in parts, because k! can overflow long before the derivative does."""
    for start in range(1, k + 1, 8):
        factor = math.prod(j / step for j in range(start, min(start + 8, k + 1)))
        x = x if factor == 1 else x * factor
    return x


def jvp(f: AnyFunction, x: Any, v: Any) -> Any:
    """The Jacobian-vector product of f at x. v is structured like x, and the result like f(x).

    A tuple x holds several arguments of f, and v is then a tuple too.
    """
    call = evaluate_at("jvp", f, x, v)
    with using_config("enable_backprop", call.create_graph):
        tangents = linear_in(call, "x", v, lambda vs: next(coefficients(call, vs)))
        return call.returned(call.like_outputs(safe_to_modify(tangents, v)))


def laplacian(f: AnyFunction) -> AnyFunction:
    """A function that returns the sum of f's second derivatives over the elements of x.

    x is the first argument, and the result is structured like f(x). For a batch of points, write
    `vmap(laplacian(f))`.
    """

    def laplacian_of_f(*args: Any, **options: Any) -> Any:
        call = Evaluation("laplacian", partial(f, **options), 0, args, options.values())
        if any(map(is_complex, call.xs)):
            raise TypeError("laplacian: x is complex. Pass its two parts as one real array.")
        with using_config("enable_backprop", call.create_graph):
            parts = [
                _laplacian_along(call, x, part) for x in call.xs for part in chunks(call, x.size)
            ]
            sums = [sum(terms[1:], terms[0]) for terms in zip(*parts)]
            return call.returned(call.like_outputs(sums or map(convert.zeros_like, call.ys)))

    return laplacian_of_f


def _laplacian_along(call: Evaluation, x: Variable, elements: range) -> list[Variable]:
    """The forward Laplacian: Taylor mode to order 2, along a batch of unit vectors.

    Coefficient 2 enters every rule linearly. So only its mean over the batch is carried along.
    """
    level = Batching(len(elements))

    def mean(term: Variable, c: float) -> Variable:
        batch = level.batch_of(term)
        with using_config("_watcher", level.outer):
            return term * c if batch is None else batch.sum(0) * (c / level.size)

    direction = level.example(unit_vectors(x, elements))
    try:
        with level:
            vs = [direction if other is x else None for other in call.xs]
            _, second = itertools.islice(coefficients(call, vs, 2, mean), 2)
        return [term * (2 * len(elements)) for term in second]
    finally:
        del direction, vs
        level.close()


def checked_nodes(call: Evaluation) -> list[Function]:
    """The nodes of f's graph. As `grad` does, raise or warn if a part of that is missing."""
    nodes, xs = autograd.ancestors(call.ys, autograd.oldest_serial(call.xs)), set(call.xs)
    is_connected = not xs.isdisjoint(itertools.chain(call.ys, *(f.inputs for f in nodes)))
    for y in call.ys[:1] if is_connected else call.ys:
        checks.check_grad_graph(y, nodes, xs, found=xs if is_connected else ())
    return nodes


def coefficients(
    call: Evaluation,
    vs: Sequence[Variable | None],
    order: int = 1,
    mean: Callable[[Variable, float], Variable] | None = None,
) -> Iterator[list[Variable]]:
    """Yield Taylor coefficient 1, 2, ... of f's results, as its inputs move along `vs`."""
    expansion, start = Expansion(mean), autograd.oldest_serial(call.xs)
    nodes = checked_nodes(call)
    for x, v in zip(call.xs, vs):
        if v is not None:
            expansion.add_source(x, [v])
    if mean:
        expansion.omit_unused(nodes)
    steps = expansion.expand(call.ys, start, order)
    if any(isinstance(f, Factorization | Complement) for f in with_nested(nodes)):
        # Its vectors may have no derivative, where f has one. Only a backward pass can tell.
        def vjp(us: list[Variable]) -> list[tuple[Variable, Variable]]:
            return list(zip(call.xs, grad(joined(call.ys), call.xs, joined(us), create_graph=True)))

        first = next(expansion.linearize(call.ys, vjp, 1))
        steps = itertools.chain([first], itertools.islice(steps, 1, None))
    try:
        for terms in steps:
            yield [convert.zeros_like(y) if t is None else t for y, t in zip(call.ys, terms)]
    finally:
        expansion.clear()
