"""Random programs: expression graphs with shared nodes, broadcasting and changes of shape.

Every operation is smooth, and no value can grow far, so finite differences hold at any input.
"""

from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

import dezero.functions as F

SIZE = 3  # every axis has this length or 1, so any two values broadcast
SHAPES = [(), (1,), (SIZE,), (SIZE, 1), (1, SIZE), (SIZE, SIZE), (SIZE, 1, SIZE)]


def _softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def _matrix(x):
    return x * np.ones((SIZE, SIZE), x.dtype)


def _both(f):
    return f, f


# Each is written for Variables and for arrays, and takes two values, though many use one.
OPERATIONS = {
    "add": _both(lambda a, b: a + b),
    "sub": _both(lambda a, b: a - b),
    "mul": (lambda a, b: a * F.tanh(b), lambda a, b: a * np.tanh(b)),
    "div": _both(lambda a, b: a / (1 + b**2)),
    "affine": _both(lambda a, _: 1 - 0.5 * a),
    "sin": (lambda a, _: F.sin(a), lambda a, _: np.sin(a)),
    "bell": (lambda a, _: F.exp(-a * a), lambda a, _: np.exp(-a * a)),
    "log": (lambda a, _: F.log(2 + F.cos(a)), lambda a, _: np.log(2 + np.cos(a))),
    "sigmoid": (lambda a, _: F.sigmoid(a), lambda a, _: 1 / (1 + np.exp(-a))),
    "softmax": (lambda a, _: F.softmax(_matrix(a), -1), lambda a, _: _softmax(_matrix(a))),
    "matmul": (
        lambda a, b: _matrix(a) @ _matrix(F.sin(b)) / SIZE,
        lambda a, b: _matrix(a) @ _matrix(np.sin(b)) / SIZE,
    ),
    "transpose": _both(lambda a, _: a.T),
    "mean": _both(lambda a, _: a.mean()),
    "sum": _both(lambda a, _: _matrix(a).sum(-1, keepdims=True) / SIZE),
    "reverse": _both(lambda a, _: _matrix(a)[..., ::-1]),
    "gather": _both(lambda a, _: _matrix(a)[..., [0, 2, 0]]),
    "stack": (
        lambda a, b: F.stack([a * 0 + b, a + b * 0]).mean(0),
        lambda a, b: (a + b) / 2,
    ),
    "split": (
        lambda a, _: F.split(_matrix(a), SIZE, -1)[1],
        lambda a, _: _matrix(a)[..., 1:2],
    ),
}


@dataclass(frozen=True)
class Program:
    """Called on Variables of these shapes, it sums the values that are no first operand.

    A step is an operation's name and the places of its operands among the values so far.
    """

    shapes: tuple
    steps: tuple

    def inputs(self, seed=0, dtype=np.float64):
        """Random arrays to run it on."""
        rng = np.random.RandomState(seed)
        return [np.asarray(rng.uniform(-1.5, 1.5, shape), dtype) for shape in self.shapes]

    def __call__(self, *xs):
        return self._run(xs, side=0)

    def reference(self, *arrays):
        """The same result, by NumPy alone."""
        return self._run(arrays, side=1)

    def _run(self, xs, side):
        values = list(xs)
        for name, a, b in self.steps:
            values.append(OPERATIONS[name][side](values[a], values[b]))
        used = {a for _, a, _ in self.steps}
        return sum(value for i, value in enumerate(values) if i not in used)


@st.composite
def programs(draw, max_steps=8):
    """A Hypothesis strategy for a Program of one to three inputs."""
    shapes = draw(st.lists(st.sampled_from(SHAPES), min_size=1, max_size=3))
    steps = []
    for count in range(len(shapes), len(shapes) + draw(st.integers(2, max_steps))):
        earlier = st.sampled_from(range(count - 1, -1, -1))  # the newest first, for depth
        steps.append(draw(st.tuples(st.sampled_from(list(OPERATIONS)), earlier, earlier)))
    return Program(tuple(shapes), tuple(steps))
