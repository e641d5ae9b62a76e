"""What cannot be replayed is refused, at the user's line, after the step has been taken."""

import copy
import inspect
import random
import sys

import numpy as np
import pytest

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Tape, TapeError, Variable, optimizers
from tests.tape.twins import assert_same, batches, classifier, weights


class Stashing(dezero.Function):
    def forward(self, x):
        self.mask = x > 0
        return x * self.mask

    def backward(self, gy):
        return gy * self.mask


class Remembering(Stashing):
    def forward(self, x):
        self.mask = float(x.max() > 0)
        return x * self.mask


class Overwriting(Stashing):
    mask = 1.0

    def forward(self, x):
        x[0] = 0
        return x


class ByHand(optimizers.Optimizer):
    def update_one(self, param):
        param.data -= 0.1 * param.grad.data


def halved(x):
    x /= 2
    return x


TABLE = np.arange(12.0).reshape(4, 3)
_rng = np.random.default_rng(0)

# Each takes the model's output y and the arguments, and returns what is summed to make the loss.
AT_THE_LINE = {
    "data": (lambda y, x, t: y * y.data.max(), "F.where"),
    "float": (lambda y, x, t: y * float(y.sum()), "outside the step"),
    "branch": (lambda y, x, t: y if y.sum() > 0 else -y, "F.where"),
    "asarray": (lambda y, x, t: y * np.asarray(y), "dezero.constant"),
    "branch on an argument": (lambda y, x, t: y if x.sum() > 0 else -y, "as a condition"),
    "item of an argument": (lambda y, x, t: y * t[0].item(), "item"),
    "argument as an index": (lambda y, x, t: y * TABLE[t].sum(), r"X\[indices\]"),
    "boolean index": (lambda y, x, t: y[t == 1], "shape of this result"),
    "computed boolean index": (lambda y, x, t: y[y > 0], "shape of this result"),
    "nonzero": (lambda y, x, t: y[np.nonzero(t)], "nonzero"),
    "stashed array": (lambda y, x, t: Stashing()(y), "Stashing keeps `mask`"),
    "stashed number": (lambda y, x, t: Remembering()(y), "Remembering keeps `mask`"),
    "impure": (lambda y, x, t: Overwriting()(y * 2), "writes to its input"),
}
ANYWHERE = {
    "in place": (lambda y, x, t: y * halved(x + 1).sum(), "x = x / 255"),
    "nan_to_num": (lambda y, x, t: y * np.nan_to_num(x + 1, copy=False).sum(), "in place"),
    "noise": (lambda y, x, t: y * np.random.randn(*y.shape), "pass them as an argument"),
    "a coin": (lambda y, x, t: y * (np.random.rand() < 2), "random numbers"),
    "a generator's coin": (lambda y, x, t: y * (_rng.random() < 2), "random numbers"),
    "Python's coin": (lambda y, x, t: y * (random.random() < 2), "random numbers"),
}


def refusal(make_step):
    """The error, after a check that the model is as the same number of eager steps leaves it."""
    np.random.seed(0)
    model, step = make_step()
    taped, taken = Tape(step, fuse=False), 0
    with pytest.raises(TapeError) as caught:
        for x, t in batches(10):
            taken += 1
            taped(x, t)
    np.random.seed(0)
    twin, step = make_step()
    for x, t in batches(taken):
        step(x, t)
    assert_same(weights(model), weights(twin), tolerance=0)
    return caught


def training_on(term, optimizer=optimizers.Adam):
    def make_step():
        model, rule, _ = classifier(optimizer=optimizer())

        def step(x, t):
            model.cleargrads()
            (term(model(x), x, t) ** 2).sum().backward()
            rule.update()

        return model, step

    return make_step


@pytest.mark.parametrize(("term", "advice"), AT_THE_LINE.values(), ids=AT_THE_LINE)
def test_refused_at_the_line(term, advice):
    caught = refusal(training_on(term))
    assert caught.match(advice)
    assert str(caught.value).startswith(f"{__file__}, line {term.__code__.co_firstlineno}: ")


@pytest.mark.parametrize(("term", "advice"), ANYWHERE.values(), ids=ANYWHERE)
def test_refused_in_the_users_file(term, advice):
    caught = refusal(training_on(term))
    assert caught.match(advice) and str(caught.value).startswith(f"{__file__}, line ")


def test_an_optimizer_that_works_on_data():
    caught = refusal(training_on(lambda y, x, t: y, ByHand))
    assert caught.match(f"line {inspect.getsourcelines(ByHand)[1] + 2}: .*optimizer of dezero's")


def test_data_from_an_iterator():
    def make_step():
        source = iter([x for x, _ in batches(20, width=2)])
        return training_on(lambda y, x, t: y - next(source))()

    assert refusal(make_step).match("not an argument. Pass it as one")


def test_a_number_from_an_iterator():
    def make_step():
        source = iter(range(2, 100))
        return training_on(lambda y, x, t: F.tanh(y) ** next(source))()

    assert refusal(make_step).match("did different things here")


def test_a_rate_that_the_step_sets():
    def make_step():
        model, optimizer, step = classifier()

        def decaying(x, t):
            optimizer.alpha *= 0.5
            step(x, t)

        return model, decaying

    assert refusal(make_step).match("sets `alpha` of a Adam.*set_schedule")


def test_a_rate_that_the_step_sets_to_what_it_was_at_first():
    _, optimizer, train = classifier(optimizer=optimizers.SGD(1.0))

    @Tape
    def step(x, t):
        optimizer.lr = 1.0
        train(x, t)

    for x, t in batches(5):
        step(x, t)
    optimizer.lr = 10.0
    with pytest.raises(TapeError, match="sets `lr`"):
        step(x, t)


def test_results_that_are_collected_in_the_step():
    def make_step():
        model, _, step = classifier()
        losses = []
        return model, lambda x, t: losses.append(step(x, t))

    assert refusal(make_step).match("adds what it computes to `losses`")


@pytest.mark.parametrize("every", [2, 100])
def test_state_that_is_never_cut_from_its_past(every):
    layer = L.LSTM(2)
    step = Tape(lambda x: (layer.cleargrads(), layer(x).backward()), fuse=False)
    with pytest.raises(TapeError, match="unchain_backward"):
        for i, (x, _) in enumerate(batches(12)):
            if i % every == 0:
                layer.reset_state()
            step(x)


def test_an_argument_with_a_graph():
    w = Variable(np.ones(2))
    with pytest.raises(TapeError, match=r"dezero.constant\(argument\)"):
        Tape(lambda x: (x * x).backward(), fuse=False)(3 * w)
    assert_same(w.grad.data, np.full(2, 18.0))


def test_a_result_that_hides_variables():
    class Box:
        def __init__(self, y):
            self.y = y

    step = Tape(lambda x: Box(F.tanh(x)), fuse=False)
    with pytest.raises(TapeError, match="tuples, lists and dicts"):
        for x, _ in batches(8):
            step(x)


def test_a_users_function_whose_shape_changes():
    class Positives(dezero.Function):
        def forward(self, x):
            return x[x > 0]

    step = Tape(lambda x: Positives()(x), fuse=False)
    for _ in range(3):
        step(np.array([1.0, 2.0, -1.0]))
    with pytest.raises(TapeError, match=r"Positives gave a result of shape \(1,\)"):
        step(np.array([1.0, -2.0, -1.0]))


def test_misuse(monkeypatch):
    with pytest.raises(TypeError, match="without calling it"):
        Tape(Variable(1.0))
    with pytest.raises(RuntimeError, match="no plan yet"):
        Tape(F.tanh).plan()
    monkeypatch.setitem(sys.modules, "llvmlite", None)
    with pytest.raises(ImportError, match=r"\[fast\]"):
        Tape(F.tanh, fuse=True)
    step = Tape(lambda x: F.tanh(x) + 1)
    assert [float(step(np.zeros(1))) for _ in range(3)] == [1, 1, 1] and not step.plan().groups


def test_a_list_or_dict_that_the_step_changes_is_changed_for_the_caller_too():
    def step(x, state):
        state["h"] = state["h"] + x
        state["log"].append(F.sum(x))

    log = []
    state = {"h": np.zeros(2), "log": log}
    with pytest.raises(TapeError, match="Return the new values"):
        Tape(step, fuse=False)(np.ones(2), state)
    assert_same(state, {"h": np.ones(2), "log": [Variable(2.0)]})
    assert state["log"] is log


def test_a_scratch_array_with_several_contents():
    def jacobian(x):
        x, e, rows = Variable(x), np.zeros(2), []
        for i in range(2):
            e[i] = 1
            rows += dezero.grad(x * x, [x], gy=e)
            e[i] = 0
        return rows

    with pytest.raises(TapeError, match="new array for each use"):
        Tape(jacobian, fuse=False)(np.ones(2))


def test_a_copy_of_the_model():
    layer = L.Linear(1, in_size=2)
    with pytest.raises(TapeError, match="Variable's values"):
        Tape(lambda x: copy.deepcopy(layer)(x), fuse=False)(np.ones((1, 2)))
