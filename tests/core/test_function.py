"""Functions as users write them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero.functions as F
from dezero import Function, Variable, grad, no_grad
from tests.derivatives import check_derivatives


class Scale(Function):
    def __init__(self, factor):  # with no call of the base's
        self.factor = factor

    def forward(self, x):
        return self.factor * x

    def backward(self, gy):
        return self.factor * gy


class SinCos(Function):
    def forward(self, x):
        return np.sin(x), np.cos(x)

    def backward(self, gsin, gcos):
        (x,) = self.inputs
        return gsin * F.cos(x) - gcos * F.sin(x)


class Square(Function):
    """It keeps an array from forward, which serves at first order."""

    def forward(self, x):
        self.x = x
        return x * x

    def backward(self, gy):
        return gy * (2 * self.x)


class Faulty(Function):
    """x0 + x1, with whatever backward it is given."""

    def __init__(self, backward):
        self.backward = backward

    def forward(self, x0, x1):
        return x0 + x1


def test_what_a_call_leaves_on_the_function():
    f, x = Scale(3), Variable(2.0) + 0
    y = f(x)
    assert (y.creator, f.inputs, f.outputs[0](), f.generation) == (f, [x], y, 1)
    assert type(y.data) is np.ndarray
    assert float(grad(y, [x])[0]) == 3


def test_no_grad_leaves_nothing_on_the_function():
    f = Scale(3)
    with no_grad():
        y = f(Variable(2.0))
    assert (float(y), y.creator, len(f.inputs), len(f.outputs)) == (6, None, 0, 0)


def test_forward_gets_arrays_and_none_and_backward_gets_variables():
    class Spy(Function):
        def forward(self, *xs):
            seen.extend(map(type, xs))
            return 1.0

        def backward(self, gy):
            seen.append(type(gy))
            return gy, None, None, None

    seen = []
    Spy()(Variable(1.0), np.ones(2), 3, None).backward()
    assert seen == [np.ndarray, np.ndarray, np.ndarray, type(None), Variable]


def test_several_outputs_come_as_a_list_and_differentiate_to_any_order():
    assert type(SinCos()(Variable(1.0))) is list
    check_derivatives(lambda x: SinCos()(x), [np.array([0.3, 1.2])])


@pytest.mark.parametrize(("kept", "expected"), [(0, np.cos(1)), (1, -np.sin(1))])
def test_an_output_that_was_dropped_counts_as_zero(kept, expected):
    x = Variable(np.ones(2, np.float32))
    y = SinCos()(x)[kept]
    assert y.creator.outputs[1 - kept]() is None
    y.backward()
    assert_allclose(x.grad.data, np.full(2, expected, np.float32), rtol=1e-6, strict=True)


def test_backward_waits_for_the_gradients_of_all_outputs():
    x = Variable(0.7)
    s, c = SinCos()(x)
    (s + F.exp(F.exp(c))).backward()
    slope = np.cos(0.7) - np.exp(np.exp(np.cos(0.7)) + np.cos(0.7)) * np.sin(0.7)
    assert float(x.grad) == pytest.approx(slope)


def test_an_instance_can_be_called_again_without_harm_to_its_first_graph():
    f, x = Square(), Variable(3.0)
    inner = f(x)
    outer = f(inner)
    with no_grad():
        f(Variable(100.0))
    assert float(grad(inner, [x])[0]) == 6
    assert float(grad(outer, [x])[0]) == 108


def test_needs_tells_which_gradients_are_wanted():
    a, b, seen = Variable(1.0), Variable(1.0), []

    def backward(gy):
        seen.append(list(f.needs))
        return gy, gy

    y = (f := Faulty(backward))(a, b)
    y.backward()
    grad(y, [b])
    (f := Faulty(backward))(a, np.ones(())).backward()
    assert seen == [[True, True], [False, True], [True, False]]


def test_none_stops_a_gradient():
    a, b = Variable(1.0), Variable(1.0)
    y = Faulty(lambda gy: (gy, None))(a, F.exp(b))
    y.backward()
    assert (float(a.grad), b.grad) == (1, None)
    assert float(grad(y, [b])[0]) == 0


@pytest.mark.parametrize("label", [np.array(1.0), Variable(1)])
def test_a_trailing_label_or_constant_may_be_left_out(label):
    x = Variable(1.0)
    Faulty(lambda gy: gy)(x, label).backward()
    assert float(x.grad) == 1


def test_leaving_out_a_wanted_gradient_warns_at_the_callers_line():
    a, b = Variable(1.0), Variable(1.0)
    with pytest.warns(UserWarning, match=r"Faulty.backward returned 1 .* 2 input") as caught:
        Faulty(lambda gy: gy)(a, b).backward()
    assert caught[0].filename == __file__
    assert (float(a.grad), b.grad) == (1, None)


def test_too_many_gradients_are_refused():
    with pytest.raises(ValueError, match=r"Faulty.backward returned 3 .* 2 input"):
        Faulty(lambda gy: (gy, gy, gy))(Variable(1.0), Variable(1.0)).backward()


def test_a_gradient_of_the_wrong_shape_is_refused_before_any_is_stored():
    a, b = Variable(np.ones((2, 3))), Variable(np.ones(3))
    with pytest.raises(ValueError, match=r"Faulty.* \(2, 3\) for input 1.* \(3,\).*sum_to"):
        (Faulty(lambda gy: (gy, gy))(a, b) + a).backward()
    assert (a.grad, b.grad) == (None, None)


def test_an_array_serves_as_a_gradient_at_first_order_only():
    x = Variable([1.0, 2.0])
    y = Faulty(lambda gy: (gy.data, gy.data))(x, x)
    y.backward()
    assert type(x.grad) is Variable
    assert_array_equal(x.grad.data, [2, 2])
    with pytest.raises(TypeError, match=r"Faulty.backward returned an array.*create_graph"):
        y.backward(create_graph=True)


def test_a_missing_method_or_result_is_named():
    class Empty(Function):
        pass

    x = Variable(1.0)
    with pytest.raises(NotImplementedError, match="Empty needs a forward"):
        Empty()(x)
    Empty.forward = lambda self, x: None
    with pytest.raises(TypeError, match=r"Empty.forward returned None"):
        Empty()(x)
    Empty.forward = lambda self, x: Variable(x)
    with pytest.raises(TypeError, match="forward takes and returns arrays"):
        Empty()(x)
    Empty.forward = lambda self, x: x
    with pytest.raises(NotImplementedError, match="Empty needs a backward"):
        Empty()(x).backward()


def test_a_users_own_exception_keeps_its_type_and_gains_the_shapes():
    class Refusal(ValueError):
        def __init__(self, code, reason):
            super().__init__(f"{code}: {reason}")

    class Picky(Function):
        def forward(self, x):
            raise Refusal(7, "no")

    with pytest.raises(Refusal, match=r"7: no\nPicky .* \(2, 3\)"):
        Picky()(np.ones((2, 3)))
