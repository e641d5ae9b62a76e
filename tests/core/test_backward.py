"""The rules of `Variable.backward`."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
from dezero import Variable


def test_a_chain():
    x = Variable(0.5)
    (F.exp(x**2) ** 2).backward()
    assert float(x.grad) == pytest.approx(3.297442541400256, rel=1e-15)


def test_matyas():
    x, y = Variable(1.0), Variable(1.0)
    (0.26 * (x**2 + y**2) - 0.48 * x * y).backward()
    assert (float(x.grad), float(y.grad)) == pytest.approx((0.04, 0.04), rel=1e-13)


def test_goldstein_price():
    x, y = Variable(1.0), Variable(1.0)
    a = 1 + (x + y + 1) ** 2 * (19 - 14 * x + 3 * x**2 - 14 * y + 6 * x * y + 3 * y**2)
    b = 30 + (2 * x - 3 * y) ** 2 * (18 - 32 * x + 12 * x**2 + 48 * y - 36 * x * y + 27 * y**2)
    (a * b).backward()
    assert (float(x.grad), float(y.grad)) == (-5376, 8064)


def test_the_derivatives_of_the_sine_go_round():
    x = Variable(1.0)
    y = F.sin(x)
    for expected in 2 * [np.cos(1), -0.8414709848078965, -np.cos(1), 0.8414709848078965]:
        x.cleargrad()
        y.backward(create_graph=True)
        y = x.grad
        assert float(y) == pytest.approx(expected, rel=1e-15)


def test_a_gradient_can_be_part_of_a_new_result():
    x = Variable(2.0)
    y = x**2
    y.backward(create_graph=True)
    gx = x.grad
    x.cleargrad()
    (gx**3 + y).backward()
    assert (float(gx), float(x.grad)) == (4, 100)


def test_the_seed_is_ones_of_the_results_shape_and_dtype():
    x = Variable(np.zeros((2, 3), np.float32))
    (x + 1).backward()
    assert type(x.grad) is Variable
    assert_array_equal(x.grad.data, np.ones((2, 3), np.float32), strict=True)


@pytest.mark.parametrize("wrap", [Variable, np.array])
def test_a_gradient_set_beforehand_is_the_seed(wrap):
    x = Variable([1.0, 2.0])
    y = x * x
    y.grad = wrap([3.0, 4.0])
    y.backward()
    assert_array_equal(x.grad.data, [6, 16])
    assert y.grad is None


def test_gradients_add_up_until_cleared_and_the_graph_survives():
    x, unused = Variable(3.0), Variable(1.0)
    y = (x * x) * x
    y.backward()
    first = x.grad
    y.backward()
    assert (float(first), float(x.grad), unused.grad) == (27, 54, None)
    x.cleargrad()
    assert x.grad is None
    y.backward()
    assert float(x.grad) == 27


def test_gradients_that_were_added_up_can_be_differentiated():
    x = Variable(2.0)
    (x**2).backward(create_graph=True)
    (x**3).backward(create_graph=True)
    assert float(dezero.grad(x.grad, [x])[0]) == 2 + 6 * 2


def test_intermediate_gradients_are_kept_only_on_request():
    x = Variable(2.0)
    h = x * x
    y = 3 * h
    y.backward(retain_grad=True)
    assert (float(y.grad), float(h.grad), float(x.grad)) == (1, 3, 12)
    y.backward()
    assert (y.grad, h.grad, float(x.grad)) == (None, None, 24)


def test_a_retained_gradient_is_never_sent_back_again():
    x = Variable(2.0)
    h = x * x
    y = 3 * h
    for _ in range(3):
        y.backward(retain_grad=True)
    assert (float(h.grad), float(x.grad)) == (9, 36)
    x.cleargrad()
    h.backward()
    assert float(x.grad) == 4


def test_backward_on_a_leaf():
    x = Variable([5.0, 6.0])
    x.backward()
    assert_array_equal(x.grad.data, [1, 1])


def test_generations():
    x = Variable(1.0)
    a = x + 1
    b = a * a
    y = b + x
    assert [v.generation for v in (x, a, b, y)] == [0, 1, 2, 3]
    assert [v.creator.generation for v in (a, b, y)] == [0, 1, 2]
    x.set_creator(y.creator)
    assert (x.creator, x.generation) == (y.creator, 3)


@pytest.mark.parametrize(
    ("f", "printed"),
    [
        (lambda x: x + 10, "variable([1])"),
        (lambda x: x * 3, "variable([3])"),
        (lambda x: x**3, "variable([12])"),
        (lambda x: x.reshape(1, 1).T.sum(), "variable([1])"),
        (lambda x: (x + np.array([1, 2, 3])).sum(), "variable([3])"),
        (lambda x: x / 4, "variable([0.25])"),
        (F.sin, "variable([-0.41614684])"),
    ],
)
def test_integers_keep_integer_gradients_where_they_can(f, printed):
    x = Variable(np.array([2]))
    f(x).backward()
    assert str(x.grad) == printed


def test_unchain_makes_a_leaf():
    x = Variable(3.0)
    h = x * x
    y = h * x
    assert h.unchain() is None
    y.backward()
    assert (h.creator, float(h.grad), float(x.grad)) == (None, 3, 9)


def test_unchaining_one_output_leaves_the_others():
    x = Variable([1.0, 2.0])
    a, b = F.split(x, 2)
    a.unchain()
    (a * b).backward()
    assert_array_equal(x.grad.data, [0, 1])
    assert float(a.grad) == 2


def test_unchain_backward_cuts_every_ancestor_and_the_loss_can_go_on():
    w = Variable(2.0)
    early = w * w
    state = early * w
    loss = state + 1
    creator = loss.creator
    loss.unchain_backward()
    assert (loss.creator, state.creator, early.creator) == (creator, None, None)
    loss += state * w
    loss.backward()
    assert float(w.grad) == 8  # the state's value, and nothing from its past


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize(
    "f",
    [
        lambda a, b: a + b,  # both get the very same gradient
        lambda a, b: a.sum() + b.sum(),  # each gets a read-only view of one number
        lambda a, b: a + b.T.reshape(2, 2),  # one's is a view of the other's
        lambda a, b: F.concat([a, b]),  # they are parts of one array
        lambda a, b: F.exp(a + b),
    ],
)
def test_gradients_are_safe_to_write_to(f, create_graph):
    a, b = Variable(np.zeros((2, 2))), Variable(np.zeros((2, 2)))
    y = f(a, b)
    y.backward(retain_grad=True, create_graph=create_graph)
    gradients = [a.grad, b.grad, y.grad, *dezero.grad(y, [a, a, b], create_graph=create_graph)]
    for p, q in itertools.combinations([*gradients, a, b, y], 2):
        assert not np.shares_memory(p.data, q.data)
    a.grad.data[0, 0] *= 0.5
    assert_allclose(a.grad.data, [[0.5, 1], [1, 1]])


def test_writing_to_a_gradient_leaves_the_seed_alone():
    x, seed = Variable([0.0]), np.ones(1)
    y = x + 1
    y.grad = Variable(seed)
    y.backward()
    x.grad.data *= 5
    dezero.grad(y, [x], seed)[0].data *= 5
    assert seed == 1


@pytest.mark.parametrize("during_forward", [False, True])
def test_a_gradient_needs_requires_grad_in_both_passes(during_forward):
    w, x = Variable(2.0), Variable(3.0)
    w.requires_grad = during_forward
    y = w * x + w * w
    w.requires_grad = not during_forward
    y.backward()
    assert w.grad is None and float(x.grad) == 2


def test_masked_rows_are_refused():
    with pytest.raises(ValueError, match="masked"):
        Variable([np.ma.masked_equal([1, -999], -999)])
