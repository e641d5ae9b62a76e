"""A replay is never stale: after any of these changes, the result is the eager one."""

import copy
import pickle
import threading
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Parameter, Tape, Variable, optimizers
from tests.tape.twins import batches, both_ways, check, classifier, replays, weights

SCALE = 1.0


def scaled(x):
    return F.tanh(x) * SCALE


def check_change(change):
    """Train, make a change, and train on."""

    def program(wrap):
        model, optimizer, step = classifier(L.Dropout())
        step = wrap(step)
        for i, (x, t) in enumerate(batches(14)):
            if i == 6:
                change(model, optimizer)
            yield step(x, t), weights(model)

    return check(program)[0]


@both_ways
def test_a_short_last_batch_and_another_dtype(fuse):
    def program(wrap):
        model, _, step = classifier()
        step = wrap(step)
        epoch = [*batches(3), *batches(1, size=2), *batches(1, dtype=np.float32)]
        return [(step(x, t), weights(model)) for x, t in epoch * 4]

    check(program, fuse)


def test_test_mode_and_no_grad():
    def program(wrap):
        model, *_ = classifier(L.BatchNorm(), F.dropout)
        predict = wrap(model)
        for x, _ in batches(5):
            yield predict(x)
            with dezero.test_mode():
                yield predict(x)
                with dezero.no_grad():
                    yield predict(x), weights(model)

    check(program)


def test_a_changed_rate_needs_no_new_recording():
    tape = check_change(lambda model, optimizer: vars(optimizer).update(alpha=0.3, beta1=0.5))
    assert replays(tape) == 11


CHANGES = {
    "a new hook": lambda model, optimizer: optimizer.add_hook(optimizers.WeightDecay(0.5)),
    "a new schedule": lambda _, optimizer: optimizer.set_schedule(optimizers.StepSchedule(2)),
    "weights in place": lambda model, _: model.l0.W.data.fill(0.5),
    "new weights": lambda model, _: setattr(model.l0.W, "data", np.ones((3, 5))),
    "a new parameter": lambda model, _: setattr(model.l0, "b", Parameter(np.ones(5))),
    "a new layer": lambda model, _: model.layers.append(F.sigmoid),
    "a replaced layer": lambda model, _: model.layers.__setitem__(1, F.relu),
    "a layer's setting": lambda model, _: setattr(model.l1, "dropout_ratio", 0.1),
    "another target": lambda model, optimizer: optimizer.setup(model.l0),
    "a gradient left over": lambda model, _: model(np.ones((1, 3))).backward(),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_change_to_the_model_or_the_optimizer(change):
    check_change(change)


@pytest.mark.parametrize("whole", [False, True])
def test_loaded_weights_and_checkpoints(tmp_path, whole):
    def program(wrap):
        model, optimizer, step = classifier(L.BatchNorm(), F.dropout)
        step, path = wrap(step), tmp_path / "saved.npz"
        for i, (x, t) in enumerate(batches(18)):
            if i in (4, 10):
                whole_file = dezero.save_checkpoint if i == 4 else dezero.load_checkpoint
                only_weights = model.save_weights if i == 4 else model.load_weights
                whole_file(path, model=model, optimizer=optimizer) if whole else only_weights(path)
            yield step(x, t), weights(model)

    check(program)


@dataclass(slots=True)
class Slotted:
    weight: float = 1.0


def test_a_changed_number_wherever_the_step_finds_it(monkeypatch):
    def program(wrap):
        class Settings:
            weight = 1.0

        class Loss:
            hidden = 1.0

            @property
            def weight(self):
                return self.hidden

        local, table, row, small = 1.0, {"a": {"weight": 1.0}}, [1.0], np.ones(2)
        options, slotted, loss = SimpleNamespace(weight=1.0), Slotted(), Loss()
        monkeypatch.setitem(globals(), "SCALE", 1.0)

        @wrap
        def step(x, power=1):
            factors = [local, table["a"]["weight"], row[0], small[1], options.weight]
            factors += [slotted.weight, Settings.weight, loss.weight]
            return scaled(x) ** power * sum(i * factor for i, factor in enumerate(factors, 1))

        def thrice(**options):
            return [step(x, **options) for x, _ in batches(3)]

        yield thrice()
        local = 2.0
        yield thrice()
        for change in (
            lambda: table["a"].update(weight=2.0),
            lambda: row.insert(0, 2.0),
            lambda: small.fill(2.0),
            lambda: setattr(options, "weight", 2.0),
            lambda: setattr(slotted, "weight", 2.0),
            lambda: setattr(Settings, "weight", 2.0),
            lambda: setattr(loss, "hidden", 2.0),
            lambda: monkeypatch.setitem(globals(), "SCALE", 2.0),
        ):
            change()
            yield thrice()
        yield thrice(power=2)

    check(program)


@pytest.mark.parametrize("size", [3, 30_000])
def test_an_array_in_the_closure_changed_in_place_or_replaced(size):
    def program(wrap):
        direct, indirect = np.random.randn(size), np.random.randn(size)
        step = wrap(lambda x: (F.tanh(x) * direct).sum() + (F.sin(x) * (indirect + 1)).sum())
        for i in range(16):
            if i == 4:
                direct[0] += 1
            if i == 8:
                indirect[0] += 1
            if i == 12:
                direct = np.random.randn(size)
            yield step(np.array(0.5 + i))

    check(program)


def test_a_changed_boolean_index_in_the_closure():
    def program(wrap):
        mask = np.array([True, False, True])
        step = wrap(lambda x: F.tanh(x)[:, mask])
        for i, (x, _) in enumerate(batches(8)):
            mask[1] = i >= 4
            yield step(x)

    check(program)


def test_an_argument_that_was_at_first_the_same_as_another_array():
    def program(wrap):
        (fixed, _), *others = batches(4)
        step = wrap(lambda x, y: F.tanh(x) - 2 * F.sin(y) + 3 * F.cos(fixed))
        return [step(x, y) for x, y in [(fixed, fixed)] * 4 + [(x, 2 * x) for x, _ in others]]

    check(program)


def test_a_variable_that_is_both_an_argument_and_in_the_closure():
    def program(wrap):
        w = Variable(np.ones(2))
        step = wrap(lambda x: dezero.grad(x * x * w, [w]))
        return [step(x) for x in [w] * 4 + [Variable(np.arange(2.0) + i) for i in range(4)]]

    check(program)


def test_weights_that_no_search_can_find():
    def program(wrap):
        model, optimizer, _ = classifier()
        model(np.ones((1, 3)))
        source = iter(lambda: (model, optimizer), None)  # a C object, which shows nothing

        @wrap
        def step(x, t):
            model, _ = next(source)
            model.cleargrads()
            F.softmax_cross_entropy(model(x), t).backward()
            for param in model.params():
                param.grad = 2 * param.grad

        for i, (x, t) in enumerate(batches(14)):
            if i == 7:
                model.l0.W.data = np.ones((3, 5))
            step(x, t)
            yield [param.grad for param in model.params()]

    check(program)


def test_a_counter_in_the_step_keeps_it_eager_and_says_so():
    def program(wrap):
        count = 0

        @wrap
        def step(x):
            nonlocal count
            count += 1
            return F.tanh(x) * (count > 20)

        return [step(x) for x, _ in batches(30)]

    with pytest.warns(UserWarning, match="because count keeps changing") as caught:
        check(program, replayed=False)
    assert [warning.filename for warning in caught] == [__file__]


@both_ways
def test_results_gradients_and_state_stay_valid_after_later_calls(fuse):
    def program(wrap):
        layer = L.RNN(30, dtype=np.float64)

        @wrap
        def step(x):
            layer.cleargrads()
            y = layer(x)
            y.backward()
            y.unchain()
            return y, layer.x2h.W[0], x

        seen = []
        for i, (x, _) in enumerate(batches(10, size=20, width=20)):
            seen += [step(x), layer.h, layer.x2h.W.grad]
            if i % 3 == 1:
                seen.append(layer.h2h.W.grad.data)
        return seen

    check(program, fuse)


def test_a_gradient_left_by_a_replay_is_an_ordinary_variable():
    layer = L.Linear(30, in_size=20)
    step = Tape(lambda x: (layer.cleargrads(), layer(x).backward()), fuse=False)
    for use in (copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g)), lambda g: g + 0) * 2:
        x = np.random.randn(2, 20)
        step(x)
        assert_allclose(use(layer.W.grad).data, np.tile(x.sum(0), (30, 1)).T)
    layer.W.grad.data *= 0
    assert replays(step) and not layer.W.grad.data.any()


def test_a_result_has_no_graph_and_says_so():
    layer = L.Linear(1, in_size=1)
    predict = Tape(layer, fuse=False)
    for _ in range(4):
        with pytest.raises(RuntimeError, match="result of a Tape"):
            predict(np.ones((1, 1))).backward()
        with pytest.warns(UserWarning, match="result of a Tape"):
            (predict(np.ones((1, 1))) ** 2).backward()


def test_bad_data_raises_on_a_replay_too_and_changes_nothing():
    model, optimizer, _ = classifier()
    trainer = dezero.Trainer(model, optimizer)
    step = Tape(lambda x, t: trainer.step(F.softmax_cross_entropy(model(x), t)))
    for x, t in batches(5):
        step(x, t)
    before = weights(model)
    with pytest.raises(ValueError, match="label 2 is outside"):
        step(x, t * 0 + 2)
    with pytest.raises(FloatingPointError, match="no update was made"):
        step(x * np.nan, t)
    assert replays(step) == 4 and optimizer.t == 5
    for a, b in zip(weights(model), before):
        assert_array_equal(a, b)


def test_the_number_of_recordings_kept_is_bounded():
    step = Tape(F.tanh, fuse=False)
    for size in range(1, 40):
        for _ in range(3):
            assert_allclose(step(np.ones(size)).data, np.tanh(np.ones(size)))
    assert len(step._variants) == 16


def test_threads_can_share_a_tape():
    step, wrong = Tape(lambda x: F.tanh(x @ x) @ x, fuse=False), []

    def work(seed):
        x = np.random.RandomState(seed).randn(60, 60)
        expected = np.tanh(x @ x) @ x
        wrong.extend(not np.allclose(step(x).data, expected) for _ in range(50))

    threads = [threading.Thread(target=work, args=(seed,)) for seed in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert wrong == [False] * 150


def test_a_copy_of_a_model_with_a_tape_uses_its_own_weights():
    model = L.Linear(1, in_size=1, dtype=np.float64)
    model.predict = Tape(model.forward, fuse=False)
    for _ in range(4):
        model.predict(np.ones((1, 1)))
    twin = copy.deepcopy(model)
    twin.W.data[...] = 7
    assert [float(twin.predict(np.ones((1, 1)))) for _ in range(4)] == [7] * 4


def test_numbers_that_reach_the_step_by_odd_ways(monkeypatch):
    class Reversal(dezero.Function):
        def __init__(self):
            self.factor = SCALE

        def forward(self, x):
            return self.factor * x

    class Stack(dezero.Layer):
        weight = 1.0

        def __init__(self):
            self.own = 1.0

        def __len__(self):
            return 1

        def forward(self, x):
            return x * self.own * self.weight

    class Options(dict):
        weight = 1.0

    def program(wrap):
        def penalty(x):
            return x * penalty.weight

        stack, options, chosen, penalty.weight = Stack(), Options(), {1}, 1.0
        monkeypatch.setitem(globals(), "SCALE", 1.0)
        step = wrap(lambda x: stack(penalty(Reversal()(x))) * options.weight * sum(chosen))
        for change in (
            lambda: monkeypatch.setitem(globals(), "SCALE", 2.0),
            *[partial(setattr, x, "weight", 2.0) for x in (stack, options, penalty)],
            lambda: setattr(stack, "own", 2.0),
            lambda: chosen.symmetric_difference_update({1, 2}),
            lambda: None,
        ):
            yield [step(x) for x, _ in batches(4)]
            change()

    check(program)


def test_a_step_that_reads_the_optimizers_rate_or_count():
    def program(wrap, read):
        _, optimizer, train = classifier(optimizer=optimizers.SGD() if read == "lr" else None)
        if read == "lr":
            step = wrap(lambda x, t: train(x, t) * optimizer.lr)
        else:
            step = wrap(lambda x, t: train(x, t) * (optimizer.t < 8))
        for i, (x, t) in enumerate(batches(12)):
            if i == 6 and read == "lr":
                optimizer.lr = 0.5
            yield step(x, t)

    check(partial(program, read="lr"))
    check(partial(program, read="t"), replayed=False)


@pytest.mark.parametrize("count", [lambda m: m.sum(), np.sum, lambda m: m[:].sum() + 1e-13])
def test_a_number_from_a_large_array_that_is_an_input_too(count):
    mask, x = np.ones((128, 128)), np.full((128, 128), 3.0)
    step = dezero.Tape(lambda x: F.sum(F.abs(x) * mask) / count(mask), fuse=False)
    for i in range(10):
        mask[:64] = i < 5
        assert float(step(x)) == 3
    assert replays(step) > 0


def test_another_numpy_scalar_does_not_stop_a_refilled_input_from_being_replayed():
    batch = np.empty((128, 128))
    step = dezero.Tape(lambda: F.sum(batch) / np.sqrt(64), fuse=False)
    for _ in range(8):
        batch[...] = np.random.rand(128, 128)
        assert float(step()) == pytest.approx(batch.sum() / 8)
    assert replays(step) == 6


def test_a_large_array_that_is_converted_or_changed_in_the_step():
    def converting(wrap):
        mask = np.ones(100_000, bool)
        step = wrap(lambda x: (x * dezero.constant(mask.astype(float))).sum())
        for i in range(8):
            mask[0] = i < 4
            yield step(np.array(2.0))

    def decaying(wrap):
        noise = np.ones(100_000)

        @wrap
        def step(x):
            noise[...] *= 0.5
            return (F.tanh(x) * noise).sum()

        return [step(np.array(2.0)) for _ in range(5)]

    check(converting)
    check(decaying, replayed=False)


def test_a_returned_gradient_that_the_step_only_passes_on():
    def program(wrap):
        w = Variable(np.ones(2))
        step = wrap(lambda: w.grad)
        for _ in range(5):
            (w * w).backward()
            yield step()

    check(program)


def test_gradients_that_have_added_up_survive_a_replay_that_raises():
    def program(wrap):
        layer = L.Linear(2, in_size=200, dtype=np.float64)
        step = wrap(lambda x, t: F.softmax_cross_entropy(layer(x), t).backward())
        for x, t in batches(6, width=200):
            step(x, t)
        with pytest.raises(ValueError, match="label"):
            step(x, t + 2)
        yield layer.W.grad

    check(program)


@Tape
def at_the_top(x):
    return F.tanh(x)


def test_a_decorated_function_is_pickled_by_its_name():
    assert pickle.loads(pickle.dumps(at_the_top)) is at_the_top
