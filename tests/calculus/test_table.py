"""Every row of the operation table under vmap, in Taylor mode, and with a sparsity pattern."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dezero
import dezero.functions as F
from dezero import Variable
from dezero.calculus.batching.watcher import Batching
from dezero.calculus.taylor import Expansion
from tests.derivatives import directional, outputs, scalar, weights_like
from tests.functions.table import ROWS
from tests.functions.test_table import rows, variables

pytestmark = pytest.mark.slow


def is_random(row):
    return row.name.startswith("dropout")


def updates_statistics(row):
    """Batch normalization in training, which vmap refuses."""
    return row.name.startswith(("batch_norm", "batch_nrom")) and "test" not in row.name


def seeded(f):
    def call(*xs):
        np.random.seed(1)
        return outputs(f(*xs))

    return call


def batches_of(row, size=3):
    return [np.stack([a * (1 - 0.01 * i) for i in range(size)]) for a in row.inputs]


def choices_of_axes(row):
    """All the inputs mapped, and then each alone."""
    count = len(row.inputs)
    yield (0,) * count
    for i in range(count if count > 1 else 0):
        yield tuple(0 if j == i else None for j in range(count))


def in_a_loop(f, axes):
    def looped(*xs):
        results = [
            outputs(f(*[x if axis is None else x[i] for x, axis in zip(xs, axes)]))
            for i in range(3)
        ]
        return [F.stack(ys) for ys in zip(*results)]

    return looped


def assert_same(found, expected, tolerance=1e-9):
    for a, b in zip(found, expected, strict=True):
        a, b = np.asarray(a), np.asarray(b)
        assert_allclose(
            a, b, tolerance, tolerance * (1 + abs(b * 1.0).max(initial=0)), False, strict=True
        )


@rows(lambda row: not (is_random(row) or updates_statistics(row)))
def test_vmap_agrees_with_a_loop(row):
    def gradients(*xs):
        return dezero.grad(scalar(row.ours, xs), xs)

    def second_derivatives(*xs):
        return dezero.grad(directional(row.ours, xs, 1), xs)

    for axes in choices_of_axes(row):
        arrays = [a if axis is None else b for a, b, axis in zip(row.inputs, batches_of(row), axes)]
        xs = list(map(Variable, arrays))
        for f in [row.ours, gradients, second_derivatives][: 1 + 2 * row.differentiable]:
            assert_same(outputs(dezero.vmap(f, axes)(*xs)), in_a_loop(f, axes)(*xs))
        if row.differentiable:  # and the gradients of the batched calls themselves
            found, expected = (
                dezero.grad(directional(f, xs, 1), xs)
                for f in (dezero.vmap(row.ours, axes), in_a_loop(row.ours, axes))
            )
            assert_same(found, expected)


def nested_derivatives(f, xs, vs, order):
    t = Variable(0.0)
    results = [scalar(f, [x + t * v for x, v in zip(xs, vs)])]
    for _ in range(order):
        results += dezero.grad(results[-1], t, create_graph=True)
    return results


@rows(lambda row: row.differentiable)
def test_jet_agrees_with_nested_gradients_to_fourth_order(row):
    vs = [0.3 * v for v in weights_like(row.inputs, seed=4)]
    found = dezero.jet(lambda *xs: scalar(row.ours, xs), tuple(row.inputs), tuple(vs), 4)
    assert_same(found, nested_derivatives(row.ours, row.inputs, vs, 4), 1e-8)


@rows(lambda row: row.differentiable)
def test_the_laplacian_is_the_trace_of_the_hessian(row):
    def f(x):
        return scalar(row.ours, [x, *variables(row)[1:]])

    x = row.inputs[0]
    with dezero.no_grad():
        hessian = np.reshape(dezero.hessian(f)(x), (x.size, x.size))
        assert_same([dezero.laplacian(f)(x)], [np.trace(hessian)], 1e-8)


def jacobian_by_loop(f, arrays):
    xs = list(map(Variable, arrays))
    y = F.concat([y.reshape(-1) for y in f(*xs)])
    return np.array(
        [np.concatenate([g.data.ravel() for g in dezero.grad(y, xs, u)]) for u in np.eye(y.size)]
    )


@rows(lambda row: row.differentiable)
def test_the_sparsity_pattern_covers_the_dense_jacobian(row):
    def gradients(*xs):
        return dezero.grad(scalar(row.ours, xs), xs, create_graph=True)

    argnums = tuple(range(len(row.inputs)))
    for f in (seeded(row.ours), gradients):
        found = dezero.jacobian(f, argnums, sparse=True)(*row.inputs)
        assert_same([found.toarray()], [jacobian_by_loop(f, row.inputs)])


# Other operations that no row reaches with a batch take the same fallbacks: those of optimizers,
# NumPy's functions without a rule, and users' Functions without a kind.
LOOPED_BY_VMAP = set()
# These need no loop, but Taylor mode builds one more graph for each: see `Expansion.linearize`.
WITHOUT_A_TAYLOR_RULE = """
    Max Min Norm Softmax LogSoftmax MaskedSoftmax LogSumExp Pooling MeanSquaredError
    SoftmaxCrossEntropy LogDet SLogDet Det Cofactors Cholesky Eigh SVD QR Pinv Complement
"""


def test_which_operations_use_a_fallback(monkeypatch):
    looped, linearized = set(), set()
    loop, linearize = Batching._loop, Expansion._linearized
    monkeypatch.setattr(
        Batching, "_loop", lambda s, f, *a: looped.add(type(f).__name__) or loop(s, f, *a)
    )
    monkeypatch.setattr(
        Expansion,
        "_linearized",
        lambda s, f, *a: linearized.add(type(f).__name__) or linearize(s, f, *a),
    )
    for row in ROWS:
        f = row.ours
        if row.differentiable:
            dezero.jet(lambda *xs, f=f: scalar(f, xs), tuple(row.inputs), tuple(row.inputs), 2)
            f = lambda *xs, f=f: dezero.grad(directional(f, xs, 1), xs)  # noqa: E731
        for axes in () if updates_statistics(row) else choices_of_axes(row):
            arrays = [a if i is None else b for a, b, i in zip(row.inputs, batches_of(row), axes)]
            dezero.vmap(f, axes)(*map(Variable, arrays))
    assert looped == LOOPED_BY_VMAP
    assert linearized == set(WITHOUT_A_TAYLOR_RULE.split())
