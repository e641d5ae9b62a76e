"""`scan` equals the Python loop, in its values and derivatives, under each transformation."""

import weakref
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Parameter, Variable, scan
from dezero.calculus.loops.function import Scan
from dezero.tracing.static import static_key
from dezero.tracing.trace import Trace
from tests.calculus.loops import PROGRAMS, assert_same, python_scan, recurrent

V, U = np.array([0.4, -0.7, 0.9]), np.array([0.3, 0.5, -0.2])
BATCH = np.array([V, U])


def along(f):
    return lambda v: np.sum(dezero.gradient(f)(v) * U)


TRANSFORMATIONS = {
    "value": lambda f: f(dezero.constant(V)),
    "gradient": lambda f: dezero.value_and_grad(f)(V),
    "second": lambda f: dezero.gradient(along(f))(V),
    "third": lambda f: dezero.gradient(along(along(f)))(V),
    "hessian": lambda f: dezero.hessian(f)(V),
    "jet": lambda f: dezero.jet(f, V, U, 3),
    "jvp of gradient": lambda f: dezero.jvp(dezero.gradient(f), V, U),
    "gradient of jet": lambda f: dezero.gradient(lambda v: dezero.jet(f, v, U, 2)[2])(V),
    "laplacian": lambda f: dezero.laplacian(f)(V),
    "vmap": lambda f: dezero.vmap(f)(BATCH),
    "vmap of gradient": lambda f: dezero.vmap(dezero.gradient(f))(BATCH),
    "gradient of vmap": lambda f: dezero.gradient(lambda vs: dezero.vmap(f)(vs) @ U[:2])(BATCH),
    "vmap of vmap": lambda f: dezero.vmap(dezero.vmap(f))(np.array([BATCH, -BATCH, BATCH / 2])),
    "vmap of laplacian": lambda f: dezero.vmap(dezero.laplacian(f))(BATCH),
}


def cases():
    for program in PROGRAMS:
        for name in TRANSFORMATIONS:
            is_quick = program is recurrent or name in ("gradient", "second", "jet", "vmap")
            marks = () if is_quick else pytest.mark.slow
            yield pytest.param(program, name, marks=marks, id=f"{program.__name__}-{name}")


@pytest.mark.parametrize(("program", "name"), list(cases()))
def test_it_equals_the_python_loop(program, name):
    found, expected = (TRANSFORMATIONS[name](partial(program, s)) for s in (scan, python_scan))
    assert_same(found, expected)


@pytest.mark.parametrize("program", PROGRAMS)
def test_it_is_replayed_by_the_tape(program):
    step = dezero.Tape(dezero.value_and_grad(partial(program, scan)), fuse=False)
    for v in V + 0.1 * np.random.randn(4, 3):
        assert_same(step(v), dezero.value_and_grad(partial(program, python_scan))(v))
    assert step.plan().functions


def test_closed_forms():
    total, sums = scan(lambda total, x: (total + x, total + x), 0, [1, 2, 3, 4])
    assert (total, sums.tolist(), sums.dtype) == (10, [1, 3, 6, 10], np.int64)

    def power(a):
        return scan(lambda y, _: (y * a, None), 1.0, length=6)[0]

    assert_allclose(dezero.jet(power, 1.0, 1.0, 8), [1, 6, 30, 120, 360, 720, 720, 0, 0])


def test_finite_differences_to_third_order():
    dezero.gradcheck(partial(recurrent, scan), V, order=3)


def test_arrays_give_arrays_and_variables_give_variables():
    def step(c, x):
        return c + x, c

    assert {type(y) for y in scan(step, V, BATCH)} == {np.ndarray}
    assert {type(y) for y in scan(step, dezero.constant(V), BATCH)} == {Variable}
    W = Parameter(V)
    assert type(scan(lambda c, x: (c * W, None), V, BATCH)[0]) is Variable
    with dezero.no_grad():
        assert type(scan(lambda c, x: (c * W, None), V, BATCH)[0]) is np.ndarray


def test_results_share_no_memory_with_the_arguments():
    (a, b), _ = scan(lambda c, x: ((c[0], x), None), (V, V), BATCH)
    assert_same((a, b), (V, U))
    assert not np.shares_memory(a, V) and not np.shares_memory(b, BATCH)


def test_no_steps():
    def f(v):
        carry, ys = scan(lambda c, x: (c / x, np.outer(c, v)), v, np.ones((0, 3)))
        assert ys.shape == (0, 3, 3)
        return np.sum(carry**2) + np.sum(ys)

    assert_allclose(dezero.gradient(f)(V), 2 * V)
    assert_allclose(dezero.jet(f, V, U, 2), [V @ V, 2 * V @ U, 2 * U @ U])
    assert_allclose(dezero.vmap(f)(BATCH), [V @ V, U @ U])


def test_a_mask_may_select_where_to_set_a_number():
    assert_same(scan(lambda _, x: (None, x.at[x < 0].set(0.0)), None, BATCH)[1], BATCH.clip(0))


def test_no_carry_or_no_results():
    assert_same(scan(lambda _, x: (None, x**2), None, V), (None, V**2))
    assert scan(lambda _, x: (None, None), None, V) == (None, None)
    assert_same(scan(lambda c, _: (0.0, 7), 1.0, length=2), (0.0, np.array([7, 7])))


@pytest.mark.parametrize(
    ("init", "xs", "dtype"),
    [
        (0.0, np.ones(3, "f4"), "f4"),
        (1, np.ones(3, "f4"), "f4"),
        (1, np.ones(3, "i4"), "i4"),
        (0.5, np.ones(3, "i4"), "f8"),
        (1, np.ones(3, "c8"), "c8"),
        (np.float64(1), np.ones(3, "f4"), "f8"),
    ],
)
def test_a_number_in_the_carry_takes_the_dtype_that_it_would_in_python(init, xs, dtype):
    carry, ys = scan(lambda c, x: (2 * c + x, c), init, xs)
    assert (carry, carry.dtype, ys.dtype) == (8 * init + 7, dtype, dtype)


def test_gradients_promote_as_in_the_python_loop():
    def gradient(scan, dtype):
        v = Variable(V.astype("f4"))
        h, ys = scan(lambda h, _: (np.sin(h * v), h), v, length=4)
        return dezero.grad(h.sum() + (ys * U.astype(dtype)).sum(), [v])[0]

    for dtype in ("f4", "f8"):
        assert gradient(scan, dtype).dtype == dtype
        assert_same(gradient(scan, dtype), gradient(python_scan, dtype), 1e-5)


@pytest.mark.parametrize("Cell", [L.RNNCell, L.GRUCell, L.LSTMCell])
@pytest.mark.parametrize("create_graph", [False, True])
def test_a_cell_creates_its_weights_and_gets_their_gradients(Cell, create_graph):
    cell, xs, h = Cell(4, dtype=np.float64), np.random.randn(5, 2, 3), np.zeros((2, 4))
    init = (h, h) if Cell is L.LSTMCell else h

    def gradients(scan):
        cell.cleargrads()
        _, states = scan(lambda state, x: (cell(x, state),) * 2, init, xs)
        np.sum(np.sin(states[0] if Cell is L.LSTMCell else states)).backward(False, create_graph)
        return [p.grad for p in cell.params()]

    assert_same(gradients(scan), gradients(python_scan))


def test_per_sample_gradients_of_a_convolution():
    def loss(scan, W, x):
        def step(h, _):
            return np.tanh(F.conv2d(h, W, pad=1)), F.softmax_cross_entropy(h[0, 0], [0, 1, 2])

        return np.sum(scan(step, x, length=3)[1])

    W, xs = np.random.randn(1, 1, 3, 3), np.random.randn(2, 1, 1, 3, 3)
    found = dezero.vmap(dezero.gradient(partial(loss, scan)), (None, 0))(W, xs)
    assert_same(list(found), [dezero.gradient(partial(loss, python_scan))(W, x) for x in xs])


def test_what_gets_no_gradient_in_the_python_loop_gets_none():
    used, unused, frozen = (Parameter(V.copy()) for _ in range(3))
    frozen.requires_grad = False
    (h, i), ys = scan(lambda c, _: ((c[0] * used * frozen, c[1] + 1), unused * 2), (V, 0), length=2)
    h.sum().backward()
    assert_allclose(used.grad.data, 2 * V**4)
    assert unused.grad is None and frozen.grad is None
    assert ys.requires_grad and not i.requires_grad


def under_no_grad(x):
    with dezero.no_grad():
        return x * 1


def unchained(x):
    y = x * 1
    y.unchain()
    return y


def frozen(x):
    y = x * 1
    y.requires_grad = False
    return y


@pytest.mark.parametrize("stop", [dezero.constant, under_no_grad, unchained, frozen])
@pytest.mark.parametrize("name", ["second", "jet", "gradient of vmap"])
def test_a_stopped_gradient_stays_stopped(stop, name):
    def f(scan, v):
        return np.sum(scan(lambda h, _: (np.sin(h * stop(h + v)), None), v, length=3)[0])

    assert_same(*(TRANSFORMATIONS[name](partial(f, s)) for s in (scan, python_scan)))


def test_a_running_average_may_be_updated_before_backward():
    def gradient(scan):
        norm, v = L.BatchNorm(), Variable(BATCH)
        with dezero.test_mode():
            h, _ = scan(lambda h, _: (np.sin(norm(h)), None), v, length=2)
        norm(BATCH + 5)
        return dezero.grad(h, [v, norm.gamma])

    assert_same(gradient(scan), gradient(python_scan))


def test_a_carry_that_the_step_freezes():
    def step(c, _):
        c.requires_grad = False
        return c * W, None

    W = Parameter(3.0)
    assert dezero.grad(scan(step, np.array(1.0), length=3)[0], [W])[0].data == 9


def test_descent_on_the_weights_of_a_model():
    layer, x = L.Linear(2, in_size=3, dtype=np.float64), BATCH

    def adapted_loss(scan):
        def loss(params):
            return np.sum(np.tanh(dezero.functional_call(layer, params, x) - 1) ** 2)

        def step(params, _):
            return [p - 0.1 * g for p, g in zip(params, dezero.gradient(loss)(params))], None

        return loss(scan(step, list(layer.params()), length=3)[0])

    assert_same(*(dezero.grad(adapted_loss(s), layer.params()) for s in (scan, python_scan)))


def test_grad_with_respect_to_the_carry():
    def f(v, create_graph):
        def step(q, _):
            return q - 0.1 * dezero.grad(np.sum(q**2), [q], create_graph=create_graph)[0], None

        return np.sum(scan(step, v, length=3)[0])

    assert_allclose(dezero.gradient(f)(V, True), 0.8**3)
    with pytest.warns(UserWarning, match="without create_graph"):
        assert_allclose(dezero.gradient(f)(V, False), 1)


def last_carry_is_unused(scan, v):
    # The last step takes the root of 0.
    return np.sum(scan(lambda c, x: (np.sqrt(c * x), c * v), v**2, np.array([1.0, 2, 0]))[1])


def earlier_carries_are_unused(scan, v):
    return np.sum(scan(lambda c, x: (np.sqrt(x * v**2), None), v, np.array([0.0, 0, 2]))[0])


def first_carry_is_constant(scan, v):
    return np.sum(scan(lambda c, _: (np.sqrt(c) + v**2, None), np.zeros(3), length=3)[0])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("program", "name"),
    [
        *[(last_carry_is_unused, name) for name in ("gradient", "third", "vmap of gradient")],
        *[(earlier_carries_are_unused, name) for name in ("gradient", "third")],
        *[(first_carry_is_constant, name) for name in ("third", "hessian", "jet", "laplacian")],
    ],
)
def test_an_infinite_slope_that_the_python_loop_skips_gives_no_nan(program, name):
    assert_same(*(TRANSFORMATIONS[name](partial(program, s)) for s in (scan, python_scan)))


def test_a_gradient_is_differentiable_after_the_results_are_freed():
    def second(scan):
        v = Variable(V)
        carry, _ = scan(lambda c, _: ((np.sin(c[0]), c[0] * c[1]), None), (v, v), length=3)
        (gv,) = dezero.grad(carry[0], [v], create_graph=True)
        del carry
        return dezero.grad(gv, [v])

    assert_same(second(scan), second(python_scan))


def test_a_holomorphic_loop_has_a_complex_derivative():
    def f(z):
        return scan(lambda c, _: (c * z, None), z, length=2)[0]

    z = V + 1j * U
    assert_allclose(dezero.jacobian(f)(z), np.diag(3 * z**2))


def test_sparse_derivatives_have_the_pattern_of_the_python_loop():
    def diffuse(scan, u):
        return scan(lambda u, _: (u + 0.1 * np.sin(np.roll(u, 1) - u), None), u, length=2)[0]

    u = np.random.randn(20)
    J = dezero.jacobian(partial(diffuse, scan), sparse=True)(u)
    assert J.nnz == 3 * 20
    assert_same(J.toarray(), dezero.jacobian(partial(diffuse, python_scan))(u))
    H = dezero.hessian(lambda u: np.sum(diffuse(scan, u) ** 2), sparse=True)(u)
    assert H.nnz == 5 * 20
    assert_same(H.toarray(), dezero.hessian(lambda u: np.sum(diffuse(python_scan, u) ** 2))(u))


def dropping(scan, v):
    def step(h, _):
        h, _ = scan(lambda g, _: (np.sin(F.dropout(g, 0.2) + v), None), h, length=2)
        return h, F.dropout(np.outer(h, v), 0.6)

    return np.sum(scan(step, v, length=4)[1])


@pytest.mark.parametrize("name", ["gradient", "second", "jet"])
def test_dropout_has_the_masks_of_the_python_loop(name):
    results = []
    for loop in (scan, python_scan):
        np.random.seed(1)
        results.append((TRANSFORMATIONS[name](partial(dropping, loop)), np.random.rand()))
    assert_same(*results)


def test_each_replay_draws_new_masks():
    step = dezero.Tape(dezero.gradient(partial(dropping, scan)), fuse=False)
    results = []
    for f in (step, dezero.gradient(partial(dropping, python_scan))):
        np.random.seed(1)
        results.append([f(V) for _ in range(5)])
    assert_same(*results)
    assert step.plan().functions


def test_each_step_and_each_example_has_its_own_mask():
    def masks(x):
        return scan(lambda c, _: (c, F.dropout(np.ones(64, "f4"))), x, length=3)[1]

    found = dezero.vmap(masks)(V)
    assert found.dtype == "f4" and set(found.flat) == {0, 2}
    assert len(np.unique(found.reshape(9, 64), axis=0)) == 9
    with dezero.test_mode():
        assert_array_equal(masks(0.0), 1)


def test_a_model_trains_on_the_tape_as_with_a_python_loop():
    def train(scan, wrap):
        np.random.seed(0)
        cell = L.GRUCell(4, dtype=np.float64)
        optimizer = dezero.optimizers.Adam(0.01).setup(cell)

        def step(xs, targets):
            def body(carry, x):
                h, i = cell(x, carry[0]), carry[1]
                return (h, i + 1), np.sum((h - targets.mean() - dezero.constant(targets)[i]) ** 2)

            cell.cleargrads()
            loss = scan(body, (np.zeros((2, 4)), 0), xs)[1].sum()
            loss.backward()
            optimizer.update()
            return loss

        step = wrap(step)
        return [step(np.random.randn(3, 2, 5), np.random.randn(3, 2, 4)) for _ in range(7)], step

    losses, tape = train(scan, partial(dezero.Tape, fuse=False))
    assert_same(losses, train(python_scan, lambda step: step)[0])
    assert tape.plan().functions


def test_an_argument_of_a_tape_can_be_indexed_by_the_step():
    @partial(dezero.Tape, fuse=False)
    def step(table):
        looped = scan(lambda i, _: (i + 1, table[i]), 0, length=3)[1]
        return looped, dezero.vmap(lambda i: table[i])(np.arange(3))

    for table in np.random.randn(4, 3):
        assert_same(step(table), (table, table))


def test_a_number_from_an_argument_of_a_tape_does_not_widen_the_carry():
    @partial(dezero.Tape, fuse=False)
    def step(rates):
        return scan(lambda c, _: (c * rates.mean(), None), np.float32(1), length=3)[0]

    for rates in np.random.randn(4, 2):
        found = step(rates)
        assert found.dtype == np.float32
        assert_allclose(found, rates.mean() ** 3, 1e-5)


def loops_of(f):
    """The number of calls that f makes, and the loops among them."""
    with Trace() as trace:
        f()
    return len(trace.calls), [call.function for call in trace.calls if type(call.function) is Scan]


@pytest.mark.parametrize("name", ["third", "jet", "vmap of gradient"])
def test_the_work_in_python_does_not_grow_with_the_length(name):
    def work(length):
        calls = []

        def f(v):
            def step(h, _):
                calls.append(None)
                return np.sin(h * v), np.exp(h)

            return np.sum(scan(step, np.ones(3), length=length)[1])

        count, loops = loops_of(lambda: TRANSFORMATIONS[name](f))
        return len(calls), count, [len(loop.body.calls) for loop in loops]

    assert work(10) == work(30)
    assert work(10)[0] <= 3


def test_the_taylor_step_is_one_loop_of_polynomial_size():
    def size(order):
        def f(v):
            return scan(lambda h, _: (np.tanh(h * v), None), v, length=9)[0]

        _, (_, loop) = loops_of(lambda: dezero.jet(f, V, U, order))
        return len(loop.body.calls)

    assert size(12) < 2**3 * size(6)


def test_only_what_backward_needs_is_stacked():
    def stacked(W):
        def step(c, _):
            return (np.sin(c[0] * W), 0.5 * c[1] + c[0].sum()), None

        _, (loop,) = loops_of(lambda: scan(step, (V, 0.0), length=5))
        return [loop.body.layouts[n][0] for n in loop.body.outputs[2:]]

    assert stacked(Parameter(U)) == [(3,)]
    assert stacked(U) == []
    with dezero.no_grad():
        assert stacked(Parameter(U)) == []


def test_backward_is_one_loop_for_the_gradients_that_are_needed():
    W, b, xs = Parameter(V), Parameter(U), Variable(BATCH)
    _, hs = scan(lambda h, x: (np.tanh(h * W + b + x),) * 2, V, xs)
    _, (loop,) = loops_of(lambda: dezero.grad(hs, [W]))
    assert (loop.length, loop.reverse) == (2, True)
    assert len(loop.body.outputs) == loop.body.num_carried == 2  # the gradients of h and of W


def test_a_body_has_no_dead_call_and_a_key_that_does_not_depend_on_values():
    def loop(v, power=2):
        def step(h, _):
            np.exp(h)
            return (h * v) ** power, None

        return loops_of(lambda: scan(step, v, length=2))[1][0]

    assert [call.name for call in loop(V).body.calls] == ["Mul", "Pow"]
    assert static_key(loop(V)) == static_key(loop(U)) != static_key(loop(V, 3))


def test_a_body_keeps_no_array_alive():
    v = Variable(V.copy())
    h, _ = scan(lambda h, _, v=v: (F.layer_norm(h, v), None), v, length=2)
    _, loops = loops_of(partial(dezero.grad, h, [v]))
    array = weakref.ref(v.data)
    del v, h
    assert loops and array() is None
