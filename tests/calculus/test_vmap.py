"""vmap: its axes and containers, indices, layers, users' Functions, and its errors."""

import itertools
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Function, Parameter, Variable, gradient, vmap
from dezero.calculus.batching import seeds
from dezero.models import MLP, Sequential
from tests.tape.twins import check

randn = np.random.randn


def test_axes_and_containers():
    def f(params, x, scale=None, name=""):
        return {"y": params["W"] @ x * scale + params["b"], "shared": params["W"].sum()}, None

    W, b, x, scale = randn(2, 3), randn(2, 5), randn(3, 5), randn(5)
    mapped = vmap(f, ({"b": -1, "W": None}, 1), ({"y": 1, "shared": None}, None))
    found, nothing = mapped({"W": W, "b": b}, x, scale=scale, name="unmapped")
    assert_allclose(found["y"], W @ x * scale + b, strict=True)
    assert (found["shared"], nothing) == (W.sum(), None)
    assert_array_equal(vmap(lambda x: x * x)([1, 2]), [1, 4], strict=True)


def test_results_are_variables_by_the_usual_rule():
    x, W = randn(4, 2), Parameter(randn(2))
    assert type(vmap(F.sin)(x)) is np.ndarray
    assert vmap(F.sin)(Variable(x)).creator and not vmap(F.sin)(dezero.constant(x)).requires_grad
    assert_allclose(dezero.grad(vmap(lambda x: x @ W)(x), W)[0].data, x.sum(0))
    with dezero.no_grad():
        assert_allclose(vmap(lambda x: np.sin(x @ W))(x), np.sin(x @ W.data), strict=True)


def test_results_are_safe_to_modify():
    x = randn(3, 2)
    results = vmap(lambda x: (x, x.T, 1.0, *[x + 1] * 2))(x)
    assert all(y.flags.writeable for y in results)
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations([x, *results], 2))


def test_an_empty_batch():
    assert vmap(gradient(lambda x: np.log(x).sum() * Cube()(x[0])))(np.zeros((0, 3))).shape == (
        0,
        3,
    )


PARTS = [
    np.s_[:],
    np.s_[1:],
    1,
    None,
    ...,
    "i",
    "j",
    np.array([1, 0]),
    np.array([True, False, True]),
]


@pytest.mark.slow
@pytest.mark.parametrize("first", PARTS, ids=str)
def test_every_mixture_of_indices(first):
    xs, i, j = randn(2, 3, 3, 3, 3), np.random.randint(3, size=2), np.random.randint(3, size=(2, 2))
    for others, x_axis in itertools.product(itertools.product(PARTS, repeat=2), (0, None)):
        if sum(part is ... for part in (first, *others)) > 1:
            continue

        def f(x, i, j, others=others):
            key = tuple({"i": i, "j": j}[p] if type(p) is str else p for p in (first, *others))
            y = x[key]
            return y, dezero.grad(y * y, x)[0], x.at[key].set(y**3), x.at[key].set(x[0, 0, 0, 0])

        x = Variable(xs if x_axis == 0 else xs[0])
        expected = [f(x if x_axis is None else x[n], i[n], j[n]) for n in range(2)]
        for found, parts in zip(vmap(f, (x_axis, 0, 0))(x, i, j), zip(*expected)):
            assert_allclose(found.data, [part.data for part in parts], strict=True)


def test_numpys_functions_follow_the_batch_without_a_gradient_too():
    def f(x, table):
        order = np.argsort(x)  # which has no rule
        return (
            x[order],
            table[np.argmax(x)],
            np.isnan(x),
            np.searchsorted([0.0], x),
            x.at[x < 0].add(1),
        )

    xs, table = randn(4, 3), randn(3, 2)
    expected = np.sort(xs), table[xs.argmax(1)], np.isnan(xs), xs > 0, xs + (xs < 0)
    for found, value in zip(vmap(f, (0, None))(xs, table), expected, strict=True):
        assert_array_equal(found, value)


def convolutional():
    pool = lambda x: F.pooling(x, 2, 2)  # noqa: E731
    layers = L.Conv2d(2, 3, pad=1), L.BatchNorm(), F.gelu, pool, L.Deconv2d(1, 2), F.flatten
    return Sequential(*layers, L.Linear(3)), randn(3, 1, 2, 4, 4)


def transformer():
    model = dezero.models.GPT(3, 4, 8, 2, 1)
    return Sequential(model, lambda y: y[:, -1]), np.random.randint(3, size=(3, 1, 4))


def recurrent():
    cell = L.LSTMCell(3)
    model = Sequential(lambda x: cell(x, cell(x))[0])
    model.cell = cell
    return model, randn(3, 1, 2)


def checkpointed():
    inner = MLP((4, 3))
    model = Sequential(lambda x: dezero.recompute(inner, x))
    model.inner = inner
    return model, randn(3, 1, 2)


@pytest.mark.parametrize("build", [convolutional, transformer, recurrent, checkpointed])
def test_per_sample_gradients_and_ensembles(build):
    (model, xs), ts = build(), np.array([[0], [2], [1]])
    with dezero.test_mode():
        model(xs[0])
        vector = dezero.flatten_params(model).data.astype(float)
        vectors = vector * (1 + 0.1 * np.random.rand(3, len(vector)))

        def loss(vector, x, t):
            y = dezero.functional_call(model, dezero.unflatten_params(vector, model), x)
            return F.softmax_cross_entropy(y, t)

        expected = [gradient(loss)(vector, x, t) for x, t in zip(xs, ts)]
        assert_allclose(vmap(gradient(loss), (None, 0, 0))(vector, xs, ts), expected, atol=1e-12)
        total = gradient(lambda v: vmap(loss, (None, 0, 0))(v, xs, ts).sum())(vector)
        assert_allclose(total, sum(expected), atol=1e-12)
        expected = [gradient(loss)(v, xs[0], ts[0]) for v in vectors]
        found = vmap(gradient(loss), (0, None, None))(vectors, xs[0], ts[0])
        assert_allclose(found, expected, atol=1e-12)


def test_dropout_draws_a_mask_for_each_example():
    for f in (F.dropout, lambda _: F.dropout(np.ones(100)), gradient(lambda x: F.dropout(x).sum())):
        found = vmap(vmap(f))(np.ones((2, 3, 100))).reshape(6, 100)
        assert set(found.flat) == {0, 2} and len(np.unique(found, axis=0)) == 6


class Cube(Function):
    def forward(self, x):
        return x**3

    def backward(self, gy):
        return gy * 3 * self.inputs[0] ** 2


class CubeOnArrays(Cube):
    def backward(self, gy):
        return gy.data * 3 * self.inputs[0].data ** 2


class CubeThatStores(Cube):
    def forward(self, x):
        self.slope = 3 * x**2
        return x**3

    def backward(self, gy):
        return gy * self.slope


class DeclaredCubeThatStores(CubeThatStores, kind="elementwise"):
    pass


class CubeThatFillsAList(Function, kind="elementwise"):
    def __init__(self):
        self.saved = []

    def forward(self, x):
        self.saved.append(3 * x**2)
        return x**3

    def backward(self, gy):
        return gy * self.saved[0]


class CubeThatFillsAnArray(Cube):
    def __init__(self):
        self.slope = np.zeros(())

    def forward(self, x):
        self.slope[...] = 3 * x**2
        return x**3

    def backward(self, gy):
        return gy * self.slope


class CubeThatSetsAFlag(Cube):
    def __init__(self):
        self.is_flat = True

    def forward(self, x):
        self.is_flat = bool(x == 0)
        return x**3

    def backward(self, gy):
        return gy * 0 if self.is_flat else super().backward(gy)


@pytest.mark.parametrize("kind", [CubeThatFillsAList, CubeThatFillsAnArray, CubeThatSetsAFlag])
@pytest.mark.parametrize("first", [0.0, 1.0])
def test_each_example_keeps_what_forward_stores(kind, first):
    def f(x):
        return kind()(x)

    xs = np.array([[first, 2, 3], [4, 5, 6]])
    assert_allclose(vmap(vmap(gradient(f)))(xs), 3 * xs**2)
    assert_allclose(vmap(gradient(f))(xs[0]), 3 * xs[0] ** 2)
    assert_allclose(gradient(lambda xs: vmap(f)(xs).sum())(xs[0]), 3 * xs[0] ** 2)


@pytest.mark.parametrize("kind", [Cube, CubeOnArrays, CubeThatStores, DeclaredCubeThatStores])
def test_users_functions(kind):
    def f(x):
        return kind()(x)

    xs = randn(2, 3, 4)
    assert_allclose(vmap(vmap(f))(xs), xs**3)
    assert_allclose(vmap(vmap(gradient(lambda x: f(x).sum())))(xs), 3 * xs**2)
    assert_allclose(gradient(lambda xs: vmap(f)(xs).sum())(xs), 3 * xs**2)
    assert_allclose(vmap(dezero.jacobian(f))(xs[0]), 3 * xs[0, :, None] ** 2 * np.eye(4))
    assert_allclose(dezero.jacobian(vmap(f))(xs[0, 0]), np.diag(3 * xs[0, 0] ** 2))
    second = vmap(gradient(gradient(f)))
    if kind is Cube:
        assert_allclose(second(xs[0, 0]), 6 * xs[0, 0])
    else:
        with pytest.raises(TypeError, match="array"):
            second(xs[0, 0])


def test_a_declared_kind_needs_no_loop():
    shapes = []

    class Weighted(Function, kind="elementwise"):
        def forward(self, x, w):
            shapes.append(x.shape)
            return w * x**2

        def backward(self, gy):
            x, w = self.inputs
            return 2 * gy * w * x, gy * x**2

    xs, w = randn(50, 2), Parameter(randn(2))
    assert_allclose(dezero.grad(vmap(lambda x: Weighted()(x, w))(xs), w)[0].data, (xs**2).sum(0))
    assert shapes == [(2,), (50, 2)]


def test_cuts_of_the_graph_hold_for_the_batch():
    def f(x):
        with dezero.no_grad():
            a = x * 2
        b = x * 3
        b.unchain()
        return x * a * b * x.detach()

    x = Variable([1.0, 2.0])
    assert_allclose(dezero.grad(vmap(f)(x), x)[0].data, [6, 48])


class Scale(Function):
    def __init__(self, factor):
        self.factor = factor

    def forward(self, x):
        return x * self.factor.data


@pytest.mark.parametrize(
    ("f", "error", "message"),
    [
        (lambda x: x if x[0] > 0 else -x, TypeError, r"np\.where"),
        (lambda x: x.data, TypeError, "different value for each example"),
        (lambda x: float(x[0]), TypeError, "different value"),
        (lambda x: np.asarray(x), TypeError, "different value"),
        (lambda x: [1, 2, 3][x.argmax()], TypeError, "different value"),
        (lambda x: np.ones(3)[x.argmax()], TypeError, r"constant\(array\)"),
        (lambda x: np.copyto(np.ones(3), x), TypeError, "different value"),
        (lambda x: x[: x.argmax()].sum(), TypeError, "bound of a slice"),
        (lambda x: Parameter(np.ones(3))[x.argmax() :].sum(), TypeError, "bound of a slice"),
        (lambda x: Parameter(np.ones((2, 2))).sum(x.argmin()), TypeError, "an axis"),
        (lambda x: Scale(x)(1.0), TypeError, "different value"),
        (lambda x: x[x > 0], ValueError, r"shape .* depends on the values.*np\.where"),
        (lambda x: np.nonzero(x > 0), ValueError, "shape of the result of nonzero"),
        (lambda x: L.BatchNorm()(x[:, None]), RuntimeError, "test_mode"),
        (lambda x: L.LSTM(2)(x[None]), RuntimeError, "LSTM.c .*LSTMCell"),
        (lambda x: dezero.gradcheck(F.sin, x), RuntimeError, r"gradcheck\(vmap"),
        (lambda x: "text", TypeError, r"f\(x\) is a str"),
    ],
)
def test_what_cannot_be_batched(f, error, message):
    with pytest.raises(error, match=message):
        vmap(f)(np.array([[1.0, 2, 3], [1, -2, 3]]))
    assert dezero.Config._watcher is None


@pytest.mark.parametrize(
    ("options", "args", "message"),
    [
        (
            {},
            (np.ones(2), {"a": np.ones(3)}),
            r"args\[0\] has 2 examples, and args\[1\]\['a'\] has 3",
        ),
        ({}, (np.ones(2), 1.0), r"args\[1\].* shape \(\).*None"),
        ({"in_axes": (0,)}, (np.ones(2), 1), "1 item.* 2 positional"),
        ({"in_axes": None}, (np.ones(2), 1), "no argument is mapped"),
        ({"in_axes": (0, {"b": 0})}, (np.ones(2), {"a": 1}), r"keys \['a'\].*keys \['b'\]"),
        ({"out_axes": None}, (np.ones(2), np.ones(2)), "differs between the examples"),
        ({"out_axes": 1}, (np.ones(2), np.ones(2)), "out_axes is 1"),
    ],
)
def test_bad_axes(options, args, message):
    with pytest.raises(ValueError, match=message):
        vmap(lambda a, b: a, **options)(*args)


def test_a_refusal_leaves_the_layer_as_it_was():
    norm, rnn = L.BatchNorm(), L.RNN(2)
    norm(randn(4, 2)), rnn(randn(1, 2))
    before, h = norm.avg_mean.data.copy(), rnn.h
    for layer in (norm, rnn):
        with pytest.raises(RuntimeError):
            vmap(layer)(randn(3, 1, 2))
    assert_array_equal(norm.avg_mean.data, before)
    assert rnn.h is h


def test_a_value_that_escapes_cannot_be_used():
    kept, W = [], Parameter(2.0)
    vmap(lambda x: kept.append(x + 1) or (W * x).backward() or x)(randn(3))
    for x in (kept[0], W.grad):
        for use in (lambda x: x.data, lambda x: x + 1, repr):
            with pytest.raises(RuntimeError, match="made inside vmap"):
                use(x)


def test_a_tape_replays_vmap_with_other_indices():
    def program(wrap):
        table = Parameter(randn(3, 2))

        def loss(x, t):
            return F.softmax_cross_entropy(F.dropout(table @ x) + F.embed_id(t, table)[0], t)

        step = wrap(lambda xs, ts: vmap(lambda x, t: dezero.grad(loss(x, t), table))(xs, ts))
        return [step(randn(4, 2), np.random.randint(3, size=4)) for _ in range(6)]

    check(program)


@pytest.mark.parametrize("shape", [(7, 9), (9, 7)])
def test_a_jacobian_in_chunks(shape, monkeypatch):
    monkeypatch.setattr(seeds, "MAX_BYTES", 500)
    A, x = randn(*shape), randn(shape[1])
    assert_allclose(dezero.jacobian(lambda x: np.sin(A @ x))(x), np.cos(A @ x)[:, None] * A)
    assert_allclose(dezero.laplacian(lambda x: np.sin(A @ x))(x), -np.sin(A @ x) * (A * A).sum(1))


@pytest.mark.slow
def test_chunks_bound_the_memory():
    tracemalloc.start()
    J = dezero.jacobian(lambda x: np.sin(x[:, None] * np.ones(1000)).sum(1))(np.zeros(300))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(J, 1000 * np.eye(300))
    assert peak < 1.2 * seeds.MAX_BYTES  # all the rows at once would take 720 MB for each value


def test_detect_anomaly_inside_sees_every_example():
    def f(x):
        with dezero.detect_anomaly():
            return gradient(lambda x: np.sqrt(x).sum())(x)

    xs = np.ones((2, 3, 4))
    assert_allclose(vmap(vmap(f))(xs), xs / 2)
    for value, message in (-1, "Sqrt made nan"), (0, "backward of Sqrt made inf"):
        xs[1, 2, 3] = value
        with pytest.raises(dezero.AnomalyError, match=message + r" at element \(1, 2, 3\)"):
            vmap(vmap(f))(xs)


def test_checks_of_values_see_the_whole_batch():
    def exponential(A):
        w, V = np.linalg.eigh(A)
        return ((V * np.exp(w)) @ V.T)[1, 0]

    As = np.stack([np.diag([1.0, 2.0]), np.eye(2)])  # only the second has a repeated eigenvalue
    assert_allclose(vmap(gradient(exponential))(As)[:, 1, 0], [np.e**2 - np.e, np.e])
    As, b = np.stack([np.ones((3, 2)), randn(3, 2)]), randn(3)  # only the first lacks full rank
    assert_allclose(vmap(lambda A: np.linalg.lstsq(A, b)[0])(As), np.linalg.pinv(As) @ b)
    with pytest.raises(TypeError, match="different value"):
        vmap(lambda x: dezero.utils.logsumexp(x, 0))(randn(2, 3))


class SkipsZeros(Cube):
    def backward(self, gy):
        return super().backward(gy) if abs(gy).sum() > 0 else None


class RunsItsOwnPass(Cube):
    def backward(self, gy):
        x = Variable(self.inputs[0].data)
        with dezero.using_config("enable_backprop", True):
            y = x**3
        return dezero.grad(y, x, gy)[0]


@pytest.mark.parametrize("kind", [SkipsZeros, RunsItsOwnPass])
def test_a_tall_jacobian_through_an_unusual_backward(kind):
    assert_allclose(dezero.jacobian(lambda x: kind()(x * np.arange(3)))(2.0), [0, 12, 96])
