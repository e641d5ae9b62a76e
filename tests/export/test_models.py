"""ONNX Runtime reproduces networks and their derivatives, at any batch size."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero.models import GPT, MLP, ResNet18, Sequential
from tests.export.running import assert_same, check, eager, exported, floats, session
from tests.gpu.conftest import cupy  # noqa: F401  (a fixture)
from tests.models.test_resnet_timm import from_hub


def cnn():
    """With running statistics that differ from any batch's."""
    model = Sequential(
        *(L.Conv2d(4, 3, pad=1), L.BatchNorm(), F.relu, lambda h: F.pooling(h, 3, 2, 1)),
        *(L.Conv2d(4, 2, pad="same", dilation=3, groups=2), L.GroupNorm(2), F.silu, L.Dropout()),
        *(lambda h: F.upsample(h, 2, "bilinear"), L.Deconv2d(3, 3, 2), F.elu),
        *(lambda h: F.average_pooling(h, 4, 3), F.flatten, L.Linear(5), L.BatchNorm(), F.softmax),
    )
    for _ in range(3):
        model(1 + 2 * floats(2, 8, 7)(6)[0])
    return model


def input_gradient(model):
    return lambda x: dezero.grad(F.sin(model(x)), [x])


def ids(size):
    return [np.random.randint(11, size=(size, 6))]


@pytest.mark.parametrize("example", [1, 2, 3, 8])
def test_an_mlp(tmp_path, example):
    check(MLP((8, 3, 2), F.relu), tmp_path, floats(3), example)


def test_a_cnn_with_batch_norm_and_dropout(tmp_path):
    check(cnn(), tmp_path, floats(2, 8, 7))


@pytest.mark.slow
def test_the_pretrained_resnet18(tmp_path):
    from_hub("timm/resnet18.a1_in1k")
    check(ResNet18.from_pretrained(), tmp_path, floats(3, 224, 224), example=1, sizes=[4])


@pytest.mark.parametrize("form", ["sequence", "steps", "cell", "gru", "scan"])
def test_a_recurrent_network_over_a_sequence(tmp_path, form):
    lstm, cell, gru = L.LSTM(5), L.LSTMCell(5, 3), L.GRUCell(5, 3)

    def steps(xs):
        lstm.reset_state()
        return F.stack([lstm(xs[:, t]) for t in range(xs.shape[1])], 1)

    def sequence(xs):
        lstm.reset_state()
        return lstm.sequence(xs)

    def scanned(xs):
        zeros = np.zeros((len(xs), 5), np.float32)
        return dezero.scan(lambda s, x: (s := cell(x, s), s[0]), (zeros, zeros), xs.swapaxes(0, 1))

    forms = {"sequence": sequence, "steps": steps, "cell": cell.sequence, "scan": scanned}
    check(forms.get(form, lambda xs: gru(xs[:, 1], gru(xs[:, 0]))), tmp_path, floats(7, 3))


def test_a_cell_with_its_state_among_the_inputs(tmp_path):
    check(L.LSTMCell(5), tmp_path, lambda n: [*floats(3)(n), (*floats(5)(n), *floats(5)(n))])


@pytest.mark.parametrize("example", [1, 6])
def test_a_gpt(tmp_path, example):
    check(GPT(11, 8, 16, 2, 2, dropout=0.1), tmp_path, ids, example)


def test_a_gpt_with_a_variable_length(tmp_path):
    def inputs(length):
        return [np.random.randint(11, size=(1, length))]

    check(GPT(11, 40, 16, 2, 2), tmp_path, inputs, batch_axes=1)


def test_a_block_with_padding_and_a_mask_without_a_batch_axis(tmp_path):
    block = L.TransformerBlock(8, 2)

    def inputs(size):
        return *floats(4, 8)(size), np.random.rand(4, 4) < 0.7, np.random.rand(size, 4) < 0.3

    def f(x, mask, padding):
        return block(x, mask, key_padding_mask=padding)

    check(f, tmp_path, inputs, example=6)
    check(f, tmp_path, inputs, example=4, batch_axes=(0, None, 0))


@pytest.mark.parametrize("activation", [F.tanh, F.relu, F.gelu, F.softplus])
@pytest.mark.parametrize("example", [1, 4])
def test_the_input_gradient_of_an_mlp(tmp_path, activation, example):
    check(input_gradient(MLP((8, 8, 1), activation)), tmp_path, floats(3), example)


def test_the_input_gradient_of_a_cnn(tmp_path):
    check(input_gradient(cnn()), tmp_path, floats(2, 8, 7))


def test_the_gradient_of_a_loss(tmp_path):
    model = MLP((8, 3))

    def f(x, t):
        loss = F.softmax_cross_entropy(model(x), t) + F.mean_squared_error(model(x), 1)
        return loss, dezero.grad(loss, [x, model.l0.W])

    check(f, tmp_path, lambda n: [*floats(2)(n), np.random.randint(3, size=n)])


def test_the_forces_of_any_number_of_atoms(tmp_path):
    def forces(x):
        others = 1 - np.eye(len(x), dtype=np.float32)
        energy = F.sum(others * F.exp(-F.sum((x[:, None] - x) ** 2, -1))) / 2
        return -dezero.grad(energy, [x])[0]

    run, (x,) = exported(forces, tmp_path, *floats(3)(4)), floats(3)(9)
    d = x[:, None] - x
    assert_allclose(run(x)[0], (2 * d * np.exp(-(d**2).sum(-1, keepdims=True))).sum(1), atol=1e-5)


@pytest.mark.parametrize("transform", ["gradient", "jacobian", "hessian", "laplacian"])
def test_derivatives_for_each_sample(tmp_path, transform):
    model = MLP((6, 1), F.tanh)
    check(dezero.vmap(getattr(dezero, transform)(lambda x: model(x)[0])), tmp_path, floats(3))


def test_the_gradient_through_a_loop_and_a_recomputed_part(tmp_path):
    model = MLP((6, 3), F.tanh)

    def f(x):
        last, path = dezero.scan(lambda u, _: (u + 0.1 * model(u), u[:, 0]), x, length=20)
        return last, dezero.grad(dezero.recompute(model, last).sum() + path.mean(), [x])

    check(f, tmp_path, floats(3))


def test_a_long_loop_is_not_unrolled(tmp_path):
    run = exported(
        lambda x: dezero.scan(lambda u, _: (u + 1, None), x, length=5000)[0], tmp_path, np.zeros(2)
    )
    assert_array_equal(run(np.arange(3.0))[0], [5000, 5001, 5002])
    assert (tmp_path / "model.onnx").stat().st_size < 2000


def test_float64_keeps_its_precision(tmp_path):
    f, x = input_gradient(MLP((8, 1), F.tanh).astype(np.float64)), np.random.randn(7, 3)
    assert_same(exported(f, tmp_path, x[:2])(x), eager(f, x), 1e-12)


def test_a_model_on_the_gpu(tmp_path):
    model, (x,) = MLP((4, 2)), floats(3)(7)
    expected = eager(model, x)
    model.to_gpu()
    assert_same(exported(model, tmp_path, dezero.cuda.as_cupy(x[:2]))(x), expected)


def test_names_shapes_and_one_copy_of_each_weight(tmp_path):
    onnx, model = pytest.importorskip("onnx"), GPT(11, 8, 16, 2, 1)
    exported(model, tmp_path, *ids(2))
    stored = {x.name: x for x in onnx.load(tmp_path / "model.onnx").graph.initializer}
    large = {name for name, x in stored.items() if np.prod(x.dims) > 6 * 6}
    assert large == {key for key, array in model.state_dict().items() if array.size > 6 * 6}
    runtime = session(tmp_path / "model.onnx")
    described = [(x.name, x.shape) for x in (*runtime.get_inputs(), *runtime.get_outputs())]
    assert described == [("input", ["batch", 6]), ("output", ["batch", 6, 11])]

    x = np.ones((2, 3))
    exported(lambda a, b: {"sum": a + b["b"], "parts": [a, a]}, tmp_path, x, {"b": x, "c": None})
    runtime = session(tmp_path / "model.onnx")
    names = [x.name for x in (*runtime.get_inputs(), *runtime.get_outputs())]
    assert names == ["input_0", "b", "sum", "output_1", "output_2"]


def test_the_model_keeps_its_statistics_state_and_gradients(tmp_path):
    model = Sequential(L.Linear(3), L.BatchNorm())
    lstm, (x,) = L.LSTM(2), floats(4, 3)(6)
    lstm.sequence(x).sum().backward()
    model(x[:, 0])
    before, h, gradient = model.state_dict(), lstm.h, lstm.x2f.W.grad

    def f(x):
        (lstm.sequence(x).sum() + model(x[:, 0]).sum()).backward()
        return x.grad

    (found,) = exported(f, tmp_path, x)(x)
    assert lstm.h is h and lstm.x2f.W.grad is gradient and model.l0.W.grad is None
    np.testing.assert_equal(model.state_dict(), before)
    lstm.reset_state()
    assert_same([found], eager(f, x))


def test_the_tails_of_the_sigmoid_and_large_norms(tmp_path):
    def f(x):
        return F.log(F.sigmoid(x)), F.log(F.softplus(x)), F.norm(x[:, None] * 1e30, axis=1) / -1e30

    x = np.float32([-17, -20, -60])
    assert_allclose(exported(f, tmp_path, x)(x), [x] * 3, rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int32, np.int64])
def test_integers(tmp_path, dtype):
    def f(x):
        pooled = F.pooling(x.reshape(-1, 1, 2, 2), 2)
        return x**2, -x, F.relu(x), F.clip(x, 2, 90), x @ x.T, x.cumsum(1), x // 7, pooled

    check(f, tmp_path, lambda n: [np.random.randint(0, 120, (n, 4)).astype(dtype)])
