"""Eager functions that switch to fused loops give NumPy's results, bit for bit."""

from functools import partial

import numpy as np
import pytest

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Parameter, Variable, optimizers
from dezero.backend import hot_spots as marks
from dezero.tape import hot_spots
from tests.tape.twins import needs_llvm

pytestmark = needs_llvm


@pytest.fixture
def compare(monkeypatch):
    """Run a program with NumPy alone, and with fused loops from each second call on."""
    calls = []
    run = hot_spots.Compiled.__call__
    monkeypatch.setattr(hot_spots.Compiled, "__call__", lambda *a: calls.append(1) or run(*a))
    monkeypatch.setattr(hot_spots, "_BREAK_EVEN", 0)

    def compare(program):
        results = []
        for least in (np.inf, 1):
            monkeypatch.setattr(marks, "_MIN_WORK", least)
            hot_spots._entry.cache_clear()
            np.random.seed(0)
            results.append(program())
        for expected, found in zip(*results, strict=True):
            np.testing.assert_array_equal(found, expected, strict=True)
        return len(calls)

    yield compare
    hot_spots._entry.cache_clear()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["SGD", "MomentumSGD", "AdaGrad", "AdaDelta", "Adam", "AdamW"])
def test_an_update_is_exact(compare, name, dtype):
    def program():
        p = Parameter(np.random.randn(37, 53).astype(dtype))
        optimizer = getattr(optimizers, name)().setup([p])
        for i in range(6):
            g = np.random.randn(53, 37) * 10.0 ** np.random.randint(-25, 5, (53, 37))
            p.grad = Variable(g.astype(dtype).T if i % 2 else g.astype(dtype).reshape(37, 53))
            optimizer.update()
        return [p.data]

    assert compare(program) >= 4


@pytest.mark.parametrize("window", [(2, 2, 0), (3, 2, 1), (3, 1, 0)])
def test_training_a_convolutional_network_is_exact(compare, window):
    def program():
        pool = partial(F.pooling, **dict(zip(("kernel_size", "stride", "pad"), window)))
        layers = L.Conv2d(8, 3, pad=1), F.relu, pool, F.flatten, L.Linear(3)
        model = dezero.models.Sequential(*layers)
        trainer = dezero.Trainer(model, optimizers.Adam())
        for _ in range(4):
            x = np.random.randn(5, 2, 10, 10).astype(np.float32)
            trainer.step(F.softmax_cross_entropy(model(x), np.arange(5) % 3))
        return [p.data for p in model.params()]

    assert compare(program) >= 3 * 9


@pytest.mark.parametrize("f", [F.relu, partial(F.pooling, kernel_size=2, stride=2)])
@pytest.mark.parametrize("view", [np.s_[...], np.s_[:, ::2], np.s_[..., ::-1]])
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_special_values_and_layouts_are_exact(compare, f, view, dtype):
    def program():
        results = []
        for _ in range(2):
            data = np.random.choice([np.nan, np.inf, -np.inf, 0, 1, -1, 2], (2, 6, 6, 4))
            y = f(x := Variable(data.astype(dtype).transpose(0, 3, 1, 2)[view]))
            (gx,) = dezero.grad(y, [x], np.random.choice([np.inf, 1.5], y.shape).astype(dtype))
            results += [y.data, gx.data, np.array(y.data.strides), np.array(gx.data.strides)]
        return results

    stays_with_numpy = dtype == np.float16 or view == np.s_[..., ::-1]
    assert compare(program) or stays_with_numpy


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_gelu_is_exact(compare, dtype):
    def program():
        results = []
        for _ in range(2):
            data = np.random.randn(500) * 10.0 ** np.random.randint(-30, 30, 500)
            y = F.gelu(x := Variable(np.r_[data, np.random.randn(500), np.nan].astype(dtype)))
            results += [y.data, dezero.grad(y, [x])[0].data]
        return results

    assert compare(program) == 2


def test_a_gradient_that_overlaps_its_parameter_stays_with_numpy(compare):
    def program():
        memory = np.random.randn(101)
        p = Parameter(memory[1:])
        optimizer = optimizers.SGD(0.5).setup([p])
        for _ in range(3):
            p.grad = Variable(memory[:-1])
            optimizer.update()
        return [memory]

    assert compare(program) == 0


def test_a_requested_error_is_still_raised(compare):
    def program():
        p = Parameter(np.ones(10, np.float32))
        optimizer = optimizers.Adam().setup([p])
        p.grad = Variable(np.ones(10, np.float32))
        optimizer.update()
        optimizer.update()
        p.grad.data[...] = 1e30
        with np.errstate(over="raise"), pytest.raises(FloatingPointError):
            optimizer.update()
        return [p.data]

    assert compare(program) == 1


def test_a_users_subclass_stays_with_numpy(compare):
    class Remembering(F.ReLU):
        def forward(self, x):
            self.mask = x > 0
            return super().forward(x)

    assert compare(lambda: [Remembering()(np.random.randn(9)).data for _ in range(3)]) == 0
