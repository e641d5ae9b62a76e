"""`scan` gives on the GPU what the Python loop gives with NumPy."""

from functools import partial

import numpy as np
import pytest

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import cuda, scan
from tests.calculus.loops import assert_same, python_scan


def f(scan, xs):
    def step(carry, x):
        h, total, i = carry
        h = np.tanh(F.gelu(h * x) + xs[0] * x[i])
        return (h, total + h.sum() * i, i + 1), np.exp(h)

    (_, total, _), ys = scan(step, (xs[0], 0.0, 0), xs)
    return total + np.sum(ys)


TRANSFORMED = {
    "gradient": dezero.gradient,
    "hessian": dezero.hessian,
    "jet": lambda f: lambda xs: dezero.jet(f, xs, xs, 3)[3],
    "vmap": lambda f: lambda xs: dezero.vmap(dezero.gradient(f))(np.stack([xs, 2 * xs])),
}


@pytest.mark.parametrize("name", TRANSFORMED)
@pytest.mark.parametrize("wrap", [lambda step: step, dezero.Tape], ids=["eager", "tape"])
def test_transformations(name, wrap, cupy):
    step = wrap(TRANSFORMED[name](partial(f, scan)))
    for xs in np.random.randn(4, 3, 3):
        found = step(cupy.asarray(xs))
        assert isinstance(found, cupy.ndarray)
        assert_same(found, TRANSFORMED[name](partial(f, python_scan))(xs))


def test_a_number_in_the_carry_moves_to_the_device_of_the_weights(cupy):
    W = cupy.asarray(np.array([1.0, 2.0]))
    total, _ = scan(lambda total, _: (total + F.sum(W), None), 0.0, length=3)
    assert isinstance(total, cupy.ndarray) and cuda.as_numpy(total) == 9


def test_labels_stay_on_the_host(cupy):
    embed, ids = L.EmbedID(5, 2), np.random.randint(5, size=(4, 3))
    embed.to_gpu()
    _, ys = scan(lambda _, x: (None, embed(x)), None, ids)
    ys.sum().backward()
    assert_same(ys, cuda.as_numpy(embed.W.data)[ids])
    assert_same(embed.W.grad[:, 0], np.bincount(ids.ravel(), minlength=5))


def test_dropout_has_a_mask_for_each_step_and_keeps_it_for_backward(cupy):
    xs = dezero.Variable(cupy.asarray(np.ones((3, 64))))
    _, ys = scan(lambda _, x: (None, F.dropout(x)), None, xs)
    ys.sum().backward()
    assert len(np.unique(cuda.as_numpy(ys.data), axis=0)) == 3
    assert_same(xs.grad, ys)


def test_no_steps(cupy):
    carry, ys = scan(lambda c, x: (c + x, c), cupy.asarray(np.ones(2)), cupy.empty((0, 2)))
    assert_same((carry, ys), (np.ones(2), np.ones((0, 2))))
