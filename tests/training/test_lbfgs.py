"""L-BFGS and its line search."""

import copy
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

import dezero
import dezero.functions as F
from dezero import Parameter, Trainer, optimizers as opt
from dezero.cuda import as_numpy
from dezero.models import MLP
from dezero.optimizers.line_search import CURVATURE, SUFFICIENT_DECREASE, Trial, strong_wolfe

X = np.linspace(-2, 2, 20)[:, None]


def rosenbrock(x):
    return F.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def minimize(params, closure, **options):
    optimizer = opt.LBFGS(**options).setup(params)
    for _ in range(100):
        loss = optimizer.step(closure)
        if optimizer.converged:
            return optimizer, loss
    pytest.fail("it has not converged")


def regression(seed=0):
    np.random.seed(seed)
    model = MLP((5, 1), F.tanh).astype(np.float64)
    return model, opt.LBFGS(max_iter=4, history_size=6).setup(model)


def fitting(model):
    return lambda: F.mean_squared_error(model(X), np.sin(X))


@pytest.mark.parametrize("history_size", [10, 100])
@pytest.mark.parametrize("start", [np.tile([-1.2, 1], 10), np.zeros(20), np.full(20, 2.0)])
def test_rosenbrock_within_twice_scipys_evaluations(start, history_size):
    x, calls = Parameter(start.copy()), []
    optimizer, loss = minimize(
        [x], lambda: calls.append(0) or rosenbrock(x), history_size=history_size
    )
    peer = optimize.minimize(optimize.rosen, start, jac=optimize.rosen_der, method="L-BFGS-B")
    assert_allclose(x.data, 1, atol=1e-7)
    assert loss == float(rosenbrock(x)) <= peer.fun
    assert optimizer.evaluations == len(calls) <= 2 * peer.nfev


@pytest.mark.parametrize("step", [1e-4, 0.1, 1, 30, 1e6])
@pytest.mark.parametrize(
    "f",
    [
        lambda t: ((t - 2) ** 2, 2 * (t - 2)),
        lambda t: (-t / (t * t + 2), (t * t - 2) / (t * t + 2) ** 2),
        lambda t: ((t + 0.1) ** 5 - 2 * (t + 0.1) ** 4, 5 * (t + 0.1) ** 4 - 8 * (t + 0.1) ** 3),
        lambda t: (-2 * t - math.log(1 - t), -2 + 1 / (1 - t)) if t < 1 else (math.nan, math.nan),
    ],
)
def test_the_line_search_meets_the_strong_wolfe_conditions(f, step):
    start = Trial(0.0, *f(0.0), None)
    found = strong_wolfe(lambda t: Trial(t, *f(t), None), start, step)
    assert found.loss <= start.loss + SUFFICIENT_DECREASE * found.step * start.slope
    assert abs(found.slope) <= CURVATURE * abs(start.slope)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex128])
def test_least_squares(mode, dtype):
    A, b = (np.random.randn(*shape, 2) @ [1, 1j] for shape in ((8, 3), (8,)))
    A, b = (z if dtype is np.complex128 else z.real.astype(dtype) for z in (A, b))
    parts = [Parameter(np.zeros(shape, dtype)) for shape in ((), (2, 1))]
    matrix, target = mode.put(A), mode.put(b)

    def closure():  # as PyTorch's are written, which a Tape needs too
        for part in parts:
            part.cleargrad()
        loss = F.sum(abs(matrix @ F.concat([p.reshape(-1) for p in parts]) - target) ** 2)
        loss.backward()
        return loss

    minimize(parts, mode.wrap(closure))
    found = np.concatenate([as_numpy(p.data).ravel() for p in parts])
    assert_allclose(
        found, np.linalg.lstsq(A, b)[0], atol=3 * np.finfo(dtype).eps ** 0.45, strict=True
    )
    assert mode.replayed()


def test_a_backward_pass_inside_the_closure_adds_nothing_to_the_gradient():
    w, x = Parameter(1.0), dezero.Variable(2.0)

    def closure():
        x.cleargrad()
        (w * x**2).backward(create_graph=True)
        return (x.grad - 12) ** 2

    minimize([w], closure)
    assert float(w) == pytest.approx(3)


def test_a_step_into_nan_is_shortened():
    x = Parameter(0.01)
    minimize([x], lambda: 1000 * x - F.log(x))
    assert float(x) == pytest.approx(0.001)


def test_a_first_step_whose_gain_is_lost_in_rounding_is_lengthened():
    p = Parameter(np.float32(0))
    minimize([p], lambda: ((p - 1e4) / 1e4) ** 2)
    assert float(p) == pytest.approx(1e4, rel=1e-3)


def test_noise_does_not_pass_for_convergence():
    p = Parameter(np.ones(5))
    with pytest.warns(UserWarning, match="at the same point"):
        minimize([p], lambda: F.sum((p - np.random.randn(5)) ** 2))


def test_an_error_in_the_closure_leaves_the_last_accepted_point():
    x, losses = Parameter(np.zeros(5)), []

    def closure():
        losses.append(float(rosenbrock(x)))
        if len(losses) == 2:
            raise KeyboardInterrupt
        return rosenbrock(x)

    with pytest.raises(KeyboardInterrupt):
        opt.LBFGS().setup([x]).step(closure)
    assert not x.data.any() and x.grad is None


def test_freezing_between_steps():
    a, b = Parameter(0.0), Parameter(np.zeros(2))
    optimizer = opt.LBFGS().setup([a, b])
    b.requires_grad = False
    optimizer.step(lambda: F.sum((a - 1) ** 2 + (b - a) ** 2))
    assert float(a) == pytest.approx(0.5) and not b.data.any()
    b.requires_grad = True
    optimizer.step(lambda: F.sum((a - 1) ** 2 + (b - a) ** 2))
    assert_allclose([float(a), *b.data], 1)


@pytest.mark.parametrize("how", ["checkpoint", "state dict", "copy"])
def test_resuming_is_exact(tmp_path, how):
    (model, optimizer), (twin, resumed) = regression(), regression(seed=1)
    for _ in range(2):
        optimizer.step(fitting(model))
    if how == "checkpoint":
        dezero.save_checkpoint(tmp_path / "run", model, optimizer)
        dezero.load_checkpoint(tmp_path / "run", twin, resumed)
    elif how == "state dict":
        twin.load_state_dict(model.state_dict())
        resumed.load_state_dict(optimizer.state_dict())
    else:
        twin, resumed = copy.deepcopy((model, optimizer))
    for _ in range(2):
        assert resumed.step(fitting(twin)) == optimizer.step(fitting(model))
    assert_array_equal(twin.l0.W.data, model.l0.W.data)
    assert resumed.evaluations == optimizer.evaluations


def test_a_checkpoint_after_a_layer_was_replaced(tmp_path):
    model, optimizer = regression()
    optimizer.step(fitting(model))
    model.l1 = dezero.layers.Linear(1, dtype=np.float64, in_size=5)
    dezero.save_checkpoint(tmp_path / "run", model, optimizer)
    twin, resumed = regression()
    dezero.load_checkpoint(tmp_path / "run", twin, resumed)
    assert resumed.step(fitting(twin)) == optimizer.step(fitting(model))


def test_errors_name_the_remedy():
    model, optimizer = regression()
    closure = fitting(model)
    old = closure()
    for call, message in [
        (optimizer.update, r"optimizer\.step\(lambda"),
        (lambda: Trainer(model, optimizer).step(closure()), "without a Trainer"),
        (lambda: optimizer.step(closure()), "got a Variable. Give a function"),
        (lambda: optimizer.step(lambda: old), "computed before it was called"),
        (lambda: optimizer.step(lambda: model(X)), r"shape \(20, 1\).*F\.sum"),
        (lambda: optimizer.step(lambda: float(closure())), "returned a float"),
        (lambda: optimizer.step(lambda: F.sum(dezero.Variable(X))), "depends on none"),
        (lambda: optimizer.step(lambda: closure() * math.nan), "not finite, so no step"),
        (lambda: optimizer.set_lr_scale(model.l0, 0.1), "cannot use different learning rates"),
        (lambda: opt.LBFGS(max_iter=0), "max_iter is 0"),
        (lambda: opt.LBFGS(0).setup(model).step(closure), "lr is 0"),
        (lambda: dezero.Tape(lambda: optimizer.step(closure))(), "Tape the closure instead"),
    ]:
        with pytest.raises((TypeError, ValueError, FloatingPointError), match=message):
            call()
    optimizer.add_hook(opt.WeightDecay(0.1))
    with pytest.raises(ValueError, match="Add a penalty to the loss"):
        optimizer.step(closure)
