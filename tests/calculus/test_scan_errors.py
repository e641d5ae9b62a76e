"""`scan` refuses bad arguments, and steps that it could not repeat, and names the remedy."""

import itertools
import math
import random
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Config, Parameter, Variable, scan

X = np.array([[0.5, -1.0, 2.0], [1.0, 2.0, 3.0]])


@pytest.mark.parametrize(
    ("xs", "length", "message"),
    [
        (None, None, "nothing to loop over"),
        ({"a": X, "b": X.T}, None, r"xs\['a'\] has 2 steps, and xs\['b'\] has 3 steps"),
        (X, 3, "length is 3, and xs has 2 steps"),
        ((X, 1.0), None, r"xs\[1\] has no axis"),
        (5, None, "write length=n"),
        (None, -1, "length is -1"),
        (None, 2.0, "length is 2.0"),
    ],
)
def test_bad_lengths(xs, length, message):
    with pytest.raises(ValueError, match=message):
        scan(lambda c, x: (c, None), 0.0, xs, length)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda h: {"h": h[:2]}, ValueError, r"\['h'\] has shape \(2,\), but init has \(3,\)"),
        (lambda h: {"h": h + 1j}, TypeError, r"\['h'\] has dtype complex128, but init has float64"),
        (lambda h: {"g": h}, ValueError, r"keys \['g'\]. Give a dict with the keys \['h'\]"),
        (lambda h: {"h": (h, h)}, ValueError, r"\['h'\] is a tuple of length 2, but init has one"),
        (lambda h: {"h": None}, ValueError, r"\['h'\] is None"),
        (lambda h: {"h": "h"}, TypeError, r"\['h'\] is a str"),
    ],
)
def test_a_carry_that_changes(change, error, message):
    with pytest.raises(error, match=message):
        scan(lambda c, x: (change(c["h"]), None), {"h": X[0]}, X)


def test_a_step_that_returns_no_pair():
    with pytest.raises(TypeError, match=r"Return a pair \(carry, y\)"):
        scan(lambda c, x: c + x, X[0, :2], X[:, :2])
    assert Config._watcher is None


@pytest.mark.parametrize(
    "read",
    [
        lambda x, i: x.data,
        lambda x, i: float(x[0]),
        lambda x, i: math.sin(x[0]),
        lambda x, i: x if x[0] > 0 else -x,
        lambda x, i: np.asarray(x),
        lambda x, i: X[i],
        lambda x, i: x[i : i + 1],
        lambda x, i: x.sum(i),
    ],
)
def test_reading_a_value(read):
    with pytest.raises(TypeError, match="cannot be read there"):
        scan(lambda i, x: (i + 1, read(x, i)), np.array(0), X)


class Noisy(dezero.Function):
    def forward(self, x):
        return x * np.random.rand()


def test_random_numbers():
    rng = np.random.default_rng(0)
    for draw in (
        lambda x: x + np.random.randn(),
        lambda x: x + random.random(),
        lambda x: x if rng.random() < 2 else -x,  # two recordings would agree
        lambda x: Noisy()(x),
    ):
        with pytest.raises(RuntimeError, match="pass them in xs"):
            scan(lambda c, x, draw=draw: (c, draw(x)), None, X)


def test_python_state():
    counter, signs, total = itertools.count(), iter([np.sin, np.cos]), np.zeros(3)

    def accumulate(x):
        total[:] += 1
        return x + total

    for step in (lambda x: x * next(counter), lambda x: next(signs)(x), accumulate):
        with pytest.raises(RuntimeError, match="two calls of f"):
            scan(lambda c, x, step=step: (c, step(x)), None, X)


@pytest.mark.parametrize("init", [0.0, np.array(0.0)])
def test_a_step_that_differs_only_in_its_first_call(init):
    W, scales = Parameter(2.0), itertools.chain([2.0], itertools.repeat(1.0))
    with pytest.raises(RuntimeError, match="different numbers"):
        scan(lambda c, _: (c * W + next(scales), None), init, length=3)


def test_a_generator_in_a_layer():
    class Sign(dezero.Layer):
        def __init__(self):
            self.rng = np.random.default_rng(0)

        def forward(self, c, x):
            return c, x if self.rng.random() < 2 else -x

    for f in (Sign(), Sign().forward, partial(lambda layer, c, x: layer(c, x), Sign())):
        with pytest.raises(RuntimeError, match="pass them in xs"):
            scan(f, 0.0, X)


def test_an_array_that_is_overwritten_between_two_uses():
    def step(c, x):
        scale = np.ones(3)
        y = x * scale
        scale[:] = 2
        return c, y * scale

    with pytest.raises(RuntimeError, match="Create a new array"):
        scan(step, None, X)


def test_a_variable_that_is_stored():
    stored = [0.0]

    def step(c, x):
        stored.append(x + stored[-1])
        return c, stored[-1]

    with pytest.raises(RuntimeError, match="made inside scan"):
        scan(step, None, X)
    scan(lambda c, x: (c, stored.append(x * 2)), None, X)
    with pytest.raises(RuntimeError, match="made inside scan"):
        stored[-1] + 1


@pytest.mark.parametrize("Layer", [L.RNN, L.LSTM])
def test_a_layer_with_a_state(Layer):
    layer = Layer(2)
    with pytest.raises(RuntimeError, match=r"\.[hc] cannot be kept .* L\.LSTMCell"):
        scan(lambda c, x: (c, layer(x)), None, X[:, None])
    assert layer.h is None


def test_batch_normalization_works_in_test_mode_only():
    norm, xs = L.BatchNorm(), np.random.randn(2, 4, 3)
    with pytest.raises(RuntimeError, match="test_mode"):
        scan(lambda c, x: (c, norm(x)), None, xs)
    assert_array_equal(norm.avg_mean.data, 0)
    with dezero.test_mode():
        assert_allclose(scan(lambda c, x: (c, norm(x)), None, xs)[1].data, xs / np.sqrt(1 + 2e-5))


def test_training_inside_the_step():
    layer = L.Linear(1, in_size=3)
    optimizer, W = dezero.optimizers.SGD().setup(layer), layer.W.data.copy()
    for differentiate in (Variable.backward, lambda y: dezero.grad(y, [layer.W])):
        with pytest.raises(RuntimeError, match="cannot go back through the earlier steps"):
            scan(lambda c, x, d=differentiate: (c, d(layer(x).sum())), None, X)
    assert layer.W.grad is None and layer.b.grad is None
    layer(X).sum().backward()
    with pytest.raises(RuntimeError, match="side effect"):
        scan(lambda c, x: (c, optimizer.update()), None, X)
    assert_array_equal(layer.W.data, W)


def test_unchaining_the_carry():
    with pytest.raises(RuntimeError, match=r"dezero\.constant\(carry\)"):
        scan(lambda c, x: (c * x, c.unchain()), Variable(X[0]), X)


class Positive(dezero.Function):
    def forward(self, x):
        return x[x > 0]


def test_a_mask_that_varies_between_replays():
    @dezero.Tape
    def step(xs):
        mask = xs[0] > 0
        return scan(lambda c, x: (c, x * len(x[mask])), None, xs)[1]

    with pytest.raises(dezero.TapeError, match="boolean index"):
        for _ in range(3):
            step(X)


def test_a_shape_that_depends_on_the_values():
    for count in (lambda x: len(x[x > 0]), lambda x: np.flatnonzero(x > 0).size):
        with pytest.raises(ValueError, match="depends on the values"):
            scan(lambda c, x, count=count: (c, count(x)), None, X)
    with pytest.raises(ValueError, match=r"shape \(2,\) when the step was recorded.* \(3,\)"):
        scan(lambda c, x: (c, Positive()(x).mean()), None, X)
    assert_allclose(scan(lambda c, x: (c, x[X[0] > 0].mean()), None, X)[1], [1.25, 2])


def test_a_result_without_a_graph_cannot_be_differentiated():
    def step(c, x):
        with dezero.no_grad():
            return c * x, None

    with pytest.raises(RuntimeError, match="outside no_grad"):
        scan(step, Parameter(X[0]), X)[0].backward()


class Stores(dezero.Function):
    def forward(self, x):
        self.mask = x > 0
        return x * self.mask


class Overwrites(dezero.Function):
    def forward(self, x):
        x *= 2
        return x


class ReadsData(dezero.Function):
    def forward(self, x):
        return np.sin(x)

    def backward(self, gy):
        return gy * np.cos(self.inputs[0].data)


def test_functions_that_would_use_the_values_of_one_step():
    xs = X.copy()
    with pytest.raises(TypeError, match="Stores keeps arrays"):
        scan(lambda c, x: (c, Stores()(x)), None, xs)
    with pytest.raises(TypeError, match=r"Overwrites\.forward changes an input"):
        scan(lambda c, x: (c, Overwrites()(x)), None, xs)
    assert_array_equal(xs, X)
    _, ys = scan(lambda c, x: (c, ReadsData()(x)), None, Variable(xs))
    with pytest.raises(TypeError, match="also in a Function's backward"):
        F.sum(ys).backward()
