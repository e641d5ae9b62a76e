"""Large results are lent instead of copied. A later replay must never change one that is held."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
from dezero import Variable
from tests.tape.twins import check, replays

SIZE = 1 << 15


@pytest.mark.parametrize(
    "hold",
    [lambda y: y, lambda y: y[5:], lambda y: y.reshape(2, -1).T[0], memoryview, Variable],
    ids=["result", "slice", "view of a view", "memoryview", "Variable"],
)
def test_results_that_are_held_keep_their_values(hold):
    step, held = dezero.Tape(lambda x: 2 * x + 1), {}
    for i in range(20):
        y = hold(step(np.full(SIZE, float(i))))
        if i % 3 == 0:
            held[i] = y
        if i == 10:
            del held[3]
    assert replays(step) > 10
    for i, y in held.items():
        assert_array_equal(np.asarray(y), 2 * i + 1)


def test_a_result_can_be_changed_pickled_and_passed_back():
    def program(wrap):
        step, x = wrap(lambda x: (x + 1, x + 1, np.tanh(x).reshape(2, -1).T)), np.zeros(SIZE)
        for _ in range(8):
            x, same, transposed = step(x)
            x *= 0.5
            yield pickle.loads(pickle.dumps((x, same, transposed)))

    check(program)


def test_a_product_with_a_constant_identity_is_removed():
    step = dezero.Tape(lambda W: dezero.jacobian(lambda x: x @ W)(np.ones(4)))
    for W in np.random.randn(4, 4, 4):
        assert_allclose(step(W), W.T)
    assert not any(name.startswith("matmul") for name in step.plan().counts)
