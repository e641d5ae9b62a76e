import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero.functions as F
import dezero.layers as L
from dezero import Variable, grad
from tests.derivatives import check_derivatives

both = pytest.mark.parametrize("kind", [L.RNN, L.LSTM])


def randomised(kind):
    """A float64 layer from 2 inputs to 3, whose biases are not zero."""
    layer = kind(3, in_size=2, dtype=np.float64)
    for param in layer.params():
        param.data = np.random.randn(*param.shape)
    return layer


def affine(layer, gate, x, h):
    from_x, from_h = getattr(layer, f"x2{gate}"), getattr(layer, f"h2{gate}")
    return x @ from_x.W.data + from_x.b.data + h @ from_h.W.data


def test_rnn_follows_its_formula():
    layer, h = randomised(L.RNN), np.zeros((4, 3))
    for x in np.random.randn(3, 4, 2):
        h = np.tanh(affine(layer, "h", x, h))
        assert_allclose(layer(x).data, h, strict=True)


def test_lstm_follows_its_formula():
    layer, h, c = randomised(L.LSTM), np.zeros((4, 3)), 0
    for x in np.random.randn(3, 4, 2):
        f, i, o = (1 / (1 + np.exp(-affine(layer, gate, x, h))) for gate in "fio")
        c = f * c + i * np.tanh(affine(layer, "u", x, h))
        h = o * np.tanh(c)
        assert_allclose(layer(x).data, h, strict=True)
        assert_allclose(layer.c.data, c, strict=True)


@both
def test_derivatives_through_time_by_inputs_and_every_weight(kind):
    layer = randomised(kind)
    places = [
        (linear, name)
        for linear in vars(layer).values()
        for name in "Wb"
        if getattr(linear, name) is not None
    ]

    def run(xs, *weights):
        for (linear, name), weight in zip(places, weights, strict=True):
            setattr(linear, name, weight)
        layer.reset_state()
        return [layer(x) for x in xs]

    weights = [getattr(linear, name).data for linear, name in places]
    check_derivatives(run, [np.random.randn(2, 2, 2), *weights], order=2)


@both
def test_float32_stays_float32(kind):
    layer, x = kind(3), np.ones((4, 2), np.float32)
    y = layer(x) + layer(x)
    y.backward()
    assert {y.dtype, *(p.grad.dtype for p in layer.params())} == {np.dtype(np.float32)}


@both
def test_unchain_backward_keeps_the_state_and_forgets_its_past(kind):
    layer, (early, late) = randomised(kind), map(Variable, np.random.randn(2, 4, 2))
    layer(early)
    unbroken = layer(late)
    assert grad(unbroken, [early])[0].data.any()

    layer.reset_state()
    F.sum(layer(early)).unchain_backward()
    truncated = layer(late)
    truncated.backward()
    assert_array_equal(truncated.data, unbroken.data)
    assert early.grad is None
    assert_allclose(late.grad.data, grad(unbroken, [late])[0].data)


@both
def test_a_first_state_can_be_given_and_learnt(kind):
    layer, x = randomised(kind), np.random.randn(4, 2)

    def run(h):
        layer.reset_state()
        layer.h = h
        return layer(x)

    assert not np.allclose(run(None).data, run(Variable(np.ones((4, 3)))).data)
    check_derivatives(run, [np.random.randn(4, 3)], order=1)


@pytest.mark.parametrize(
    ("kind", "in_size", "order"),
    [
        (L.RNN, None, "x2h h2h"),
        (L.RNN, 2, "x2h h2h"),
        (L.LSTM, None, "h2f h2i h2o h2u x2f x2i x2o x2u"),
        (L.LSTM, 2, "x2f x2i x2o x2u h2f h2i h2o h2u"),
    ],
)
def test_weights_are_drawn_in_the_books_order(kind, in_size, order):
    layer, twin = kind(3, in_size), np.random.RandomState(0)
    for _ in range(2):
        layer(np.ones((1, 2)))
    for name in order.split():
        rows = 2 if name.startswith("x") else 3
        assert_allclose(getattr(layer, name).W.data, twin.randn(rows, 3) / rows**0.5, rtol=1e-6)
        assert (getattr(layer, name).b is None) == name.startswith("h")


@both
@pytest.mark.parametrize(("first", "second"), [(4, 1), (1, 4), (4, 5)])
def test_another_batch_size_needs_a_reset(kind, first, second):
    layer = kind(3)
    state = layer(np.ones((first, 2)))
    with pytest.raises(ValueError, match=rf"\({second}, 2\).*\({first}, 3\).*reset_state"):
        layer(np.ones((second, 2)))
    assert layer.h is state
    layer.reset_state()
    assert layer(np.ones((second, 2))).shape == (second, 3)


@both
def test_a_whole_sequence_or_another_width_is_refused(kind):
    layer = kind(3, in_size=2)
    with pytest.raises(ValueError, match=r"one time step.*\(5, 4, 2\)"):
        layer(np.ones((5, 4, 2)))
    with pytest.raises(ValueError, match=r"\(4, 7\)"):
        layer(np.ones((4, 7)))
    assert layer.h is None
