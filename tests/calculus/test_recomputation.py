"""The reference throughout is the same program without `recompute`."""

import tracemalloc
import weakref
from collections import OrderedDict, defaultdict, namedtuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Function, Parameter, Variable
from dezero.calculus import functional_call, hessian, jacobian, recompute
from dezero.models import MLP, Sequential
from dezero.tracing.watcher import Watcher
from tests.derivatives import check_derivatives


def directly(f, *inputs, **options):
    return f(*inputs, **options)


def assert_same(program):
    """`program(call)` returns Variables, which must not depend on how it calls its parts."""
    results = []
    for call in (directly, recompute):
        np.random.seed(0)
        results.append([*program(call), Variable(np.random.rand())])
    for expected, found in zip(*results, strict=True):
        assert (expected is None) == (found is None)
        if expected is not None:
            assert_allclose(found.data, expected.data, rtol=1e-6, atol=1e-9, equal_nan=False)


def peak_and_gradients(forward, layers, x):
    for layer in layers:
        layer.cleargrads()
    tracemalloc.start()
    F.sum(forward(x) ** 2).backward()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak, [param.grad.data for layer in layers for param in layer.params()]


def in_stretches(layers, length):
    stretches = [Sequential(*layers[i : i + length]) for i in range(0, len(layers), length)]
    return [lambda x, f=f: recompute(f, x) for f in stretches]


def test_a_hundred_layers_need_under_a_quarter_of_the_memory():
    layers = [Sequential(L.Linear(64, in_size=64), F.tanh) for _ in range(100)]
    x = np.random.randn(512, 64).astype(np.float32)
    full, expected = peak_and_gradients(Sequential(*layers), layers, x)
    for stretches in (in_stretches(layers, 10), in_stretches(in_stretches(layers, 5), 10)):
        peak, gradients = peak_and_gradients(Sequential(*stretches), layers, x)
        assert peak < full / 4
        for found, gradient in zip(gradients, expected, strict=True):
            assert_array_equal(found, gradient)


class Outputs(list):
    pass


@pytest.mark.parametrize(
    ("wrap", "key"),
    [
        (lambda y: OrderedDict(y=y), "y"),
        (lambda y: defaultdict(list, y=y), "y"),
        (namedtuple("Result", "y"), 0),
        (lambda y: Outputs([y]), 0),
    ],
)
def test_intermediate_results_are_freed_whatever_container_f_returns(wrap, key):
    intermediates = []

    def f(x):
        h = F.sin(x)
        intermediates.append(weakref.ref(h))
        return wrap(h * h)

    x = Variable(0.3)
    result = recompute(f, x)
    assert type(result) is type(wrap(None)) and intermediates[0]() is None
    result[key].backward()
    assert_allclose(x.grad.data, np.sin(0.6))


def test_derivatives_to_third_order():
    def f(x, w):
        h = F.sin(x * w)  # one input comes from another, and w is both passed and captured
        a, b = recompute(lambda h, v: (F.dropout(F.tanh(h * v)), F.layer_norm(h + w) * x), h, w)
        return recompute(lambda a: a * recompute(F.exp, a * b), a), b

    check_derivatives(f, [0.5 * np.random.randn(2, 3), np.random.randn(3)], order=3)


@pytest.mark.parametrize("create_graph", [False, True])
def test_lazy_weights_dropout_and_batch_norm(create_graph):
    def program(call):
        model = Sequential(L.Linear(5), L.BatchNorm(), F.relu, L.Dropout(), L.Linear(2))
        y = call(model, np.random.randn(8, 3))
        with dezero.test_mode():  # backward must still do as in training
            for _ in range(2):
                F.sum(y**2).backward(create_graph=create_graph)
        return [y, *model.params(), *(param.grad for param in model.params())]

    assert_same(program)


def test_averages_that_move_before_backward_are_used_as_they_were():
    def program(call):
        layer, x = L.BatchNorm(), Variable(np.random.randn(4, 2))
        with dezero.test_mode():
            y = call(lambda x: F.sin(layer(x)), x)
        layer(10 * x + 3)
        return dezero.grad(y, [x, layer.gamma])

    assert_same(program)


def test_a_closure_may_change_before_backward():
    x = y = Variable(1.0)
    for w in (2.0, 3.0, 4.0):
        y = recompute(lambda y: w * y, y)  # noqa: B023
    assert float(dezero.grad(y, x)[0]) == 24


def test_inside_and_around_functional_call():
    def program(call):
        class Network(MLP):
            def forward(self, x):
                return call(super().forward, x)

        model, x = Network((3, 1)), np.random.randn(4, 2)
        model(x)
        values = [Variable(np.random.randn(*param.shape)) for param in model.params()]
        y = functional_call(model, values, x) * call(functional_call, model, values, x)
        return dezero.grad(y, values)

    assert_same(program)


def test_recurrent_state_is_written_once_and_can_be_unchained():
    def program(call):
        layer, found = L.LSTM(3, dtype=np.float64), []
        for window in np.random.randn(2, 3, 2, 4):
            loss = sum(F.sum(call(layer, x) ** 2) for x in window)
            loss.backward()
            loss.unchain_backward()
            found += [layer.h, layer.c]
        return found + [param.grad for param in layer.params()]

    assert_same(program)


def test_f_may_take_derivatives_and_be_differentiated_by_the_calculus():
    def program(call):
        w = Parameter(np.random.randn(2))

        def f(x):
            (slope,) = dezero.grad(F.softmax(w * x, 0)[0], x, create_graph=True)
            return F.sum(slope * jacobian(lambda z: F.sin(w * z * x))(np.ones(2)))

        H = hessian(lambda x: call(f, x))(np.random.randn(2))
        return [H, *dezero.grad(H, w), jacobian(lambda s: call(F.sin, s * w))(1.0)]

    assert_same(program)


def test_what_f_cuts_or_edits_stays_so():
    def f(x):
        with dezero.no_grad():
            a = F.exp(x)
        b, rounded = F.sin(x), 3 * x
        b.unchain()
        rounded.data = np.round(rounded.data)
        return x * a * b * dezero.constant(x) * rounded**2

    def program(call):
        x = Variable(np.array([0.4, 1.2]))
        return dezero.grad(call(f, x), x)

    assert_same(program)


def test_a_value_that_leaves_by_another_way_keeps_its_gradient():
    x, extras = Variable(2.0), []
    y = recompute(lambda x: extras.append(x**3) or 2 * extras[0], x)
    assert float(dezero.grad(y + extras[0], x)[0]) == 36


def test_a_users_function_draws_the_same_numbers_again():
    class Noisy(Function):
        def forward(self, x):
            self.noise = np.random.randn(*x.shape) if dezero.Config.train else 1
            return x * self.noise

        def backward(self, gy):
            return gy * self.noise

    def program(call):
        x = Variable(np.ones(3))
        y = call(lambda x: Noisy()(F.dropout(x, 0.1)) ** 2, x)
        np.random.rand()
        with dezero.test_mode():
            return dezero.grad(y, x)

    assert_same(program)


def test_results_keep_their_structure():
    x = Variable(2.0)
    result = recompute(lambda x, n: {"twice": [y := x**n, y], "rest": (x, x > 0, "text")}, x, n=3)
    (a, b), (same, mask, text) = result["twice"], result["rest"]
    assert a is b and same is x and mask.creator is None and text == "text"
    assert type(a.creator).__name__ == "Recomputed"
    assert float(dezero.grad(a * b, x)[0]) == 192


def test_with_nothing_to_differentiate_there_is_no_graph():
    assert recompute(F.exp, 0.0).creator is None
    with dezero.no_grad():
        y = recompute(F.exp, Variable(0.0))
    assert float(y) == 1 and y.creator is None


def test_a_watcher_sees_the_work_twice_and_the_effects_once():
    names = []

    class Names(Watcher):
        def apply(self, f, inputs):
            names.append(type(f).__name__)
            assert not any(isinstance(value, np.ndarray) for value in vars(f).values())
            return super().apply(f, inputs)

    model = Sequential(L.BatchNorm(), F.tanh, L.Dropout())
    with Names():
        recompute(model, np.random.randn(4, 2)).backward()
    counts = [
        names.count(name) for name in ("BatchNorm", "Tanh", "DropoutMask", "UpdateRunningStat")
    ]
    assert counts == [2, 2, 1, 2]  # one update for the mean, and one for the variance
