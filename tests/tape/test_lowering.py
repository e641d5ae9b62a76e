"""What is lowered to array operations, and what stays an opaque call."""

import importlib
import pkgutil

import numpy as np
import pytest

import dezero
import dezero.functions as F
from dezero import Function, Variable
from dezero.tape.ir.symbols import Symbol
from tests.tape.twins import check


def plan_of(step, *arrays):
    def program(wrap):
        wrapped = wrap(step)
        return [wrapped(*[a + i for a in arrays]) for i in range(4)]

    return check(program)[0].plan()


class Doubled(F.Sin):
    def forward(self, x):
        return 2 * np.sin(x)


class Declared(Function, traceable=True):
    def forward(self, x):
        return 2 * np.sin(x)


class NeedsValues(Function, traceable=True):
    def forward(self, x):
        return x * float(x.sum())


@pytest.mark.parametrize(
    ("f", "opaque"),
    [(F.Sin, ()), (Declared, ()), (Doubled, ("Doubled",)), (NeedsValues, ("NeedsValues",))],
)
def test_only_a_class_that_declares_it_is_lowered(f, opaque):
    plan = plan_of(lambda x: f()(x), np.arange(3.0))
    assert plan.opaque == opaque
    assert ("opaque calls" in repr(plan)) == bool(opaque)


@pytest.mark.parametrize(
    ("step", "name"),
    [
        (np.cumsum, "cumsum"),
        (lambda x: x.std(), "std"),
        (lambda x: x.sum(dtype=np.float32), "sum"),
        (lambda x: np.concatenate([x, [1.0]]), "concatenate"),
    ],
)
def test_numpy_calls_that_symbols_do_not_support_stay_opaque(step, name):
    assert plan_of(step, np.arange(3.0)).opaque == (name,)


def test_unsigned_labels_can_be_compared_with_a_negative_label_to_ignore():
    def step(x, t):
        return F.softmax_cross_entropy(x, t, ignore_label=-100)

    plan = plan_of(step, np.arange(10.0).reshape(2, 5), np.array([0, 1], np.uint8))
    assert "CheckRange" in plan.opaque


def test_a_bug_in_lowering_is_an_error_and_not_a_slow_replay(monkeypatch):
    monkeypatch.setattr(Symbol, "strided", lambda *args: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        plan_of(lambda x: F.conv2d(x, np.ones((1, 1, 2, 2))), np.ones((1, 1, 4, 4)))


def test_every_operation_of_the_package_is_declared_traceable():
    modules = pkgutil.walk_packages(dezero.__path__, "dezero.")
    names = [module.name for module in modules]
    members = [x for name in names for x in vars(importlib.import_module(name)).values()]
    classes = {x for x in members if isinstance(x, type) and issubclass(x, Function)}
    concrete = [x for x in classes if x.forward is not Function.forward]
    assert len(concrete) > 80
    assert [x for x in concrete if not x._traceable] == []


def test_freezing_a_parameter_leads_to_a_new_recording():
    def program(wrap):
        a, b = dezero.Parameter(2.0), dezero.Parameter(3.0)

        @wrap
        def step(x):
            a.cleargrad(), b.cleargrad()
            (a * b * Variable(x)).backward()

        for i in range(10):
            b.requires_grad = i < 5
            step(np.array(float(i)))
            assert float(a.grad) == 3 * i
            assert float(b.grad) == 2 * i if i < 5 else b.grad is None
            yield i

    check(program)
