"""Generated code gives NumPy's results, for any layout and for the vectors of any processor."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
from dezero import Tape
from dezero.tape.codegen import intrinsics, jit
from tests.tape.twins import needs_llvm

pytestmark = needs_llvm
SPECIAL = [0.0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2.5, -7.25, 1e-30, 1e30, np.inf, -np.inf, np.nan]


def replayed(f, *xs):
    """The result of a replay on other values than the recorded ones, and the plan."""
    tape = Tape(f, fuse=True)
    with np.errstate(all="ignore"):
        for _ in range(2):
            tape(*map(np.ones_like, xs))
    return tape(*xs), tape.plan()


def is_native(plan):
    return not plan.opaque and sum(plan.groups) == plan.simplified


@pytest.fixture(params=[None, (16, 16), (16, 32), (64, 32)], ids=["host", "sse", "neon", "avx512"])
def any_processor(request, monkeypatch):
    """LLVM splits vectors that are too wide, so every tile shape can run on every machine."""
    if request.param:

        class Other(jit.Processor):
            vector_bytes, registers = request.param

        Other.__name__ += str(request.param)  # which is part of the key of the cache
        other = Other(*jit.processor())
        monkeypatch.setattr(jit, "processor", lambda: other)
        monkeypatch.setattr(jit, "_addresses", {})


@pytest.mark.parametrize("dtype", ["f4", "f8", "i1", "u2", "i8", "?"])
def test_every_function_at_special_values(dtype):
    kind = np.dtype(dtype).kind
    values = np.array(SPECIAL if kind == "f" else [0, 1, -1, 7, -128, 127]).astype(dtype)
    a, b = (x.ravel() for x in np.meshgrid(values, values))
    ufuncs = [getattr(np, name) for name in intrinsics.FUNCTIONS[kind] if name != "copy"]

    def results(a, b):
        return [np.where(a > b, a, b) if f is np.where else f(*(a, b)[: f.nin]) for f in ufuncs]

    found, plan = replayed(results, a, b)
    assert is_native(plan)
    with np.errstate(all="ignore"):
        for f, x, y in zip(ufuncs, found, results(a, b), strict=True):
            rtol = 4 * np.finfo(dtype).eps if kind == "f" else 0
            assert x.dtype == y.dtype
            assert_allclose(x.astype(float), y.astype(float), rtol, err_msg=f.__name__)


@pytest.mark.parametrize("old", ["?", "i1", "u1", "i4", "u8", "f4", "f8"])
def test_casts(old):
    x = np.array([0, 1, -1, 100, -100, 2**31 - 1, 2**40]).astype(old)
    new = ["f4", "f8"] + ["?", "i1", "u2", "i8", "u8"] * (x.dtype.kind != "f")
    found, plan = replayed(lambda x: [x.astype(dtype) for dtype in new], x)
    assert is_native(plan)
    for y, dtype in zip(found, new):
        assert_array_equal(y, x.astype(dtype), strict=True)


@pytest.mark.usefixtures("any_processor")
@pytest.mark.parametrize(
    "shape", [(3, 5, 7), (1, 1, 1), (2, 3, 70_001), (9001, 2, 9), (37, 41, 67)]
)
def test_reductions_over_any_axes(shape):
    def results(x):
        y = x * 2 + x[:1, :, ::-1]
        return [y.sum(axis) for axis in (0, 1, 2, (0, 1), None)] + [y.max(2), y.min(0), y.max()]

    x = np.random.randn(*shape)
    for found, expected in zip(replayed(results, x)[0], results(x), strict=True):
        assert_allclose(found, expected, 1e-11, 1e-11, strict=True)


def layouts(rows, columns):
    yield lambda x: x[:rows, :columns]
    yield lambda x: x[:columns, :rows].T
    yield lambda x: x[: 2 * rows : 2, : 2 * columns : 2][::-1]


@pytest.mark.usefixtures("any_processor")
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("M", "K", "N"),
    [
        (2, 2, 2),
        (13, 7, 19),
        *[
            pytest.param(*sizes, marks=pytest.mark.slow)
            for sizes in [(1, 33, 9), (9, 33, 1), (101, 403, 517), (700, 3, 130)]
        ],
    ],
)
def test_products_of_any_layouts(M, K, N, dtype):
    def products(a, b):
        return [left(a) @ right(b) for left in layouts(M, K) for right in layouts(K, N)]

    # Small integers have exact sums. This width gives a stride for which A is packed.
    a, b = np.random.randint(-8, 9, (2, 2 * max(M, K, N), 1536)).astype(dtype)
    for found, expected in zip(replayed(products, a, b)[0], products(a, b), strict=True):
        assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize(
    ("left", "right"),
    [((3, 1, 5, 6), (4, 6, 7)), ((5, 6), (2, 6, 7)), ((3, 5, 6), (6, 7)), ((3, 1, 6), (3, 6, 2))],
)
def test_stacks_of_products_broadcast(left, right):
    a, b = np.random.randn(*left), np.random.randn(*right)
    assert_allclose(replayed(np.matmul, a, b)[0], a @ b, atol=1e-13)


def test_a_nan_reaches_only_its_row_and_its_column():
    a, b = np.ones((7, 5)), np.ones((5, 11))
    a[6, 4], b[0, 10] = np.nan, np.inf
    assert_array_equal(replayed(np.matmul, a, b)[0], (a[:, :, None] * b).sum(1))


def test_a_long_product_in_float32_keeps_its_digits():
    a = np.full((2, 1_000_000), 0.1, "f4")
    b = np.random.randint(-8, 9, (9001, 19)).astype("f4")  # its sum is divided among tasks
    assert_array_equal(replayed(lambda b: b[:, :9].T @ b[:, 9:], b)[0], b[:, :9].T @ b[:, 9:])
    for f in (lambda a: a @ a.T, lambda a: a @ a[0], lambda a: a[0] @ a.T.copy()):
        assert_allclose(replayed(f, a)[0], 1e4, 1e-5)


@pytest.mark.usefixtures("any_processor")
@pytest.mark.parametrize(
    ("C", "OC", "kernel", "stride", "pad"),
    [
        (16, 24, 3, 1, 1),
        (20, 40, 3, 2, 1),
        *[
            pytest.param(*geometry, marks=pytest.mark.slow)
            for geometry in [(3, 32, 7, 2, 3), (70, 33, (2, 5), (1, 3), (3, 0)), (64, 64, 1, 2, 0)]
        ],
    ],
)
def test_convolutions_and_their_gradients(C, OC, kernel, stride, pad):
    def results(x, W):
        x, W = dezero.Variable(x.transpose(0, 3, 1, 2)), dezero.Variable(W)
        y = F.conv2d(x, W, None, stride, pad)
        return y, *dezero.grad(y * y, [x, W])

    x, W = np.random.randn(3, 9, 14, C), np.random.randn(OC, C, *np.broadcast_to(kernel, 2))
    found, _ = replayed(results, x, W)
    for y, expected in zip(found, results(x, W), strict=True):
        assert_allclose(y.data, expected.data, 1e-11, 1e-12 * abs(expected.data).max())


def test_a_convolution_does_not_copy_its_patches():
    x, W = np.ones((8, 32, 16, 16)), np.ones((4, 32, 3, 3))
    assert replayed(lambda x, W: F.conv2d(x, W, pad=1), x, W)[1].bytes < 3 * x.nbytes


def test_a_product_reads_a_copy_whose_source_has_been_updated():
    W = dezero.Parameter(np.eye(40))
    optimizer = dezero.optimizers.SGD(1).setup([W])

    def step(x):
        before = F.reshape(W.reshape(2, 20, 40).transpose(1, 0, 2), (40, 40))
        W.grad = dezero.Variable(x) / 10
        optimizer.update()
        return x @ before

    tape, x = Tape(step, fuse=True), np.random.randn(40, 40)
    for _ in range(6):
        expected = x @ W.data.reshape(2, 20, 40).transpose(1, 0, 2).reshape(40, 40)
        assert_allclose(tape(x).data, expected, atol=1e-12)
    assert tape.plan().calls
