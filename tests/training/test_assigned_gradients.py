"""Numbers and arrays that a program assigns to `p.grad` or to `p.grad.data`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero.functions as F
from dezero import Parameter, Trainer, Variable, optimizers as opt, use_device
from dezero.cuda import as_numpy
from tests.gpu.test_training import RULES

TWOS = [2, 2.0, np.float16(2), np.float64(2), np.array(2.0)]


def halve(params):
    for param in params:
        param.grad.data *= 0.5


def updated(rule, shape, hook):
    p = Parameter(np.ones(shape, "f"))
    optimizer = rule().setup([p])
    optimizer.hooks += [lambda _: hook(p), opt.ClipGrad(1), halve, opt.WeightDecay(0.1)]
    F.sum(7 * p).backward()
    optimizer.update()
    # The norm is that of a 2 in every element.
    assert_allclose(as_numpy(p.grad), np.full(shape, 0.5 / p.size**0.5 + 0.1), rtol=1e-5)
    return as_numpy(p)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("shape", [(), (2, 3)])
@pytest.mark.parametrize("rule", RULES)
def test_a_hook_may_assign_a_number(rule, shape, device):
    expected = updated(rule, shape, lambda p: setattr(p, "grad", np.full(shape, 2, "f")))
    for two in TWOS:
        for hook in (
            lambda p, two=two: setattr(p, "grad", two),
            lambda p, two=two: setattr(p, "grad", Variable(two)),
            lambda p, two=two: setattr(p.grad, "data", two),
        ):
            with use_device(device):
                assert_allclose(updated(rule, shape, hook), expected, rtol=1e-6, strict=True)


@pytest.mark.parametrize("shape", [(3,), (2, 1), (2, 3)])
def test_a_hook_may_assign_an_array_that_broadcasts(shape):
    found = updated(opt.SGD, (2, 3), lambda p: setattr(p.grad, "data", np.full(shape, 2)))
    assert_allclose(found, 1 - 0.01 * (0.5 / 6**0.5 + 0.1))


@pytest.mark.parametrize("shape", [(2,), (1, 2, 3)])
def test_an_array_that_does_not_broadcast_is_refused(shape):
    with pytest.raises(ValueError, match=r"has shape \(2, 3\), but its gradient"):
        updated(opt.SGD, (2, 3), lambda p: setattr(p, "grad", np.ones(shape)))


def test_a_number_as_the_gradient_in_every_step(mode):
    p = Parameter(np.zeros((300, 400), "f"))
    trainer = Trainer([p], opt.SGD(1))
    trainer.optimizer.add_hook(lambda _: setattr(p, "grad", 2.0))
    step = mode.wrap(lambda: trainer.step(F.sum(p)))
    for _ in range(5):
        step()
    assert_array_equal(as_numpy(p), -10)
    assert mode.replayed()


def test_numbers_assigned_before_the_update():
    a, b = Parameter(np.ones(2)), Parameter(np.ones(2))
    F.sum(a * b).backward()
    a.grad.data, b.grad = 0.0, 3
    opt.SGD(1).setup([a, b]).update()
    assert_array_equal([a.data, b.data], [[1, 1], [-2, -2]])


@pytest.mark.parametrize("hooks", [[], [opt.WeightDecay(0.1)], [opt.ClipGrad(1)]])
@pytest.mark.parametrize("shape", [(), (1,), (3,)])
def test_a_stale_gradient_is_refused_although_it_broadcasts(shape, hooks):
    p = Parameter(np.ones(shape))
    optimizer = opt.SGD().setup([p])
    optimizer.hooks += hooks
    F.sum(p * p).backward()
    p.data = np.ones((2, 3))
    with pytest.raises(ValueError, match="Clear the gradient"):
        optimizer.update()
    assert_array_equal(p.data, 1)
