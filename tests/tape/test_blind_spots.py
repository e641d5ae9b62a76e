"""What the guards cannot see. Each test pins one item of the list in docs/tape.md, by its name.

If one of these fails, the tape has probably got better: take the item off both lists.
"""

import decimal
import os
import re
from pathlib import Path

import numpy as np
import pytest

import dezero.functions as F
import dezero.layers as L
from dezero import Tape, Variable

ONE = np.ones(())


def warmed(step, *args):
    tape = Tape(step, fuse=False)
    for _ in range(4):
        tape(*args)
    return tape


def test_the_manual_lists_the_same_items():
    page = (Path(__file__).parents[2] / "docs" / "tape.md").read_text(encoding="utf-8")
    section = page.split("## What the guards cannot see")[1].split("\n## ")[0]
    listed = [
        name.lower().replace(" ", "_") for name in re.findall(r"^\| \*\*(.+?)\*\*", section, re.M)
    ]
    pinned = [name[5:] for name in globals() if name.startswith("test_") and "manual" not in name]
    assert listed == pinned


def test_side_effects(capsys):
    notes = []

    def step(x):
        print("step")
        notes.append("step")
        return F.tanh(x)

    warmed(step, ONE)
    assert capsys.readouterr().out.split() == notes == ["step", "step"]


def is_found_by_an_audit(step):
    """The next replay is stale. Within 1,500 replays there is a warning, and the right value."""
    stale = float(step(ONE))
    with pytest.warns(UserWarning, match="An audit found"):
        values = [float(step(ONE)) for _ in range(1500)]
    return (stale, values[-1]) == (1, 2)


def test_the_world_outside_python(monkeypatch):
    monkeypatch.setenv("DEZERO_TEST_WEIGHT", "1")
    step = warmed(lambda x: Variable(x) * float(os.getenv("DEZERO_TEST_WEIGHT")), ONE)
    monkeypatch.setenv("DEZERO_TEST_WEIGHT", "2")
    assert is_found_by_an_audit(step)


def test_state_inside_a_library():
    with decimal.localcontext(prec=1) as context:
        step = warmed(lambda x: Variable(x) * decimal.getcontext().prec, ONE)
        context.prec = 2
        assert is_found_by_an_audit(step)


def test_numbers_from_large_data():
    rows, array = [[1.0] for _ in range(5000)], np.arange(10_000.0)
    from_a_list = warmed(lambda x: Variable(x) * rows[0][0], ONE)
    from_an_input = warmed(lambda x: Variable(x) * array[1] + 0 * F.sum(array), ONE)
    rows[0][0] = array[1] = 2.0
    assert is_found_by_an_audit(from_a_list) and is_found_by_an_audit(from_an_input)


def test_exception_handlers():
    def step(A):
        try:
            return F.inv(A)
        except np.linalg.LinAlgError:
            return F.tanh(A)

    with pytest.raises(np.linalg.LinAlgError, match="does not run the step's `except`"):
        warmed(step, np.eye(2))(np.zeros((2, 2)))


def test_graphs_between_calls():
    layer = L.RNN(2, in_size=1)
    step = warmed(layer, np.ones((1, 1)))
    step(np.ones((1, 1)))
    assert layer.h.creator is None and layer.outputs[0]() is None
