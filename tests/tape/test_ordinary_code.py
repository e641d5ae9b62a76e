"""Code that must be replayed, and Functions of the user's that are not pure."""

import argparse
import collections
import dataclasses
import functools
import io
import logging
import types

import numpy as np
import pytest
import tqdm

import dezero
import dezero.functions as F
from dezero import optimizers
from dezero.tape.guards.reachability import Snapshot
from tests.tape.test_styles import AttributeDict
from tests.tape.twins import assert_same, batches, both_ways, check, classifier, replays, weights


def quartic(x):
    return F.sum(x**4 * x[0])


CALCULUS = {
    "value_and_grad": dezero.value_and_grad(quartic),
    "jacobian": dezero.jacobian(lambda x: F.sin(x) * x[0]),
    "tall jacobian": dezero.jacobian(lambda x: x[:, None] * x),
    "hessian": dezero.hessian(quartic),
    "third": dezero.jacobian(dezero.hessian(quartic)),
    "vjp": lambda x: dezero.vjp(F.tanh, x, 2 * x),
    "jvp": lambda x: dezero.jvp(quartic, x, x[::-1]),
    "hvp": lambda x: dezero.hvp(quartic, x, np.ones(3)),
    "two arguments": lambda x: dezero.value_and_grad(lambda a, b: quartic(a * b), (0, 1))(x, x[0]),
    "descent": lambda x: x - 0.1 * dezero.value_and_grad(quartic)(x)[1],
}


@both_ways
@pytest.mark.parametrize("name", CALCULUS)
def test_the_calculus_functions_on_arrays(name, fuse):
    def program(wrap):
        step = wrap(CALCULUS[name])
        return [step(np.random.randn(3)) for _ in range(6)]

    check(program, fuse)


class Items(collections.UserDict):
    x, t, lr = (property(lambda self, key=key: self[key]) for key in ("x", "t", "lr"))


BATCHES = [
    collections.namedtuple("Named", "x t lr"),
    dataclasses.make_dataclass("Data", ["x", "t", "lr"]),
    dataclasses.make_dataclass("Frozen", ["x", "t", "lr"], frozen=True),
    types.SimpleNamespace,
    argparse.Namespace,
    AttributeDict,
    Items,
]


@pytest.mark.parametrize("passed", [False, True], ids=["closure", "arguments"])
@pytest.mark.parametrize("kind", BATCHES, ids=lambda kind: kind.__name__)
def test_a_batch_whose_fields_have_the_names_of_the_optimizers(kind, passed):
    def program(wrap):
        model, adam, _ = classifier()

        def loss(item):
            return F.softmax_cross_entropy(model(item.x), item.t) * item.lr

        def with_arguments(optimizer, batch):
            model.cleargrads()
            F.softmax_cross_entropy(model(batch.x), batch.t).backward()
            optimizer.update()

        trainer = dezero.Trainer(model, adam)
        step = wrap(with_arguments if passed else lambda _, batch: trainer.step(loss(batch)))
        for x, t in batches(10):
            yield step(adam if passed else None, kind(x=x, t=t, lr=0.5))
        yield weights(model)

    check(program)


def test_a_helper_that_takes_the_optimizer_and_reads_other_objects_by_its_names():
    def program(wrap):
        model, adam, _ = classifier()

        def train(optimizer, batch, settings):
            model.cleargrads()
            (F.softmax_cross_entropy(model(batch.x), batch.t) * settings.alpha).backward()
            optimizer.update()

        settings = argparse.Namespace(alpha=0.5)
        step = wrap(lambda item: train(adam, item, settings))
        for x, t in batches(10):
            step(BATCHES[0](x, t, None))
        return weights(model)

    check(program)


@pytest.mark.parametrize("read", [lambda o: o.lr, lambda o: vars(o)["t"]], ids=["lr", "vars"])
def test_the_optimizers_count_is_found_by_indirect_ways(read):
    def program(wrap):
        _, optimizer, train = classifier()
        step = wrap(lambda x, t: train(x, t) * read(optimizer))
        return [step(x, t) for x, t in batches(12)]

    check(program, replayed=False)


def test_the_optimizers_count_is_still_found_through_a_local_variable():
    def program(wrap):
        _, optimizer, train = classifier()

        def warm_up(rule):
            return min(rule.t, 8)

        step = wrap(lambda x, t: train(x, t) * warm_up(optimizer))
        return [step(x, t) for x, t in batches(12)]

    check(program, replayed=False)


@pytest.mark.parametrize("changes", [False, True])
def test_records_that_cannot_be_taken_apart_are_static(changes):
    def program(wrap):
        states = [types.SimpleNamespace(h=dezero.Variable(1.0), w=np.ones(1) * i) for i in range(3)]

        @wrap
        def step(state):
            y = state.h * (state.w if changes else float(state.w[0]))
            if changes:
                state.h = dezero.constant(F.sum(y))
            return y

        return [step(state) for _ in range(8) for state in states]

    check(program)


def test_what_the_step_does_not_read_may_change():
    def program(wrap):
        args, data = types.SimpleNamespace(w=2.0), np.zeros(10_000_000)
        logger = logging.getLogger("training")

        @wrap
        def step(x):
            logger.debug("step")
            return F.sum(x) * getattr(args, "w", 1.0) / len(data) / data.shape[0]

        for i, (x, _) in enumerate(batches(8)):
            args.iteration = data[0] = i
            setattr(args, f"note{i}", i)
            yield step(x)

    (tape,) = check(program)
    assert replays(tape) >= 5


def test_data_that_the_step_only_holds_or_measures():
    def program(wrap):
        model, _, train = classifier()
        model(np.ones((1, 3)))
        model.arrays, model.batches = [p.data for p in model.params()], iter([])
        model.frame = pytest.importorskip("pandas").DataFrame({"a": np.zeros(20_000)})
        data, bar = {"x": np.zeros(10_000_000), "w": 2.0}, tqdm.tqdm(file=io.StringIO())

        pair = data["x"], None

        @wrap
        def step(x, t):
            bar.update()
            return (
                train(x, t)
                * data["w"]
                / len(data["x"])
                / pair[0].shape[0]
                * x.shape[0]
                * len(model.frame)
            )

        return [step(x, t) for x, t in batches(8)]

    check(program)


@pytest.mark.parametrize(
    "decorator",
    [
        dezero.no_grad(),
        dezero.test_mode(),
        dezero.using_config("train", False),
        np.errstate(all="ignore"),
        functools.singledispatch,
        functools.partial,
    ],
    ids=["no_grad", "test_mode", "using_config", "errstate", "singledispatch", "partial"],
)
def test_a_decorated_step(decorator):
    def program(wrap):
        model, *_ = classifier()
        step = wrap(decorator(lambda x: model(x)))
        return [step(x) for x, _ in batches(6)]

    check(program)


def test_the_search_does_not_enter_a_large_package():
    def step(x):
        assert len(x) == 3, pytest.approx(1)  # pytest rewrites this to call its own functions
        return F.sum(x)

    assert len(Snapshot([("the step", step)], "", []).values) < 100


def test_a_log_that_the_step_reads_keeps_it_eager():
    def program(wrap):
        log = []
        step = wrap(lambda x: (log.append("step"), F.sum(x) * (len(log) < 6))[1])
        return [step(x) for x, _ in batches(9)]

    check(program, replayed=False)


@pytest.mark.parametrize("kind", ["generator", "np.random", "counter"])
def test_fit_never_repeats_the_side_effects_of_a_users_function(kind):
    def fit(tape):
        np.random.seed(0)
        rng, counts = np.random.default_rng(0), {"calls": 0}

        class Impure(dezero.Function):
            def forward(self, x):
                counts["calls"] += kind == "counter"
                noise = rng.random() if kind == "generator" else np.random.rand()
                return x + noise + 0.1 * counts["calls"]

            def backward(self, gy):
                return gy

        model, optimizer, _ = classifier(lambda x: Impure()(x))
        dezero.Trainer(model, optimizer, F.softmax_cross_entropy).fit(batches(6), tape=tape)
        return weights(model)

    assert_same(fit(True), fit(False), 1e-9)


@both_ways
def test_a_users_function_runs_once_for_each_call(fuse):
    def program(wrap):
        rng, kept = np.random.default_rng(0), []

        class Noise(dezero.Function):
            def forward(self, x):
                kept.append(x)
                return x + rng.normal(size=x.shape)

        @wrap
        def step(x):
            h = F.tanh(x)
            Noise()(x)  # the result is not used, but the generator advances
            return F.exp(F.sin(Noise()(h) - Noise()(h)) * Noise()(np.ones(3)))

        return [step(x) for x, _ in batches(8)], kept

    check(program, fuse)


def test_an_exception_that_the_step_handles_is_not_recorded():
    def program(wrap):
        @wrap
        def step(A):
            try:
                return F.inv(A)
            except np.linalg.LinAlgError:
                return F.tanh(A)

        return [step(np.eye(2) * (i > 4)) for i in range(10)]

    check(program)


def test_a_weight_that_is_an_input_and_is_clipped_through_its_array():
    def program(wrap):
        p = dezero.Parameter(np.zeros(1))
        w, sgd = p.data, optimizers.SGD(1.0).setup([p])

        @wrap
        def step():
            p.cleargrad()
            F.sum(0 * (p * w) - p).backward()
            sgd.update()
            np.clip(w, -0.5, 0.5, out=w)

        for _ in range(8):
            step()
            yield w.copy()

    check(program, replayed=False)
