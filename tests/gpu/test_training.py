"""Layers, optimizers and files on the GPU, and on their way between the devices."""

import copy
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import cuda, optimizers, use_device
from dezero.models import GPT, MLP, Sequential
from tests.gpu.traffic import assert_same, here, there, traffic

PLACES = {"cpu": np.asarray, "gpu": cuda.as_cupy}
IS_ON = {"cpu": here, "gpu": there}
both_ways = pytest.mark.parametrize(("first", "second"), [("cpu", "gpu"), ("gpu", "cpu")])

LAZY = {
    "Linear": (partial(L.Linear, 3), (2, 4)),
    "Conv2d": (partial(L.Conv2d, 2, 3, 2, 1), (2, 2, 5, 5)),
    "Deconv2d": (partial(L.Deconv2d, 2, 3, 2, 1), (2, 2, 3, 3)),
    "BatchNorm": (L.BatchNorm, (4, 3)),
    "LayerNorm": (L.LayerNorm, (2, 3)),
    "RMSNorm": (L.RMSNorm, (2, 3)),
    "GroupNorm": (partial(L.GroupNorm, 2), (2, 4, 3)),
    "Conv1d": (partial(L.Conv1d, 4, 2, pad="same", dilation=3, groups=2), (2, 2, 5)),
    **{
        name: (partial(getattr(L, name), 3), (2, 4))
        for name in ("RNN", "LSTM", "RNNCell", "LSTMCell", "GRUCell")
    },
}
SIZED = {
    "MultiHeadAttention": (partial(L.MultiHeadAttention, 4, 2), (2, 3, 4)),
    "TransformerBlock": (partial(L.TransformerBlock, 4, 2, causal=True), (2, 3, 4)),
}
LAYERS = LAZY | SIZED


def trained(name, device, how):
    """A layer's output, its parameters and their gradients."""
    build, shape = LAYERS[name]
    np.random.seed(0)
    x = PLACES[device](np.random.randn(*shape))
    with use_device(device if how == "use_device" else "cpu"):
        layer = build()
    if how == "to_gpu":
        layer.to_gpu()
    layer(x), layer(x)  # an RNN draws its last weights at the second call
    with traffic():
        y = layer(x)
        y = y[0] if isinstance(y, tuple) else y
        F.sin(y).backward()
    params = [p for p in layer.params() if p.data is not None]
    return [y, *params, *(p.grad for p in params if p.grad is not None)]


@pytest.mark.parametrize(
    ("name", "how"),
    [(name, how) for name in LAYERS for how in ("use_device", "to_gpu")]
    + [(name, "first input") for name in LAZY],
)
def test_a_layer_on_the_gpu_equals_that_on_the_cpu(name, how):
    expected = trained(name, "cpu", "use_device")
    for found, value in zip(trained(name, "gpu", how), expected, strict=True):
        assert_same(found, value, 1e-6, 1e-7)


def test_a_whole_sequence_at_once():
    xs, on_cpu = np.random.randn(2, 3, 4), L.LSTM(3, 4, dtype=np.float64)
    on_gpu = copy.deepcopy(on_cpu)
    on_gpu.to_gpu()
    F.sin(on_cpu.sequence(xs)).backward()
    F.sin(on_gpu.sequence(cuda.as_cupy(xs))).backward()
    for found, param in zip(on_gpu.params(), on_cpu.params(), strict=True):
        assert_same(found.grad, param.grad)


def test_a_model_that_was_sent_to_the_gpu_does_not_come_back_for_a_host_input():
    model = MLP([2])
    model.to_gpu()
    with pytest.raises(TypeError, match=r"Linear got input 0 \(x, shape \(1, 3\)\) on the CPU"):
        model(np.ones((1, 3)))


def test_generation_and_the_summary(capsys):
    model = GPT(7, 4, 8, 2, 1)
    expected = model.generate([1, 2], 5, temperature=0)
    model.to_gpu()
    assert_array_equal(model.generate([1, 2], 5, temperature=0), expected)
    model.summary(np.zeros((1, 3), int))
    assert "(1, 3, 7)" in capsys.readouterr().out and there(*model.params())


class BookMomentum(optimizers.Optimizer):
    """A rule in the book's style, with arrays of its own."""

    def __init__(self):
        super().__init__()
        self.vs = {}

    def update_one(self, param):
        xp = cuda.get_array_module(param)
        v = self.vs.setdefault(id(param), xp.zeros_like(param.data))
        v *= 0.9
        v -= 0.1 * param.grad.data
        param.data += v


RULES = [
    *(getattr(optimizers, name) for name in ("SGD", "MomentumSGD", "AdaGrad", "AdaDelta")),
    *(optimizers.Adam, optimizers.AdamW, BookMomentum),
    *(optimizers.RMSprop, partial(optimizers.MomentumSGD, nesterov=True)),
]
X = np.random.RandomState(0).randn(3, 2)


class Training:
    """A small recurrent model with hooks, whose state carries on from step to step."""

    def __init__(self, rule=optimizers.Adam, seed=0, dropout=0.0):
        np.random.seed(seed)
        layers = L.LSTM(2, dtype=np.float64), L.Dropout(dropout), L.Linear(1, dtype=np.float64)
        self.model = Sequential(*layers)
        self.optimizer = rule().setup(self.model)
        self.optimizer.add_hook(optimizers.WeightDecay(0.1))
        self.optimizer.add_hook(optimizers.ClipGrad(0.5))
        self.optimizer.add_hook(optimizers.FreezeParam(self.model.l2.b))

    def step(self, x):
        loss = F.sum((self.model(x) - 1) ** 2)
        self.model.cleargrads()
        loss.backward()
        loss.unchain_backward()
        self.optimizer.update()

    def held(self):
        slots = [v for state in self.optimizer._state.values() for v in state.values()]
        own = getattr(self.optimizer, "vs", {}).values()
        return [*self.model.params(), self.model.l0.h, self.model.l0.c, *slots, *own]


def assert_like_the_cpu(found, rule, steps):
    expected = Training(rule)
    for _ in range(steps):
        expected.step(X)
    for x, value in zip(found.model.params(), expected.model.params(), strict=True):
        assert_allclose(cuda.as_numpy(x), value.data, 1e-9, 1e-11)


@pytest.mark.parametrize("rule", RULES)
def test_training_carries_on_across_moves(rule):
    run, x = Training(rule), cuda.as_cupy(X)
    run.step(X)
    run.model.to_gpu()
    assert there(*run.held(), run.model.l2.W.grad)
    with traffic():
        run.step(x)
    run.model.to_cpu()
    assert here(*run.held(), run.model.l2.W.grad)
    run.step(X)
    assert_like_the_cpu(run, rule, steps=3)


def test_a_copied_optimizer_follows_its_own_parameters():
    run = Training()
    run.step(X)
    twin = copy.deepcopy(run)
    twin.model.to_gpu()
    assert there(*twin.held()) and here(*run.held())


def test_a_recurrent_state_leaves_its_graph_behind():
    layer = L.RNN(2)
    layer(X)
    layer.to_gpu()
    layer(cuda.as_cupy(X)).backward()
    assert there(layer.x2h.W.grad)


def test_a_gradient_on_the_wrong_device_stops_the_whole_update(cupy):
    a, b = dezero.Parameter(1.0), dezero.Parameter(1.0, name="b")
    a.grad, b.grad = dezero.Variable(1.0), dezero.Variable(cupy.ones(()))
    with pytest.raises(TypeError, match="b and its gradient are on different devices"):
        optimizers.SGD().setup([a, b]).update()
    assert float(a) == 1


@both_ways
@pytest.mark.parametrize("name", ["weights.npz", "weights.safetensors"])
def test_weights_load_where_the_model_is(first, second, name, tmp_path):
    with use_device(second):
        loaded = MLP([3, 1])  # with no W yet
    with use_device(first):
        saved = MLP([3, 1])
        saved(PLACES[first](X))
        saved.save_weights(tmp_path / name)
        loaded.load_weights(tmp_path / name)
    assert IS_ON[second](*loaded.params())
    for a, b in zip(loaded.params(), saved.params(), strict=True):
        assert_array_equal(cuda.as_numpy(a), cuda.as_numpy(b), strict=True)


def test_weights_that_a_file_lacks_are_still_made_on_the_gpu(tmp_path):
    L.Linear(2).save_weights(tmp_path / "lazy.npz")
    layer = L.Linear(2, in_size=2)
    layer.to_gpu()
    layer.load_weights(tmp_path / "lazy.npz")
    assert layer.W.data is None and cuda.get_array_module(layer.W) is cuda.cupy


@both_ways
@pytest.mark.parametrize("rule", [optimizers.Adam, BookMomentum])
def test_a_checkpoint_resumes_on_the_other_device(first, second, rule, tmp_path):
    with use_device(first):
        saved = Training(rule)
    saved.step(PLACES[first](X))
    dezero.save_checkpoint(tmp_path / "run.npz", saved.model, saved.optimizer)
    with use_device(second):
        resumed = Training(rule, seed=1)
    dezero.load_checkpoint(tmp_path / "run.npz", resumed.model, resumed.optimizer)
    assert IS_ON[second](*resumed.held())
    resumed.step(PLACES[second](X))
    assert_like_the_cpu(resumed, rule, steps=2)


def test_a_checkpoint_fixes_the_dropout_masks_to_come(gpu, tmp_path):
    x, run, resumed = gpu.asarray(X), Training(dropout=0.5), Training(dropout=0.5)
    run.step(x)
    dezero.save_checkpoint(tmp_path / "run.npz", run.model, run.optimizer)
    run.step(x)
    dezero.load_checkpoint(tmp_path / "run.npz", resumed.model, resumed.optimizer)
    resumed.step(x)
    for a, b in zip(resumed.held(), run.held(), strict=True):
        assert_same(a, cuda.as_numpy(b))
