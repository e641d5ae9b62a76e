"""Long sums in float16 and float32, in every memory layout, eagerly and on the tape.

Nearly equal terms are the hardest case, because their rounding errors do not cancel.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Variable, cuda
from tests.functions.table import ROWS
from tests.functions.test_table import call, variables
from tests.tape.twins import needs_llvm, replays

N = 200_003  # more than float16 can count, and no multiple of a block's size


def gradient(f, shape):
    """A function from gy to the gradient of f(x, ids), for an x of `shape`."""

    def of(gy):
        x = Variable(np.zeros_like(gy, shape=shape))
        return dezero.grad(f(x, repeated(gy)), [x], gy)[0]

    return of


def repeated(x):
    return np.zeros_like(x, np.int64, shape=(N,))


def standardized(x):
    return (x - x.mean(0)) / np.sqrt(x.var(0) + 2e-5)


def batch_norm(x):
    zeros = np.zeros_like(x[0])
    return F.batch_norm(x, zeros + 1, zeros, np.zeros_like(zeros), np.ones_like(zeros))


def image(x):
    return F.reshape(x[: 48 * 48], (1, 48, 48, 2)).transpose(0, 3, 1, 2)


def columns(x):
    return x.sum(0)


# Each is our function of x, which has shape (N, 2), and the same in NumPy or SciPy.
CASES = {
    "sum": (lambda x: F.sum(x, 0), columns),
    "sum of all": (lambda x: F.sum(F.mul(x, x[0])), lambda x: (x * x[0]).sum()),
    "sum of a slice": (lambda x: F.sum(x[::-2]), lambda x: x[::-2].sum()),
    "sum of two axes": (
        lambda x: F.sum(F.reshape(x[3:], (2, -1, 2)), (0, 1)),
        lambda x: x[3:].sum(0),
    ),
    "sum of a broadcast": (
        lambda x: F.broadcast_to(x[:, :1], (N, 2)).sum(0),
        lambda x: x[:, [0, 0]].sum(0),
    ),
    "sum of a constant": (
        lambda x: F.mul(np.ones_like(x, shape=(2, N)), 0.1).T.sum(0),
        lambda x: [0.1 * N] * 2,
    ),
    "mean": (lambda x: F.mean(x, 0), lambda x: x.mean(0)),
    "var": (lambda x: F.var(x, 0), lambda x: x.var(0)),
    "norm": (lambda x: F.norm(x, axis=0), lambda x: np.linalg.norm(x, axis=0)),
    "softmax": (lambda x: F.softmax(x, 0).sum(0), lambda x: [1, 1]),
    "log_softmax": (lambda x: F.log_softmax(x, 0), lambda x: special.log_softmax(x, 0)),
    "logsumexp": (lambda x: F.logsumexp(x, 0), lambda x: special.logsumexp(x, 0)),
    "attention": (
        lambda x: F.attention(x[:1], x, x),
        lambda x: special.softmax(x[:1] @ x.T / np.sqrt(2)) @ x,
    ),
    "squared error": (
        lambda x: F.mean_squared_error(x, -10 * x),
        lambda x: ((11 * x) ** 2).sum() / N,
    ),
    "cross entropy of many rows": (
        lambda x: F.softmax_cross_entropy(x, repeated(x)),
        lambda x: -special.log_softmax(x, 1)[:, 0].mean(),
    ),
    "cross entropy of many classes": (
        lambda x: F.softmax_cross_entropy(x.T, repeated(x)[:2]),
        lambda x: -special.log_softmax(x, 0)[0].mean(),
    ),
    "soft targets": (
        lambda x: F.softmax_cross_entropy(x, x),
        lambda x: -(x * special.log_softmax(x, 1)).sum() / N,
    ),
    "sigmoid_cross_entropy": (
        lambda x: F.sigmoid_cross_entropy(x, 0),
        lambda x: np.logaddexp(0, x).sum() / N,
    ),
    "binary_cross_entropy": (
        lambda x: F.binary_cross_entropy(x, 1),
        lambda x: -np.log(x).sum() / N,
    ),
    "batch_norm": (batch_norm, standardized),
    "layer_norm": (lambda x: F.layer_norm(x.T, eps=2e-5).T, standardized),
    "average_pooling": (
        lambda x: F.average_pooling(image(1024 * x), 48).reshape(2),
        lambda x: 1024 * x[: 48 * 48].mean(0),
    ),
    "col2im": (
        lambda x: F.col2im(F.broadcast_to(x[:1, :1], (576, 576)), (1, 1, 47, 47), 24).max(),
        lambda x: 576 * x[0, 0],
    ),
    "einsum": (lambda x: F.einsum("ij,ij->j", x, x), lambda x: (x * x).sum(0)),
    "matrix times vector": (lambda x: F.matmul(x.T, x[:, 0]), lambda x: x.T @ x[:, 0]),
    "gradient of a bias": (gradient(lambda b, ids: F.broadcast_to(b, (N, 2)), (2,)), columns),
    "gradient of an index": (
        gradient(lambda W, ids: W[ids], (1, 2)),
        lambda x: [x.sum(0)],
    ),
    "gradient of an embedding": (
        gradient(lambda W, ids: F.embed_id(ids, W), (1, 2)),
        lambda x: [x.sum(0)],
    ),
}
every_case = pytest.mark.parametrize("name", CASES)
narrow = pytest.mark.parametrize("dtype", [np.float16, np.float32])


def check_case(name, dtype, order, fuse=None, place=np.asarray):
    ours, reference = CASES[name]
    x = np.asarray(0.1 + 0.1 * (np.random.rand(N, 2) < 0.1), dtype, order)
    step = ours if fuse is None else dezero.Tape(ours, fuse=fuse)
    for _ in range(1 if fuse is None else 4):
        y = step(place(x))
    assert fuse is None or replays(step)
    assert y.dtype == (np.float32 if name in ("mean", "var") else dtype)
    tolerance = 2e-3 if dtype == np.float16 else 2e-5
    assert_allclose(cuda.as_numpy(y.data), reference(x.astype(float)), tolerance)


@every_case
@narrow
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("fuse", [None, False], ids=["eager", "tape"])
def test_long_sums(name, dtype, order, fuse):
    check_case(name, dtype, order, fuse)


@every_case
@needs_llvm
@pytest.mark.slow
def test_long_sums_in_compiled_loops(name):
    check_case(name, np.float32, "C", fuse=True)


def test_a_variance_far_from_zero():
    x = (np.random.randn(10**6, 2) + 1000).astype(np.float32)
    assert_allclose(F.var(x, 0).data, x.astype(float).var(0), 1e-5)


def test_gradients_whose_inner_sums_overflow_float16():
    x = Variable(np.zeros((2 * 65536, 1), np.float16))
    (gx,) = dezero.grad(F.log_softmax(x, 0), [x])
    assert gx.dtype == np.float16
    assert_allclose(gx.data, 0, atol=0.01)

    x.data[::2] = 1
    gamma, beta = Variable(np.float16([1])), Variable(np.float32([0]))
    gx, gbeta = dezero.grad(F.batch_norm(x, gamma, beta, np.zeros(1), np.ones(1)), [x, beta])
    assert_allclose(gx.data, 0, atol=1e-5)
    assert_allclose(gbeta.data, len(x))


def test_running_averages_of_float16_neither_overflow_nor_stall():
    layer, x = L.BatchNorm(decay=0.99), np.float16([[0], [2000]])
    for _ in range(1000):
        layer(x)
    assert_allclose([layer.avg_mean.data, layer.avg_var.data], [[1e3], [2e6]], 1e-4)
    with dezero.test_mode():
        assert_allclose(layer(x).data, np.float16([[-1], [1]]) / 2**0.5, 2e-3, strict=True)


# NumPy's linear algebra has no float16.
@pytest.mark.parametrize(
    "row",
    [row for row in ROWS if row.peer and not row.name.startswith(("solve", "inv", "logdet"))],
    ids=lambda row: row.name,
)
def test_every_row_in_float16(row):
    xs = variables(row, np.float16)
    expected = call(row.reference, [x.data.astype(float) for x in xs])
    is_float32 = row.name.split(":")[0] in ("mean", "average", "var")
    is_float32 |= row.name.startswith("softmax_cross_entropy_simple")  # which ends with a mean
    for y, value in zip(call(row.ours, xs), expected, strict=True):
        assert y.dtype == (np.float32 if is_float32 else np.float16) or not row.differentiable
        assert_allclose(y.data, value, 1e-2, 1e-2, equal_nan=False)


# These have no counterpart that computes in float16.
_NO_FLOAT16 = ("solve", "scipy", "at:", "np.linalg", "np.interp")


@pytest.mark.parametrize(
    "row",
    [row for row in ROWS if not (row.peer or row.name.startswith(_NO_FLOAT16))],
    ids=lambda row: row.name,
)
def test_numpys_functions_in_float16_give_what_numpy_gives(row):
    xs = variables(row, np.float16)
    expected = call(row.reference, [x.data for x in xs])
    for y, value in zip(call(row.ours, xs), expected, strict=True):
        assert_allclose(y.data, value, 2e-2, 2e-2, equal_nan=False, strict=True)
