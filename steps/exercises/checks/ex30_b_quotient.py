import math

import numpy as np
from numpy.polynomial.polynomial import polyder, polyint, polypow

HINTS = [
    "If y = a / b, then y * b = a. Write the Cauchy product for a[k], and solve it for y[k].",
    "If y = log(a), then y' = a' / a. The series of a' is [1 * a[1], 2 * a[2], ...].",
    "y[k] = (a[k] - sum of y[j] * b[k - j] for j < k) / b[0]. For log, divide and then integrate.",
]


def quotient(a, b):
    """Multiplication by b is a triangular matrix, so division is a linear system."""
    matrix = sum(b[k] * np.eye(len(b), k=-k) for k in range(len(b)))
    return np.linalg.solve(matrix, a).tolist()


def logarithm(a):
    """log(a[0]) + log(1 + r), from the power series of log(1 + r)."""
    y, r = np.zeros(len(a)), [0, *np.divide(a[1:], a[0])]
    for n in range(1, len(a)):
        y -= (-1) ** n / n * polypow(r, n)[: len(a)]
    return [math.log(a[0]), *y[1:].tolist()]


def check(exam):
    divide, log = exam.function("divide"), exam.function("log")

    def series(length):
        return [exam.rng.uniform(1.3, 2.5), *exam.rng.normal(size=length - 1).tolist()]

    mistakes = {
        "You divide coefficient by coefficient. Start from y * b = a.": np.divide,
        "The known terms move to the other side, so subtract them.": lambda a, b: quotient(
            a, [b[0], *np.negative(b[1:])]
        ),
        "The unknown term is y[k] * b[0], so divide by b[0].": lambda a, b: quotient(
            a, [1, *b[1:]]
        ),
    }
    exam.values(divide, quotient, lambda: (series(5), series(5)), mistakes, stage="divide")

    mistakes = {
        "Coefficient 0 is the value itself, log(a[0]).": lambda a: [0, *logarithm(a)[1:]],
        "When you integrate y', its term t ** (k - 1) becomes t ** k / k.": lambda a: [
            math.log(a[0]),
            *polyder(logarithm(a)),
        ],
        "When you differentiate a, multiply a[k] by k.": lambda a: polyint(
            quotient(a[1:], a[:-1]), k=math.log(a[0])
        ),
    }
    exam.values(log, logarithm, lambda: (series(5),), mistakes, stage="log")

    exam.if_raised(IndexError, "A series may have any length, and that includes 1.")
    for n in (1, 9):
        exam.values(divide, quotient, lambda n=n: (series(n), series(n)), stage="other lengths")
        exam.values(log, logarithm, lambda n=n: (series(n),), stage="other lengths")


UNTOUCHED = "dd2e43428460"
