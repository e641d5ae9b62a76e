import numpy as np

import dezero
import dezero.functions as F

HINTS = [
    "Take critic(x) = x[:, 0], whose gradient norm is always 1. What is gx, for four points?",
    "What is the derivative of a mean of 128 scores with respect to one of them?",
    "Differentiate the sum of the scores.",
]


def check(exam):
    penalty = exam.function("penalty")
    W = dezero.Variable(exam.rng.normal(size=(2, 4)))
    points = exam.rng.normal(size=(exam.rng.integers(3, 9), 2))

    def critic(x):
        return F.tanh(x @ W).sum(axis=1, keepdims=True)

    def reference(scale=1, axis=1):
        gx = scale * (1 - F.tanh(points @ W) ** 2) @ W.T
        return F.mean((F.norm(gx, axis=axis) - 1) ** 2)

    exam.stage("runs")
    found = penalty(critic, points.copy())
    exam.stage("values")
    mistakes = {
        "Each point's gradient has been divided by the number of points.": reference(
            1 / len(points)
        ),
        "That is one length for the whole batch. Each point has its own.": reference(axis=None),
        "Those are the lengths of the columns. A point is a row.": reference(axis=0),
    }
    exam.same(found, reference(), "The penalty", mistakes)

    exam.stage("gradient of the weights")
    cut = "The value is correct, but it cannot train the critic. Keep create_graph=True."
    exam.require(isinstance(found, dezero.Variable) and found.creator, cut)
    exam.if_raised(RuntimeError, cut)
    (gW,), (expected,) = dezero.grad(found, [W]), dezero.grad(reference(), [W])
    exam.same(gW, expected, "The penalty's gradient", {cut: np.zeros(W.shape)})


UNTOUCHED = "80983447178b"
