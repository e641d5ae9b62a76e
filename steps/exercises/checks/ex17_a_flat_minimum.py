import dezero

HINTS = [
    "With one variable, the step is minus the first derivative divided by the second.",
    "Write both derivatives, and simplify the fraction.",
    "One step takes x to x - x / (n - 1).",
]


def measured(scale, n, x, steps):
    def f(x):
        return scale * x**n

    for _ in range(steps):
        x = x - dezero.jacobian(f)(x) / dezero.hessian(f)(x)
    return x


def check(exam):
    rng = exam.rng
    exam.predict(
        "position",
        measured,
        lambda: (
            rng.uniform(1, 5),
            2 * int(rng.integers(2, 5)),
            rng.uniform(1, 3),
            int(rng.integers(2, 6)),
        ),
        {
            "That is Newton's method for a zero of "
            "f. We want a zero of its derivative.": lambda c, n, x, k: x * (1 - 1 / n) ** k,
            "Only a quadratic is solved in one step.": lambda c, n, x, k: 0.0,
            "x / (n - 1) is the length of a step, not the new position.": lambda c, n, x, k: (
                x / (n - 1) ** k
            ),
        },
    )
    exam.choice("CLIMBS_THE_HILL", True, {"Does your formula depend on the scale?": False})


UNTOUCHED = "7aa51365da79"
