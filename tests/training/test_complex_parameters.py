"""A complex Parameter trains as its real and imaginary parts would, in two real Parameters."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
from dezero import Parameter, Trainer, optimizers as opt
from dezero.core.complex_parts import imag, real
from dezero.cuda import as_numpy

RULES = [opt.SGD, opt.MomentumSGD, opt.AdaGrad, opt.AdaDelta, opt.Adam, opt.AdamW, opt.RMSprop]


def draw(shape, dtype=np.complex128):
    random = np.random.RandomState(0)
    return np.asarray(random.standard_normal(shape) + 1j * random.standard_normal(shape), dtype)


def loss(a, b):
    return F.sum((a * b - 1) ** 2 + F.sin(a) + 3 * b)


def complex_loss(z):
    return loss(real(z), imag(z))


def train(mode, rule, params, f, hooks=()):
    trainer = Trainer(params, rule())
    trainer.optimizer.hooks += hooks
    step = mode.wrap(lambda: trainer.step(f(*params)))
    for _ in range(6):
        step()
    assert mode.replayed()


def assert_like_two_real_parameters(mode, rule, start, hooks=()):
    z, a, b = (Parameter(x.copy("K")) for x in (start, start.real, start.imag))
    train(mode, rule, [z], complex_loss, hooks)
    train(mode, rule, [a, b], loss, hooks)
    assert z.dtype == start.dtype
    expected = as_numpy(a) + 1j * as_numpy(b)
    assert_allclose(as_numpy(z), expected, rtol=0, atol=30 * np.finfo(start.dtype).eps)
    assert abs(expected - start).max() > 1e-4


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("rule", RULES)
def test_every_rule(mode, rule, dtype):
    assert_like_two_real_parameters(mode, rule, draw((2, 3), dtype))


@pytest.mark.parametrize("shape", [(), (300, 250)])
def test_a_number_and_a_transposed_array_of_several_blocks(mode, shape):
    assert_like_two_real_parameters(mode, opt.MomentumSGD, draw(shape).T)


@pytest.mark.parametrize("hook", [opt.WeightDecay(0.5), opt.ClipGrad(0.5)])
def test_hooks(mode, hook):
    assert_like_two_real_parameters(mode, opt.SGD, draw((2, 3), np.complex64), [hook])


@pytest.mark.parametrize("shape", [(), (2,)])
@pytest.mark.parametrize("g", [2, 2.0, 2 + 3j, np.complex128(2 + 3j)])
@pytest.mark.parametrize("as_array", [False, True])
def test_assigned_gradients(mode, shape, g, as_array):
    z = Parameter(np.zeros(shape, np.complex64))
    g_array = dezero.constant(mode.put(np.full(shape, g)))

    def assign(_):
        z.grad = g_array if as_array else g

    train(mode, lambda: opt.SGD(1), [z], complex_loss, [assign, opt.ClipGrad(100)])
    assert_array_equal(as_numpy(z), np.full(shape, -6 * np.conj(g), np.complex64), strict=True)


@pytest.mark.parametrize("base", [opt.Optimizer, opt.SGD])
def test_a_rule_for_real_numbers_is_refused_before_any_update(base):
    class Own(base):
        def update_one(self, param):
            param.data -= 0.1 * param.grad.data

    x, z = Parameter(1.0), Parameter(1j)
    with pytest.raises(TypeError, match="is complex, and Own has its own update_one"):
        Trainer([x, z], Own()).step(F.abs(x * z))
    assert (x.data, z.data) == (1, 1j)


def test_a_subclass_may_inherit_a_rule():
    class Renamed(opt.SGD):
        pass

    z = Parameter(3 + 4j)
    Trainer([z], Renamed(1)).step(F.abs(z))
    assert_allclose(z.data, 2.4 + 3.2j)


def test_a_complex_loss_is_refused():
    z = Parameter(1j)
    with pytest.raises(TypeError, match="Give a real loss"):
        Trainer([z], opt.SGD()).step(z * z)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize(
    ("g", "message"),
    [
        (complex(0, np.nan), "not finite"),
        (complex(1, np.inf), "not finite"),
        (1e20 + 1e20j, "reaches 1e\\+20"),  # the real part of its square is 0
        (3e38 + 3e38j, "reaches 3e\\+38"),  # its magnitude overflows
    ],
)
def test_the_finite_check_sees_both_parts(device, g, message):
    with dezero.use_device(device):
        z = Parameter(np.ones(2, np.complex64))
        trainer = Trainer([z], opt.Adam())
        trainer.optimizer.add_hook(lambda _: setattr(z, "grad", g))
        with pytest.raises(FloatingPointError, match=message):
            trainer.step(complex_loss(z))
        assert_array_equal(as_numpy(z), 1)


def started(start, steps):
    model = dezero.Layer()
    model.z = Parameter(start.copy())
    return continued(Trainer(model, opt.Adam(0.1)), steps)


def continued(trainer, steps):
    for _ in range(steps):
        trainer.step(complex_loss(trainer.model.z))
    return trainer


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("way", ["checkpoint", "state dicts", "weights"])
def test_a_run_resumes_exactly(tmp_path, dtype, way):
    start, path = draw(3, dtype), tmp_path / "run"
    old, new = started(start, 2), started(0 * start, 0)
    if way == "checkpoint":
        dezero.save_checkpoint(path, old.model, old.optimizer)
        dezero.load_checkpoint(path, new.model, new.optimizer)
    else:
        new.optimizer.load_state_dict(old.optimizer.state_dict())
    if way == "state dicts":
        new.model.load_state_dict(old.model.state_dict())
    if way == "weights":
        old.model.save_weights(path)
        new.model.load_weights(path)
    assert_array_equal(continued(new, 2).model.z.data, started(start, 4).model.z.data, strict=True)


def test_real_and_complex_state_do_not_mix():
    on_real, on_complex = started(np.ones(3), 1), started(draw(3), 1)
    for one, other in [(on_real, on_complex), (on_complex, on_real)]:
        with pytest.raises(ValueError, match="only one is complex"):
            one.optimizer.load_state_dict(other.optimizer.state_dict())
    on_real.model.z.data = draw(3)
    with pytest.raises(TypeError, match="state for it is real"):
        continued(on_real, 1)
    assert_array_equal(on_real.model.z.data, draw(3))
