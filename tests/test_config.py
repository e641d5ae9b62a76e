from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import dezero.functions as F
from dezero import Config, Function, Variable, grad, no_grad, test_mode, using_config


def switches():
    return Config.enable_backprop, Config.train


def in_another_thread(f):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(f).result()


def test_the_switches_are_independent_and_nest():
    assert switches() == (True, True)
    with no_grad():
        assert switches() == (False, True)
        with test_mode(), using_config("enable_backprop", True):
            assert switches() == (True, False)
        assert switches() == (False, True)
    assert switches() == (True, True)


def test_an_exception_restores_the_switches():
    with pytest.raises(KeyError), no_grad(), test_mode():
        raise KeyError
    with pytest.raises(NotImplementedError):
        type("NoBackward", (Function,), {"forward": lambda _, x: x})()(Variable(1.0)).backward()
    assert switches() == (True, True)


def test_a_switch_can_decorate_a_function():
    decorated = no_grad()(switches)
    assert [decorated(), switches(), decorated()] == [(False, True), (True, True), (False, True)]


def test_a_misspelt_switch_is_refused():
    with pytest.raises(AttributeError, match=r"'training'.*'train'"), using_config("training", 0):
        pass


def test_a_switch_can_be_assigned(monkeypatch):
    monkeypatch.setattr(Config, "enable_backprop", False)
    assert (Variable(1.0) * 2).creator is None


def test_backward_works_in_test_mode():
    x = Variable(np.ones(50))
    with test_mode():
        (3 * F.dropout(x)).backward()
    assert (x.grad.data == 3).all()


def test_an_existing_graph_can_be_differentiated_under_no_grad():
    x = Variable(2.0)
    y = x**3
    with no_grad():
        (gx,) = grad(y, [x], create_graph=True)
        assert switches() == (False, True)
    assert float(grad(gx, [x])[0]) == 12


def test_each_thread_has_its_own_switches():
    with no_grad(), test_mode():
        assert in_another_thread(switches) == (True, True)
        assert in_another_thread(lambda: Variable(1.0) * 2).creator is not None
    in_another_thread(lambda: setattr(Config, "train", False))
    assert switches() == (True, True)


def test_a_backward_pass_does_not_stop_another_thread_from_building_a_graph():
    class Interrupted(Function):
        def forward(self, x):
            return x

        def backward(self, gy):
            seen.extend([switches(), in_another_thread(switches)])
            return gy

    seen = []
    Interrupted()(Variable(1.0)).backward()
    assert seen == [(False, True), (True, True)]
