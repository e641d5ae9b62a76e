import dezero

HINTS = [
    "With one variable, the step is minus the slope divided by the curvature.",
    "Write both out, and cancel all that you can.",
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
            "That is Newton's method for a zero of f. We "
            "want a zero of its slope.": lambda c, n, x, k: x * (1 - 1 / n) ** k,
            "Only a quadratic is solved in one step.": lambda c, n, x, k: 0.0,
            "x / (n - 1) is the length of a step, not where it ends.": lambda c, n, x, k: (
                x / (n - 1) ** k
            ),
        },
    )
    exam.choice("CLIMBS_THE_HILL", True, {"Where is the scale in your formula?": False})


UNTOUCHED = "7aa51365da79"
