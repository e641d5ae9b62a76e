import copy
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Parameter, optimizers as opt


def descend(optimizer, p0, gradients):
    p = Parameter(np.array(p0))
    optimizer.setup([p])
    array = p.data
    for g in gradients:
        p.grad = dezero.Variable(np.array(g))
        optimizer.update()
        assert_array_equal(p.grad.data, g)
    assert p.data is array
    return p.data


PEERS = [
    (lambda: opt.SGD(0.1), "SGD", {"lr": 0.1}),
    (lambda: opt.MomentumSGD(0.1, 0.8), "SGD", {"lr": 0.1, "momentum": 0.8}),
    (
        lambda: opt.MomentumSGD(0.1, 0.8, nesterov=True),
        "SGD",
        {"lr": 0.1, "momentum": 0.8, "nesterov": True},
    ),
    (lambda: opt.RMSprop(0.1, 0.9, 1e-3), "RMSprop", {"lr": 0.1, "alpha": 0.9, "eps": 1e-3}),
    (lambda: opt.RMSprop(), "RMSprop", {}),
    (lambda: opt.Adam(lr=0.1, eps=0), "Adam", {"lr": 0.1, "eps": 0}),
    (lambda: opt.AdamW(lr=0.1, eps=0), "AdamW", {"lr": 0.1, "eps": 0}),
    (lambda: opt.AdaGrad(0.1, 1e-3), "Adagrad", {"lr": 0.1, "eps": 1e-3}),
    (lambda: opt.AdaDelta(0.9, 1e-3), "Adadelta", {"rho": 0.9, "eps": 1e-3}),
    (lambda: opt.Adam(0.1, 0.8, 0.9, 0), "Adam", {"lr": 0.1, "betas": (0.8, 0.9), "eps": 0}),
    (
        lambda: opt.AdamW(0.1, eps=0, weight_decay=0.3),
        "AdamW",
        {"lr": 0.1, "eps": 0, "weight_decay": 0.3},
    ),
]


@pytest.mark.parametrize("shape", [(), (3, 2), (301, 500), (2, 70_000)])
@pytest.mark.parametrize(("ours", "name", "settings"), PEERS)
def test_rules_against_pytorch(ours, name, settings, shape):
    torch = pytest.importorskip("torch", reason="PyTorch is not installed (extra: peers)")
    p0, *gradients = np.random.randn(5, *shape)
    p = torch.tensor(p0, requires_grad=True)
    peer = getattr(torch.optim, name)([p], **settings)
    for g in gradients:
        p.grad = torch.tensor(g)
        peer.step()
    assert_allclose(descend(ours(), p0, gradients), p.detach().numpy(), atol=1e-12)


@pytest.mark.parametrize(
    ("optimizer", "expected"),
    [
        (opt.SGD(0.1), 1 - 0.1 * (3 + 4)),
        (opt.MomentumSGD(0.1, 0.5), 1 - 0.3 - (0.15 + 0.4)),
        (opt.AdaGrad(0.1, 1), 1 - 0.3 / 4 - 0.4 / 6),
        (opt.AdaDelta(0, 16), 1 - 2.4 - 4 * math.sqrt((2.4**2 + 16) / 32)),
        # m = 1.5, 2.75 and v = 4.5, 10.25; eps is added to the uncorrected root.
        (
            opt.Adam(0.1, 0.5, 0.5, 1),
            1
            - 0.1 * 0.5**0.5 / 0.5 * 1.5 / (4.5**0.5 + 1)
            - 0.1 * 0.75**0.5 / 0.75 * 2.75 / (10.25**0.5 + 1),
        ),
    ],
)
def test_two_steps_by_hand(optimizer, expected):
    assert_allclose(descend(optimizer, 1.0, [3.0, 4.0]), expected)


@pytest.mark.parametrize("make", [peer[0] for peer in PEERS])
def test_float32_weights_take_float64_gradients_in_place(make):
    gradients = np.random.randn(3, 4)
    narrow = descend(make(), np.ones(4, np.float32), gradients)
    assert narrow.dtype == np.float32
    assert_allclose(narrow, descend(make(), np.ones(4), gradients), atol=1e-6)


def test_setup_may_come_before_the_weights_exist():
    layer = L.Linear(1, nobias=True)
    optimizer = opt.SGD(0.5).setup(layer)
    y = layer(np.array([[2.0]], np.float32))
    before = layer.W.data.copy()
    y.backward()
    optimizer.update()
    assert_allclose(layer.W.data, before - 1)


def test_a_parameter_listed_twice_is_updated_once_and_one_without_a_gradient_not_at_all():
    p, unused = Parameter(1.0), Parameter(1.0)
    optimizer = opt.SGD(0.1).setup(x for x in (p, p, unused))
    (3 * p).backward()
    optimizer.update()
    assert (float(p), float(unused)) == (pytest.approx(0.7), 1)


def test_a_subclass_in_the_books_style():
    class Sign(opt.Optimizer):
        def update_one(self, param):
            param.data -= np.sign(param.grad.data)

    assert descend(Sign(), 5.0, [3.0, 0.1]) == 3


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_optimizer_keeps_its_moments(clone):
    optimizer = opt.MomentumSGD(0.1, 0.5)
    descend(optimizer, 1.0, [3.0])
    twin = clone(optimizer)
    twin.update()
    assert_allclose(twin.target[0].data, 1 - 0.3 - 0.45)
    assert_allclose(optimizer.target[0].data, 0.7)


def test_an_integer_parameter_is_refused_before_any_is_changed():
    a, b = Parameter(1.0), Parameter(2, name="b")
    (a * b).backward()
    optimizer = opt.Adam().setup([a, b])
    with pytest.raises(TypeError, match=r"b is int64.*Parameter\(2.0\)"):
        optimizer.update()
    assert (float(a), optimizer.t) == (1, 0)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: opt.SGD().update(), "Call setup"),
        (lambda: opt.SGD(L.Linear(1)), "goes to setup"),
        (lambda: opt.SGD(-0.1), "lr is -0.1"),
        (lambda: opt.Adam(beta2=1), "beta2 is 1.*below 1"),
        (lambda: opt.SGD().setup([]), "no parameters"),
        (lambda: opt.SGD().setup([np.ones(2)]), "item 0 .ndarray"),
        (lambda: opt.SGD().setup([Parameter(1.0) * 2]), "results of operations"),
        (lambda: descend(opt.SGD(), [1.0, 2.0], [[1.0]]), r"\(2,\).*\(1,\)"),
        (lambda: opt.FreezeParam([L.Linear(1)]), "one by one"),
        (lambda: opt.AdaDelta().set_schedule(opt.StepSchedule(1)), "no learning rate"),
        (lambda: opt.CosineSchedule(0.5), "whole number of updates"),
        (lambda: opt.SGD().set_schedule(lambda n: -1), r"schedule\(0\) is -1"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
        mistake()


def hooked(*hooks, dtype=np.float64, scale=1.0):
    """Two parameters after one step of rate 1 from 1, with gradients of 3 and 4 times `scale`."""
    a, b = Parameter(np.ones(1, dtype)), Parameter(np.ones(1, dtype))
    optimizer = opt.SGD(1.0).setup([a, b])
    for hook in hooks:
        optimizer.add_hook(hook(a) if hook is opt.FreezeParam else hook)
    F.sum(scale * (3 * a + 4 * b)).backward()
    optimizer.update()
    assert b.grad.dtype == dtype
    return [float(a), float(b)]


def test_hooks_run_in_order():
    assert_allclose(hooked(opt.WeightDecay(0.5)), [-2.5, -3.5])
    assert_allclose(hooked(opt.ClipGrad(1)), [0.4, 0.2], rtol=1e-5)
    assert_allclose(hooked(opt.ClipGrad(6)), [-2, -3])
    assert_allclose(hooked(opt.ClipGrad(1), opt.WeightDecay(1)), [-0.6, -0.8], rtol=1e-5)


def test_a_frozen_parameter_is_hidden_from_later_hooks():
    assert_allclose(hooked(opt.FreezeParam, opt.ClipGrad(2), opt.WeightDecay(1)), [1, -2], 1e-5)


def test_clipping_a_float32_gradient_whose_square_overflows():
    assert_allclose(hooked(opt.ClipGrad(1), dtype=np.float32, scale=1e25), [0.4, 0.2], rtol=1e-5)


@pytest.mark.parametrize("exempt", [lambda layer: [layer.b], lambda _: lambda p: p.ndim < 2])
def test_adamw_spares_exempt_parameters(exempt):
    layer = L.Linear(1, in_size=1)
    layer.W.data[:] = layer.b.data[:] = 1
    optimizer = opt.AdamW(0.1, weight_decay=2, exempt=exempt(layer)).setup(layer)
    (0 * layer(np.ones((1, 1), np.float32))).backward()
    optimizer.update()
    assert_allclose([float(layer.W), float(layer.b)], [0.8, 1])


def rates(optimizer, count):
    """The rate that each of the next updates uses."""
    return [-float(descend(optimizer, 0.0, [1.0])) for _ in range(count)]


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        (opt.StepSchedule(2, 0.5), [1, 1, 0.5, 0.5, 0.25]),
        (opt.CosineSchedule(3), [1, 0.75, 0.25, 0, 0]),
        (opt.CosineSchedule(2, floor=0.2), [1, 0.6, 0.2, 0.2, 0.2]),
        (opt.WarmupSchedule(4), [0.25, 0.5, 0.75, 1, 1]),
        (opt.WarmupSchedule(2, opt.CosineSchedule(2)), [0.5, 1, 1, 0.5, 0]),
        (lambda n: n, [0, 1, 2, 3, 4]),
    ],
)
def test_schedules(schedule, factors):
    optimizer = opt.SGD(0.1).set_schedule(schedule)
    assert_allclose(rates(optimizer, 5), 0.1 * np.array(factors), atol=1e-15)


def test_a_rate_changed_by_hand_rescales_the_schedule():
    optimizer = opt.SGD(8.0).set_schedule(opt.StepSchedule(1, 0.5))
    assert rates(optimizer, 1) == [8]
    optimizer.lr *= 0.25
    assert rates(optimizer, 2) == [1, 0.5]
    assert rates(optimizer.set_schedule(None), 2) == [0.25, 0.25]


def test_a_schedule_sets_adams_alpha():
    optimizer = opt.Adam(0.1, eps=0).set_schedule(opt.StepSchedule(1, 0.5))
    assert_allclose(descend(optimizer, 0.0, [1.0, 1.0]), -0.15)  # a steady gradient moves by alpha
    assert optimizer.alpha == 0.025


def test_adams_rate_has_two_names_but_one_value():
    with pytest.raises(TypeError, match="lr is another name for alpha"):
        opt.AdamW(0.001, lr=0.01)
    with pytest.raises(ValueError, match="lr is -1"):
        opt.Adam(lr=-1)
    with pytest.raises(AttributeError, match=r"assign to optimizer\.alpha"):
        opt.Adam().lr = 0.1
