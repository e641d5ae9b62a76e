"""The gradients of many slices of one Variable are scattered together."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
from dezero import Variable
from dezero.tracing.watcher import Watcher
from tests.tape.twins import both_ways, check

LOOPS = {
    "columns": lambda x: [x[:, t] for t in range(x.shape[1])],
    "rows": list,
    "windows": lambda x: [x[t : t + 3] for t in range(len(x) - 2)],
    "arrays": lambda x: [x[[t, t, 0]] for t in range(len(x))],
    "elements": lambda x: [row[t] for t, row in enumerate(x)] + [x[t, 0] for t in range(len(x))],
}


def loss(loop, x):
    return sum(F.sum(F.sin(part * (i + 1))) for i, part in enumerate(LOOPS[loop](x))) + F.sum(x**2)


class Elements(Watcher):
    """Counts the elements that operations produce."""

    count = 0

    def apply(self, f, inputs):
        outputs = super().apply(f, inputs)
        self.count += sum(y.size for y in outputs)
        return outputs


@pytest.mark.parametrize("loop", LOOPS)
def test_three_orders(loop):
    dezero.gradcheck(lambda x: loss(loop, x), np.random.randn(6, 7), order=3)


@pytest.mark.parametrize("loop", ["rows", "windows", "arrays"])
def test_the_work_of_two_orders_is_linear(loop):
    def work(length):
        x = Variable(np.ones((length, 8)))
        y = loss(loop, x)
        with Elements() as elements:
            (gx,) = dezero.grad(y, x, create_graph=True)
            F.sum(gx**2).backward()
        return elements.count

    assert work(400) < 11 * work(40)


def test_slices_still_get_their_own_gradients():
    x = Variable(np.ones((5, 2)))
    rows = list(x)
    y = sum(F.sum(row) * i for i, row in enumerate(rows))
    assert_array_equal(dezero.grad(y, [rows[3], x])[0].data, [3, 3])
    y.backward(retain_grad=True)
    assert [row.grad.data[0] for row in rows] == x.grad.data[:, 0].tolist() == [0, 1, 2, 3, 4]


def test_the_oldest_slice_may_get_no_gradient():
    class Second(dezero.Function):
        def forward(self, a, b):
            return b

        def backward(self, gy):
            return None, gy

    x = Variable(np.ones(6, np.float32))
    first, *others = 2 * x
    Second()(first, sum(others[1:]) + others[0] * np.array(1.0)).backward()
    assert_allclose(x.grad.data, [0, 2, 2, 2, 2, 2])


@both_ways
@pytest.mark.parametrize("loop", LOOPS)
def test_on_the_tape(loop, fuse):
    def program(wrap):
        step = wrap(dezero.value_and_grad(lambda x: loss(loop, x)))
        return [step(np.random.randn(5, 6)) for _ in range(5)]

    check(program, fuse)
