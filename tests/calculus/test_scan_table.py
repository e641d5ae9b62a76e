"""Every row of the operation table as the step of `scan`."""

import pytest

import dezero
from dezero import Variable
from tests.calculus.test_table import (
    assert_same,
    batches_of,
    in_a_loop,
    seeded,
    updates_statistics,
)
from tests.derivatives import directional, outputs, scalar, weights_like
from tests.functions.test_table import rows

pytestmark = pytest.mark.slow


def scanned(f):
    return lambda *xs: dezero.scan(lambda _, x: (None, outputs(f(*x))), None, xs)[1]


@rows(lambda row: not updates_statistics(row))
def test_scan_agrees_with_a_loop(row):
    arrays = batches_of(row)
    vs = weights_like(arrays, seed=4)

    def results(f):
        xs = list(map(Variable, arrays))
        found = f(*xs)
        if row.differentiable:
            found += dezero.grad(scalar(f, xs), xs) + dezero.grad(directional(f, xs, 1), xs)
            found += dezero.jet(lambda *xs: scalar(f, xs), tuple(arrays), tuple(vs), 2)
        return found

    loop = in_a_loop(row.ours, [0] * len(arrays))
    assert_same(results(seeded(scanned(row.ours))), results(seeded(loop)))


@rows(lambda row: row.differentiable and not updates_statistics(row) and "dropout" not in row.name)
def test_the_batched_gradient_of_scan_agrees_with_a_loop(row):
    def gradients(f):
        return lambda *xs: dezero.grad(scalar(f, xs), xs)

    xs = [Variable(a[[[0, 1, 2], [2, 1, 0], [1, 0, 2]],]) for a in batches_of(row)]
    axes = [0] * len(xs)
    expected = in_a_loop(gradients(in_a_loop(row.ours, axes)), axes)(*xs)
    assert_same(dezero.vmap(gradients(scanned(row.ours)))(*xs), expected)
