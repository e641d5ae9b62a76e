"""A replay gives what the eager step gives: for every operation, and for whole programs."""

from collections import OrderedDict

import numpy as np
import pytest
from hypothesis import given, settings

import dezero
import dezero.functions as F
import dezero.layers as L
from benchmarks import problems, with_dezero
from dezero import Variable, optimizers
from dezero.models import GPT, MLP
from tests.derivatives import outputs
from tests.functions.table import ROWS
from tests.functions.table.row import OPAQUE_FOR_NUMPY
from tests.programs import programs
from tests.tape.twins import batches, both_ways, check, classifier, needs_llvm, weights


def derivatives(f, order):
    """A step that returns f's outputs and its derivatives up to `order`."""

    def step(*arrays):
        xs = [Variable(a) for a in arrays]
        results = ys = outputs(f(*xs))
        for k in range(order):
            total = sum((y * y).sum() for y in ys)
            ys = dezero.grad(total, xs, create_graph=k + 1 < order)
            results = results + ys
        return results

    return step


def calls(f, arrays, order):
    def program(wrap):
        step = wrap(derivatives(f, order))
        return [step(*[np.asarray(a * (1 - 0.01 * i)) for a in arrays]) for i in range(4)]

    return program


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_every_row_to_second_order(row):
    (tape,) = check(calls(row.ours, row.inputs, 2 * row.differentiable), tolerance=1e-9)
    opaque = OPAQUE_FOR_NUMPY if row.is_numpy else set(row.opaque.split())
    assert set(tape.plan().opaque) <= opaque
    assert row.is_numpy or set(tape.plan().opaque) == opaque
    narrow = [a.astype(np.float32) for a in row.inputs]
    (tape,) = check(calls(row.ours, narrow, int(row.differentiable)), tolerance=1e-4)
    assert set(tape.plan().opaque) <= opaque  # now with the fused gradients


@pytest.mark.parametrize(
    "row", [row for row in ROWS if row.differentiable], ids=lambda row: row.name
)
@pytest.mark.slow
def test_every_row_to_third_order(row):
    check(calls(row.ours, row.inputs, 3), tolerance=1e-8)


@needs_llvm
@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
@pytest.mark.slow
def test_every_row_compiled(row):
    check(calls(row.ours, row.inputs, int(row.differentiable)), fuse=True, tolerance=1e-9)


@settings(max_examples=60)
@given(programs())
def test_random_programs_to_second_order(program):
    check(calls(program, program.inputs(), 2), tolerance=1e-9)


@needs_llvm
@settings(max_examples=12)
@given(programs())
@pytest.mark.slow
def test_random_programs_to_second_order_compiled(program):
    check(calls(program, program.inputs(), 2), fuse=True, tolerance=1e-9)


@both_ways
@pytest.mark.parametrize("name", ["rosenbrock", "tanh6", "lstm", "pinn", "mlp", "cnn", "gpt"])
@pytest.mark.slow
def test_200_steps_of_each_workload_in_float64(name, fuse, monkeypatch):
    """The benchmarks' own models. `benchmarks.tape` does the same on their full batches."""
    monkeypatch.setattr(problems, "DTYPE", np.float64)
    monkeypatch.setattr(problems, "SMALL", True)

    def program(wrap):
        step = getattr(with_dezero, name)(wrap)
        return [step() for _ in range(200)]

    check(program, fuse, tolerance=1e-9)


@both_ways
def test_dropout_batch_norm_hooks_and_a_schedule(fuse):
    def program(wrap):
        model, optimizer, step = classifier(L.BatchNorm(), F.dropout)
        optimizer.add_hook(optimizers.WeightDecay(0.01))
        optimizer.add_hook(optimizers.ClipGrad(0.5))
        optimizer.add_hook(optimizers.FreezeParam(model.l0.b))
        optimizer.set_schedule(optimizers.WarmupSchedule(5, optimizers.CosineSchedule(10)))
        step = wrap(step)
        for x, t in batches(20):
            yield step(x, t), optimizer.t, optimizer.alpha, weights(model)
            yield [param.grad for param in model.params()]

    check(program, fuse)


@both_ways
@pytest.mark.parametrize("rule", ["SGD", "MomentumSGD", "AdaGrad", "AdaDelta", "AdamW"])
def test_each_optimizer(rule, fuse):
    def program(wrap):
        model, _, step = classifier(optimizer=getattr(optimizers, rule)())
        step = wrap(step)
        return [(step(x, t), weights(model)) for x, t in batches(6)]

    check(program, fuse)


@both_ways
@pytest.mark.parametrize("kind", [L.RNN, L.LSTM, "sequence"])
@pytest.mark.slow
def test_carried_state(kind, fuse):
    def program(wrap):
        layer = (L.LSTM if kind == "sequence" else kind)(3, dtype=np.float64)
        optimizer = optimizers.Adam(0.05).setup(layer)

        @wrap
        def step(xs):
            hs = layer.sequence(xs) if kind == "sequence" else [layer(x) for x in xs.swapaxes(0, 1)]
            loss = sum((h**2).sum() for h in hs)
            layer.cleargrads()
            loss.backward()
            loss.unchain_backward()
            optimizer.update()
            return loss

        for i in range(24):
            if i % 6 == 0:
                layer.reset_state()
            yield step(np.random.randn(2, 9, 2)), layer.h, weights(layer)

    check(program, fuse)


def test_state_that_is_kept_in_a_closure_or_passed_around():
    def program(wrap):
        cell = L.LSTMCell(3, dtype=np.float64)
        kept = None

        @wrap
        def keeping(x):
            nonlocal kept
            with dezero.no_grad():
                kept = cell(x, kept)

        passing, state = wrap(dezero.no_grad()(cell)), None
        for x, _ in batches(8):
            keeping(x)
            state = passing(x, state)
            yield kept, state

    check(program)


@both_ways
def test_a_gpt_with_dropout(fuse):
    def program(wrap):
        model = GPT(7, 6, 8, 2, 1)
        trainer = dezero.Trainer(model, optimizers.AdamW(exempt=lambda p: p.ndim < 2))
        step = wrap(
            lambda ids: trainer.step(F.softmax_cross_entropy(model(ids[:, :-1]), ids[:, 1:]))
        )
        return [step(np.random.randint(7, size=(2, 7))) for _ in range(6)]

    check(program, fuse, tolerance=1e-5)


@both_ways
def test_a_gradient_penalty_beside_a_second_optimizer(fuse):
    def program(wrap):
        critic, generator = MLP((4, 1), F.tanh), MLP((4, 3), F.relu)
        rules = [optimizers.SGD(0.1).setup(model) for model in (critic, generator)]

        @wrap
        def train_critic(x, z):
            x = dezero.as_variable(x)
            (slope,) = dezero.grad(critic(x), [x], create_graph=True)
            loss = (critic(generator(z)) - critic(x)).mean() + (slope**2).mean()
            critic.cleargrads()
            loss.backward()
            rules[0].update()
            return loss

        @wrap
        def train_generator(z):
            generator.cleargrads()
            (-critic(generator(z))).mean().backward()
            rules[1].update()

        for x, _ in batches(10):
            yield train_critic(x, np.random.randn(4, 2)), train_generator(np.random.randn(4, 2))
            yield [param.grad for model in (critic, generator) for param in model.params()]

    check(program, fuse, tolerance=1e-6)


def test_gradients_that_add_up_over_calls_and_an_update_on_its_own():
    def program(wrap):
        model, optimizer, _ = classifier()
        add = wrap(lambda x, t: F.softmax_cross_entropy(model(x), t).backward())
        update = wrap(optimizer.update)
        for i, (x, t) in enumerate(batches(24)):
            add(x, t)
            if i % 3 == 2:
                update()
                model.cleargrads()
            yield weights(model), model.l0.W.grad

    check(program)


def test_a_variable_argument_gets_its_gradient():
    def program(wrap):
        step = wrap(lambda x, y: (x * x * y).backward())
        for i in range(12):
            x = Variable(np.arange(3.0) + i)
            step(x, x if i % 2 else dezero.constant(np.ones(3)))
            step(x, 2.0)
            yield x.grad

    check(program)


@both_ways
def test_numpy_on_the_arguments(fuse):
    def step(x, t, options):
        assert isinstance(x, np.ndarray) and (x.ndim, np.shape(x), len(t)) == (2, (4, 3), 4)
        z = (x.astype(np.float32) / 2).T[::-1].T
        picked = F.tanh(z)[np.arange(len(t)), t]
        padded = np.concatenate([np.sin(x), x**2, np.sort(x, 1)], axis=1)
        scaled = Variable(z) / (t >= 0).sum()
        return {"a": [picked, padded], "b": (scaled, x.max(), t == 1), "c": options["shift"] + x[0]}

    def program(wrap):
        taped = wrap(step)
        return [taped(x, t, options={"shift": x[1], "name": "a"}) for x, t in batches(5)]

    check(program, fuse, tolerance=1e-6)


class Cube(dezero.Function):
    def __init__(self, factor):
        self.factor = factor

    def forward(self, x, unused=None):
        self.x_shape = x.shape
        return (self.factor * x**3 if x.sum() > 0 else x), x

    def backward(self, gy, gx):
        return gy.reshape(self.x_shape) * self.inputs[0] ** 2 + gx, None


@both_ways
def test_a_users_own_function_needs_no_registering(fuse):
    def program(wrap):
        step = wrap(derivatives(lambda x: Cube(2.0)(x, None), 2))
        return [step(x) for x, _ in batches(10)]

    check(program, fuse)


def test_calculus_and_recompute_under_a_tape():
    def program(wrap):
        model, *_ = classifier(F.dropout)

        @wrap
        def step(x):
            y = dezero.recompute(model, x)
            return dezero.grad(y.sum(), [model.l0.W]), dezero.hessian(lambda v: F.sin(v).sum())(
                Variable(x[0])
            )

        return [step(x) for x, _ in batches(6)]

    check(program)


def test_as_a_decorator_of_a_method_and_inside_another_tape():
    def program(wrap):
        class Scale:
            def __init__(self, factor):
                self.factor = factor

            @wrap
            def apply(self, x):
                """Scales."""
                return F.tanh(x) * self.factor

        a, b = Scale(2.0), Scale(3.0)
        outer = wrap(lambda x: a.apply(x) + 1)
        yield Scale.apply.__doc__
        yield [(a.apply(x), b.apply(x), outer(x)) for x, _ in batches(6)]

    check(program)


def test_zero_sized_arrays():
    def program(wrap):
        step = wrap(derivatives(lambda x, y: F.concat([F.tanh(x), y]).sum(0), 1))
        return [step(x[:0], x) for x, _ in batches(4)]

    check(program)


def test_an_argument_on_the_left_of_a_parameter_and_one_sided_clipping():
    def program(wrap):
        W = dezero.Parameter(np.ones((3, 3)))
        step = wrap(lambda b: (b["x"] @ W, b["x"][:3] * W, np.clip(b["x"], 0, None)))
        return [step(OrderedDict(x=x)) for x, _ in batches(4)]

    check(program)


def test_a_users_function_runs_in_the_mode_of_its_call():
    class Moody(dezero.Function):
        def forward(self, x):
            return x * (2 if dezero.Config.train else 3)

    def program(wrap):
        step = wrap(lambda x: (Moody()(x), dezero.test_mode()(Moody())(x)))
        return [step(x) for x, _ in batches(4)]

    check(program)


def test_a_layer_that_notes_a_shape_and_keeps_its_state_twice():
    class Noting(dezero.Layer):
        def __init__(self):
            self.lstm = L.LSTM(2, dtype=np.float64)

        def forward(self, x):
            self.shape = x.shape
            self.features = self.lstm(x)
            return self.features

    def program(wrap):
        model = Noting()
        step = wrap(dezero.no_grad()(model))
        return [(step(x), model.features, model.features is model.lstm.h) for x, _ in batches(8)]

    check(program)


def test_a_method_of_an_agent_whose_other_methods_keep_a_buffer():
    def program(wrap):
        class Agent:
            def __init__(self):
                self.buffer, self.learn = [], wrap(self._learn)

            def remember(self, x):
                self.buffer.append(x)

            def _learn(self, x):
                return F.tanh(x)

        agent = Agent()
        return [(agent.remember(x), agent.learn(x)) for x, _ in batches(4)]

    check(program)


def test_a_metric_of_the_labels_alone():
    def fit(tape):
        np.random.seed(0)
        model, optimizer, _ = classifier()
        metrics = {"share": lambda y, t: t.mean()}
        trainer = dezero.Trainer(model, optimizer, F.softmax_cross_entropy, metrics)
        return trainer.fit(batches(6), tape=tape)["share"]

    assert fit(tape=True) == pytest.approx([np.mean([t for _, t in batches(6)])])
