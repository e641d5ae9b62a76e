import numpy as np
import pytest
from numpy.testing import assert_allclose

import dezero
from dezero import core_simple
from dezero.core_simple import Function, Variable, no_grad
from dezero.utils import get_dot_graph, numerical_grad

FORMULAS = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * b * a,
    lambda a, b: a / b,
    lambda a, b: -(a**3) + b**-2 + a**0.5 + b**0,
    lambda a, b: (2 - a) * (3 / b) + np.float64(2) * (np.ones(3) + b),
]


@pytest.mark.parametrize("f", FORMULAS)
def test_gradients_with_broadcasting(f):
    a, b = np.random.rand(2, 1) + 1, np.random.rand(3) + 1
    x, y = Variable(a), Variable(b)
    z = f(x, y)
    z.backward()
    assert_allclose(z.data, f(a, b))
    assert_allclose(x.grad, numerical_grad(lambda v: f(v, b), a), rtol=1e-6, strict=True)
    assert_allclose(y.grad, numerical_grad(lambda v: f(a, v), b), rtol=1e-6, strict=True)


def test_each_gradient_is_an_array_of_its_own_and_passes_add_up():
    a, b = Variable(np.ones(2, np.float32)), Variable(np.ones(2, np.float32))
    y = 0.5 * (a + b)
    y.backward()
    a.grad *= 0
    assert y.grad is None and b.grad.dtype == np.float32
    y.backward(retain_grad=True)
    y.backward(retain_grad=True)
    assert (a.grad.tolist(), b.grad.tolist()) == ([1, 1], [1.5, 1.5])


def test_a_seed_a_leaf_and_a_deep_graph():
    x = y = Variable(np.array(0.0))
    for _ in range(3000):
        y = y + x**0 + x
    y.grad = np.array(2.0)
    y.backward()
    assert x.grad == 6002
    x.backward()
    assert x.grad == 6003


def test_a_dropped_output_has_a_gradient_of_zero():
    class Both(Function):
        def forward(self, x):
            return 2 * x, 3 * x

        def backward(self, g0, g1):
            return 2 * g0 + 3 * g1

    x = Variable(np.array(1.0))
    y = Both()(x)[1]
    y.backward()
    assert x.grad == 3
    assert get_dot_graph(y).count("->") == 2


def test_it_is_an_engine_apart():
    with no_grad():
        assert (Variable(1.0) * 2).creator is None
        assert (dezero.Variable(1.0) * 2).creator is not None
    assert not hasattr(core_simple.Config, "train")
    assert not hasattr(core_simple, "Parameter") and not hasattr(core_simple, "test_mode")
    with pytest.raises(TypeError, match="does not mix"):
        Variable(1.0) + dezero.Variable(1.0)
    with pytest.raises(TypeError):
        dezero.Variable(1.0) + Variable(1.0)
    with pytest.raises(TypeError, match="exponent"):
        Variable(1.0) ** Variable(1.0)
