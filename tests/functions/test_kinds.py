"""The kind that an operation declares holds for every call that the operation table makes."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dezero
from dezero import Function
from dezero.core import Add, Sub, extend
from dezero.functions.transfer import Upload
from dezero.tracing.watcher import Watcher
from tests.derivatives import directional, outputs
from tests.functions.table import ROWS
from tests.functions.test_table import variables


class Examples(Watcher):
    """Keeps a few calls of each class, with different shapes."""

    def __init__(self):
        self.calls = {}

    def apply(self, f, inputs):
        arrays = [extend.array_of(x) for x in inputs]
        layouts = tuple(None if a is None else (a.shape, a.dtype.kind) for a in arrays)
        # `check_linear` would take a mask or an integer that is added for a fixed one.
        adds_integers = isinstance(f, Add | Sub) and not all(map(is_float, arrays))
        if not adds_integers and all((abs(a) < 1e6).all() for a in arrays if a is not None):
            self.calls.setdefault(type(f), {}).setdefault(layouts, (copy.copy(f), arrays))
        return super().apply(f, inputs)


def is_float(a):
    return a is not None and a.dtype.kind in "fc"


def check_linear(f, arrays, positions):
    def at(*weights):
        return outputs(
            f.forward(
                *[
                    np.asarray(weights[0] * a + weights[1] * others[i]) if i in positions else a
                    for i, a in enumerate(arrays)
                ]
            )
        )

    others = {i: np.random.randn(*arrays[i].shape) for i in positions}
    for y, a, b in zip(at(2, -3), at(1, 0), at(0, 1)):
        assert_allclose(y, 2 * a - 3 * b, atol=1e-5)


def check_independent(f, arrays, core):
    """Each element, or each matrix, gives alone what it gives among the others."""
    shape = np.broadcast_shapes(*[a.shape[: a.ndim - core] for a in arrays if a is not None])
    ys = outputs(f.forward(*arrays))
    for index in list(np.ndindex(shape))[-3:]:
        parts = [
            a if a is None else np.broadcast_to(a, shape + a.shape[a.ndim - core :])[(*index, ...)]
            for a in arrays
        ]
        for y, alone in zip(ys, outputs(f.forward(*parts))):
            assert_allclose(y[index], alone, atol=1e-12)


def check_kinds(f, arrays):
    kinds = extend.kinds(f)
    if "linear" in kinds and any(map(is_float, arrays)):  # and not labels alone
        check_linear(f, arrays, [i for i, a in enumerate(arrays) if is_float(a)])
    for i in range(2) if "bilinear" in kinds else ():
        check_linear(f, arrays[:2], [i])  # a further input only saves work
    if kinds & {"elementwise", "stacked"}:
        check_independent(f, arrays, 2 * ("stacked" in kinds))


def declaring(kind=Function):
    for subclass in kind.__subclasses__():
        if subclass._kinds and subclass.__module__.startswith("dezero."):
            yield subclass
        yield from declaring(subclass)


@pytest.mark.slow
def test_every_declaration_holds():
    with Examples() as examples:
        for row in ROWS:
            xs = variables(row)
            directional(row.ours, xs, 2) if row.differentiable else row.ours(*xs)
        dezero.functions.solve([[2]], [1])  # which converts integers
    for kind in [kind for kind in declaring() if kind is not Upload]:  # which needs a GPU
        for f, arrays in examples.calls[kind].values():
            check_kinds(f, arrays)


@pytest.mark.parametrize("kind", ["elementwise", "linear", "bilinear", "stacked"])
def test_a_wrong_declaration_is_found(kind):
    class Wrong(Function, kind=kind):
        def forward(self, a, b):
            return a * a * b.sum()

    with pytest.raises(AssertionError):
        check_kinds(Wrong(), list(np.random.randn(2, 3, 2, 2)))


def test_a_kind_is_checked_and_not_inherited():
    assert extend.kinds(type("Mine", (dezero.functions.Sin,), {})()) == set()
    with pytest.raises(ValueError, match=r"Choose from.*elementwise"):
        type("Mine", (Function,), {}, kind="pointwise")
