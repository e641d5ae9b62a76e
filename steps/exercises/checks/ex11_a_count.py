import numpy as np

import dezero.layers as L
from dezero.models import Sequential

HINTS = [
    "How many times is L.Linear(...) called? Each call makes one layer.",
    "A layer with i inputs and o outputs has i * o weights, and o biases unless nobias=True.",
    "There are three layers: n_in to width, width to width, and width to n_out with no bias.",
]


def measured(batch, n_in, width, n_out):
    middle = L.Linear(width)
    model = Sequential(L.Linear(width), middle, middle, middle, L.Linear(n_out, nobias=True))
    model(np.zeros((batch, n_in)))
    return sum(param.size for param in model.params())


def check(exam):
    exam.predict(
        "numbers",
        measured,
        lambda: tuple(exam.rng.integers(2, 30, 4).tolist()),
        {
            "You have counted `middle` three times. It is one"
            " layer, with one W and one b.": lambda b, i, w, o: (
                (i + 1) * w + 3 * (w + 1) * w + w * o
            ),
            "The last layer has no bias.": lambda b, i, w, o: (i + w + 2) * w + (w + 1) * o,
            "You have counted only the matrices. Two layers also have a bias.": lambda b, i, w, o: (
                (i + w + o) * w
            ),
        },
    )
    exam.choice(
        "PARAMETERS",
        5,
        {
            "A shared Parameter is yielded only once.": 9,
            "One layer has no bias.": 6,
            "Count each W and each b, not the layers.": 3,
        },
    )


UNTOUCHED = "627627b9e831"
