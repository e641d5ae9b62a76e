"""What the guards cannot see. Each test pins one item of the list in docs/tape.md, by its name.

If one of these fails, the tape has probably got better: take the item off both lists.
"""

import os
import re
from pathlib import Path

import numpy as np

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


def test_the_world_outside_python(monkeypatch):
    monkeypatch.setenv("DEZERO_TEST_WEIGHT", "1")
    step = warmed(lambda x: Variable(x) * float(os.getenv("DEZERO_TEST_WEIGHT")), ONE)
    monkeypatch.setenv("DEZERO_TEST_WEIGHT", "2")
    assert float(step(ONE)) == 1


def test_iterators():
    weights = iter([1.0, 1.0, 2.0, 2.0, 2.0])
    assert float(warmed(lambda x: Variable(x) * next(weights), ONE)(ONE)) == 1


def test_attributes_that_the_code_never_names():
    class Options:
        pass

    options = Options()
    options.weight = 1.0
    step = warmed(lambda x: Variable(x) * sum(vars(options).values()), ONE)
    options.weight = 2.0
    assert float(step(ONE)) == 1


def test_numbers_from_large_data():
    array, row = np.ones(10_000), [1.0] * 5000
    step = warmed(lambda x: Variable(x) * array[0] * row[0], ONE)
    array[0] = row[0] = 2.0
    assert float(step(ONE)) == 1


def test_graphs_between_calls():
    layer = L.RNN(2, in_size=1)
    step = warmed(layer, np.ones((1, 1)))
    step(np.ones((1, 1)))
    assert layer.h.creator is None and layer.outputs[0]() is None
