HINTS = [
    "A step multiplies y by 1 - rate * steep. When is that below -1?",
    "Sketch the absolute values of both factors against the rate. Where is the higher"
    " curve lowest?",
    "At the best rate r, the factors are equal and opposite. Solve 1 - r * gentle = -(1 - r * "
    "steep).",
]


def first_rate_where(condition):
    """The smallest rate at which `condition` holds, by bisection."""
    low, high = 0.0, 10.0
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (low, middle) if condition(middle) else (middle, high)
    return high


def check(exam):
    def inputs():
        return exam.rng.uniform(1, 3), exam.rng.uniform(10, 50)

    exam.predict(
        "limit",
        lambda a, b: first_rate_where(lambda r: abs(1 - r * b) > 1),
        inputs,
        {
            "That is where the oscillation begins. It "
            "still shrinks until the factor reaches -1.": lambda a, b: 1 / b,
            "The steep direction diverges at a much smaller rate.": lambda a, b: 2 / a,
        },
    )
    exam.predict(
        "best_rate",
        lambda a, b: first_rate_where(lambda r: abs(1 - r * b) > abs(1 - r * a)),
        inputs,
        {
            "That makes y zero in one step, but "
            "x would converge faster with a larger rate.": lambda a, b: 1 / b,
            "At that rate, y changes sign at every step and never shrinks.": lambda a, b: 2 / b,
        },
    )


UNTOUCHED = "26d7b2c35e4c"
