import copy
import pickle

import numpy as np
import pytest

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Tape, optimizers
from dezero.tape.guards import audits
from tests.tape.twins import batches, both_ways, check, classifier, weights

X = np.ones(3)
CHANGES = {
    "constant": (lambda x, n: F.sum(x) * n, "a constant was 1., and is now 2."),
    "setting": (lambda x, n: F.sum(F.abs(x) ** n) * 1, "calls Pow here, and now it has other"),
    "branch": (lambda x, n: F.sum(F.sin(x) if n == 1 else F.cos(x)), "calls Sin here, and now Cos"),
    "data": (lambda x, n: F.sum(x) if n == 1 else F.sum(x) * float(F.sum(x)), "reads or replaces"),
}


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "number"
    path.write_text("1")
    return path


@pytest.mark.parametrize("name", CHANGES)
def test_a_difference_is_named_and_the_tape_stays_eager(name, file):
    f, message = CHANGES[name]
    tape = Tape(lambda x: f(x, float(file.read_text())), fuse=False)
    for _ in range(5):
        tape(X)
    file.write_text("2")
    with pytest.warns(UserWarning, match=message) as caught:
        for _ in range(1500):
            tape(X)
    (warning,) = caught
    assert warning.filename == __file__
    assert f"line {f.__code__.co_firstlineno}:" in str(warning.message)
    file.write_text("3")
    assert float(tape(X)) == float(f(X, 3.0))


def test_audits_become_rarer_but_are_never_later_than_the_manual_says():
    calls, real = [0], []
    tape = Tape(lambda x: (real.append("step"), F.sum(x))[1], fuse=False)
    for i in range(1, 30_000):
        before = len(real)
        tape(X)
        calls += [i] * (len(real) - before)
    audited = [call for call in calls if call > 3]
    assert 2 <= len(audited) <= 4 and audited[0] <= 1503
    assert all(later <= 8 * earlier for earlier, later in zip(audited, [*audited[1:], 30_000]))


def test_audits_can_be_turned_off(file):
    tape = Tape(lambda x: F.sum(x) * float(file.read_text()), fuse=False, audit=False)
    tape = copy.copy(tape)
    for _ in range(5):
        tape(X)
    file.write_text("2")
    assert {float(tape(X)) for _ in range(2000)} == {3}
    assert pickle.loads(pickle.dumps(Tape(F.sum, audit=False)))._audit is False


@both_ways
def test_audits_of_a_step_with_state_find_nothing(fuse, monkeypatch):
    monkeypatch.setattr(audits, "_MAX_FIRST", 1)
    monkeypatch.setattr(audits, "_MAX_GROWTH", 2)

    def program(wrap):
        middle = L.BatchNorm(), L.Dropout(0.2), L.RNN(5)
        model, optimizer, _ = classifier(*middle)
        optimizer.set_schedule(lambda n: 0.9**n).add_hook(optimizers.ClipGrad(0.5))
        trainer = dezero.Trainer(model, optimizer)

        @wrap
        def step(x, t):
            loss = F.softmax_cross_entropy(model(x), t)
            value = trainer.step(loss)
            loss.unchain_backward()
            return value

        return [step(x, t) for x, t in batches(30)], weights(model)

    (tape,) = check(program, fuse, tolerance=1e-5)
    assert tape._variants[0].audits.due == 32
