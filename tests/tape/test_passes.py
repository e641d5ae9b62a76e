"""What the passes save, as the plan shows it. That they change no result is in test_equality."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose

import dezero
import dezero.functions as F
from dezero import Function, Tape, Variable
from dezero.tape.passes.memory_planning import _Allocator
from tests.tape.twins import batches, both_ways, check, classifier, needs_llvm


def plan_of(step, *args, fuse=False):
    tape = Tape(step, fuse=fuse)
    for _ in range(5):
        tape(*args)
    return tape.plan()


def test_dead_work_is_dropped():
    plan = plan_of(lambda x: (F.exp(F.sin(x)), F.tanh(x))[1], np.ones(3))
    assert (plan.functions, plan.operations, plan.simplified) == (3, 3, 1)


def test_constants_are_folded_and_neutral_operands_skipped():
    plan = plan_of(lambda x: (Variable(x) * 1 + 0) * F.exp(F.sin(np.arange(3.0))), np.ones(3))
    assert list(plan.counts) == ["multiply (3,) in Mul"]


def test_a_repeated_subexpression_is_computed_once():
    plan = plan_of(lambda x: F.sin(x) * F.exp(x) + F.exp(x) * F.sin(x), np.ones(3))
    assert (plan.operations, plan.simplified) == (7, 4)


def test_views_cost_nothing():
    assert plan_of(lambda x: F.tanh(x).T.reshape(3, 1, 2)[1:, None], np.ones((2, 3))).calls == 1


def test_the_products_of_a_shared_weights_gradient_are_joined():
    W = Variable(np.eye(5))

    def step(x):
        for _ in range(10):
            x = F.tanh(x @ W)
        return dezero.grad(x, [W])

    counts = plan_of(step, np.ones((3, 5))).counts
    assert [name for name in counts if "matmul (5, 3" in name] == [
        "matmul (5, 30) @ (30, 5) in MatMul"
    ]


def test_a_chain_lives_in_one_buffer():
    def step(x):
        for _ in range(50):
            x = F.sin(x)
        return x

    assert plan_of(step, np.ones(1000)).bytes < 8000 + 200


@given(st.lists(st.integers(-20, 20).filter(bool), max_size=60))
def test_the_block_never_hands_out_a_byte_twice(requests):
    block, taken = _Allocator(), []
    for request in requests:
        if request > 0:
            start = block.allocate(request)
            assert all(end <= start or start + request <= other for other, end in taken)
            taken.append((start, start + request))
        elif taken:
            block.free(*taken.pop(request % len(taken)))
    assert sum(end - start for start, end in taken + block.gaps) == block.size


@both_ways
def test_a_replay_calls_no_function_and_allocates_next_to_nothing(fuse, monkeypatch):
    _, _, step = classifier()
    tape, ((x, t),) = Tape(step, fuse=fuse), batches(1, size=50_000, width=20)
    for _ in range(8):
        tape(x, t)
    for kind, method in ((Function, "__call__"), (Variable, "__init__")):
        monkeypatch.setattr(kind, method, lambda *_: pytest.fail("made by a replay"))
    tracemalloc.start()
    tape(x, t)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < tape.plan().bytes / 8


def test_the_plan_prints_its_counts_bytes_and_times():
    text = str(plan_of(lambda x: F.tanh(x @ x), np.ones((4, 4))))
    assert "2 Function calls" in text and "bytes held" in text
    assert "1 x matmul (4, 4) @ (4, 4)" in text and "1 x tanh (4, 4) in Tanh" in text


@needs_llvm
def test_a_chain_and_the_sum_after_it_are_one_loop():
    plan = plan_of(lambda x: (F.tanh(x) * 2 + F.exp(x)).sum(0), np.ones((5, 7)), fuse=True)
    assert (plan.calls, plan.groups, len(plan.sources)) == (1, (5,), 1)
    assert plan.bytes < 2 * 5 * 7 * 8  # the input and the sums, but nothing in between


@needs_llvm
def test_an_optimizers_rule_is_one_loop():
    W = Variable(np.ones(200_000))
    optimizer = dezero.optimizers.Adam().setup([W])
    W.grad = Variable(np.ones(200_000))
    plan = plan_of(optimizer.update, fuse=True)
    assert sum(n for name, n in plan.counts.items() if "200000" in name) == 1


@needs_llvm
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["exp", "tanh"])
def test_compiled_exp_and_tanh_are_right_to_a_few_units_in_the_last_place(name, dtype):
    info = np.finfo(dtype)
    sizes = np.concatenate([np.geomspace(info.tiny, 1, 2000), np.linspace(0, 800, 100_000)])
    x = np.concatenate([sizes, -sizes, [np.nan, np.inf, -np.inf, info.max, info.min]]).astype(dtype)
    step = Tape(lambda x: -getattr(F, name)(x), fuse=True)
    with np.errstate(over="ignore"):
        found = [step(x) for _ in range(3)][-1]
        expected = -getattr(np, name)(x.astype(np.longdouble)).astype(dtype)
    assert step.plan().groups == (2,)
    assert_allclose(found.data, expected, rtol=4 * info.eps, atol=2 * info.smallest_subnormal)


@needs_llvm
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["sin", "cos"])
def test_compiled_sin_and_cos_are_right_near_their_zeros_and_for_huge_arguments(name, dtype):
    info = np.finfo(dtype)
    near_zeros = np.concatenate([np.arange(3000), np.random.randint(1 << 21, size=50_000)])
    sizes = [np.geomspace(info.tiny, info.max / 2, 5000), np.linspace(0, 50, 100_000)]
    sizes = np.concatenate([*sizes, near_zeros * (np.pi / 2), [np.nan, np.inf]])
    x = np.random.permutation(np.concatenate([sizes, -sizes])).astype(dtype)
    step = Tape(lambda x: -getattr(F, name)(x), fuse=True)
    with np.errstate(invalid="ignore"):
        found = [step(x) for _ in range(3)][-1].data
        expected = -getattr(np, name)(x.astype(np.longdouble)).astype(dtype)
    assert step.plan().groups == (2,)
    assert_allclose(found, expected, rtol=2 * info.eps)
    assert (np.signbit(found) == np.signbit(expected))[np.isfinite(x)].all()


@needs_llvm
def test_a_long_compiled_sum_keeps_its_digits_and_nans_get_through():
    step = Tape(lambda x: ((x * 0.1).sum(), F.max(F.relu(x) * 2)), fuse=True)
    x = np.ones(3_000_000, np.float32)
    assert_allclose([step(x)[0] for _ in range(3)], 300_000, rtol=1e-6)
    x[12345] = np.nan
    assert np.isnan(step(x)[1].data)


@needs_llvm
def test_small_integers_and_booleans_act_as_in_numpy():
    def program(wrap):
        step = wrap(lambda a, m: (a * a + a, np.where(m & (a > 9), a, 3) * m, ~m | (a == 200)))
        return [step(np.uint8([200, 7, i]), np.array([True, False, True])) for i in range(8, 12)]

    assert check(program, fuse=True)[0].plan().groups


VIEWS = [
    lambda x: x.T,
    lambda x: x[::-1],
    lambda x: x.reshape(2, 8).T.reshape(4, 4),
    lambda x: F.concat([x[2:], x[:2]]),
    lambda x: x - x.max(1, keepdims=True),
    lambda x: x * x.mean(0),
    lambda x: F.tanh(x) + x[1],
    lambda x: F.pooling(x[None, None], 3, pad=1)[0, 0],
    lambda x: F.stack([x[:, ::2], 2 * x[:, 1::2]], 2).reshape(4, 4),
]


@needs_llvm
@settings(max_examples=10)
@given(st.lists(st.sampled_from(VIEWS), min_size=3, max_size=5))
@pytest.mark.slow
def test_loops_are_not_fused_across_a_change_of_order(chain):
    def program(wrap):
        @wrap
        def step(x):
            y = x = Variable(x)
            for f in chain:
                y = 0.5 * f(y) + y
            return y, dezero.grad(y * y, [x])

        return [step(np.random.randn(4, 4)) for _ in range(4)]

    check(program, fuse=True)
