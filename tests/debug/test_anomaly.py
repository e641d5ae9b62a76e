"""detect_anomaly stops at what is wrong, says where, and keeps quiet otherwise."""

import gc
import inspect
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Function, Variable, optimizers
from dezero.calculus import recompute
from dezero.debug.anomaly import AnomalyError, detect_anomaly
from dezero.models import MLP, Sequential
from tests.derivatives import directional
from tests.functions.table import ROWS


def anomaly(program):
    with pytest.raises(AnomalyError) as caught, detect_anomaly():
        program()
    assert dezero.Config._watcher is None
    return caught.value


def line_of(f):
    return inspect.getsourcelines(f)[1]


def summary(error):
    return error.cause, error.function, error.backward


def test_a_nan_in_forward_names_the_operation_its_inputs_and_the_line():
    def program():
        x = Variable(np.arange(10.0), "x") - 1.5
        return F.exp(F.log(x[::-1]))

    error = anomaly(program)
    assert summary(error) == ("nan", "Log", False)
    assert (error.file, error.line) == (__file__, line_of(program) + 2)
    assert "-0.5 at element (8,)" in str(error) and "return F.exp(F.log(" in str(error)
    assert vars(pickle.loads(pickle.dumps(error))) == vars(error)


@pytest.mark.parametrize(
    ("program", "name"),
    [
        (lambda: F.exp(np.float32([1, 100])), "Exp"),
        (lambda: F.log(Variable(0.0)), "Log"),
        (lambda: 1 / Variable([0.0]), "Div"),
        (lambda: Variable([-np.inf, -1e308]) * 10, "Mul"),  # a mask does not excuse an overflow
        (lambda: F.softmax_cross_entropy([[0, -np.inf]], [1]), "SoftmaxCrossEntropy"),
    ],
)
def test_an_infinity_that_an_operation_makes_is_an_anomaly(program, name):
    assert summary(anomaly(program)) == ("infinity", name, False)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_bad_input_data_is_reported_as_such_at_the_users_line(bad):
    def program():
        MLP((2, 2))(np.array([[1.0, bad]]))

    error = anomaly(program)
    assert (error.cause, error.line) == ("input", line_of(program) + 1)
    assert "input data" in str(error)


class ArraySqrt(Function):
    def forward(self, x):
        return np.sqrt(x)

    def backward(self, gy):
        return gy.data / (2 * np.sqrt(self.inputs[0].data))


@pytest.mark.parametrize(
    ("sqrt", "name"),
    [(F.sqrt, "Sqrt"), (ArraySqrt(), "ArraySqrt"), (lambda x: recompute(F.sqrt, x), "Sqrt")],
)
@pytest.mark.parametrize(("factor", "cause"), [(0, "nan"), (1, "infinity")])
def test_an_anomaly_in_backward_names_the_forward_operation(sqrt, name, factor, cause):
    def program():
        y = sqrt(Variable([4.0, 0.0]))
        (y * factor).sum().backward()

    error = anomaly(program)
    assert summary(error) == (cause, name, True)
    assert error.file == __file__ and (error.line == line_of(program) + 1 or "lambda" in str(error))
    assert "[4. 0.]" in str(error)


def test_a_second_derivative_is_traced_to_the_first_forward():
    def program():
        y = (x := Variable(0.0)) ** 1.5
        (gx,) = dezero.grad(y, x, create_graph=True)
        gx.backward()

    error = anomaly(program)
    assert (*summary(error), error.line) == ("infinity", "Pow", True, line_of(program) + 1)


def test_a_graph_from_before_the_block_is_still_checked():
    error = anomaly(F.sqrt(Variable(0.0)).backward)
    assert error.backward and "before the detect_anomaly block" in str(error)


def test_masks_are_no_anomaly():
    q, allowed = Variable(np.random.randn(3, 3)), np.tri(3, dtype=bool)
    mask = np.where(allowed, 0, -np.inf)
    with detect_anomaly():
        ys = [
            F.attention(q, q, q, mask),
            F.attention(q, q, q, allowed),
            F.attention(q, q, q, causal=True),
            F.softmax((q @ q.T + mask) / 3**0.5) @ q,
            F.softmax(F.where(allowed, q @ q.T, -np.inf).T.T.reshape(3, 3) * 3**-0.5) @ q,
        ]
        for y in ys:
            assert_allclose(y.data, ys[0].data)
            dezero.grad(dezero.grad(y**2, q, create_graph=True)[0], q)


def test_missing_data_can_be_selected_away():
    data = np.array([1.0, np.nan])
    with detect_anomaly():
        assert float(F.where(np.isnan(data), 0, data).sum()) == 1


def test_no_row_of_the_table_raises_or_changes_its_value():
    for row in ROWS:
        if row.differentiable:
            expected = directional(row.ours, [Variable(a) for a in row.inputs], 1)
            with detect_anomaly():
                found = directional(row.ours, [Variable(a) for a in row.inputs], 1)
                found.backward()
            assert_array_equal(found.data, expected.data, row.name)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (lambda base, x, y: x.data.fill(3), "Sin"),
        (lambda base, x, y: setattr(x, "data", x.data + 1), "Sin"),
        (lambda base, x, y: base[1:].fill(3), "Sin"),
        (lambda base, x, y: x.reshape(2, 1).data.fill(3), "Sin"),
        (lambda base, x, y: y.data.fill(3), "Exp"),
    ],
)
def test_data_changed_between_forward_and_backward(change, name):
    def program():
        x = Variable((base := np.arange(4.0))[:2])
        y = F.exp(F.sin(x))
        change(base, x, y)
        y.backward()

    error = anomaly(program)
    assert (*summary(error), error.line) == ("modified", name, True, line_of(program) + 2)


def test_a_change_to_an_array_that_a_users_forward_has_kept():
    class Square(Function):
        def forward(self, x):
            self.x = x
            return x * x

        def backward(self, gy):
            return 2 * gy * self.x

    def program():
        y = Square()(x := Variable([1.0]))
        x.data += 1
        y.backward()

    assert summary(anomaly(program)) == ("modified", "Square", True)


def test_a_change_that_backward_never_reads_is_harmless():
    with detect_anomaly():
        y = ((x := Variable([1.0, 2.0])) + 1).sum()
        x.data += 1
        y.backward()
    assert_array_equal(x.grad.data, [1, 1])


def step(optimizer, loss):
    optimizer.target.cleargrads()
    loss.backward()
    optimizer.update()
    return float(loss)


def test_an_update_before_a_second_backward():
    def program():
        model = MLP((3, 1))
        loss = model(np.ones((2, 2))).sum()
        step(optimizers.SGD().setup(model), loss)
        loss.backward()

    assert anomaly(program).cause == "modified"


def classifier():
    model = Sequential(L.Linear(4), L.BatchNorm(), F.relu, L.Dropout(), L.Linear(2))
    optimizer, x = optimizers.Adam().setup(model), np.random.randn(6, 3)
    optimizer.add_hook(optimizers.ClipGrad(1.0))
    for _ in range(3):
        y = model(x)
        with dezero.test_mode():
            y = y + model(x)
        yield step(optimizer, F.softmax_cross_entropy(y + model(x), np.arange(6) % 2))


def carried_state(cut=True):
    model = Sequential(L.LSTM(3), L.Linear(1))
    optimizer = optimizers.SGD().setup(model)
    for _ in range(3):
        loss = sum((model(np.random.randn(2, 2)) ** 2).sum() for _ in range(2))
        yield step(optimizer, loss)
        if cut:
            loss.unchain_backward()


def gan():
    G, D = MLP((4, 2)), MLP((4, 1))
    of_G, of_D = optimizers.Adam().setup(G), optimizers.Adam().setup(D)
    for _ in range(3):
        fake = G(np.random.randn(5, 2))
        yield step(of_D, (D(fake) - D(np.random.randn(5, 2))).mean())
        yield step(of_G, -D(fake).mean())


@pytest.mark.parametrize("loop", [classifier, carried_state, gan])
def test_ordinary_training_raises_nothing_and_gives_the_same_losses(loop):
    expected = list(loop())
    np.random.seed(0)
    with detect_anomaly(), detect_anomaly():
        assert list(loop()) == expected


def test_carried_state_that_is_never_cut_meets_updated_weights():
    assert anomaly(lambda: list(carried_state(cut=False))).cause == "modified"


def test_nothing_is_left_behind():
    settings, f = np.geterr(), ArraySqrt()
    gc.disable()
    try:
        with detect_anomaly():
            freed = weakref.ref(F.sin(Variable(1.0)).creator)
            assert freed() is None
            y, z = f(x := Variable(4.0)), f(w := Variable(16.0))
            z.backward()
    finally:
        gc.enable()
    x.data = np.array(1.0)
    y.backward()
    assert (float(x.grad), float(w.grad)) == (0.5, 0.125) and np.geterr() == settings
