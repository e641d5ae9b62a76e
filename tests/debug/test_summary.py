import pickle
import re

import numpy as np
import pytest

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero.models import MLP, Sequential


def rows(capsys):
    lines = capsys.readouterr().out.splitlines()[1:]
    return [re.split(r"(?<=\S) {2,}", line) for line in lines if line.strip("-")]


def test_layers_shapes_and_counts(capsys):
    model = Sequential(L.Conv2d(4, 3), F.flatten, MLP((10, 2)))
    model.summary(np.ones((5, 1, 8, 8)))
    assert rows(capsys) == [
        ["l0", "Conv2d", "(5, 4, 6, 6)", "40"],
        ["l2", "MLP", "(5, 2)", "1,472"],
        ["  l0", "Linear", "(5, 10)", "1,450"],
        ["  l1", "Linear", "(5, 2)", "22"],
        ["Total", "Sequential", "(5, 2)", "1,512"],
    ]
    assert model.l0.W.data is None and model.l0.in_channels is None


def test_shared_unused_and_listed_layers_with_several_inputs_and_outputs(capsys):
    class Twin(dezero.Model):
        def __init__(self):
            self.arms, self.spare = [L.Linear(3)] * 2, L.Linear(7)

        def __call__(self, a, *, b):
            return self.arms[0](a), self.arms[1](b)

    Twin().summary(np.ones((1, 2)), b=np.ones((1, 2)))
    assert rows(capsys) == [
        ["arms/0", "Linear", "(1, 3) x2", "9"],
        ["spare", "Linear", "-", "7+"],
        ["Total", "Twin", "(1, 3), (1, 3)", "16+"],
    ]


class Restless(dezero.Layer):
    """A reader's layer that changes itself in any mode."""

    def __init__(self):
        self.calls, self.log, self.total = 0, [], np.zeros(1)
        self.average = dezero.Parameter(np.zeros(1))

    def forward(self, x):
        self.calls += 1
        self.log.append(np.random.rand())
        self.total += 1
        self.average.data += 1
        return x


@pytest.mark.parametrize("called_before", [False, True])
def test_nothing_changes_even_after_an_error(called_before):
    model = Sequential(Restless(), L.Linear(3), L.BatchNorm(), L.Dropout(), L.LSTM(2), L.RNN(2))
    y = model(np.random.randn(4, 2)) if called_before else None
    before = pickle.dumps((model, np.random.get_state()))
    arrays = [param.data for param in model.params()]

    model.summary(np.ones((9, 2)))  # not the batch size of the recurrent state
    with pytest.raises(ValueError):
        model.summary(np.ones((9, 3, 2)))

    assert pickle.dumps((model, np.random.get_state())) == before
    assert all(param.data is array for param, array in zip(model.params(), arrays))
    assert model.l5.h is y and dezero.Config.train and dezero.Config.enable_backprop
    assert [output() for output in model.outputs] == [y] * called_before
