"""gradcheck passes what is right, however it is scaled, and names what is wrong."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Function, Variable
from dezero.debug.anomaly import detect_anomaly
from dezero.debug.gradients import GradcheckError, gradcheck
from dezero.functions.elementwise import AsType
from dezero.models import MLP, Sequential
from tests.functions.table import ROWS


def normal(*shape, seed=0):
    return np.random.RandomState(seed).randn(*shape)


def custom(forward, backward, name="Mine"):
    """The operation whose backward is `backward(gy, *inputs)`."""
    methods = {
        "forward": lambda self, *xs: forward(*xs),
        "backward": lambda self, gy: backward(gy, *self.inputs),
    }
    kind = type(name, (Function,), methods)
    return lambda *xs: kind()(*xs)


def failure(f, *inputs, **options):
    with pytest.raises(GradcheckError) as caught:
        gradcheck(f, *inputs, **options)
    return caught.value


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_every_row_of_the_table_passes(row):
    def seeded(*xs):
        np.random.seed(1)
        return row.ours(*xs)

    assert gradcheck(seeded, *row.inputs)


AWKWARD = {
    "log near 0": (F.log, [1e-7, 1.0, 1e8]),
    "log near 1": (lambda x: F.log(1 - x), [1 - 1e-7, 0.5]),
    "sqrt": (F.sqrt, [1e-30, 1e30]),
    "reciprocal": (lambda x: 1 / x, [1e-9, -1e-9, 1e9]),
    "exp": (F.exp, [-300.0, -30, 1e-20, 0, 30, 300]),
    "steep exp": (lambda x: F.exp(1e4 * x), [1e-3, -1e-3, 0.02]),
    "fast sine": (lambda x: F.sin(1e5 * x), [0.3, 2.0]),
    "sine far out": (F.sin, [1e6, -1e8]),
    "narrow bump": (lambda x: F.exp(-(((x - 1) * 1e5) ** 2)), [1.00001]),
    "saturated": (F.tanh, [8.0, 12, 15, 16.1, 18, -25]),
    "saturated sigmoid": (F.sigmoid, [-40.0, 20, 30, 36]),
    "saturated gelu": (F.gelu, [-7.14, -6.9, -6.0, 7.5]),
    "saturated softmax": (lambda x: F.softmax(x, 0), [-144.0, -85, -160]),
    "kink under an offset": (lambda x: F.log_softmax(F.relu(x), 0), [1e-9, 7e-9, -5e-9]),
    "linear": (lambda x: 3 * x + 1, [1.0, 0, 1e9]),
    "large offset": (lambda x: x + 1e12, [1.0, 1e-3]),
    "cancelling": (lambda x: (x + 1e6) - 1e6, [0.1, 2.0]),
    "1 - cos": (lambda x: 1 - F.cos(x), [1e-5, 1e-9]),
    "constant": (lambda x: F.softmax(x, 0).sum() + (3 * x / x).sum(), [0.3, -1.7, 2.9]),
    "zero": (lambda x: x * 0.1 * 10 - x, [0.3, 0.7]),
    "tiny": (lambda x: 1e-30 * F.sin(x), [0.3, 2.0]),
    "flat cubic": (lambda x: x**3, [0.0, 1e-8]),
    "near a kink": (lambda x: F.relu(x) + abs(x) + 1, [1e-7, -1e-7, 1.0]),
    "smooth despite kinks": (lambda x: F.relu(F.relu(x)), [-1.0, 1.0]),
    "checked domain": (lambda p: F.binary_cross_entropy(p, np.array([1, 0])), [1e-4, 0.9999]),
    "through float32": (lambda x: F.sin(AsType(np.float32)(x)), [0.3, 2.0]),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_a_badly_scaled_but_right_function_passes(name):
    f, x = AWKWARD[name]
    assert gradcheck(f, x)
    assert all(gradcheck(f, [float(element)]) for element in x if name != "checked domain")


def only_with_a_graph(wrong):
    return lambda gy, x: gy * F.cos(x) * (2 if dezero.Config.enable_backprop == wrong else 1)


X, A, B, ROW = normal(4), normal(3, 3), normal(3, 3, seed=1), normal(3, seed=2)
WIDE, TALL = normal(2, 3), normal(3, 4)
wrong_cos = custom(np.cos, lambda gy, x: gy * F.sin(x))

# Each is: forward, backward, inputs, and then the cause, the order and the input to be named.
BROKEN = {
    "gy ignored": (np.sin, lambda gy, x: F.cos(x), [X], "gy", 1, 0),
    "sign": (np.cos, lambda gy, x: gy * F.sin(x), [X], "sign", 1, 0),
    "sign of one": (np.subtract, lambda gy, a, b: (gy, gy), [A, B], "sign", 1, 1),
    "factor": (np.square, lambda gy, x: gy * x, [X], "factor", 1, 0),
    "factor on a number": (np.square, lambda gy, x: gy * x, [3.0], "factor", 1, 0),
    "small factor": (np.sin, lambda gy, x: 1.001 * gy * F.cos(x), [X], "factor", 1, 0),
    "mean": (np.mean, lambda gy, x: F.broadcast_to(gy, x.shape), [X], "factor", 1, 0),
    "square W": (np.dot, lambda gy, x, W: (gy @ W, x.T @ gy), [A, B], "transpose", 1, 0),
    "square gW": (np.dot, lambda gy, x, W: (gy @ W.T, gy.T @ x), [A, B], "transpose", 1, 1),
    "oblong W": (np.dot, lambda gy, x, W: (gy @ W, x.T @ gy), [WIDE, TALL], "transpose", 1, 0),
    "oblong gW": (np.dot, lambda gy, x, W: (gy @ W.T, gy.T @ x), [WIDE, TALL], "transpose", 1, 1),
    "not turned back": (np.transpose, lambda gy, x: gy, [A], "transpose", 1, 0),
    "no sum_to": (np.add, lambda gy, a, b: (gy, gy), [A, ROW], "sum_to", 1, 1),
    "one row for all": (
        np.add,
        lambda gy, a, b: (gy, gy if b.ndim == 2 else gy[0]),
        [A, ROW],
        *("sum_to", 1, 1),
    ),
    "no broadcast": (np.sum, lambda gy, x: gy, [X], "shape", 1, 0),
    "swapped": (np.multiply, lambda gy, a, b: (gy * a, gy * b), [A, B], "swapped", 1, 0),
    "None": (np.add, lambda gy, a, b: (gy, None), [A, B], "missing", 1, 1),
    "x.data": (np.sin, lambda gy, x: gy * np.cos(x.data), [X], "data", 2, 0),
    "gy.data": (np.negative, lambda gy, x: Variable(-gy.data), [X], "data", 2, 0),
    "arrays": (np.sin, lambda gy, x: gy.data * np.cos(x.data), [X], "data", 2, 0),
    "partly .data": (lambda x: x**3, lambda gy, x: 3 * gy * x * x.data, [X], "data", 2, 0),
    "wrong helper": (np.sin, lambda gy, x: gy * wrong_cos(x), [X], "sign", 2, 0),
    "formula": (np.tanh, lambda gy, x: gy * (1 - x * x), [X], "formula", 1, 0),
    "formula on a number": (np.tanh, lambda gy, x: gy * (1 - x * x), [0.7], "formula", 1, 0),
    "no mask": (lambda x: np.maximum(x, 0), lambda gy, x: gy, [[-1.0, 2]], "formula", 1, 0),
    "overwritten": (
        lambda x: np.square(x, out=x),
        lambda gy, x: 2 * gy * x,
        [X],
        *("in_place", 1, 0),
    ),
    "wrong short cut": (np.sin, only_with_a_graph(False), [X], "factor", 1, 0),
    "wrong long way": (np.sin, only_with_a_graph(True), [X], "factor", 1, 0),
    "NaN": (np.sin, lambda gy, x: gy * F.sqrt(-x * x), [X], "nonfinite", 1, 0),
    "raises": (np.sin, lambda gy, x: gy * x.cosine, [X], "error", 1, 0),
}


@pytest.mark.parametrize("inside", [False, True], ids=["alone", "inside"])
@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_function_gets_the_right_diagnosis(name, inside):
    forward, backward, inputs, *expected = BROKEN[name]
    broken = custom(forward, backward)
    innocent = custom(np.exp, lambda gy, x: gy * F.exp(x), "Innocent")

    def larger(*xs):
        return F.tanh(innocent(0.1 * broken(*[F.sin(x) * 1.5 for x in xs]))).sum()

    error = failure(larger if inside else broken, *inputs)
    assert [error.cause, error.order, error.input, error.function] == [*expected, "Mine"]
    assert f"order {error.order} for input {error.input}" in str(error) and "Mine" in str(error)


@pytest.mark.parametrize("factor", [1.001, 0])
def test_one_wrong_element_among_ten_thousand_is_found(factor):
    scale = np.ones((100, 100))
    scale[37, 81] = factor
    f = custom(np.sin, lambda gy, x: gy * F.cos(x) * scale)
    for g in (f, lambda x: f(x).sum()):
        error = failure(g, Variable(normal(100, 100), "x"))
        assert (error.element, error.cause) == ((37, 81), "formula")
        assert error.actual / error.expected == pytest.approx(factor, abs=1e-6)
        assert "input 0 (x)" in str(error) and "(37, 81)" in str(error)


@pytest.mark.parametrize(
    ("forward", "derivative", "x"),
    [
        (np.log, lambda x: 1 / x, 1e-7),
        (np.log, lambda x: 1 / x, 1e12),
        (np.exp, F.exp, 1e-20),
        (np.exp, F.exp, 300.0),
        (np.exp, F.exp, -300.0),
        (np.sin, F.cos, 1e6),
        (lambda x: x + 1e6, lambda x: 1, 1.0),
    ],
)
@pytest.mark.parametrize(("factor", "cause"), [(1.001, "factor"), (0, "missing")])
def test_bad_scaling_hides_no_error(forward, derivative, x, factor, cause):
    error = failure(custom(forward, lambda gy, x: factor * gy * derivative(x)), x)
    assert (error.cause, error.order) == (cause, 1)


def test_orders_above_and_below_the_default():
    on_arrays = custom(np.sin, lambda gy, x: gy.data * np.cos(x.data))
    assert gradcheck(on_arrays, X, order=1)
    cos = custom(np.cos, lambda gy, x: -gy * np.sin(x.data), "Cos")
    sin = custom(np.sin, lambda gy, x: gy * cos(x))
    assert gradcheck(sin, X) and gradcheck(F.tanh, X, order=4)
    error = failure(sin, X, order=3)
    assert (error.cause, error.order, error.function) == ("data", 3, "Cos")


@pytest.mark.parametrize(
    ("f", "order"),
    [
        (F.relu, 1),
        (abs, 2),
        (lambda x: x + (x > 0), 1),
        (lambda x: x * F.relu(x), 2),
        (lambda x: x**2.5, 1),
    ],
)
def test_a_kink_is_not_taken_for_a_mistake(f, order):
    error = failure(f, [1.0, 0.0, 2.0])
    assert (error.cause, error.order, error.element, error.function) == ("kink", order, (1,), None)


def test_a_function_too_fast_to_measure_is_not_blamed():
    assert failure(lambda x: F.sin(1e16 * x), 1.3).cause == "kink"


def test_a_kink_does_not_excuse_a_mistake():
    relu = custom(lambda x: np.maximum(x, 0), lambda gy, x: 1.01 * gy * (x > 0))
    assert failure(relu, [0.0, 1.0]).element == (1,)


def test_a_random_function_is_not_taken_for_a_mistake():
    rng = np.random.default_rng(0)
    for f, x in [(F.dropout, A), (F.dropout, 1.0), (lambda x: x * rng.random(), X)]:
        assert failure(f, x).cause == "random"
    with dezero.test_mode():
        assert gradcheck(F.dropout, A)


def under_no_grad(x):
    with dezero.no_grad():
        return F.sin(x)


@pytest.mark.parametrize(
    "f", [lambda x: np.sin(x.data), lambda x: x * x.data, dezero.constant, under_no_grad]
)
def test_a_cut_graph_is_reported(f):
    assert failure(f, X).cause == "cut"


def test_a_point_outside_the_domain_is_reported():
    assert failure(F.log, [1.0, -1.0]).cause == "nonfinite"
    assert failure(F.sqrt, [1.0, 0.0]).cause == "nonfinite"


def test_a_check_of_nothing_does_not_pass():
    x = Variable(X)
    y = F.sin(x)
    for f, given in [
        *[(F.sin, [a]) for a in (2, np.arange(3), dezero.constant(X), np.zeros(0), np.nan)],
        (lambda: y, []),
        (lambda _: y, [x]),
    ]:
        with pytest.raises(ValueError, match="nothing to check"):
            gradcheck(f, *given)
    with pytest.raises(ValueError, match="returned no"):
        gradcheck(lambda x: None, X)
    with pytest.raises(ValueError, match="order"):
        gradcheck(F.sin, X, order=0)
    with pytest.raises(ValueError, match="call the model once"):
        gradcheck(F.sin, L.Linear(2).W)


def test_labels_masks_and_several_outputs():
    assert gradcheck(F.softmax_cross_entropy, A.astype(np.float32), np.array([0, 2, 1]))
    assert gradcheck(F.attention, A, B, A, np.triu(np.full((3, 3), -np.inf), 1))
    error = failure(lambda n, c, x: (x * c, [x > 9, wrong_cos(x) * n]), 2, dezero.constant(X), X)
    assert (error.input, error.cause) == (2, "sign")
    assert vars(pickle.loads(pickle.dumps(error))) == vars(error)


def test_inputs_that_share_a_past_are_checked_apart():
    x = Variable(X)
    assert gradcheck(F.mul, x, F.sin(x)) and gradcheck(F.mul, x, x)


def test_a_float32_model_by_its_input_and_by_its_parameters():
    model, x = MLP((5, 3), F.relu), normal(4, 2).astype(np.float32)
    assert gradcheck(model, x)
    assert gradcheck(lambda *_: model(x), *model.params())
    error = failure(lambda *_: wrong_cos(model(x)), *model.params())
    assert error.cause == "sign"
    assert all(p.dtype == np.float32 and p.grad is p.creator is None for p in model.params())


@pytest.mark.parametrize("last", [F.cos, wrong_cos], ids=["passing", "failing"])
def test_nothing_is_left_changed(last):
    norm, lstm = L.BatchNorm(), L.LSTM(2)
    model, x = Sequential(norm, lstm), Variable(WIDE.astype(np.float32))
    model(x).backward()
    kept = [x.data, x.grad, lstm.h, lstm.c, norm.gamma.grad]
    values = [v.data.copy() for v in (x, x.grad, *model.params())]
    random_state = pickle.dumps(np.random.get_state())

    def f(x):
        np.random.seed(5)
        return last(F.dropout(model(x), 0.1))

    assert gradcheck(f, x) if last is F.cos else failure(f, x).cause == "sign"
    assert all(a is b for a, b in zip(kept, [x.data, x.grad, lstm.h, lstm.c, norm.gamma.grad]))
    for v, value in zip((x, x.grad, *model.params()), values):
        assert_array_equal(v.data, value, strict=True)
    assert pickle.dumps(np.random.get_state()) == random_state


def test_the_surrounding_switches_do_not_matter():
    with dezero.no_grad(), detect_anomaly():
        assert gradcheck(F.log, 1e-7)
        assert failure(wrong_cos, X).cause == "sign"
