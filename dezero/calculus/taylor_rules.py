"""Recurrences for the Taylor coefficients of sums, products and other particular operations.

`taylor.py` chooses among them, and derives the rules of all other operations from `backward`.
"""

import copy
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeAlias

import numpy as np

from dezero import core
from dezero.core import (
    Function,
    Variable,
    convert,
    extend,
)
from dezero.core.indexed import SetItem
from dezero.functions import convolution, factorization, shape
from dezero.functions.elementwise import AsType
from dezero.functions.linalg import Inv, Solve
from dezero.functions.linear import Linear
from dezero.functions.selection import Where
from dezero.functions.triangular import SolveTriangular, tril, triu
from dezero.tracing.partials import Alias

Term: TypeAlias = Variable | None
Series: TypeAlias = list[Term]
Rule: TypeAlias = Iterator[Any]  # yields coefficient 1, 2, ... of the output, or a list for several


class Coefficients(Protocol):
    """What the rules use of `taylor.Expansion`."""

    order: int

    def term(self, x: Variable, k: int) -> Term: ...

    def combine(self, term: Term, c: float = 1) -> Term: ...


class Terms:
    """The coefficients of one node's inputs."""

    def __init__(self, expansion: Coefficients, f: Function, active: list[bool]) -> None:
        self.expansion, self.f, self.active = expansion, f, active
        self.positions = [i for i, is_active in enumerate(active) if is_active]

    def of(self, i: int, k: int) -> Term:
        return self.expansion.term(self.f.inputs[i], k) if self.active[i] or k == 0 else None

    def again(self, *xs: Any) -> Any:
        """The same operation on other inputs."""
        f = self.f
        return (extend.unlinked_copy(f) if extend.is_traceable(f) else copy.copy(f))(*xs)

    def cauchy(self, multiply: Callable[..., Variable], k: int) -> Term:
        """Coefficient k of `multiply`, which is linear in each of the first two inputs."""
        return self.products(
            multiply, lambda j: self.of(0, j), lambda j: self.of(1, j), k, range(k + 1)
        )

    def products(self, multiply: Any, a: Any, b: Any, k: int, orders: Iterable[int]) -> Term:
        """The sum of multiply(a(j), b(k - j)) over the orders j."""
        products = {j: product(multiply, a(j), b(k - j)) for j in orders}
        ends = [products.pop(j, None) for j in (0, k)]
        return sum_of([*ends, self.expansion.combine(sum_of(products.values()))])


def linear_rule(t: Terms) -> Rule:
    f = t.f
    data = range(len(f.inputs))[_DATA_INPUTS.get(type(f), slice(0))]
    for k in itertools.count(1):
        terms = [t.of(i, k) for i in range(len(f.inputs))]
        if all(term is None for term in terms):
            yield [None] * len(f.outputs)
            continue
        for i, x in enumerate(f.inputs):
            if terms[i] is None:
                is_data = i in data or t.active[i] or (extend.has_data(x) and x.dtype.kind in "fc")
                terms[i] = convert.zeros_like(x) if is_data else x
        yield t.again(*terms)


# In other linear operations, an input of integers or booleans is an index or a mask.
_DATA_INPUTS = {
    Where: slice(1, 3),
    SetItem: slice(2),
    shape.Concat: slice(None),
    shape.Stack: slice(None),
}


def _add(t: Terms, y: Variable) -> Rule:
    """As `linear_rule`, without adding zeros."""
    for k in itertools.count(1):
        a, b = t.of(0, k), t.of(1, k)
        if a is not None and b is not None:
            yield t.again(a, b)
        else:
            term = a if b is None else -b if type(t.f) is core.Sub else b
            yield None if term is None else shaped(term, y)


def _power(t: Terms, y: Variable) -> Rule | None:
    """The square, with each product of two different coefficients taken once."""
    if t.f.c != 2:  # type: ignore[attr-defined]
        return None

    def square(k: int) -> Term:
        x = functools.partial(t.of, 0)
        middle = [t.products(core.mul, x, x, k, [k // 2])] if k % 2 == 0 else []
        return sum_of([t.products(core.ScaledMul(2), x, x, k, range((k + 1) // 2)), *middle])

    return map(square, itertools.count(1))


def _affine(t: Terms, y: Variable) -> Rule:
    """A product of the first two inputs, and perhaps a bias along axis 1."""
    multiply = core.matmul if type(t.f) is Linear else t.again
    for k in itertools.count(1):
        bias = t.of(2, k) if len(t.active) > 2 else None
        bias = None if bias is None else shaped(bias.reshape(-1, *[1] * (y.ndim - 2)), y)
        yield sum_of([t.cauchy(multiply, k), bias])


def _solve(t: Terms, y: Variable) -> Rule:
    """From A @ y = b: A[0] @ y[k] = b[k] - sum over j > 0 of A[j] @ y[k - j]."""
    f: Any = t.f
    part = (tril if f.lower else triu) if type(f) is SolveTriangular else lambda A: A
    series: Series = [y]
    for k in itertools.count(1):
        known = t.products(
            lambda A, y: part(A) @ y,
            functools.partial(t.of, 0),
            series.__getitem__,
            k,
            range(1, k + 1),
        )
        right = sum_of([None if type(f) is Inv else t.of(1, k), times(known, -1)])
        if right is not None:
            right = y @ right if type(f) is Inv else shaped(t.again(f.inputs[0], right), y)
        series.append(right)
        yield right


def _selected(t: Terms, y: Variable) -> Rule:
    """An operation that returns one of its inputs."""
    return (t.of(getattr(t.f, "position", 0), k) for k in itertools.count(1))


SPECIAL_RULES: dict[type, Callable[[Terms, Variable], Rule | None]] = {
    **dict.fromkeys([core.Add, core.Sub], _add),
    **dict.fromkeys([Linear, convolution.Conv2d, convolution.Deconv2d], _affine),
    **dict.fromkeys([Solve, SolveTriangular, Inv], _solve),
    **dict.fromkeys(
        [core.Copy, Alias, factorization.KeepAlive, factorization.WarnUnlessSmall], _selected
    ),
    core.Pow: _power,
}


def product(multiply: Callable[..., Variable], a: Term, b: Term) -> Term:
    return None if a is None or b is None else multiply(a, b)


def sum_of(terms: Iterable[Term]) -> Term:
    present = [term for term in terms if term is not None]
    return sum(present[1:], present[0]) if present else None


def times(term: Term, c: float) -> Term:
    return term if term is None or c == 1 else term * c


def shaped(term: Variable, y: Variable) -> Variable:
    """A coefficient with the shape and at least the dtype of y."""
    if term.dtype != y.dtype and not np.can_cast(y.dtype, term.dtype):
        term = AsType(np.promote_types(term.dtype, y.dtype))(term)
    return term if term.shape == y.shape else core.broadcast_to(term, y.shape)
