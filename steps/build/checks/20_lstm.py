import functools

import numpy as np

from buildtrack.probes import initial_weights
from buildtrack.recurrent import follows_the_step

HINTS = [
    "Start from a copy of your RNN. The matrices are four times as wide, and there are two states.",
    "With `n = hidden_size`, the four blocks are `a[:, :n]`, `a[:, n : 2 * n]`, and so on. Your "
    "indexing from stage 11 gives their gradients.",
    "Compute the new c first, and use the new c for h. `reset_state` and `detach_state` must treat "
    "both h and c. For sigmoid, the formula with tanh needs no new Function.",
]


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def step(a, c, order="ifgo", squash=np.tanh, candidate=np.tanh, remember=1, use_old=False):
    block = dict(zip(order, np.split(a, 4, axis=1)))
    new = remember * sigmoid(block["f"]) * c + sigmoid(block["i"]) * candidate(block["g"])
    return sigmoid(block["o"]) * squash(c if use_old else new), new


def check(exam):
    exam.begin("sigmoid", "LSTM")
    exam.part("sigmoid")
    f = exam.get("sigmoid")
    exam.operation("`sigmoid(x)`", f, sigmoid, exam.rng.normal(size=4), at="sigmoid")

    exam.part("sigmoid of large numbers", at="sigmoid")
    advice = "`exp(-x)` overflows for a very negative x. Use the formula with tanh."
    x = exam.variable([-1000.0, 1000.0])
    y, what = f(x), "`sigmoid([-1000, 1000])`"
    exam.same(exam.data(y, what), np.array([0.0, 1.0]), what, otherwise=advice)
    y.backward()
    exam.same_grad(x, np.zeros(2), f"the gradient of {what}", otherwise=advice)

    exam.part("the parameters", at="LSTM.__init__")
    initial_weights(exam, exam.get("LSTM")(400, 50), Wx=(400, 200), Wh=(50, 200), b=(200,))
    mistakes = {
        "The blocks are in the order i, f, g, o. You have i and f exchanged.": {"order": "figo"},
        "The blocks are in the order i, f, g, o. You have g and o exchanged.": {"order": "ifog"},
        "h is `o * tanh(c)`. The tanh is missing.": {"squash": lambda c: c},
        "The candidate g uses tanh, not sigmoid.": {"candidate": sigmoid},
        "The cell state is lost between steps. Store the new c, and add `f * c`.": {"remember": 0},
        "h should be computed from the new c, not from the old one.": {"use_old": True},
    }
    wrong = {text: functools.partial(step, **change) for text, change in mistakes.items()}
    follows_the_step(exam, "LSTM", 4, step, wrong)
