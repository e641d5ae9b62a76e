"""The sweep's order, work and memory. Work is counted, never timed."""

import gc
import sys
import tracemalloc
import weakref

import numpy as np
import pytest

import dezero.functions as F
import dezero.layers as L
from dezero import Function, Variable, grad
from dezero.models import MLP, Sequential
from dezero.optimizers import Adam


class Noted(Function):
    """The identity, which adds its name to a list whenever its backward runs."""

    def __init__(self, name, notes):
        self.name, self.notes = name, notes

    def forward(self, x):
        return x

    def backward(self, gy):
        self.notes.append(self.name)
        return gy


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.fixture
def traced():
    tracemalloc.start()
    yield
    tracemalloc.stop()


def lines_run(f):
    """How many lines of Python a call runs."""
    count = 0

    def trace(frame, event, arg):
        nonlocal count
        count += event == "line"
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        f()
    finally:
        sys.settrace(previous)
    return count


def deep(x, n):
    for _ in range(n):
        x = F.sin(x)
    return x


def wide(x, n):
    return F.stack([F.sin(x) for _ in range(n)]).sum()


def diamonds(x, n):
    for _ in range(n):
        x = F.sin(x) + F.cos(x)  # 2**n paths
    return x


def test_each_backward_runs_once_and_after_all_that_used_its_output():
    x, notes = Variable(1.0), []
    root = Noted("root", notes)(x)
    short = Noted("short", notes)(root)
    long = Noted("long 2", notes)(Noted("long 1", notes)(root))
    (short + long + root).backward()
    assert notes == ["long 2", "long 1", "short", "root"]
    assert float(x.grad) == 3


def test_the_order_does_not_depend_on_an_unchained_past():
    state, notes = deep(Variable(1.0), 10), []
    state.unchain()
    (Noted("first", notes)(state) + Noted("second", notes)(Variable(1.0))).backward()
    assert notes == ["second", "first"]


def test_grad_runs_only_what_lies_between_its_targets_and_the_result():
    notes = []
    target = Noted("before", notes)(Variable(1.0))
    y = Noted("between", notes)(target) * Noted("beside", notes)(Variable(2.0))
    Noted("after", notes)(y)
    assert float(grad(y, [target])[0]) == 2
    assert notes == ["between"]


def test_grad_costs_the_same_however_long_the_past():
    def cost(past):
        x = deep(Variable(1.0), past)
        y = x * x
        return lines_run(lambda: grad(y, [x]))

    assert cost(1000) == cost(10)


@pytest.mark.parametrize("build", [deep, wide, diamonds])
@pytest.mark.parametrize("run", [lambda y, x: y.backward(), grad], ids=["backward", "grad"])
def test_ten_times_the_nodes_is_ten_times_the_work(build, run):
    x = Variable(1.0)
    small, large = (lines_run(lambda n=n: run(build(x, n), x)) for n in (50, 500))
    assert 9 < large / small < 11


@pytest.mark.usefixtures("no_collector")
def test_a_chain_of_100000_operations_is_differentiated_and_freed():
    x = Variable(1.0)
    y = x * 1.00001
    oldest = weakref.ref(y)
    for _ in range(99_999):
        y = y * 1.00001
    y.backward()
    assert float(x.grad) == pytest.approx(1.00001**100_000, rel=1e-9)
    assert oldest() is not None
    del y
    assert oldest() is None


@pytest.mark.usefixtures("no_collector")
def test_unchain_backward_frees_a_long_past():
    first = F.sin(Variable(1.0))
    oldest, y = weakref.ref(first), deep(first, 5000)
    del first
    y.unchain_backward()
    assert oldest() is None


@pytest.mark.usefixtures("no_collector")
def test_a_graph_of_gradients_is_freed_too():
    x = Variable(1.0)
    y = F.tanh(F.exp(x))
    (gx,) = grad(y, [x], create_graph=True)
    references = [weakref.ref(v) for v in (x, y, gx)]
    del x, y, gx
    assert [reference() for reference in references] == [None] * 3


@pytest.mark.usefixtures("traced")
def test_gradients_are_released_as_the_sweep_goes():
    x = Variable(np.ones(20_000))
    y = deep(x, 50)
    tracemalloc.reset_peak()
    before, _ = tracemalloc.get_traced_memory()
    y.backward()
    assert tracemalloc.get_traced_memory()[1] - before < 8 * x.data.nbytes


@pytest.mark.usefixtures("no_collector", "traced")
@pytest.mark.parametrize("recurrent", [False, True])
def test_memory_is_flat_in_training_without_the_cycle_collector(recurrent):
    model = Sequential(L.LSTM(3), L.Linear(1)) if recurrent else MLP((3, 1))
    optimizer = Adam().setup(model)
    x, t = np.random.randn(4, 2), np.random.randn(4, 1)

    def bytes_after(steps):
        for _ in range(steps):
            loss = F.mean_squared_error(model(x), t)
            model.cleargrads()
            loss.backward()
            optimizer.update()
            if recurrent:
                loss.unchain_backward()
        return tracemalloc.get_traced_memory()[0]

    # Python keeps up to 2,000 freed tuples of each small size, and that store filling up would
    # look like a leak. So fill it now.
    tuples = [tuple(range(size)) for size in range(1, 21) for _ in range(2000)]
    del tuples
    sizes = [bytes_after(100) for _ in range(5)]
    assert min(np.diff(sizes)) < 800, sizes  # a leak shows in every round, and is a pointer or more
