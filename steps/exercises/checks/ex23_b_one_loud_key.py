import math

import numpy as np

import dezero
import dezero.functions as F

HINTS = [
    "Which keys can position i see? It can see itself.",
    "A softmax divides exp(score) by the sum of exp(score) over the visible keys.",
    "p = exp(s) / (exp(s) + i). Differentiate by the quotient rule, and look for p and 1 - p.",
]


def measured_weight(s, i, length):
    first = np.eye(length, 1)  # as values, these make the output equal to key 0's weight
    return F.attention(np.ones((length, 1)), s * first, first, causal=True)[i, 0]


def measured_slope(p):
    s = dezero.Variable(math.log(p / (1 - p)))  # the score at which position 1 gives the weight p
    return dezero.grad(measured_weight(s, 1, 2), [s])[0]


def check(exam):
    exam.predict(
        "weight",
        measured_weight,
        lambda: (exam.rng.uniform(0.5, 3), *exam.rng.integers([2, 8], [6, 12]).tolist()),
        {
            "That counts the later keys too, which the mask hides.": lambda s, i, n: (
                1 / (1 + (n - 1) * math.exp(-s))
            ),
            "One key is missing: a position can see itself.": lambda s, i, n: (
                1 / (1 + (i - 1) * math.exp(-s))
            ),
        },
    )
    exam.predict(
        "slope",
        measured_slope,
        lambda: (exam.rng.uniform(0.05, 0.95),),
        {"You treat the denominator as a constant, but it also contains s.": lambda p: p},
    )


UNTOUCHED = "a6003a52c8e8"
