HINTS = [
    "A step multiplies y by 1 - rate * steep. When is that below -1?",
    "Sketch the absolute values of both factors against the rate. Where is the higher"
    " curve lowest?",
    "At the best rate, the factors are equal and opposite. Solve 1 - r * gentle = -(1"
    " - r * steep).",
]


def first_rate_where(condition):
    """By bisection, for a condition that holds from some rate upwards."""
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
            "That is where the zigzag begins. It still dies "
            "away until the factor reaches -1.": lambda a, b: 1 / b,
            "The steep direction explodes long before the gentle one.": lambda a, b: 2 / a,
        },
    )
    exam.predict(
        "best_rate",
        lambda a, b: first_rate_where(lambda r: abs(1 - r * b) > abs(1 - r * a)),
        inputs,
        {
            "That settles y in one step, but x would gain from a larger rate.": lambda a, b: 1 / b,
            "At that rate, y bounces between the walls for ever.": lambda a, b: 2 / b,
        },
    )


UNTOUCHED = "26d7b2c35e4c"
