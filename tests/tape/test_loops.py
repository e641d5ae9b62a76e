"""The compiled loop of `scan` agrees with the Python loop, and its size does not grow."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dezero
from dezero import Tape, scan
from dezero.tape import loops
from dezero.tape.codegen import jit
from dezero.tracing.loop import Body
from tests.calculus.loops import PROGRAMS, assert_same, python_scan
from tests.calculus.test_scan import TRANSFORMATIONS, V
from tests.tape.twins import both_ways, needs_llvm


@pytest.fixture
def always_compiled(fuse, monkeypatch):
    monkeypatch.setattr(loops, "_MIN_CALLS", 0)
    monkeypatch.setattr(jit, "available", lambda: fuse)


@both_ways
@pytest.mark.usefixtures("always_compiled")
@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize(
    "name",
    ["gradient"]
    + [pytest.param(name, marks=pytest.mark.slow) for name in ("third", "jet", "gradient of vmap")],
)
def test_a_compiled_loop_equals_the_python_loop(program, name):
    found, expected = (TRANSFORMATIONS[name](partial(program, s)) for s in (scan, python_scan))
    assert_same(found, expected)


@needs_llvm
@pytest.mark.slow
@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("derivative", [dezero.value_and_grad, dezero.hessian])
def test_a_native_loop_on_the_tape_equals_the_python_loop(program, derivative):
    step = Tape(derivative(partial(program, scan)), fuse=True)
    for v in V + 0.1 * np.random.randn(7, 3):
        assert_same(step(v), derivative(partial(program, python_scan))(v))
    assert step.plan().functions


def pendulum(scan, length, k):
    def step(state, _):
        theta, omega = state
        omega = omega - 0.01 * k * np.sin(theta)
        return (theta + 0.01 * omega, omega), None

    return scan(step, (1.0, 0.0), length=length)[0][0]


@both_ways
def test_the_plan_grows_only_by_what_backward_needs(fuse):
    plans = []
    for length in (100, 1100):
        tape = Tape(dezero.gradient(partial(pendulum, scan, length)), fuse=fuse)
        for _ in range(3):
            tape(np.array(2.0))
        plans.append(tape.plan())
    short, long = plans
    assert (short.functions, short.calls, short.groups) == (long.functions, long.calls, long.groups)
    assert long.bytes - short.bytes <= 2 * 8 * 1000 + 256  # theta and omega, and alignment
    assert not long.opaque


@needs_llvm
def test_a_replay_of_a_loop_is_one_native_call():
    tape = Tape(dezero.gradient(partial(pendulum, scan, 50)))
    for _ in range(3):
        tape(np.array(2.0))
    assert len(tape._variants[0].replay._binding.runners) == 1


@needs_llvm
def test_a_long_loop_is_compiled_outside_a_tape_too(monkeypatch):
    monkeypatch.setattr(Body, "forward", lambda *_: pytest.fail("a step ran in Python"))
    n = 1_000_000

    def growth(rate):
        return scan(lambda y, _: (y + y * rate / n, None), 1.0, length=n)[0]

    expected = [(1 + 1 / n) ** (n - k) * np.prod(1 - np.arange(k) / n) for k in range(4)]
    assert_allclose(dezero.jet(growth, 1.0, 1.0, 3), expected, 1e-9)
    tracemalloc.start()
    assert_allclose(dezero.gradient(growth)(1.0), expected[1], 1e-9)
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.5 * 8 * n and held < n


@both_ways
@pytest.mark.usefixtures("always_compiled")
def test_a_compiled_loop_does_not_change_its_arguments():
    init, xs = np.ones(600), np.random.rand(5, 600)
    before = xs.copy()
    last, ys = scan(lambda c, x: (np.log(c + 1), np.sin(x) * 2), init, xs)
    assert_allclose(ys, 2 * np.sin(before))
    assert (xs == before).all() and (init == 1).all() and (last < 1).all()


@both_ways
@pytest.mark.usefixtures("always_compiled")
def test_a_loop_with_large_steps():
    W, xs = np.random.randn(64, 64) / 8, np.random.randn(6, 200, 64)

    def loss(scan, W):
        def step(h, x):
            h = np.tanh(h @ W.T + x)
            return h, h.sum(0)

        return np.sum(scan(step, xs[0], xs[:, ::-1])[1] ** 2)

    found, expected = (dezero.gradient(partial(loss, s))(W) for s in (scan, python_scan))
    assert_allclose(found, expected, 1e-9, 1e-9)


def test_a_long_loop_calls_its_own_functions_and_not_those_of_an_equal_earlier_loop():
    class Advance(dezero.Function):
        def __init__(self, steps):
            self.steps = steps

        def forward(self, x):
            return x + self.steps[0]

    def run(steps):
        return scan(lambda x, _: (Advance(steps)(x), None), np.zeros(()), length=2000)[0]

    first = [1.0]
    assert run(first) == 2000
    first[0] = 5.0
    assert (run([1.0]), run(first)) == (2000, 10_000)


def test_a_long_loop_raises_the_errors_that_errstate_asks_for():
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        scan(lambda x, _: (x * 10, None), np.ones(2), length=3000)
