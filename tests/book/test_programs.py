"""Programs in the manner of the book's steps, which must print the numbers that the book prints."""

import math

import numpy as np
import pytest
from pytest import approx

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import DataLoader, Function, Model, Variable, core_simple, optimizers
from dezero.models import MLP


@pytest.mark.parametrize("engine", [dezero, core_simple])
def test_step_24_goldstein_price(engine):
    x, y = engine.Variable(np.array(1.0)), engine.Variable(np.array(1.0))
    a = 19 - 14 * x + 3 * x**2 - 14 * y + 6 * x * y + 3 * y**2
    b = 18 - 32 * x + 12 * x**2 + 48 * y - 36 * x * y + 27 * y**2
    ((1 + (x + y + 1) ** 2 * a) * (30 + (2 * x - 3 * y) ** 2 * b)).backward()
    shown = "variable(-5376.0) variable(8064.0)" if engine is dezero else "-5376.0 8064.0"
    assert f"{x.grad} {y.grad}" == shown


@pytest.mark.parametrize("engine", [dezero, core_simple])
def test_step_27_one_backward_serves_both_engines(engine):
    class Sin(engine.Function):
        def forward(self, x):
            return np.sin(x)

        def backward(self, gy):
            return gy * np.cos(self.inputs[0].data)

    x = engine.Variable(np.array(np.pi / 4))
    Sin()(x).backward()
    assert float(x.grad) == approx(math.sqrt(0.5))


def test_step_28_rosenbrock():
    assert dezero.is_simple_core is False
    core_simple.setup_variable()
    point = a, b = core_simple.Variable(np.array(0.0)), core_simple.Variable(np.array(2.0))
    for _ in range(999):
        (100 * (b - a**2) ** 2 + (a - 1) ** 2).backward()
        for x in point:
            x.data -= 0.001 * x.grad
            x.cleargrad()
    assert f"{a} {b}" == "variable(0.6834917840420289) variable(0.46565059996514135)"


def test_step_29_newton():
    x = core_simple.Variable(np.array(2.0))
    for _ in range(10):
        x.cleargrad()
        (x**4 - 2 * x**2).backward()
        x.data -= x.grad / (12 * x.data**2 - 4)
    assert repr(x) == "variable(1.0)"


def test_step_36_a_gradient_inside_a_formula():
    x = Variable(np.array(2.0))
    y = x**2
    y.backward(create_graph=True)
    slope = x.grad
    x.cleargrad()
    (slope**3 + y).backward()
    assert repr(x.grad) == "variable(100.0)"


def test_steps_37_to_40_integers_stay_integers():
    x, one = Variable(np.array([1, 2, 3])), Variable(np.array([10]))
    y = x + one
    y.backward()
    assert f"{y} {one.grad}" == "variable([11 12 13]) variable([3])"
    assert repr(F.matmul(np.array([1, 2, 3]), np.array([4, 5, 6]))) == "variable(32)"


def descend(loss_of, params, rate, updates):
    """The loss before each update of plain gradient descent, and after the last."""
    losses = []
    for _ in range(updates):
        loss = loss_of()
        losses.append(float(loss.data))
        for param in params():
            param.cleargrad()
        loss.backward()
        for param in params():
            param.data -= rate * param.grad.data
    return [*losses, float(loss_of().data)]


def samples(curve):
    np.random.seed(0)
    x = np.random.rand(100, 1)
    return x, curve(x) + np.random.rand(100, 1)


def wave(x):
    return np.sin(2 * np.pi * x)


def test_step_42_a_line():
    x, y = samples(lambda x: 5 + 2 * x)
    W, b = Variable(np.zeros((1, 1))), Variable(np.zeros(1))
    losses = descend(lambda: F.mean_squared_error(y, F.matmul(x, W) + b), lambda: (W, b), 0.1, 100)
    assert f"{W} {b}" == "variable([[2.11807369]]) variable([5.46608905])"
    assert losses[-2] == approx(0.07908606512411756, rel=1e-12)


def test_step_43_a_network_by_hand():
    x, y = samples(wave)
    W1, W2 = (Variable(0.01 * np.random.randn(*shape)) for shape in [(1, 10), (10, 1)])
    b1, b2 = Variable(np.zeros(10)), Variable(np.zeros(1))

    def loss():
        return F.mean_squared_error(y, F.linear(F.sigmoid(F.linear(x, W1, b1)), W2, b2))

    losses = descend(loss, lambda: (W1, b1, W2, b2), 0.2, 9000)
    assert [losses[0], losses[-1]] == approx([0.8473695850105871, 0.07722132399559319], rel=1e-9)


def test_steps_44_to_46_layers_draw_float32_weights():
    class Net(Model):
        def __init__(self):
            super().__init__()
            self.hidden, self.out = L.Linear(10), L.Linear(1)

        def forward(self, x):
            return self.out(F.sigmoid(self.hidden(x)))

    x, y = samples(wave)
    net = Net()
    losses = descend(lambda: F.mean_squared_error(y, net(x)), net.params, 0.2, 9000)
    assert losses[0] == approx(0.8165178492839196, rel=1e-12)
    assert losses[-1] == approx(0.07618764131185572, rel=1e-9)


def test_step_47_cross_entropy():
    np.random.seed(0)
    x = np.array([[0.2, -0.4], [0.3, 0.5], [1.3, -3.2], [2.1, 0.3]])
    loss = F.softmax_cross_entropy(MLP((10, 3))(x), np.array([2, 0, 1, 0]))
    assert float(loss.data) == approx(1.496744252405306, rel=1e-12)


def epoch(model, batches, optimizer=None):
    """The mean loss and accuracy over 300 points."""
    totals = np.zeros(2)
    for x, t in batches:
        y = model(x)
        loss = F.softmax_cross_entropy(y, t)
        totals += len(t) * np.array([loss.data, F.accuracy(y, t).data])
        if optimizer:
            model.cleargrads()
            loss.backward()
            optimizer.update()
    return totals / 300


def test_steps_48_and_49_the_spiral():
    x, t = dezero.datasets.get_spiral(train=True)
    assert (x[0], t[0]) == (approx([-0.13981389, -0.00721657], abs=1e-8), 1)
    model = MLP((10, 3))
    optimizer = optimizers.SGD(1.0).setup(model)
    losses = []
    for _ in range(300):
        batches = [(x[rows], t[rows]) for rows in np.random.permutation(300).reshape(10, 30)]
        losses.append(f"{epoch(model, batches, optimizer)[0]:.2f}")
    assert [*losses[:3], losses[-1]] == ["1.13", "1.05", "0.95", "0.13"]


def test_step_50_loaders():
    train_set, test_set = dezero.datasets.Spiral(train=True), dezero.datasets.Spiral(train=False)
    train, test = DataLoader(train_set, 30), DataLoader(test_set, 30, shuffle=False)
    model = MLP((10, 3))
    optimizer = optimizers.SGD(1.0).setup(model)
    lines = []
    for _ in range(300):
        scores = list(epoch(model, train, optimizer))
        with dezero.no_grad():
            scores.extend(epoch(model, test))
        lines.append(" ".join(f"{score:.4f}" for score in scores))
    assert lines[0] == "1.0944 0.4033 1.0468 0.3267"
    assert lines[-1].endswith("0.1458 0.9600")


@pytest.mark.parametrize("cell", [L.RNN, L.LSTM])
def test_steps_59_and_60_truncated_backpropagation(cell):
    class Predictor(Model):
        def __init__(self):
            super().__init__()
            self.rnn, self.fc = cell(10), L.Linear(1)

        def __call__(self, x):
            return self.fc(self.rnn(x))

    model, series = Predictor(), dezero.datasets.SinCurve()
    optimizer = optimizers.Adam(0.02).setup(model)
    loss, totals = 0, [0]
    for count, (x, t) in enumerate(series, 1):
        loss += F.mean_squared_error(model(x.reshape(1, 1)), t)
        if count % 15 == 0:
            model.cleargrads()
            loss.backward()
            loss.unchain_backward()
            optimizer.update()
            totals.append(float(loss.data))
    assert count == 999
    assert np.diff(totals)[-10:].mean() / 15 < 0.05  # a fifth of what guessing zero scores there


def test_a_readers_function_may_keep_arrays_and_skip_the_base_constructor():
    class Scale(Function):
        def __init__(self, factor):
            self.factor = factor

        def forward(self, x, t):
            self.mask = x > 0
            return self.factor * x * self.mask

        def backward(self, gy):
            return gy * self.mask * self.factor

    x = Variable(np.array([-1.0, 2.0]))
    Scale(3)(x, np.array([0, 1])).backward()
    assert x.grad.data.tolist() == [0, 3]
