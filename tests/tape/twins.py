"""Run one program twice, eagerly and on a tape, and compare all that can be seen."""

import importlib.util

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dezero
from dezero import Variable

needs_llvm = pytest.mark.skipif(
    importlib.util.find_spec("llvmlite") is None, reason="llvmlite is not installed (extra: fast)"
)
both_ways = pytest.mark.parametrize(
    "fuse", [pytest.param(False, id="numpy"), pytest.param(True, id="native", marks=needs_llvm)]
)


def replays(tape):
    """How many times the tape's live recordings have been replayed."""
    return sum(variant.replay._replays for variant in tape._variants if variant.replay)


def assert_same(actual, expected, tolerance=1e-11):
    if isinstance(expected, tuple | list):
        assert type(actual) is type(expected)
        for a, b in zip(actual, expected, strict=True):
            assert_same(a, b, tolerance)
    elif isinstance(expected, dict):
        assert_same(list(actual.items()), list(expected.items()), tolerance)
    elif isinstance(expected, Variable):
        assert isinstance(actual, Variable)
        assert_same(actual.data, expected.data, tolerance)
    elif isinstance(expected, np.ndarray | np.generic | float):
        assert type(actual) is type(expected)
        assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, strict=True)
    else:
        assert actual == expected


def check(program, fuse=False, tolerance=1e-11, replayed=True):
    """`program(wrap)` wraps its steps and returns, or yields, what it sees. Returns the tapes."""
    tapes, seen = [], []

    def taped(step):
        tapes.append(dezero.Tape(step, fuse=fuse))
        return tapes[-1]

    for wrap in (lambda step: step, taped):
        np.random.seed(0)
        seen.append([*program(wrap), np.random.rand()])
    assert_same(seen[1], seen[0], tolerance)
    assert tapes
    assert [replays(tape) > 0 for tape in tapes] == [replayed] * len(tapes)
    return tapes


def weights(model):
    return [param.data.copy() for param in model.params()]


def batches(count, size=4, width=3, classes=2, dtype=np.float64):
    rng = np.random.RandomState(size)
    return [
        (rng.randn(size, width).astype(dtype), rng.randint(classes, size=size))
        for _ in range(count)
    ]


def classifier(*middle, optimizer=None):
    """A small float64 model, its optimizer, and a step in the book's manner."""
    linear = [dezero.layers.Linear(n, dtype=np.float64) for n in (5, 2)]
    model = dezero.models.Sequential(linear[0], *middle, dezero.functions.tanh, linear[1])
    optimizer = (optimizer or dezero.optimizers.Adam(0.01)).setup(model)

    def step(x, t):
        model.cleargrads()
        loss = dezero.functions.softmax_cross_entropy(model(x), t)
        loss.backward()
        optimizer.update()
        return loss

    return model, optimizer, step
