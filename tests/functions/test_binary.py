"""The two yes-or-no cross entropies, at their extremes and with targets of every shape."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import dezero
import dezero.functions as F
from dezero import Variable
from tests.tape.twins import both_ways, check

LOSSES = F.sigmoid_cross_entropy, F.binary_cross_entropy


def derivatives(loss, x, t, dtype=np.float64):
    """The loss of one prediction, and its first two derivatives."""
    x = Variable(np.array([x], dtype))
    y = loss(x, np.array([t]))
    (gx,) = dezero.grad(y, [x], create_graph=True)
    (ggx,) = dezero.grad(gx, [x])
    assert y.dtype == gx.dtype == ggx.dtype == dtype
    return [v.data.item() for v in (y, gx, ggx)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("x", "expected"),  # with the target 1
    [
        (0, [math.log(2), -0.5, 0.25]),
        (50, [math.exp(-50), -math.exp(-50), math.exp(-50)]),
        (-50, [50, -1, math.exp(-50)]),
        (1e30, [0, 0, 0]),
        (-1e30, [1e30, -1, 0]),
        (math.inf, [0, 0, 0]),
        (-math.inf, [math.inf, -1, 0]),
    ],
)
def test_scores_of_any_size(x, expected, dtype):
    for score, t, sign in ((x, 1, 1), (-x, 0, -1)):
        y, gx, ggx = derivatives(F.sigmoid_cross_entropy, score, t, dtype)
        assert_allclose([y, sign * gx], expected[:2], rtol=1e-6)
        assert_allclose(ggx, expected[2], rtol=1e-6, atol=1e-20)


@pytest.mark.parametrize(
    ("p", "t", "expected"),
    [
        (1, 1, [0, -1, 1]),
        (0, 0, [0, 1, 1]),
        (1e-100, 1, [100 * math.log(10), -1e100, 1e200]),
        (1 - 2**-30, 0, [30 * math.log(2), 2**30, 2**60]),
    ],
)
def test_probabilities_are_not_clipped(p, t, expected):
    assert_allclose(derivatives(F.binary_cross_entropy, p, t), expected, rtol=1e-12)


@pytest.mark.parametrize(("p", "t"), [(0.0, 1), (1.0, 0), (0.0, 0.5)])
def test_a_certain_mistake_has_an_infinite_loss(p, t):
    with np.errstate(divide="ignore"):
        assert float(F.binary_cross_entropy([p], [t])) == math.inf


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(("p", "t"), [(0, 1), (1, 0), (0, 0.5)])
def test_a_certain_mistake_has_a_finite_gradient(p, t, dtype):
    x = Variable(np.array([p], dtype))
    with np.errstate(divide="ignore"):
        (gx,) = dezero.grad(F.binary_cross_entropy(x, t), [x])
    assert_allclose(gx.data, (p - t) / np.finfo(dtype).eps, rtol=1e-2)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("t", [0, 1])
@pytest.mark.parametrize("x", [17.5, -17.5, 40, -50, -90, -200, -720, 1e4, -1e4, math.inf])
def test_a_sigmoid_that_has_rounded_to_0_or_1(x, t, dtype):
    def loss(x, t):
        return F.binary_cross_entropy(F.sigmoid(x), t)

    p, tolerance = special.expit(x), 4 * np.finfo(dtype).eps
    expected = np.logaddexp(0, -x if t else x), p - t, p * (1 - p)
    # In float64, 1 - sigmoid(17.5) is not yet 0, but has lost half of its digits.
    assert_allclose(derivatives(loss, x, t, dtype), expected, max(tolerance, 1e-9), tolerance)


def test_the_probabilities_of_a_sigmoid_keep_their_gradient():
    p = F.sigmoid(Variable([0.0, 50.0]))
    assert_allclose(dezero.grad(F.binary_cross_entropy(p, [0, 1]), [p])[0].data, [1, -0.5])


@both_ways
@pytest.mark.parametrize(
    "arranged",
    [lambda p: p, lambda p: p.T.reshape(-1), lambda p: p[np.arange(2), 0], F.stack, F.concat],
    ids=["column", "reshaped", "indexed", "stacked", "concatenated"],
)
def test_a_logistic_regression_recovers_from_confident_mistakes(arranged, fuse):
    def program(wrap):
        W = dezero.Parameter(np.float32([[-200]]))
        sgd = dezero.optimizers.SGD(50).setup([W])

        @wrap
        def step(x, t):
            W.cleargrad()
            loss = F.binary_cross_entropy(arranged(F.sigmoid(x @ W)), t)
            loss.backward()
            sgd.update()
            return loss

        losses = [float(step(np.float32([[1], [-1]]), np.array([1, 0]))) for _ in range(6)]
        assert_allclose(losses, [200, 150, 100, 50, math.log(2), 0], 1e-6, 1e-6)
        return losses

    check(program, fuse, tolerance=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
def test_nan_is_passed_on(loss):
    assert math.isnan(float(loss([0.5, math.nan], [1, 0])))


@pytest.mark.parametrize(
    ("shape", "given"), [((3, 1), (3,)), ((3,), (3, 1)), ((3, 2), (3, 2)), ((3, 2), (6,))]
)
@pytest.mark.parametrize("dtype", [bool, np.uint8, float])
def test_targets_pair_up_with_predictions_and_the_sum_is_divided_by_the_batch(shape, given, dtype):
    x = np.random.randn(*shape)
    p, yes = 1 / (1 + np.exp(-x)), np.arange(x.size).reshape(shape) % 3 == 0
    expected = -np.log(np.where(yes, p, 1 - p)).sum() / 3
    t = yes.astype(dtype).reshape(given)
    assert_allclose(F.sigmoid_cross_entropy(x, t).data, expected)
    assert_allclose(F.binary_cross_entropy(p, t).data, expected)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("shape", "t", "message"),
    [
        ((3, 3), np.ones(3), "do not fit"),
        ((3, 1), np.ones((1, 3)), "do not fit"),
        ((0, 1), np.ones((0, 1)), "at least one"),
        ((2,), [-1, 1], "Give 1 for yes and 0 for no"),
        ((2,), [0, 255], "between 0 and 1"),
    ],
)
def test_targets_that_do_not_fit_are_refused(loss, shape, t, message):
    with pytest.raises(ValueError, match=message):
        loss(np.full(shape, 0.5), t)


def test_scores_given_as_probabilities_are_refused():
    with pytest.raises(ValueError, match="use sigmoid_cross_entropy"):
        F.binary_cross_entropy([0.5, 1.2], [0, 1])
