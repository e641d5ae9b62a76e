"""Einstein summation, as transposes, sums and matrix products. It needs no backward of its own."""

import itertools
import math
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from dezero.core import Operand, Variable, checks, lift
from dezero.tracing import watcher

# An axis is labelled by its letter. The axes of an ellipsis are "-1", "-2", ... from the right.
Labels = list[str]


class Term(NamedTuple):
    """A Variable with a label for each axis."""

    x: Variable
    labels: Labels

    def size(self, labels: Collection[str]) -> int:
        return math.prod(n for label, n in zip(self.labels, self.x.shape) if label in labels)

    def transposed(self, labels: Labels) -> Variable:
        return self.x.transpose([self.labels.index(label) for label in labels])

    def grouped(self, *groups: Labels) -> Variable:
        """x with one axis for each group of labels."""
        x = self.transposed(list(itertools.chain(*groups)))
        return x.reshape([self.size(group) for group in groups])

    def summed_to(self, kept: Collection[str]) -> "Term":
        axes = tuple(i for i, label in enumerate(self.labels) if label not in kept)
        labels = [label for label in self.labels if label in kept]
        return Term(self.x.sum(axes) if axes else self.x, labels)


def einsum(subscripts: str, *operands: Operand) -> Variable:
    """A sum of products over labelled axes, as in NumPy: "ij,jk->ik" is a matrix product.

    Labels that are not in the result are summed over. Without "->", the result has the labels that
    occur once, in alphabetical order. A label repeated in one operand takes a diagonal, "..." means
    any other axes, and axes of length 1 broadcast. Operands are multiplied two at a time.
    """
    xs = [lift(x, operands) for x in operands]
    try:
        inputs, output = _parse(subscripts, xs)
        terms = [_diagonal(Term(x, labels)) for x, labels in zip(xs, inputs)]
        sizes = _sizes(terms)
    except ValueError as error:
        shapes = checks.listed(xs) or "(none)"
        raise ValueError(
            f"einsum {subscripts!r} failed on input of shape {shapes}: {error}"
        ) from None

    # Remove the axes of length 1 that broadcast, since a term is constant along them.
    terms = [t.summed_to([c for c in t.labels if t.size([c]) == sizes[c]]) for t in terms]
    weights = dict.fromkeys(sizes, 2) if watcher.sizes_may_vary() else sizes
    while len(terms) > 1:
        pairs = itertools.combinations(range(len(terms)), 2)
        i, j = min(pairs, key=lambda pair: _cost(terms, pair, output, weights))
        kept = _remaining_labels(terms, (i, j), output)
        b, a = terms.pop(j), terms.pop(i)
        terms.append(_contract(a, b, kept, sizes))
    return terms[0].summed_to(output).transposed(output)


def _parse(subscripts: str, xs: Sequence[Variable]) -> tuple[list[Labels], Labels]:
    """The labels of each operand, and of the result."""
    if not isinstance(subscripts, str):
        raise TypeError('einsum takes the subscripts first, as in einsum("ij,jk->ik", x, W).')
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    parts = left.split(",")
    if not all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", part) for part in [*parts, right]):
        raise ValueError('write each operand and the result as letters, with at most one "...".')
    if len(parts) != len(xs):
        raise ValueError(f"it names {len(parts)} operand(s). Give as many.")

    inputs = [_labels(part, x.ndim - len(part.replace("...", ""))) for part, x in zip(parts, xs)]
    for part, labels, x in zip(parts, inputs, xs):
        if len(labels) != x.ndim:
            raise ValueError(f"{part!r} does not fit shape {x.shape}. Give each axis one letter.")
    used = list(itertools.chain(*inputs))
    ellipsis_ndim = len({label for label in used if not label.isalpha()})
    if not arrow:
        right = "..." + "".join(sorted(c for c in used if c.isalpha() and used.count(c) == 1))
    if ellipsis_ndim and "..." not in right:
        raise ValueError('the result lacks the axes under "...". Write "..." there too.')
    output = _labels(right, ellipsis_ndim)
    if len(set(output)) < len(output) or not set(output) <= set(used):
        raise ValueError("give the result only letters that an operand has, and each only once.")
    return inputs, output


def _labels(part: str, ellipsis_ndim: int) -> Labels:
    before, dots, after = part.partition("...")
    return [*before, *map(str, range(-ellipsis_ndim if dots else 0, 0)), *after]


def _diagonal(term: Term) -> Term:
    """Take a diagonal for each repeated label."""
    x, labels = term
    for i, j in itertools.combinations(range(x.ndim), 2):
        if labels[i] == labels[j]:
            n, rest = x.shape[i], [k for k in range(x.ndim) if k not in (i, j)]
            if x.shape[j] != n:
                raise ValueError(f"the diagonal {labels[i] * 2!r} needs axes of equal length.")
            flat = x.transpose(*rest, i, j).reshape([*(x.shape[k] for k in rest), n * n])
            return _diagonal(Term(flat[..., :: n + 1], [labels[k] for k in (*rest, i)]))
    return term


def _sizes(terms: list[Term]) -> dict[str, int]:
    """Each label's length, after broadcasting."""
    sizes: dict[str, int] = {}
    for x, labels in terms:
        for label, n in zip(labels, x.shape):
            if sizes.get(label, 1) == 1:
                sizes[label] = n
            elif n not in (1, sizes[label]):
                raise ValueError(
                    f"{label if label.isalpha() else '...'!r} stands for lengths {sizes[label]} "
                    f"and {n}. Axes that share a label must be equally long, or of length 1."
                )
    return sizes


def _remaining_labels(terms: list[Term], pair: tuple[int, int], output: Labels) -> set[str]:
    """The labels that the result or other terms still need after a pair is contracted."""
    return set(output).union(*(term.labels for k, term in enumerate(terms) if k not in pair))


def _cost(
    terms: list[Term], pair: tuple[int, int], output: Labels, sizes: dict[str, int]
) -> tuple[bool, int]:
    """The sort key of the greedy order: outer products last, and the smallest result first."""
    a, b = (set(terms[k].labels) for k in pair)
    labels = (a | b) & _remaining_labels(terms, pair, output)
    return not a & b, math.prod(sizes[label] for label in labels)


def _contract(a: Term, b: Term, kept: set[str], sizes: dict[str, int]) -> Term:
    """The product of two terms, summed over all labels except `kept`."""
    a, b = a.summed_to({*kept, *b.labels}), b.summed_to({*kept, *a.labels})
    batch = [label for label in a.labels if label in b.labels and label in kept]
    inner = [label for label in a.labels if label not in kept]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]

    stack = [batch] if batch else []
    left, right = a.grouped(*stack, rows, inner), b.grouped(*stack, inner, columns)
    y = left @ right if inner else left * right
    labels = batch + rows + columns
    return Term(y.reshape([sizes[label] for label in labels]), labels)
