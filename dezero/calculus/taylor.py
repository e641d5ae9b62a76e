"""Taylor mode: the power series of every value in a graph, from those of its inputs.

Coefficient k of x(t) is its k-th derivative at t = 0, divided by k!. None stands for zero. There is
one rule for each kind of operation, and each takes O(k) operations for coefficient k:

    linear          y[k] = f(x[k])
    bilinear        y[k] = sum over j of f(a[j], b[k - j])
    elementwise     y' = slope * x', where `backward` gives the slope, which is a series too
    anything else   the same with y' = J @ x', which comes from transposing `backward`

`taylor_rules.py` has the first two, and faster rules for a few operations.

The coefficients are Variables, so they can be differentiated, batched and replayed.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from dezero import backend, core
from dezero.calculus.definitions import by_definition
from dezero.calculus.evaluation import DataReads, depends_on, new_input
from dezero.calculus.taylor_rules import (
    SPECIAL_RULES,
    Rule,
    Series,
    Term,
    Terms,
    linear_rule,
    product,
    shaped,
    sum_of,
    times,
)
from dezero.core import (
    Config,
    Function,
    Variable,
    autograd,
    constant,
    convert,
    extend,
    using_config,
)
from dezero.core.complex_parts import gradient_for, is_complex
from dezero.functions.elementwise import MulNoNaN
from dezero.functions.fused import Fused
from dezero.functions.linear import Linear
from dezero.tracing.partials import linked_outputs, vector_jacobian

USES_DATA = (
    "Forward mode is derived from each Function's backward, but {}.backward used {}.data. Compute "
    "with the Variable itself there. For first derivatives, vjp and jacobian work as it is."
)


class Node:
    """A Function of the graph, with the series of its outputs so far."""

    def __init__(self, rule: Rule, outputs: list[Series]) -> None:
        self.rule, self.outputs = rule, outputs

    def advance(self, k: int) -> None:
        while len(self.outputs[0]) <= k:
            terms = next(self.rule)
            for series, term in zip(self.outputs, terms if isinstance(terms, list) else [terms]):
                series.append(term)


class Expansion:
    """The series of the Variables that depend on some sources.

    For a Laplacian, `mean(term, c)` is c times the mean of a term over the batch of directions.
    """

    def __init__(self, mean: Callable[[Variable, float], Variable] | None = None) -> None:
        self.series: dict[Variable, Series] = {}
        self.mean = mean
        self.order = 0  # which the node that is advancing must reach, and its inputs have reached
        self._first_unused: set[int] = set()  # the ids of series; see `omit_unused`
        self._ones: dict[Any, Variable] = {}
        self._nodes: dict[Any, Node] = {}  # by Function, and by what an elementwise one computes

    def add_source(self, x: Variable, coefficients: Iterable[Term]) -> None:
        self.series[x] = [x, *coefficients]

    def expand(self, ys: Sequence[Variable], after: int, order: int = 1) -> Iterator[list[Term]]:
        """Yield coefficient 1, 2, ... of each of ys, whose graph is newer than `after`.

        Each node computes its coefficients up to `order` together, while they are in the cache.
        """
        nodes = [node for f in autograd.ancestors(ys, after) if (node := self._node(f))]
        for k in itertools.count(1):
            for node in nodes:
                self.order = max(k, order)
                node.advance(self.order)
            yield [self.term(y, k) for y in ys]

    def omit_unused(self, graph: list[Function]) -> None:
        """For a Laplacian: a value that only enters linear operations needs no coefficient 1."""
        graph = [f for f in graph if self._node(f)]
        used: set[int] = set()
        for f in reversed(graph):
            outputs = set(map(id, self._nodes[f].outputs))
            inputs = [id(self.series[x]) for x in f.inputs if x in self.series]
            kinds = {"bilinear"} if type(f) is Linear else extend.kinds(f)
            if outputs & used or not (
                "linear" in kinds or ("bilinear" in kinds and len(inputs) == 1)
            ):
                used.update(inputs)
            self._first_unused |= outputs
        self._first_unused -= used
        self._nodes = {f: self._nodes[f] for f in graph}  # so that no slope shares such a series

    def clear(self) -> None:
        """Free the coefficients now. The rules refer back to this object, which is a cycle."""
        self.series.clear()
        self._nodes.clear()

    def term(self, x: Variable, k: int) -> Term:
        series = self.series.get(x)
        return x if k == 0 else series[k] if series and k < len(series) else None

    def combine(self, term: Term, c: float = 1) -> Any:
        """c times a term that has products of coefficients above the zeroth."""
        return self.mean(term, c) if self.mean and term is not None else times(term, c)

    def _node(self, f: Function) -> Node | None:
        if f in self._nodes:
            return self._nodes[f]
        ys = linked_outputs(f)
        active = [x in self.series and flag for x, flag in zip(f.inputs, f._inputs_require_grad)]
        if not any(active) or any(y in self.series for y in ys):  # a constant, or a source
            return None
        # Common-subexpression elimination. The slope of cos(x) is sin(x) again, so chains end.
        key = _expression(f, active)
        node = self._nodes.get(key) or Node(self._rule(f, ys, active), [[y] for y in ys])
        self._nodes[f] = self._nodes[key] = node
        self.series.update({y: series for y, series in zip(ys, node.outputs) if y is not None})
        return node

    def _rule(self, f: Function, ys: list[Any], active: list[bool]) -> Rule:
        kinds, terms = extend.kinds(f), Terms(self, f, active)
        if type(f) in SPECIAL_RULES and (rule := SPECIAL_RULES[type(f)](terms, ys[0])):
            return rule
        if isinstance(f, Fused) and extend.is_traceable(f):  # a subclass may compute otherwise
            return self._by_definition(f, terms)
        if "linear" in kinds:
            return linear_rule(terms)
        if "bilinear" in kinds and (len(active) == 2 or extend.is_traceable(f)):
            return (terms.cauchy(terms.again, k) for k in itertools.count(1))
        if "elementwise" in kinds and len(ys) == 1 and _has_slopes(f, ys[0], active):
            return self._elementwise(f, ys[0], terms)
        return self._linearized(f, ys, terms)

    def _by_definition(self, f: Function, terms: Terms) -> Rule:
        start = extend.next_serial()
        with using_config("enable_backprop", True):
            ys = by_definition(f, [x if a else constant(x) for x, a in zip(f.inputs, terms.active)])
        return self.expand(ys, start)

    def _elementwise(self, f: Function, y: Variable, terms: Terms) -> Rule:
        start, positions = extend.next_serial(), terms.positions
        one = backend.zeros(extend.array_of(y), () if extend.is_traceable(f) else y.shape) + 1
        f.needs = terms.active
        with using_config("enable_backprop", True), DataReads() as reads:
            slopes = f.backward(self._one(one))
        slopes = [_as_tuple(slopes)[i] for i in positions]
        pairs = [(i, convert.lift(s)) for i, s in zip(positions, slopes) if s is not None]
        expansion = self.expand([slope for _, slope in pairs], start)
        # y[k] = x[k] * slope[0] + (sum over 0 < j < k of j * x[j] * slope[k - j]) / k
        scaled: list[Series] = [[None] for _ in pairs]
        only = f.inputs[pairs[0][0]] if len(pairs) == 1 and extend.is_traceable(f) else None
        # If that one input was broadcast, a backward pass would sum f'' over its copies.
        if only is not None and (only.shape != y.shape or is_complex(only) or is_complex(y)):
            only = None
        for k in itertools.count(1):
            parts = []
            if k > 1:
                self._check_reads(f, reads)
            if k == 1 and only is not None and id(self.series[y]) in self._first_unused:
                yield None
                continue
            if k == 2 and only is not None and self.mean:
                parts.append(self._second_order(only, pairs[0][1]))
            elif k > 1:
                next(expansion)
                for (i, slope), rates in zip(pairs, scaled):
                    rates.append(times(terms.of(i, k - 1), k - 1))
                    products = (
                        product(core.mul, rates[j], self.term(slope, k - j)) for j in range(1, k)
                    )
                    parts.append(self.combine(sum_of(products), 1 / k))
            for i, slope in pairs:
                if (x := terms.of(i, k)) is not None:
                    # A slope without a graph is made of masks, and blocks even an infinite x[k].
                    parts.append(slope * x if slope.creator else MulNoNaN()(slope, x))
            total = sum_of(parts)
            yield None if total is None else shaped(gradient_for(y, total), y)

    def _second_order(self, x: Variable, slope: Variable) -> Term:
        """x[1] * slope[1] / 2 as f''(x) * x[1]**2 / 2, with one product for each direction."""
        if (first := self.term(x, 1)) is None:
            return None
        ones = convert.new_constant(backend.xp.ones_like(extend.array_of(slope)))
        curvature = vector_jacobian([slope], [ones], [x]).get(x)
        return product(core.mul, curvature, self.combine(first * first, 0.5))

    def _one(self, array: Any) -> Variable:
        """One Variable for equal arrays of ones, so that equal slopes are recognized."""
        key = array.shape, array.dtype, backend.on_gpu(array)
        return self._ones.setdefault(key, convert.new_constant(array))

    def _linearized(self, f: Function, ys: list[Any], terms: Terms) -> Rule:
        run_backward = Config._watcher.backward if Config._watcher else autograd.input_gradients

        def vjp(us: list[Any]) -> list[tuple[Variable, Variable]]:
            f.needs = terms.active
            return run_backward(f, us)

        # At zeros, the checks of a decomposition stay silent. `coefficients` has made them for f.
        # A user's backward may skip its work at zeros.
        yield from self.linearize(ys, vjp, 0 if extend.is_traceable(f) else 1, f)

    def linearize(
        self,
        ys: list[Any],
        vjp: Callable[[list[Any]], list[tuple[Variable, Variable]]],
        at: float,
        f: Function | None = None,
    ) -> Rule:
        """The series of ys, from the linear function `vjp`, which is evaluated where it is `at`."""
        start = extend.next_serial()
        with using_config("enable_backprop", True):
            us = [None if y is None else new_input(convert.zeros_like(y) + at) for y in ys]
            used = [u for u in us if u is not None]
            with DataReads() as reads:
                pairs = vjp(us)
        is_cut = any(extend.missing_graph(gx) for _, gx in pairs)  # it ran a pass of its own
        if is_cut or any(depends_on(x, used) for x in reads.variables):
            raise TypeError(USES_DATA.format(type(f).__name__ if f else "a Function", "gy"))

        # y' is the gradient of <vjp(u), x'> with respect to u. It is a graph of x and x'.
        with using_config("enable_backprop", True):
            firsts = [self.term(x, 1) for x, _ in pairs]
            rates = [
                new_input(convert.zeros_like(x) if t is None else t)
                for (x, _), t in zip(pairs, firsts)
            ]
            found = vector_jacobian([gx for _, gx in pairs], rates, used)
        derivatives = [found.get(u) if u is not None else None for u in us]
        yield derivatives

        self._check_reads(f, reads)
        for rate in rates:
            self.add_source(rate, [])
        expansion = self.expand([d for d in derivatives if d is not None], start)
        for k in itertools.count(2):
            for (x, _), rate in zip(pairs, rates):
                self.series[rate].append(times(self.term(x, k), k))
            next(expansion)
            yield [
                None if d is None else self.combine(self.term(d, k - 1), 1 / k) for d in derivatives
            ]

    def _check_reads(self, f: Function | None, reads: DataReads) -> None:
        if any(x in self.series for x in reads.variables):
            raise TypeError(
                USES_DATA.format(type(f).__name__ if f else "a Function", "an input's ")
            )


def _expression(f: Function, active: list[bool]) -> Any:
    """A key that is equal for built-in elementwise nodes that compute the same."""
    if not ("elementwise" in extend.kinds(f) and extend.is_traceable(f)):
        return f
    return type(f), *f.__getstate__().values(), *map(id, f.inputs), *active


def _has_slopes(f: Function, y: Variable, active: list[bool]) -> bool:
    """Whether the backward of an elementwise f multiplies gy by one slope for each element of y.

    A user's backward sums over broadcast axes itself, and need not be holomorphic.
    """
    return extend.is_traceable(f) or not any(
        is_complex(x) or (is_active and x.shape != y.shape)
        for x, is_active in zip(f.inputs, active)
        if extend.has_data(x)
    )


def _as_tuple(gxs: Any) -> Sequence[Any]:
    return gxs if isinstance(gxs, tuple | list) else (gxs,)
