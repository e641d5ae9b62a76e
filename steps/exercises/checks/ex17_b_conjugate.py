import numpy as np

import dezero.functions as F

HINTS = [
    "dezero.gradient(f)(p) returns g.",
    "`multiply` is a function of v. What is (H + damping * I) times v?",
    "Pass lambda v: dezero.hvp(f, p, v) + damping * v, and -g.",
]


def bowl(p):
    return F.sum(p**4) / 4 + F.sum(p**2) / 2 + F.sum(p) ** 2 / 2


def solved(f, p, damping):
    H = np.diag(3 * p**2 + 1) + 1
    return np.linalg.solve(H + damping * np.eye(len(p)), -(p**3 + p + p.sum()))


def check(exam):
    step = exam.function("newton_step")
    exam.if_raised(
        TypeError,
        "`dezero.grad` differentiates a result, and f is a function. Use `dezero.gradient(f)(p)`.",
        "grad takes a result",
    )
    exam.if_raised(
        TypeError,
        "p is an array, so `f(p)` has no graph. Use `dezero.gradient(f)(p)`.",
        "grad: xs[0]",
    )
    exam.if_raised(
        TypeError,
        "Is g the gradient alone? `value_and_grad(f)(p)` returns a pair: the value and g.",
        "'tuple'",
    )
    exam.values(
        step,
        solved,
        lambda: (bowl, exam.rng.normal(size=4), 0.0),
        {
            "That step increases f. The right side "
            "of the equation is minus the gradient.": lambda *a: -solved(*a),
            "Return the step d, not the new point p + d.": lambda f, p, k: p + solved(f, p, k),
        },
        atol=1e-7,
    )
    exam.values(
        step,
        solved,
        lambda: (bowl, exam.rng.normal(size=4), exam.rng.uniform(1, 3)),
        {
            "The damping is not used. Add damping * v to each product.": lambda f, p, k: solved(
                f, p, 0
            ),
        },
        stage="damping",
        atol=1e-7,
    )


UNTOUCHED = "95589a5fa07e"
