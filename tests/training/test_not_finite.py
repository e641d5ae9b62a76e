"""Gradients that are not finite, in ClipGrad and in Trainer.step."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import dezero
import dezero.functions as F
from dezero import Parameter, Trainer, Variable, optimizers as opt
from dezero.cuda import as_numpy
from tests.gpu.traffic import traffic

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, about these values
every_value = pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])


class WithGradient(dezero.Function):
    """A loss of 1, whose gradient is g."""

    def forward(self, p, g):
        return np.ones_like(p).max()

    def backward(self, gy):
        return gy * self.inputs[1], None


class Net(dezero.Layer):
    def __init__(self, dtype):
        self.good = Parameter(np.ones(2, dtype))
        self.parts = {"bad": Parameter(np.ones(2, dtype))}


def training(optimizer, mode, *hooks, dtype="f4"):
    """A model, and a step that gives `parts/bad` the gradient [1, value], and `good` ones."""
    model = Net(dtype)
    trainer = Trainer(model, optimizer)
    optimizer.hooks.extend(hook(model) for hook in hooks)

    @mode.wrap
    def step(g):
        return trainer.step(F.sum(model.good) + WithGradient()(model.parts["bad"], g))

    return model, lambda value: step(mode.put(np.array([1, value], dtype)))


@every_value
def test_clipping_leaves_only_the_bad_element_not_finite(value, mode):
    bad, good = Parameter(np.ones(2)), Parameter(np.ones(2))
    optimizer = opt.SGD(1).setup([bad, good])
    optimizer.add_hook(opt.ClipGrad(10))

    @mode.wrap
    def step(g):
        bad.grad, good.grad = Variable(g), Variable(np.ones_like(g))
        optimizer.update()

    for g in [1] * 4 + [value]:
        step(mode.put(np.array([g, 1.0])))
    assert_array_equal([as_numpy(bad), as_numpy(good)], [[np.nan, -3], [-3, -3]])
    assert mode.replayed()


@every_value
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize(
    "hooks", [(), (lambda _: opt.ClipGrad(1), lambda _: opt.WeightDecay(0.1))], ids=len
)
def test_a_refused_step_changes_nothing(value, dtype, hooks, mode):
    optimizer = opt.AdamW(0.01).set_schedule(opt.CosineSchedule(20))
    model, step = training(optimizer, mode, *hooks, dtype=dtype)
    for _ in range(3):  # at the first call, at a recording, and at a replay
        before = model.state_dict(), optimizer.state_dict()
        with pytest.raises(FloatingPointError, match="gradient of parts/bad is not finite"):
            step(value)
        assert_equal((model.state_dict(), optimizer.state_dict()), before)
        assert [p.grad for p in model.params()] == [None, None]
        for _ in range(2):
            step(1)
    assert (optimizer.t, len(optimizer.hooks)) == (6, len(hooks)) and mode.replayed()


def test_the_error_names_an_item_of_a_list():
    a, b = Parameter(1.0), Parameter(0.0, name="b")
    with pytest.raises(FloatingPointError, match=r"gradient of parameter 1 \(b\) is not"):
        Trainer([a, b], opt.SGD()).step(a + F.sqrt(b))


def test_the_check_sees_what_the_hooks_leave(mode):
    model, step = training(opt.SGD(1), mode, lambda model: opt.FreezeParam(model.parts["bad"]))
    for _ in range(5):
        step(np.nan)
    assert_array_equal(as_numpy(model.good), [-4, -4])

    def spoil(model):
        return lambda params: setattr(model.good, "grad", np.inf)

    with pytest.raises(FloatingPointError, match="gradient of good is not finite"):
        training(opt.SGD(1), mode, spoil)[1](1)


class Counting(opt.SGD):
    def __init__(self):
        super().__init__()
        self.t = 0

    def update(self):
        self.t += 1
        super().update()


class WithoutHooks(Counting):
    def update(self):
        for param in self.target:
            param.data -= param.grad.data


@pytest.mark.parametrize(
    ("kind", "hooks"), [(Counting, []), (Counting, [opt.ClipGrad(1)]), (WithoutHooks, [])]
)
def test_an_optimizer_that_overrides_update(kind, hooks):
    p, optimizer = Parameter(0.0), kind()
    optimizer.hooks += hooks
    with pytest.raises(FloatingPointError, match="not finite"):
        Trainer([p], optimizer).step(F.sqrt(p))
    assert (float(p), optimizer.t) == (0, 0)


@pytest.mark.parametrize(("dtype", "value"), [("f2", 6e4), ("f4", 1e38), ("f8", 1e300)])
def test_a_large_gradient_is_finite(dtype, value, mode):
    model, step = training(opt.SGD(0.1 / value), mode, dtype=dtype)
    for _ in range(5):
        step(value)
    assert_allclose(as_numpy(model.parts["bad"])[1], 0.5, rtol=1e-3)


@pytest.mark.parametrize("rule", [opt.AdaGrad, opt.AdaDelta, opt.Adam, opt.AdamW])
def test_a_gradient_whose_square_overflows_is_refused_unless_it_is_clipped(rule, mode):
    with pytest.raises(FloatingPointError, match=r"parts/bad reaches 1e\+20.*ClipGrad"):
        training(rule(), mode)[1](1e20)
    model, step = training(rule(), mode, lambda _: opt.ClipGrad(1))
    step(1e20)
    assert 0.99 < as_numpy(model.parts["bad"])[1] < 1


@pytest.mark.parametrize("hooks", [[], [opt.ClipGrad(1)]], ids=len)
def test_one_download_checks_the_loss_and_the_gradients(hooks, mode):
    model, optimizer = Net("f4"), opt.Adam()
    optimizer.hooks += hooks
    trainer = Trainer(model, optimizer)
    step = mode.wrap(lambda x: trainer.step(F.sum(model.good * model.parts["bad"] + x)))
    x = mode.put(np.zeros(2, "f4"))
    losses = [step(x) for _ in range(4)]
    assert_allclose(losses, 2 * (1 - 0.001 * np.arange(4)) ** 2, rtol=1e-5)
    with traffic(downloads=int(mode.device == "gpu")):
        step(x)
    with pytest.raises(FloatingPointError, match="The loss is inf"):
        step(x + np.inf)
    assert optimizer.t == 5 and mode.replayed()
