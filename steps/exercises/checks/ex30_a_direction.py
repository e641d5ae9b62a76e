import math

import numpy as np

import dezero

HINTS = [
    "Write exp(a * (x + t * v)) as a constant times an exponential of t.",
    "Each derivative with respect to t gives one more factor a * v. A coefficient also has 1 / k!.",
    "Coefficient k of a product has the terms j = 0 to k. Add these counts for k = 0 to order.",
]


def from_jet(a, x, v, k):
    return dezero.jet(lambda x: np.exp(a * x), x, v, k)[k]


def coefficient(a, x, v, k):
    return from_jet(a, x, v, k) / math.factorial(k)


def terms(order):
    return sum(1 for k in range(order + 1) for j in range(k + 1))


def check(exam):
    def inputs():
        return *exam.rng.uniform([1.2, -1, 1.2], [2, 1, 2]).tolist(), int(exam.rng.integers(3, 8))

    mistakes = {
        "That is for v = 1. The chain rule gives a factor v at each order.": lambda a, x, v, k: (
            from_jet(a, x, 1.0, k)
        ),
        "The factor v appears once for each order, and not only once.": lambda a, x, v, k: (
            v * from_jet(a, x, 1.0, k)
        ),
        "That is the coefficient. jet returns the derivative.": coefficient,
    }
    exam.predict("from_jet", from_jet, inputs, mistakes)
    mistakes = {
        "That is the derivative. A Taylor series divides it by a factorial.": from_jet,
        "Divide by k!, and not by k.": lambda a, x, v, k: from_jet(a, x, v, k) / k,
    }
    exam.predict("coefficient", coefficient, inputs, mistakes)
    mistakes = {
        "That counts all pairs. Terms above the order are never computed.": lambda n: (n + 1) ** 2,
        "The coefficients start at 0, so there are order + 1 of them.": lambda n: terms(n - 1),
    }
    exam.predict("terms", terms, lambda: (int(exam.rng.integers(2, 30)),), mistakes)


UNTOUCHED = "84442f34c254"
