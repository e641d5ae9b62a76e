"""Every row of the operation table gives on the GPU what it gives with NumPy."""

import numpy as np
import pytest

import dezero
import dezero.functions as F
from dezero import Variable, cuda
from tests.derivatives import like, outputs
from tests.functions.table import ROWS
from tests.gpu.traffic import assert_same

# The devices draw different masks, so dropout is in test_operations.py. The other is a synonym.
SAME_ON_BOTH = [row for row in ROWS if not row.name.startswith(("dropout", "batch_nrom"))]


@pytest.fixture(autouse=True)
def constants_go_along(monkeypatch):
    """The rows of these operations bring running averages or a mask, which a user would move."""

    def placing(f):
        def to_device(x, *rest):
            xp = cuda.get_array_module(x)
            return f(x, *[xp.asarray(a) if isinstance(a, np.ndarray) else a for a in rest])

        return to_device

    for name in ("attention", "batch_norm"):
        monkeypatch.setattr(F, name, placing(getattr(F, name)))


def results(row, place, dtype):
    """The values, the gradients with and without a graph, and two more orders."""
    xs = [Variable(place(a.astype(dtype))) for a in row.inputs]
    ys = outputs(row.ours(*xs))
    if not row.differentiable:
        return ys
    s = sum((F.sin(y) * place(w)).sum() for y, w in zip(ys, like(ys)))
    gxs = dezero.grad(s, xs, create_graph=True)
    along = sum((gx * place(w)).sum() for gx, w in zip(gxs, like(gxs, seed=10)))
    second = dezero.grad(along, xs, create_graph=True)
    again = sum((gx * place(w)).sum() for gx, w in zip(second, like(second, seed=11)))
    return [*ys, *dezero.grad(s, xs), *gxs, *dezero.grad(along, xs), *dezero.grad(again, xs)]


@pytest.mark.parametrize("row", SAME_ON_BOTH, ids=lambda row: row.name)
def test_values_and_three_orders_of_derivative(row):
    for dtype, tolerance in (np.float64, 1e-9), (np.float32, 1e-3):
        expected = results(row, np.asarray, dtype)
        for found, value in zip(results(row, cuda.as_cupy, dtype), expected, strict=True):
            assert_same(found, value, tolerance, tolerance * (1 + abs(value.data).max(initial=0)))


def transformed(row, place):
    """Gradients under vmap, and a second derivative in Taylor mode."""

    def scalar(*xs):
        ys = outputs(row.ours(*xs))
        return sum((F.sin(y) * place(w)).sum() for y, w in zip(ys, like(ys)))

    xs = tuple(Variable(place(a)) for a in row.inputs)
    results = dezero.jet(scalar, xs, xs, 2)
    if not row.name.startswith("batch_norm"):
        batches = [F.stack([x, 0.99 * x]) for x in xs]
        results += dezero.vmap(lambda *xs: dezero.grad(scalar(*xs), xs))(*batches)
    return results


@pytest.mark.slow
@pytest.mark.parametrize("row", [r for r in SAME_ON_BOTH if r.differentiable], ids=lambda r: r.name)
def test_vmap_and_taylor_mode(row):
    expected = transformed(row, np.asarray)
    for found, value in zip(transformed(row, cuda.as_cupy), expected, strict=True):
        assert_same(found, value, 1e-8, 1e-8 * (1 + abs(value.data).max(initial=0)))
